//! Kernels that fail, and launches that are refused.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use ddq_ventus::{Arg, Cause, Error, Grid, Options, Program, limits};

use crate::support::{fault, grid, kernel, pool, run};

#[test]
fn an_overrun_names_its_place_and_touches_nothing_outside() {
    for threads in [1, 4] {
        let mut host = [0u32; 8192];
        let body = "vadd.vx v40, v9, s2; vmv.v.i v1, 1; vsw12.v v1, 0(v40)";
        let args = [Arg::write(&mut host[..64 * 50 + 32 + 5])];
        let fault = fault(pool(threads).install(|| run(body, grid(8192, 64), args)));
        assert_eq!(
            fault.to_string(),
            "kernel `k`: store out of bounds to 0x90003294, at pc 0x80000050 `vsw12.v v1, 0(v40)`, \
             workgroup (50, 0, 0), warp 1, lane 5"
        );
        assert!(
            host.iter()
                .enumerate()
                .all(|(i, &word)| word == u32::from(i < 3237))
        );
    }
}

#[test]
fn each_cause() {
    let diverged = "vmv.v.i v1, 3; setrpc 1f; vbge v8, v1, 1f";
    let mma = "mma.m8n8k16.row.row.f32.f16.f16.f32";
    let (output, input) = (0x9000_0000, 0x9010_1000);
    for (body, cause, instruction, lane) in [
        (
            "lw t0, 8(s2)",
            Cause::LoadOutOfBounds(output + 10),
            "lw t0, 8(s2)",
            0,
        ),
        (
            "sw s2, 8(s2)",
            Cause::StoreOutOfBounds(output + 10),
            "sw s2, 8(s2)",
            0,
        ),
        (
            "lb t0, -1(s2)",
            Cause::LoadOutOfBounds(output - 1),
            "lb t0, -1(s2)",
            0,
        ),
        (
            "lw t0, 0(zero)",
            Cause::LoadOutOfBounds(0),
            "lw t0, 0(zero)",
            0,
        ),
        (
            "vle32.v v1, (s3)",
            Cause::LoadOutOfBounds(input + 16),
            "vle32.v v1, (s3)",
            4,
        ),
        (
            "vse32.v v1, (s3)",
            Cause::ReadOnly(input),
            "vse32.v v1, (s3)",
            0,
        ),
        (
            "amoor.w t0, t0, (s3)",
            Cause::ReadOnly(input),
            "amoor.w t0, t0, (s3)",
            0,
        ),
        (
            "vse32.v v1, (s4)",
            Cause::StoreOutOfBounds(0xe120_0008),
            "vse32.v v1, (s4)",
            2,
        ),
        (
            "lui t0, 0x80000; sb t0, 0(t0)",
            Cause::ReadOnly(0x8000_0000),
            "sb t0, 0(t0)",
            0,
        ),
        (
            "addi t0, s2, 1; lr.w t0, (t0)",
            Cause::MisalignedAtomic(output + 1),
            "lr.w t0, (t0)",
            0,
        ),
        (
            "vsll.vi v1, v8, 10; vlw.v v1, 0(v1)",
            Cause::PrivateOutOfBounds(4096),
            "vlw.v v1, 0(v1)",
            4,
        ),
        (
            "lui t0, 1; 1: sw t0, 0(sp); add sp, sp, t0; j 1b",
            Cause::LocalMemoryFull,
            "sw t0, 0(sp)",
            0,
        ),
        ("jr s2", Cause::BadJump(output), "jalr zero, 0(s2)", 0),
        (
            "li t0, 0x80000002; jr t0",
            Cause::BadJump(0x8000_0002),
            "jalr zero, 0(t0)",
            0,
        ),
        (".word 0", Cause::IllegalInstruction, ".word 0x00000000", 0),
        (
            "vsetvl t0, t0, zero",
            Cause::IllegalInstruction,
            "vsetvl t0, t0, zero",
            0,
        ),
        (
            "csrr t0, lc_id_x",
            Cause::IllegalInstruction,
            "csrrs t0, lc_id_x, zero",
            0,
        ),
        (
            &format!("{mma} v0, v2, v4"),
            Cause::PartialWarp,
            &format!("{mma} v0, v2, v4"),
            8,
        ),
        (
            &format!("{mma} v255, v2, v4"),
            Cause::IllegalInstruction,
            &format!("{mma} v255, v2, v4"),
            0,
        ),
        ("ecall", Cause::IllegalInstruction, "ecall", 0),
        (
            "csrw tid, t0",
            Cause::IllegalInstruction,
            "csrrw zero, tid, t0",
            0,
        ),
        (
            "csrr t0, 0x123",
            Cause::IllegalInstruction,
            "csrrs t0, 0x123, zero",
            0,
        ),
        ("regext 2; nop", Cause::IllegalInstruction, "regext 2", 0),
        (
            "fsrmi 5; vfadd.vv v0, v0, v0",
            Cause::IllegalInstruction,
            "vfadd.vv v0, v0, v0",
            0,
        ),
        (
            &format!("{diverged}; barrier; 1: join"),
            Cause::BarrierNotMet,
            "barrier 1",
            3,
        ),
        (
            &format!("{diverged}; endprg; 1: join"),
            Cause::DivergentEnd,
            "endprg",
            3,
        ),
    ] {
        let mut host = [0u8; 10];
        let args = [Arg::write(&mut host), Arg::read(&[0u32; 4]), Arg::local(8)];
        let fault = fault(run(body, grid(8, 8), args));
        assert_eq!(
            (fault.cause, &*fault.instruction, fault.lane),
            (cause, instruction, lane),
            "{body}"
        );
        assert_eq!(host, [0; 10]);
    }
    let open_ended = Program::from_assembly("_start: nop")
        .unwrap()
        .kernel("_start")
        .unwrap();
    assert_eq!(
        fault(open_ended.launch(grid(1, 1), [], &Options::new())).cause,
        Cause::BadJump(0x8000_0004)
    );
}

#[test]
fn a_missing_instruction_is_named() {
    for (word, name) in [
        (0x0221_a0d7u32, "vredsum"),
        (0x8621_80d7, "vsadd"),
        (0x4a26_10d7, "vfwcvt"),
        (0x0021_80d7, "vadd.vv masked by v0"),
        (0x0621_0087, "vluxei8.v"),
        (0x0431_00d3, "fadd.h"),
        (0x4201_00d3, "fcvt.d.s"),
        (0xe240_040a, "vt.rt.traverse"),
        (0x0000_500b, "regpair"),
    ] {
        for prefix in ["", "regext 1;"] {
            let fault = fault(run(&format!("{prefix} .word {word}"), grid(1, 1), []));
            assert_eq!(fault.cause, Cause::IllegalInstruction);
            assert_eq!(fault.instruction, format!(".word {word:#010x} # {name}"));
        }
    }
}

#[test]
fn the_budget_is_exact_on_any_number_of_threads() {
    let (finite, endless) = (
        kernel("li t0, 100; 1: addi t0, t0, -1; bnez t0, 1b"),
        kernel("1: barrier; j 1b"),
    );
    let count = finite
        .launch(grid(400, 1), [], &Options::new())
        .unwrap()
        .instructions;
    for threads in [1, 4] {
        pool(threads).install(|| {
            finite
                .launch(grid(400, 1), [], &Options::new().budget(count))
                .unwrap();
            for (kernel, budget) in [(&finite, count - 1), (&finite, 0), (&endless, count)] {
                let result = kernel.launch(grid(400, 1), [], &Options::new().budget(budget));
                assert_eq!(fault(result).cause, Cause::BudgetSpent(budget));
            }
        });
    }
}

#[test]
fn an_endless_launch_can_be_cancelled() {
    let calls = AtomicU32::new(0);
    let test = || calls.fetch_add(1, Relaxed) >= 3;
    let options = Options::new().budget(u64::MAX).cancel_if(&test);
    let result = pool(3).install(|| kernel("1: j 1b").launch(grid(512, 64), [], &options));
    assert!(matches!(result, Err(Error::Cancelled)), "{result:?}");
}

#[test]
fn bad_launches_are_refused() {
    let launch = |args: Vec<Arg>| {
        kernel("")
            .launch(grid(1, 1), args, &Options::new())
            .unwrap_err()
    };
    // Never touched, so it costs no memory.
    let half = vec![0u8; limits::DEVICE_MEMORY / 2 + 1];
    for (error, message) in [
        (Grid::new(&[]).unwrap_err(), "1 to 3 dimensions, not 0"),
        (Grid::new(&[1; 4]).unwrap_err(), "1 to 3 dimensions, not 4"),
        (
            Grid::new(&[u32::MAX; 3]).unwrap_err(),
            "workgroups are more than the limit",
        ),
        (
            Grid::with_local(&[10], &[4]).unwrap_err(),
            "does not divide",
        ),
        (Grid::with_local(&[0], &[0]).unwrap_err(), "does not divide"),
        (
            Grid::with_local(&[8192], &[8192]).unwrap_err(),
            "1 to 4096 work-items, not 8192",
        ),
        (grid(1, 1).lanes(33).unwrap_err(), "1 to 32 lanes"),
        (
            grid(1, 1).offset(&[1, 2]).unwrap_err(),
            "not of 1 dimensions",
        ),
        (
            launch(vec![Arg::read(&half), Arg::read(&half)]),
            "argument 1 passes the limit of 1024 MiB",
        ),
        (
            launch(vec![Arg::local(usize::MAX)]),
            "16 MiB of local memory",
        ),
        (launch(vec![Arg::same_as(0)]), "is not before"),
        (launch(vec![Arg::value(())]), "has 0 bytes"),
        (
            launch((0..257).map(Arg::value).collect()),
            "at most 256 arguments",
        ),
        (
            Program::from_assembly("a: b: ret")
                .unwrap()
                .kernel("c")
                .unwrap_err(),
            "no kernel `c`; the program has `a`, `b`",
        ),
    ] {
        assert!(error.to_string().contains(message), "{message}: {error}");
    }
}
