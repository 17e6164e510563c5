//! Encodings, registers, and the messages for bad assembly text.

use ddq_ventus::Program;
use ddq_ventus::register::{Class, Register};

use crate::support::{COLLATZ, REDUCE, words};

fn assemble(text: &str) -> Vec<u32> {
    words(
        Program::from_assembly(&format!("_start: {text}"))
            .unwrap()
            .code(),
    )
}

#[test]
fn known_encodings() {
    for (text, expected) in [
        (
            "endprg x0, x0, x0; barrier x0, x0, 1; join zero, zero, 0",
            &[0x400b, 0x0400_c00b, 0x205b][..],
        ),
        ("vsetvli t4, t4, e32, m1, ta, ma", &[0x0d0e_fed7]),
        ("vbge v0, v1, . + 0x60", &[0x0600_d05b]),
        ("vadd12.vi v7, v6, 72", &[0x0483_038b]),
        ("vsw.v v33, -4(v32)", &[0x0480_200b, 0xfe10_2e2b]),
        (
            "regext zero, zero, 72; vsw.v v1, -4(v0)",
            &[0x0480_200b, 0xfe10_2e2b],
        ),
        ("vadd12.vi v0, v0, -1", &[0xfff0_000b]),
        ("vmsgtu.vi v2, v1, 20", &[0x7a1a_3157]),
        (
            "csrr.v v0, CSR_TID; csrr.v v1, CSR_GL_ID_X",
            &[0x8000_2072, 0x80d0_20f2],
        ),
        (
            "vsetivli t0, 8, e32, m1, ta, ma; vsetvl t0, t1, t2",
            &[0xcd04_72d7, 0x8073_72d7],
        ),
        (
            "vmerge.vvm v1, v2, v3, v0; vmnand.mm v1, v2, v3",
            &[0x5c21_80d7, 0x7621_a0d7],
        ),
        (
            "vlw_global.v v1, 4(v2); vsh_local.v v1, 4(v2); vsb_private.v v1, -1(v2)",
            &[0x0041_20f6, 0x0011_327a, 0xfe11_7ffe],
        ),
        ("shuffle.idx v8, v4, 3", &[0x2641_9442]),
        (
            "vcvt.bf16.fp32 v1, v2; vfma.bf16x2 v1, v2, v3",
            &[0x0e20_00fa, 0x0a31_10da],
        ),
        ("vsilu.approx.f16x2 v1, v2", &[0x2620_10aa]),
        (
            "mma.m8n8k16.row.row.f32.f16.f16.f32 v8, v4, v12",
            &[0x10c2_340a],
        ),
        (
            "mma.m16n16k16.col.col.f32.bf16.bf16.f32 v9, v5, v13",
            &[0x26d2_d48a],
        ),
        ("vadd.vi v0, v0, -16", &[0x0208_3057]),
        ("vadd.vi v32, v64, 16", &[0x0110_300b, 0x0208_3057]),
        ("vadd.vi v0, v0, -1024", &[0x8000_300b, 0x0200_3057]),
        ("fmadd.s x32, x0, x0, x63", &[0x2010_200b, 0xf800_7043]),
        ("vadd.vv v1.h, v2.l, v3", &[0x0221_80d7]),
        (
            "li a0, 0x12345fff; li a0, 1.0",
            &[0x1234_6537, 0xfff5_0513, 0x3f80_0537, 0x0005_0513],
        ),
        (
            ".equ N, 3; li a0, -(N << 2 | 1) * 2; csrr t0, CSR_GID_X",
            &[0xfe60_0513, 0x8080_22f3],
        ),
        (
            "1: beq x32, x0, 1b; fence; ret",
            &[0x0080_200b, 0xfe00_0ee3, 0x0ff0_000f, 0x8067],
        ),
        (
            "nop; .align 3; amoadd.w.aq v1, v2, (v3)",
            &[0x13, 0x13, 0x0421_a0af],
        ),
    ] {
        assert_eq!(assemble(text), expected, "{text}");
    }
}

#[test]
fn register_classes() {
    use Class::*;
    let classes = [
        Gpr, GprJalr, GprTc, Tp, Vgpr, VgprLo16, VgprHi16, VReg64, VReg96, VReg128, VReg256,
        VReg512,
    ];
    let sizes = classes.map(|class| class.registers().count());
    assert_eq!(
        sizes,
        [64, 58, 14, 1, 256, 256, 256, 255, 254, 253, 249, 241]
    );
    for register in classes.into_iter().flat_map(Class::registers) {
        assert_eq!(register.to_string().parse::<Register>().unwrap(), register);
    }
    let order: Vec<_> = Gpr.registers().map(Register::number).collect();
    assert_eq!((order[0], &order[58..]), (5, &[63, 0, 1, 2, 3, 4][..]));
    let parse = |name: &str| name.parse::<Register>().unwrap();
    assert_eq!(
        ["v1.h", "fp", "v[0:15]"].map(|name| parse(name).bits()),
        [16, 32, 512]
    );
    assert_eq!(
        ["v[28:31]", "v[29:32]", "a0"].map(|name| parse(name).passes_values()),
        [true, false, false]
    );
    assert_eq!(
        ["s2", "t0", "v47", "v48"].map(|name| parse(name).is_callee_saved()),
        [true, false, true, false]
    );
}

#[test]
fn mistakes_are_named_with_their_line() {
    let deep = format!("li a0, {}1", "(".repeat(100_000));
    for (text, message) in [
        ("frob v1", "unknown instruction `frob`"),
        ("add x64, x0, x0", "`x64` is not a register"),
        ("vid.v v256", "`v256` is not a register"),
        ("vmv.v.i v[0:4], 0", "`v[0:4]` is not a register"),
        ("vadd.vx v0, v0, v0", "expected a scalar register"),
        ("add x1, x2", "takes 3 operands, not 2"),
        ("mv x1", "does not take 1 operands"),
        ("vadd.vi v0, v0, 1024", "takes -1024 to 1023"),
        ("vadd12.vi v0, v0, 2048", "takes -2048 to 2047"),
        ("vmsgtu.vi v0, v0, -1", "takes 0 to 2047"),
        ("vmerge.vvm v1, v2, v3, v4", "selects by `v0`"),
        (
            "vlb_local.v v1, 32(v0)",
            "has the encoding of `vcvt.fp32.fp16`",
        ),
        ("li a0, 1 << 32", "does not fit in 32 bits"),
        ("li a0, 1 / 0", "divides by zero"),
        ("li a0, 1，", "unexpected '，'"),
        ("j nowhere", "`nowhere` is not defined"),
        ("call get_global_id; j 1f", "`1f` is not defined"),
        (
            "beq x0, x0, 1f; .zero 4096; 1:",
            "the distance 4100 is out of range",
        ),
        ("k:", "`k` is defined twice"),
        ("regext 1; vid.v v32", "cannot follow one"),
        ("vadd.vv v[0:1], v[2:4], v0", "tuples must match"),
        ("vlw12.v v[0:3], 0(v1)", "would overwrite `v1`"),
        ("vid.v v[0:1]", "takes no tuples"),
        ("lr.w v0, (v1); lr.w t0, (t1)", "use one kind"),
        (".byte 1; nop", "not aligned"),
        (".zero 1 << 40", "over its limit"),
        (".org 0", "cannot go back"),
        (".macro x", "no directive `.macro`"),
        (&deep, "nests more than 32 deep"),
    ] {
        let error = Program::from_assembly(&format!("k: nop\n\n{text}"))
            .unwrap_err()
            .to_string();
        assert!(
            error.starts_with("line 3: ") && error.contains(message),
            "{message}: {error}"
        );
    }
}

#[test]
fn a_listing_assembles_to_the_same_program() {
    for source in [
        REDUCE,
        COLLATZ,
        "k: la a0, x; ret; .data; .byte 1; x: .word k; .zero 9",
    ] {
        let program = Program::from_elf(&Program::from_assembly(source).unwrap().to_elf()).unwrap();
        let again = Program::from_assembly(&program.disassemble()).unwrap();
        assert_eq!(again.code(), program.code());
        assert_eq!(again.disassemble(), program.disassemble());
    }
}
