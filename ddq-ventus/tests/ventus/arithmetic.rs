//! Each arithmetic instruction against its definition, on every kind of host instructions.

use ddq_ventus::{Arg, Options, Simd};

use crate::support::{grid, kernel};

type Model = fn(u32, u32, u32) -> u32;

/// Every pair of some awkward values, then random ones.
fn inputs() -> Vec<[u32; 3]> {
    let floats = [
        1.0,
        -1.5,
        2.5,
        3e9,
        -3e9,
        1e-40,
        f32::MAX,
        f32::INFINITY,
        f32::NEG_INFINITY,
    ];
    let mut edges = vec![0, 1, 7, 33, !0, 1 << 31, !0 >> 1, 0x7f80_0001];
    edges.extend(floats.map(f32::to_bits));
    let mut rng = fastrand::Rng::with_seed(2);
    let mut all = Vec::new();
    for &a in &edges {
        all.extend(
            edges
                .iter()
                .map(|&b| [a, b, edges[rng.usize(..edges.len())]]),
        );
    }
    all.resize_with(352, || [0; 3].map(|_| rng.u32(..) >> rng.u32(..32)));
    all.resize_with(416, || [0; 3].map(|_| (rng.f32() * 8.0 - 4.0).to_bits()));
    all
}

/// Runs `code` with the inputs in v1, v2 and v3, and returns v3.
pub fn compute(code: &str, inputs: &[[u32; 3]], local: u32, simd: Simd) -> Vec<u32> {
    let kernel = kernel(&format!(
        "li t0, 12; vmul.vx v0, v8, t0; vadd.vx v0, v0, s2; vlw12.v v[1:3], 0(v0)
         vmv.x.s a1, v1; vmv.x.s a2, v2; vmv.x.s a3, v3; {code}; vsuxei32.v v3, (s3), v9"
    ));
    let mut out = vec![0; inputs.len()];
    let grid = grid(inputs.len() as u32, local).lanes(local).unwrap();
    kernel
        .launch(
            grid,
            [Arg::read(inputs), Arg::write(&mut out)],
            &Options::new().simd(simd),
        )
        .unwrap();
    out
}

/// Checks instructions separated by `|`. One that names a scalar register runs a lane at a time.
fn check(instructions: &str, model: Model) {
    let inputs = inputs();
    for code in instructions.split('|') {
        let code = if code.contains(" a3,") {
            format!("{code}; vmv.v.x v3, a3")
        } else {
            code.into()
        };
        let scalar = code.contains(" a1") || code.contains(" a2");
        for simd in Simd::available() {
            let out = compute(&code, &inputs, if scalar { 1 } else { 32 }, simd);
            for (&[a, b, c], out) in inputs.iter().zip(out) {
                assert_eq!(
                    out,
                    model(a, b, c),
                    "{code} on {a:#x}, {b:#x}, {c:#x} with {simd:?}"
                );
            }
        }
    }
}

/// Checks `.vv`, `.vx` or `.vf`, and the scalar instruction, of those that are named.
fn binary(names: &str, model: Model) {
    for name in names.split(' ') {
        let operands = match name.rsplit('.').next() {
            Some("vv") => "v3, v1, v2",
            Some("vx" | "vf") => "v3, v1, a2",
            _ => "a3, a1, a2",
        };
        check(&format!("{name} {operands}"), model);
    }
}

fn f(bits: u32) -> f32 {
    f32::from_bits(bits)
}

fn bits(value: f32) -> u32 {
    if value.is_nan() {
        0x7fc0_0000
    } else {
        value.to_bits()
    }
}

fn s(word: u32) -> i64 {
    (word as i32).into()
}

#[test]
fn integers() {
    binary("add vadd.vv vadd.vx", |a, b, _| a.wrapping_add(b));
    binary("sub vsub.vv vsub.vx", |a, b, _| a.wrapping_sub(b));
    binary("vrsub.vx", |a, b, _| b.wrapping_sub(a));
    binary("and vand.vv", |a, b, _| a & b);
    binary("or vor.vv", |a, b, _| a | b);
    binary("xor vxor.vv", |a, b, _| a ^ b);
    binary("sll vsll.vv", |a, b, _| a.wrapping_shl(b));
    binary("srl vsrl.vv", |a, b, _| a.wrapping_shr(b));
    binary("sra vsra.vv", |a, b, _| (a as i32).wrapping_shr(b) as u32);
    binary("vmin.vv", |a, b, _| s(a).min(s(b)) as u32);
    binary("vmax.vv", |a, b, _| s(a).max(s(b)) as u32);
    binary("vminu.vv", |a, b, _| a.min(b));
    binary("vmaxu.vv", |a, b, _| a.max(b));
    binary("vmseq.vv", |a, b, _| (a == b).into());
    binary("vmsne.vv", |a, b, _| (a != b).into());
    binary("slt vmslt.vv", |a, b, _| (s(a) < s(b)).into());
    binary("sltu vmsltu.vv", |a, b, _| (a < b).into());
    binary("vmsle.vv", |a, b, _| (s(a) <= s(b)).into());
    binary("vmsleu.vv", |a, b, _| (a <= b).into());
    binary("vmsgt.vx vmsgt.vv", |a, b, _| (s(a) > s(b)).into());
    binary("vmsgtu.vx", |a, b, _| (a > b).into());
    binary("mul vmul.vv", |a, b, _| a.wrapping_mul(b));
    binary("mulh vmulh.vv", |a, b, _| ((s(a) * s(b)) >> 32) as u32);
    binary("mulhu vmulhu.vv", |a, b, _| {
        ((u64::from(a) * u64::from(b)) >> 32) as u32
    });
    binary("mulhsu vmulhsu.vv", |a, b, _| {
        ((s(a) * i64::from(b)) >> 32) as u32
    });
    binary("div vdiv.vv", |a, b, _| {
        s(a).checked_div(s(b)).unwrap_or(-1) as u32
    });
    binary("divu vdivu.vv", |a, b, _| a.checked_div(b).unwrap_or(!0));
    binary("rem vrem.vv", |a, b, _| {
        s(a).checked_rem(s(b)).unwrap_or(s(a)) as u32
    });
    binary("remu vremu.vv", |a, b, _| a.checked_rem(b).unwrap_or(a));
    check("vmacc.vv v3, v1, v2", |a, b, c| (s(c) + s(a) * s(b)) as u32);
    check("vnmsac.vv v3, v1, v2", |a, b, c| {
        (s(c) - s(a) * s(b)) as u32
    });
    check("vmadd.vv v3, v1, v2", |a, b, c| (s(b) + s(a) * s(c)) as u32);
    check("vnmsub.vv v3, v1, v2|vnmsub.vx v3, a1, v2", |a, b, c| {
        (s(b) - s(a) * s(c)) as u32
    });
    check("vadd.vi v3, v1, -1000|vsub12.vi v3, v1, 1000", |a, _, _| {
        a.wrapping_sub(1000)
    });
    check("vadd12.vi v3, v1, 2047", |a, _, _| a.wrapping_add(2047));
    check("vsub12.vi v3, v1, -2048", |a, _, _| a.wrapping_add(2048));
    check("vmsgtu.vi v3, v1, 20|vmsgeu.vi v3, v1, 21", |a, _, _| {
        (a > 20).into()
    });
    check("vmsleu.vi v3, v1, 31|vmsltu.vi v3, v1, 32", |a, _, _| {
        (a < 32).into()
    });
    check("vmsleu.vi v3, v1, 2047", |a, _, _| (a < 2048).into());
    check("vmsltu.vi v3, v1, 0", |_, _, _| 0);
    check("vsra.vi v3, v1, 31|srai a3, a1, 31", |a, _, _| {
        (s(a) >> 31) as u32
    });
    check("sltiu a3, a1, -2", |a, _, _| (a < !1).into());
}

#[test]
fn masks() {
    // Each truth table is for vs2 and vs1 of 00, 01, 10 and 11.
    let inputs = [[0, 0, 9], [0, 1, 9], [1, 0, 9], [1, 1, 9]];
    for (name, table) in [
        ("vmand", [0, 0, 0, 1]),
        ("vmandn", [0, 0, 1, 0]),
        ("vmor", [0, 1, 1, 1]),
        ("vmorn", [1, 0, 1, 1]),
        ("vmxor", [0, 1, 1, 0]),
        ("vmxnor", [1, 0, 0, 1]),
        ("vmnand", [1, 1, 1, 0]),
        ("vmnor", [1, 0, 0, 0]),
    ] {
        let code = format!("{name}.mm v3, v1, v2");
        assert_eq!(compute(&code, &inputs, 4, Simd::Portable), table, "{name}");
    }
    check("vmand.mm v3, v1, v2", |a, b, _| (a != 0 && b != 0).into());
    for merge in [
        "vmerge.vvm v3, v1, v2",
        "vmerge.vxm v3, v1, a2",
        "vfmerge.vfm v3, v1, a2",
    ] {
        check(&format!("vand.vi v0, v3, 1; {merge}, v0"), |a, b, c| {
            [a, b][c as usize % 2]
        });
    }
    check(
        "vmslt.vv v0, v1, v2; vmerge.vim v3, v1, -3, v0",
        |a, b, _| if s(a) < s(b) { -3i32 as u32 } else { a },
    );
}

#[test]
fn vector_lengths() {
    for (code, length) in [
        ("vsetivli t0, 0, e32, m1", 0),
        ("vsetivli t0, 3, e32, m1", 3),
        ("vsetivli t0, 31, e32, m1", 4),
        ("li t1, 2; li t2, 0xd0; vsetvl t0, t1, t2", 2),
        ("li t2, 0x10; vsetvl t0, zero, t2", 4),
    ] {
        let code = format!("{code}; vmv.v.x v3, t0");
        assert_eq!(
            compute(&code, &[[0; 3]; 4], 4, Simd::Portable),
            [length; 4],
            "{code}"
        );
    }
}

#[test]
fn branches() {
    let tests: [(&str, Model); 6] = [
        ("beq", |a, b, _| (a == b).into()),
        ("bne", |a, b, _| (a != b).into()),
        ("blt", |a, b, _| (s(a) < s(b)).into()),
        ("bge", |a, b, _| (s(a) >= s(b)).into()),
        ("bltu", |a, b, _| (a < b).into()),
        ("bgeu", |a, b, _| (a >= b).into()),
    ];
    for (name, model) in tests {
        for branch in [format!("{name} a1, a2"), format!("v{name} v1, v2")] {
            check(
                &format!("vmv.v.i v3, 1; setrpc 1f; {branch}, 1f; vmv.v.i v3, 0; 1: join"),
                model,
            );
        }
    }
}

#[test]
fn floats() {
    binary("fadd.s vfadd.vv vfadd.vf", |a, b, _| bits(f(a) + f(b)));
    binary("fsub.s vfsub.vv", |a, b, _| bits(f(a) - f(b)));
    binary("vfrsub.vf", |a, b, _| bits(f(b) - f(a)));
    binary("fmul.s vfmul.vv", |a, b, _| bits(f(a) * f(b)));
    binary("fdiv.s vfdiv.vv", |a, b, _| bits(f(a) / f(b)));
    binary("vfrdiv.vf", |a, b, _| bits(f(b) / f(a)));
    fn numbers(a: u32, b: u32) -> impl Iterator<Item = f32> {
        [f(a), f(b)].into_iter().filter(|x| !x.is_nan())
    }
    binary("fmin.s vfmin.vv", |a, b, _| {
        bits(numbers(a, b).min_by(f32::total_cmp).unwrap_or(f32::NAN))
    });
    binary("fmax.s vfmax.vv", |a, b, _| {
        bits(numbers(a, b).max_by(f32::total_cmp).unwrap_or(f32::NAN))
    });
    binary("fsgnj.s vfsgnj.vv", |a, b, _| f(a).copysign(f(b)).to_bits());
    binary("fsgnjn.s vfsgnjn.vv", |a, b, _| {
        f(a).copysign(-f(b)).to_bits()
    });
    binary("fsgnjx.s vfsgnjx.vv", |a, b, _| {
        if s(b) < 0 { (-f(a)).to_bits() } else { a }
    });
    binary("feq.s vmfeq.vv", |a, b, _| (f(a) == f(b)).into());
    binary("vmfne.vv", |a, b, _| (f(a) != f(b)).into());
    binary("flt.s vmflt.vv", |a, b, _| (f(a) < f(b)).into());
    binary("fle.s vmfle.vv", |a, b, _| (f(a) <= f(b)).into());
    binary("vmfgt.vf", |a, b, _| (f(a) > f(b)).into());
    binary("vmfge.vf", |a, b, _| (f(a) >= f(b)).into());
    check("fsqrt.s a3, a1|vfsqrt.v v3, v1", |a, _, _| {
        bits(f(a).sqrt())
    });
    check("vfexp v3, v1", |a, _, _| bits(f64::from(f(a)).exp() as f32));
    check("fmadd.s a3, a1, a2, a3|vfmacc.vv v3, v1, v2", |a, b, c| {
        bits(f(a).mul_add(f(b), f(c)))
    });
    check("fmsub.s a3, a1, a2, a3|vfmsac.vv v3, v1, v2", |a, b, c| {
        bits(f(a).mul_add(f(b), -f(c)))
    });
    check(
        "fnmsub.s a3, a1, a2, a3|vfnmsac.vv v3, v1, v2",
        |a, b, c| bits(f(a).mul_add(-f(b), f(c))),
    );
    check(
        "fnmadd.s a3, a1, a2, a3|vfnmacc.vv v3, v1, v2",
        |a, b, c| bits(f(a).mul_add(-f(b), -f(c))),
    );
    check("vfmadd.vv v3, v1, v2", |a, b, c| {
        bits(f(a).mul_add(f(c), f(b)))
    });
    check("vfmsub.vv v3, v1, v2", |a, b, c| {
        bits(f(a).mul_add(f(c), -f(b)))
    });
    check("vfnmsub.vv v3, v1, v2", |a, b, c| {
        bits(f(a).mul_add(-f(c), f(b)))
    });
    check("vfnmadd.vv v3, v1, v2", |a, b, c| {
        bits(f(a).mul_add(-f(c), -f(b)))
    });
    check("fcvt.s.w a3, a1|vfcvt.f.x.v v3, v1", |a, _, _| {
        bits(s(a) as f32)
    });
    check("fcvt.s.wu a3, a1|vfcvt.f.xu.v v3, v1", |a, _, _| {
        bits(a as f32)
    });
    fn signed(x: f32) -> u32 {
        (if x.is_nan() { f32::INFINITY } else { x }) as i32 as u32
    }
    check("fcvt.w.s a3, a1|vfcvt.x.f.v v3, v1", |a, _, _| {
        signed(f(a).round_ties_even())
    });
    check("fcvt.w.s a3, a1, rtz|vfcvt.rtz.x.f.v v3, v1", |a, _, _| {
        signed(f(a))
    });
    check("fcvt.w.s a3, a1, rmm", |a, _, _| signed(f(a).round()));
    check(
        "fsrmi 2; vfcvt.x.f.v v3, v1|li t0, 0x40; csrw fcsr, t0; fcvt.w.s a3, a1",
        |a, _, _| signed(f(a).floor()),
    );
    check(
        "fcvt.wu.s a3, a1, rtz|vfcvt.rtz.xu.f.v v3, v1",
        |a, _, _| if f(a).is_nan() { !0 } else { f(a) as u32 },
    );
}

#[test]
fn float_classes() {
    let values = [
        f32::NEG_INFINITY,
        -1.0,
        -1e-40,
        -0.0,
        0.0,
        1e-40,
        1.0,
        f32::INFINITY,
        f(0x7f80_0001),
        f32::NAN,
    ];
    let inputs = values.map(|value| [value.to_bits(), 0, 0]);
    let classes = compute("vfclass.v v3, v1", &inputs, 10, Simd::Portable);
    assert_eq!(classes, (0..10).map(|bit| 1 << bit).collect::<Vec<_>>());
}

#[test]
fn rounding_modes() {
    let (up, down, max, inf) = (1f32.next_up(), 1f32.next_down(), f32::MAX, f32::INFINITY);
    let (third, root) = (1f32 / 3.0, 2f32.sqrt());
    // The results to nearest even, to zero, down, up, and to nearest with ties away.
    for (code, input, results) in [
        (
            "vfadd.vv v3, v1, v2",
            [1.0, 1e-30, 0.0],
            [1.0, 1.0, 1.0, up, 1.0],
        ),
        (
            "vfadd.vv v3, v1, v2",
            [-1.0, 1e-30, 0.0],
            [-1.0, -down, -1.0, -down, -1.0],
        ),
        (
            "vfadd.vv v3, v1, v2",
            [1.0, f32::EPSILON / 2.0, 0.0],
            [1.0, 1.0, 1.0, up, up],
        ),
        (
            "vfsub.vv v3, v1, v2",
            [1.0, 1.0, 0.0],
            [0.0, 0.0, -0.0, 0.0, 0.0],
        ),
        (
            "vfmul.vv v3, v1, v2",
            [max, 2.0, 0.0],
            [inf, max, max, inf, inf],
        ),
        (
            "vfmul.vv v3, v1, v2",
            [1e-30, 1e-30, 0.0],
            [0.0, 0.0, 0.0, f(1), 0.0],
        ),
        (
            "vfdiv.vv v3, v1, v2",
            [1.0, 3.0, 0.0],
            [third, third.next_down(), third.next_down(), third, third],
        ),
        (
            "vfsqrt.v v3, v1",
            [2.0, 0.0, 0.0],
            [root, root, root, root.next_up(), root],
        ),
        (
            "vfmacc.vv v3, v1, v2",
            [1e-30, -1e-30, 1.0],
            [1.0, down, down, 1.0, 1.0],
        ),
    ] {
        for (mode, result) in results.into_iter().enumerate() {
            let out = compute(
                &format!("fsrmi {mode}; {code}"),
                &[input.map(f32::to_bits)],
                1,
                Simd::Portable,
            );
            assert_eq!(
                out,
                [result.to_bits()],
                "{code} on {input:?} in mode {mode}"
            );
        }
    }
}
