//! What Ventus adds to RISC-V's vectors: ids, address spaces, shuffles, 16-bit floats and matrices.

use ddq_ventus::{Arg, Grid, Options, Program, Simd};

use crate::arithmetic::compute;
use crate::support::{grid, kernel, run};

/// Checks rows of the values of v1, v2 and v3, and of v3 afterwards.
fn check(code: &str, rows: &[[u32; 4]]) {
    let inputs: Vec<_> = rows.iter().map(|&[a, b, c, _]| [a, b, c]).collect();
    let expected: Vec<_> = rows.iter().map(|row| row[3]).collect();
    for simd in Simd::available() {
        let out = compute(code, &inputs, rows.len() as u32, simd);
        assert_eq!(out, expected, "{code} gave {out:x?}");
    }
}

fn check_unary(name: &str, rows: &[(u32, u32)]) {
    let rows: Vec<_> = rows.iter().map(|&(a, out)| [a, 0, !0, out]).collect();
    check(&format!("{name} v3, v1"), &rows);
}

#[test]
fn unsigned_compares_do_not_extend_the_sign() {
    let rows = [[0, 0, 9, 0], [10, 0, 9, 0], [20, 0, 9, 0], [30, 0, 9, 1]];
    check(".word 0x7a1a3157; vmv.v.v v3, v2", &rows);
}

#[test]
fn ids() {
    let (global, local, offset) = ([6, 10, 4], [3, 5, 2], [100, 200, 300]);
    let kernel = kernel(
        "csrr.v v10, gl_id_x; csrr.v v11, gl_id_y; csrr.v v12, gl_id_z
         csrr.v v13, lc_id_x; csrr.v v14, lc_id_y; csrr.v v15, lc_id_z
         csrr.v v16, numt; csrr.v v17, gll_id
         vsll.vi v1, v17, 5; vadd.vx v1, v1, s2; vsw12.v v[10:17], 0(v1)",
    );
    for lanes in [4, 16, 32] {
        let grid = Grid::with_local(&global, &local).unwrap();
        let grid = grid.offset(&offset).unwrap().lanes(lanes).unwrap();
        let mut out = [[0u32; 8]; 240];
        kernel
            .launch(grid, [Arg::write(&mut out)], &Options::new())
            .unwrap();
        for (i, row) in (0..).zip(out) {
            let (x, y, z) = (i % 6, i / 6 % 10, i / 60);
            assert_eq!(
                row,
                [100 + x, 200 + y, 300 + z, x % 3, y % 5, z % 2, lanes, i]
            );
        }
    }
}

#[test]
fn stacks_variables_and_local_arguments_lie_apart() {
    // The start-up code takes the layout from the metadata, and the local argument is an offset.
    let source = "
        _start: csrr a1, knl; csrr s1, lds; csrr s2, wid
            lw t0, 56(a1); lw t1, 60(a1); lw tp, 64(a1); lw a0, 4(a1)
            mul sp, s2, t0; add sp, sp, t1; add sp, sp, s1
            slli t0, s2, 2; add s3, s1, t0
            lw s4, 4(a0); add s4, s4, s3
            addi t0, s2, 10; sw t0, 0(sp); sw t0, 2000(sp)
            addi t0, s2, 20; sw t0, 0(s3)
            addi t0, s2, 30; sw t0, 0(s4)
            addi tp, tp, 4; vmv.v.x v32, tp; vmv.v.x v1, s2; vsw.v v1, -4(v32)
            barrier
            lw a2, 0(a0); slli t0, s2, 4; add a2, a2, t0
            lw t0, 0(sp); sw t0, 0(a2)
            lw t0, 0(s3); sw t0, 4(a2)
            lw t0, 0(s4); sw t0, 8(a2)
            vlw.v v2, -4(v32); vmv.x.s t0, v2; sw t0, 12(a2)
            endprg";
    let kernel = Program::from_assembly(source)
        .unwrap()
        .kernel("_start")
        .unwrap();
    for warps in [4, 1024] {
        let mut out = vec![[0u32; 4]; warps as usize];
        let args = [Arg::write(&mut out), Arg::local(4 * warps as usize)];
        let grid = grid(warps, warps).lanes(1).unwrap();
        kernel.launch(grid, args, &Options::new()).unwrap();
        assert!(
            (0..)
                .zip(out)
                .all(|(w, row)| row == [10 + w, 20 + w, 30 + w, w])
        );
    }
}

#[test]
fn address_spaces() {
    // Private accesses give every lane the same address, and must read back through `vlw.v`.
    for (space, address, other) in [
        ("global", "vsll.vi v1, v8, 5; vadd.vx v1, v1, s2", "vlw12.v"),
        ("local", "vsll.vi v1, v8, 5; vadd.vx v1, v1, sp", "vlw12.v"),
        ("private", "vmv.v.i v1, 8", "vlw.v"),
    ] {
        let body = format!(
            "{address}; vadd12.vi v2, v1, 2000
             li t0, 0x11223380; vadd.vx v3, v8, t0; vsw_{space}.v v3, -2000(v2)
             li t0, 0x7799; vmv.v.x v3, t0; vsh_{space}.v v3, 2(v1); vsb_{space}.v v3, 3(v1)
             vlw_{space}.v v10, -2000(v2); {other} v11, 0(v1)
             vlh_{space}.v v12, 2(v1); vlhu_{space}.v v13, 2(v1)
             vlb_{space}.v v14, 0(v1); vlbu_{space}.v v15, 0(v1)
             vsll.vi v1, v8, 5; vadd.vx v1, v1, s2; vsw12.v v[10:17], 0(v1)"
        );
        let mut out = [[0u32; 8]; 8];
        run(&body, grid(8, 8), [Arg::write(&mut out)]).unwrap();
        for (i, row) in (0..).zip(out) {
            let (word, byte) = (0x9999_3380 + i, 0x80 + i);
            assert_eq!(
                row[..6],
                [word, word, 0xffff_9999, 0x9999, byte | !0xff, byte],
                "{space}"
            );
        }
    }
}

#[test]
fn shuffles() {
    let inputs = [10, 11, 12, 13, 14, 15].map(|value| [value, 4, 0]);
    let without_lane_4 = "setrpc 1f; vbeq v8, v2, 1f";
    for (code, expected) in [
        ("shuffle.idx v3, v1, 2", [12; 6]),
        ("shuffle.idx v3, v1, 31", [10, 11, 12, 13, 14, 15]),
        ("shuffle.up v3, v1, 2", [10, 11, 10, 11, 12, 13]),
        ("shuffle.down v3, v1, 2", [12, 13, 14, 15, 14, 15]),
        ("shuffle.bfly v3, v1, 3", [13, 12, 11, 10, 14, 15]),
        (
            "vmv.v.v v3, v1; shuffle.up v3, v3, 1",
            [10, 10, 11, 12, 13, 14],
        ),
        (
            &format!("{without_lane_4}; shuffle.down v3, v1, 1; 1: join"),
            [11, 12, 13, 13, 0, 15],
        ),
    ] {
        assert_eq!(compute(code, &inputs, 6, Simd::Avx512), expected, "{code}");
    }
    let sum = [16, 8, 4, 2, 1].map(|by| format!("shuffle.bfly v2, v1, {by}; vadd.vv v1, v1, v2;"));
    let inputs: Vec<_> = (0..32).map(|lane| [1 << lane, 0, 0]).collect();
    assert_eq!(
        compute(
            &(sum.concat() + "vmv.v.v v3, v1"),
            &inputs,
            32,
            Simd::Avx512
        ),
        [!0; 32]
    );
}

#[test]
fn conversions() {
    let (f, tiny) = (f32::to_bits, 2f32.powi(-24));
    let nan = 0x7fc0_0000;
    check_unary(
        "vcvt.fp32.fp16",
        &[
            (0xffff_3c00, f(1.0)),
            (0x8000, f(-0.0)),
            (1, f(tiny)),
            (0x3ff, f(1023.0 * tiny)),
            (0xfbff, f(-65504.0)),
            (0x7c00, f(f32::INFINITY)),
            (0x7c01, nan),
        ],
    );
    check_unary(
        "vcvt.fp16.fp32",
        &[
            (f(-2.5), 0xc100),
            (f(2049.0), 0x6800),
            (f(2051.0), 0x6802),
            (f(2047.5), 0x6800),
            (f(65519.0), 0x7bff),
            (f(65520.0), 0x7c00),
            (f(-1e30), 0xfc00),
            (f(f32::INFINITY), 0x7c00),
            (f(tiny / 2.0), 0),
            (f(tiny * 0.51), 1),
            (f(tiny * 1023.5), 0x400),
            (f(-1e-40), 0x8000),
            (!0, 0x7e00),
        ],
    );
    check_unary(
        "vcvt.fp32.bf16",
        &[
            (0x1234_c049, 0xc049_0000),
            (1, 0x1_0000),
            (0xff80, 0xff80_0000),
            (0xffff, nan),
        ],
    );
    check_unary(
        "vcvt.bf16.fp32",
        &[
            (0x3f80_8000, 0x3f80),
            (0x3f81_8000, 0x3f82),
            (0x3f80_8001, 0x3f81),
            (0x1_8000, 2),
            (f(f32::MAX), 0x7f80),
            (!0, 0x7fc0),
        ],
    );
}

#[test]
fn packed_arithmetic() {
    // The high halves are 1.5, 2 and 0.25, and the low ones -3, 0.5 and 1.
    let (half, brain) = (
        [0x3e00_c200, 0x4000_3800, 0x3400_3c00],
        [0x3fc0_c040, 0x4000_3f00, 0x3e80_3f80],
    );
    for (name, [a, b, c], out) in [
        ("vadd.f16x2", half, 0x4300_c100),
        ("vmul.f16x2", half, 0x4200_be00),
        ("vfma.f16x2", half, 0x4280_b800),
        ("vadd.bf16x2", brain, 0x4060_c020),
        ("vmul.bf16x2", brain, 0x4040_bfc0),
        ("vfma.bf16x2", brain, 0x4050_bf00),
        // The sums overflow, and are infinity less infinity.
        ("vadd.f16x2", [0x7bff_7c00, 0x7bff_fc00, 0], 0x7c00_7e00),
        // 7 × 37 is halfway between 258 and 260, so the least addend of either sign decides.
        (
            "vfma.bf16x2",
            [0x40e0_40e0, 0x4214_4214, 0x8001_0001],
            0x4381_4382,
        ),
    ] {
        check(&format!("{name} v3, v1, v2"), &[[a, b, c, out]]);
    }
}

#[test]
fn approximate_functions() {
    // The value at 0.5, and the packed values at 2 and -0.5 where there is such a form.
    for (name, single, packed) in [
        (
            "vex2",
            std::f32::consts::SQRT_2,
            Some([0x4400_39a8, 0x4080_3f35]),
        ),
        ("vlg2", -1.0, None),
        ("vrcp", 2.0, Some([0x3800_c000, 0x3f00_c000])),
        (
            "vsqrt",
            std::f32::consts::FRAC_1_SQRT_2,
            Some([0x3da8_7e00, 0x3fb5_7fc0]),
        ),
        (
            "vrsqrt",
            std::f32::consts::SQRT_2,
            Some([0x39a8_7e00, 0x3f35_7fc0]),
        ),
        ("vsin", 0.479_425_55, None),
        ("vcos", 0.877_582_55, None),
        ("vtanh", 0.462_117_17, Some([0x3bb6_b765, 0x3f77_beed])),
        ("vgelu", 0.345_714, Some([0x3fd2_b0f0, 0x3ffa_be1e])),
        ("vsilu", 0.311_229_68, Some([0x3f0c_b20a, 0x3fe1_be41])),
    ] {
        check_unary(
            &format!("{name}.approx.f32"),
            &[(0.5f32.to_bits(), single.to_bits())],
        );
        if let Some([half, brain]) = packed {
            check_unary(&format!("{name}.approx.f16x2"), &[(0x4000_b800, half)]);
            check_unary(&format!("{name}.approx.bf16x2"), &[(0x4000_bf00, brain)]);
        }
    }
}

/// The words of small whole numbers in one of the types of `mma`.
fn pack(kind: &str, values: &[i32]) -> Vec<u32> {
    let singles = values.iter().map(|&value| (value as f32).to_bits());
    let halves: Vec<u32> = match kind {
        "f32" => return singles.collect(),
        // These low bits must be ignored.
        "tf32" => return singles.map(|bits| bits | 0x1fff).collect(),
        "bf16" => singles.map(|bits| bits >> 16).collect(),
        _ => singles
            .map(|bits| bits >> 31 << 15 | (bits << 1 >> 14).saturating_sub(112 << 10))
            .collect(),
    };
    halves
        .chunks(2)
        .map(|pair| pair[1] << 16 | pair[0])
        .collect()
}

#[test]
fn matrices() {
    let mut rng = fastrand::Rng::with_seed(3);
    for (input, output, k) in [
        ("tf32", "f32", 8),
        ("f16", "f32", 16),
        ("f16", "f16", 16),
        ("bf16", "f32", 16),
    ] {
        for (m, n) in [(8, 8), (16, 8), (8, 16), (16, 16)] {
            for (left, right) in [
                ("row", "row"),
                ("row", "col"),
                ("col", "row"),
                ("col", "col"),
            ] {
                let [a, b, c] = [m * k, k * n, m * n]
                    .map(|len| (0..len).map(|_| rng.i32(-9..=9)).collect::<Vec<_>>());
                let term = |i: usize, j: usize, step: usize| {
                    a[if left == "row" {
                        i * k + step
                    } else {
                        step * m + i
                    }] * b[if right == "row" {
                        j * k + step
                    } else {
                        step * n + j
                    }]
                };
                let d: Vec<_> = (0..m * n)
                    .map(|at| c[at] + (0..k).map(|step| term(at / n, at % n, step)).sum::<i32>())
                    .collect();

                let name =
                    format!("mma.m{m}n{n}k{k}.{left}.{right}.{output}.{input}.{input}.{output}");
                let (a, b, mut c) = (pack(input, &a), pack(input, &b), pack(output, &c));
                let moves = |op: &str, first: usize, base: &str, words: &[u32]| -> String {
                    let row =
                        |i| format!("addi t0, {base}, {}; {op} v{}, (t0);", 128 * i, first + i);
                    (0..words.len() / 32).map(row).collect()
                };
                let body = [
                    moves("vle32.v", 30, "s2", &a),
                    moves("vle32.v", 100, "s3", &b),
                    moves("vle32.v", 248, "s4", &c),
                    format!("{name} v248, v30, v100;"),
                    moves("vse32.v", 248, "s4", &c),
                ];
                run(
                    &body.concat(),
                    grid(32, 32),
                    [Arg::read(&a), Arg::read(&b), Arg::write(&mut c)],
                )
                .unwrap();
                assert_eq!(c, pack(output, &d), "{name}");
            }
        }
    }
}

#[test]
fn each_warp_starts_with_a_clear_accumulator() {
    let mut out = [0f32; 96];
    let body = "li t0, 0x3c003c00; vmv.v.x v[2:3], t0
                mma.m8n8k16.row.row.f32.f16.f16.f32 v20, v2, v2; vsuxei32.v v21, (s2), v9";
    run(body, grid(96, 96), [Arg::write(&mut out)]).unwrap();
    assert_eq!(out, [16.0; 96]);
}
