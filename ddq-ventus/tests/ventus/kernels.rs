//! Kernels in our own assembly, against the same work in Rust.

use std::sync::Mutex;

use ddq_ventus::{Arg, Grid, Options, Program, Simd, Step};

use crate::support::{COLLATZ, REDUCE, collatz, grid, kernel, pool, run};

#[test]
fn a_reduction_with_barriers_and_local_memory() {
    let kernel = Program::from_assembly(REDUCE)
        .unwrap()
        .kernel("reduce")
        .unwrap();
    let input: Vec<i32> = (0..2048).map(|i| i * i % 1009 - 500).collect();
    let expected: Vec<i32> = input.chunks(128).map(|part| part.iter().sum()).collect();
    for (threads, lanes) in [(1, 32), (2, 16), (8, 5), (3, 1)] {
        let mut sums = [0; 16];
        let args = [Arg::read(&input), Arg::write(&mut sums), Arg::local(512)];
        let grid = grid(2048, 128).lanes(lanes).unwrap();
        pool(threads)
            .install(|| kernel.launch(grid, args, &Options::new()))
            .unwrap();
        assert_eq!(sums[..], expected);
    }
}

#[test]
fn nested_divergence_calls_and_high_registers_from_many_threads() {
    let elf = Program::from_assembly(COLLATZ).unwrap().to_elf();
    let kernel = &Program::from_elf(&elf).unwrap().kernel("collatz").unwrap();
    std::thread::scope(|scope| {
        for (simd, lanes) in Simd::available().flat_map(|s| [(s, 8), (s, 16), (s, 32)]) {
            scope.spawn(move || {
                let mut numbers: Vec<u32> = (0..150).collect();
                let (grid, options) = (
                    grid(150, 50).lanes(lanes).unwrap(),
                    Options::new().simd(simd),
                );
                kernel
                    .launch(grid, [Arg::write(&mut numbers)], &options)
                    .unwrap();
                assert_eq!(numbers, (0..150).map(collatz).collect::<Vec<_>>());
            });
        }
    });
}

#[test]
fn the_smaller_side_runs_first_and_the_trace_shows_each_instruction() {
    for (bound, first, second) in [
        (1, 0b0001, 0b1110),
        (2, 0b0011, 0b1100),
        (3, 0b1000, 0b0111),
    ] {
        let kernel = kernel(&format!(
            "vmv.v.i v1, {bound}; setrpc 1f; vblt v8, v1, 1f; 1: join"
        ));
        let steps = Mutex::new(Vec::new());
        let record = |step: &Step| steps.lock().unwrap().push((step.to_string(), step.mask));
        let traced = kernel
            .launch(grid(4, 4), [], &Options::new().trace(&record))
            .unwrap();
        let steps = steps.into_inner().unwrap();
        let joins: Vec<_> = steps
            .iter()
            .filter(|s| s.0.ends_with("join"))
            .map(|s| s.1)
            .collect();
        assert_eq!(joins, [first, second, 0b1111]);
        assert_eq!(traced.instructions, steps.len() as u64);
        assert_eq!(
            traced,
            kernel.launch(grid(4, 4), [], &Options::new()).unwrap()
        );
    }
}

#[test]
fn work_item_functions_in_three_dimensions() {
    let (global, local, offset) = ([6, 4, 10], [3, 2, 5], [100, 200, 300]);
    let grid = Grid::with_local(&global, &local)
        .unwrap()
        .offset(&offset)
        .unwrap()
        .lanes(4)
        .unwrap();
    let names = [
        "global_id",
        "local_id",
        "group_id",
        "global_size",
        "local_size",
        "num_groups",
    ];
    let mut body = "vmv.v.i v10, 0\n".to_owned();
    for d in [2, 1, 0] {
        body += &format!(
            "vmv.v.i v0, {d}; call get_global_id; vsub12.vi v0, v0, {}\n",
            offset[d]
        );
        body += &format!("li t0, {}; vmadd.vx v10, t0, v0\n", global[d]);
    }
    body += "li t0, 72; vmul.vx v10, v10, t0; vadd.vx v10, v10, s2\n";
    for (i, (name, d)) in names
        .iter()
        .flat_map(|name| [0, 1, 2].map(|d| (name, d)))
        .enumerate()
    {
        body += &format!(
            "vmv.v.i v0, {d}; call get_{name}; vsw12.v v0, {}(v10)\n",
            4 * i
        );
    }
    let mut out = [[[0u32; 3]; 6]; 240];
    run(&body, grid, [Arg::write(&mut out)]).unwrap();
    for (i, out) in (0..).zip(out) {
        let id = [i % 6, i / 6 % 4, i / 24];
        let each = |f: &dyn Fn(usize) -> u32| [0, 1, 2].map(f);
        let ids = [
            each(&|d| id[d] + offset[d]),
            each(&|d| id[d] % local[d]),
            each(&|d| id[d] / local[d]),
        ];
        assert_eq!(out[..], [ids, [global, local, [2; 3]]].concat());
    }
}

#[test]
fn arguments_are_packed_as_the_driver_packs_them() {
    let mut out = [0u32; 9];
    let args = [
        Arg::write(&mut out),
        Arg::value(7u8),
        Arg::value(8u16),
        Arg::value(9u64 << 32 | 10),
        Arg::value(1.5f32),
        Arg::same_as(0),
    ];
    run(
        "vle32.v v1, (a0); lw t0, 28(a0); vse32.v v1, (t0)",
        grid(8, 8),
        args,
    )
    .unwrap();
    let address = out[0];
    assert_eq!(out, [address, 7, 8, 0, 10, 9, 1.5f32.to_bits(), address, 0]);
}

#[test]
fn every_width_at_every_alignment_of_device_and_host() {
    let source: Vec<u8> = (0..80u8).map(|i| i.wrapping_mul(157)).collect();
    for (name, size) in [("b", 1), ("bu", 1), ("h", 2), ("hu", 2), ("w", 4)] {
        let store = &name[..1];
        let flat = format!("vl{name}12.v v2, 0(v1); vs{store}12.v v2, 0(v3)");
        let private = format!("{flat}; vs{store}.v v2, 3(v8); vl{name}.v v2, 3(v8)");
        let scalar = format!(
            "{flat}; vmv.x.s t0, v1; l{name} t1, 0(t0); vmv.x.s t0, v3; s{store} t1, 0(t0); vmv.v.x v2, t1"
        );
        for (access, local) in [(flat.clone(), 16), (private, 16), (scalar, 1)] {
            let kernel = kernel(&format!(
                "li t0, {size}; vmul.vx v0, v8, t0; vadd.vx v0, v0, s5; vadd.vx v1, v0, s2
                 vadd.vx v3, v0, s3; {access}; vsuxei32.v v2, (s4), v9"
            ));
            for (host, device) in (0..16).map(|n| (n / 4, n % 4)) {
                let len = device + 16 * size;
                let (input, mut copy, mut wide) = (&source[host..][..len], [0u32; 20], [0u32; 16]);
                let copy: &mut [u8] = &mut bytemuck::cast_slice_mut(&mut copy)[host..][..len];
                let args = [
                    Arg::read(input),
                    Arg::write(copy),
                    Arg::write(&mut wide),
                    Arg::value(device as u32),
                ];
                kernel
                    .launch(grid(16, local).lanes(16).unwrap(), args, &Options::new())
                    .unwrap();
                assert_eq!(copy, [&vec![0; device][..], &input[device..]].concat());
                let expected = input[device..].chunks(size).map(|b| match name {
                    "b" => b[0] as i8 as u32,
                    "h" => i16::from_le_bytes([b[0], b[1]]) as u32,
                    _ => b
                        .iter()
                        .rev()
                        .fold(0, |word, &byte| word << 8 | u32::from(byte)),
                });
                assert_eq!(wide[..], expected.collect::<Vec<_>>(), "{access}");
            }
        }
    }
}

#[test]
fn tuples_strides_and_program_data() {
    let mut out = [[0.0f32; 4]; 8];
    let body = "la t0, table; vmv.v.x v1, t0; vlw12.v v[30:33], 0(v1)
        li t0, 4; la t1, table; vlse32.v v2, (t1), zero; vfcvt.f.xu.v v3.l, v8.h
        vfmul.vv v[40:43], v[30:33], v3; vfadd.vv v[40:43], v[40:43], v2
        vsll.vi v1, v8, 4; vadd.vx v1, v1, s2; vsw12.v v[40:43], 0(v1)
        .data; table: .float 0.5, 1, 2, -3; .text";
    run(body, grid(8, 8), [Arg::write(&mut out)]).unwrap();
    assert_eq!(
        out,
        std::array::from_fn(|i| [0.5, 1.0, 2.0, -3.0].map(|x| x * i as f32 + 0.5))
    );
}

#[test]
fn racing_workgroups_lose_no_atomic_update_and_no_neighbouring_byte() {
    let body = "vmv.v.x v1, s2; vmv.v.i v2, 1; amoadd.w v3, v2, (v1)
        vadd.vi v1, v1, 4; amomax.w.aqrl v3, v8, (v1); vadd.vi v1, v1, 4; vmv.v.i v5, 0
        1: lr.w v3, (v1); vadd.vi v3, v3, 2; sc.w v4, v3, (v1); setrpc 2f; vbne v4, v5, 1b; 2: join
        vand.vi v1, v8, 1023; vsll.vi v1, v1, 2; vsrl.vi v3, v8, 10; vadd.vv v1, v1, v3
        vadd.vx v1, v1, s3; vsb12.v v2, 0(v1)";
    let (mut counters, mut bytes) = ([0u32; 3], [0u32; 1024]);
    let args = [Arg::write(&mut counters), Arg::write(&mut bytes)];
    pool(4).install(|| run(body, grid(4096, 8), args)).unwrap();
    assert_eq!((counters, bytes), ([4096, 4095, 8192], [0x0101_0101; 1024]));
}

#[test]
fn each_atomic_in_both_kinds_of_register() {
    let (old, new) = (-6i32, 3);
    for (name, expected) in [
        ("swap", new),
        ("add", old + new),
        ("xor", old ^ new),
        ("and", old & new),
        ("or", old | new),
        ("min", old),
        ("max", new),
        ("minu", new),
        ("maxu", old),
    ] {
        let scalar = format!("li t0, 3; amo{name}.w t0, t0, (s2); sw t0, 4(s2)");
        let vector =
            format!("vmv.v.i v0, 3; vmv.v.x v1, s2; amo{name}.w v0, v0, (v1); vsw12.v v0, 4(v1)");
        for body in [scalar, vector] {
            let elf = Program::from_assembly(&crate::support::source(&body))
                .unwrap()
                .to_elf();
            let (kernel, mut cell) = (
                Program::from_elf(&elf).unwrap().kernel("k").unwrap(),
                [old, 0],
            );
            kernel
                .launch(grid(1, 1), [Arg::write(&mut cell)], &Options::new())
                .unwrap();
            assert_eq!(cell, [expected, old], "{body}");
        }
    }
}

#[test]
fn a_warp_may_spin_on_another_and_a_barrier_ignores_ended_warps() {
    let body = "csrr t0, wid; bnez t0, 2f
        1: lw t0, 0(s2); beqz t0, 1b; barrier; sw t0, 4(s2); jr s0
        2: sw t0, 0(s2)";
    let mut out = [0; 2];
    run(body, grid(64, 64), [Arg::write(&mut out)]).unwrap();
    assert_eq!(out, [1, 1]);
}

#[test]
fn each_workgroup_starts_with_zeros() {
    let body = "vlw.v v1, 0(v20); vmv.v.x v2, s3; vlw12.v v3, 0(v2); lw t0, 0(sp)
        vor.vv v4, v1, v3; vor.vv v4, v4, v21; vor.vx v4, v4, t0; vor.vx v4, v4, x50
        vsuxei32.v v4, (s2), v9
        vmv.v.i v21, 1; li x50, 1; vsw.v v21, 0(v20); vsw12.v v21, 0(v2); sw x50, 0(sp)";
    let mut out = [9; 64];
    run(body, grid(64, 4), [Arg::write(&mut out), Arg::local(4)]).unwrap();
    assert_eq!(out, [0; 64]);
    assert_eq!(
        run("ecall", Grid::new(&[0]).unwrap(), [])
            .unwrap()
            .instructions,
        0
    );
}
