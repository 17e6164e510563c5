//! The one table of instructions: mnemonic, encoding, operands and action.

use super::Action::{self, *};
use super::Field::{self, Rd, Rs1, Rs2, Rs3};
use super::Func::{self, *};
use super::format::Format::*;
use super::special::Math;
use super::{Def, Imm, Operand, REGEXT, REGEXTI, Reg, Test, Width};

const fn x(field: Field) -> Operand {
    Operand::Reg(Reg {
        field,
        vector: false,
    })
}

const fn v(field: Field) -> Operand {
    Operand::Reg(Reg {
        field,
        vector: true,
    })
}

const fn imm(imm: Imm) -> Operand {
    Operand::Imm(imm)
}

const fn at_x(offset: Option<Imm>) -> Operand {
    Operand::Memory(
        offset,
        Reg {
            field: Rs1,
            vector: false,
        },
    )
}

const fn at_v(offset: Option<Imm>) -> Operand {
    Operand::Memory(
        offset,
        Reg {
            field: Rs1,
            vector: true,
        },
    )
}

const fn op(opcode: u32, funct3: u32, funct7: u32) -> u32 {
    funct7 << 25 | funct3 << 12 | opcode
}

/// An unmasked vector instruction. The active mask takes the place of masking by v0.
const fn opv(funct3: u32, funct6: u32) -> u32 {
    custom(0x57, funct3, funct6)
}

/// The same layout under another opcode.
const fn custom(opcode: u32, funct3: u32, funct6: u32) -> u32 {
    op(opcode, funct3, funct6 << 1 | 1)
}

// The funct3 of each vector form.
const IVV: u32 = 0;
const FVV: u32 = 1;
const MVV: u32 = 2;
const IVI: u32 = 3;
const IVX: u32 = 4;
const FVF: u32 = 5;
const MVX: u32 = 6;

/// The suffix and opcode of the loads and stores for each address space. All but the private ones
/// take flat addresses.
const SPACES: [(&str, u32); 4] = [
    ("12", 0x7b),
    ("_global", 0x76),
    ("_local", 0x7a),
    ("_private", PRIVATE),
];
const PRIVATE: u32 = 0x7e;

struct Table(Vec<Def>);

pub fn build() -> Vec<Def> {
    let mut table = Table(Vec::new());
    table.control();
    // These come first, because they take some words of `vlb_local.v`.
    table.special();
    table.memory();
    table.atomics();
    table.scalar_integer();
    table.scalar_float();
    table.vector_arithmetic();
    table.vector_other();
    table.cross_lane();
    table.0
}

#[rustfmt::skip]
impl Table {
    fn row(&mut self, name: impl Into<String>, bits: u32, operands: &[Operand], action: Action) {
        let mask = operands.iter().fold(!0, |mask, operand| mask & !operand.mask());
        self.0.push(Def { name: name.into(), bits, mask, operands: operands.to_vec(), action });
    }

    fn control(&mut self) {
        self.row("jal", 0x6f, &[x(Rd), imm(Imm::J)], Jal);
        self.row("jalr", 0x67, &[x(Rd), at_x(Some(Imm::I))], Jalr);
        for (name, funct3, test) in [
            ("beq", 0, Test::Eq), ("bne", 1, Test::Ne), ("blt", 4, Test::Lt),
            ("bge", 5, Test::Ge), ("bltu", 6, Test::Ltu), ("bgeu", 7, Test::Geu),
        ] {
            self.row(name, op(0x63, funct3, 0), &[x(Rs1), x(Rs2), imm(Imm::B)], Branch(test));
            self.row(format!("v{name}"), op(0x5b, funct3, 0), &[v(Rs2), v(Rs1), imm(Imm::B)], VectorBranch(test));
        }
        self.row("join", op(0x5b, 2, 0), &[], Join);
        self.row("setrpc", op(0x5b, 3, 0), &[x(Rd), x(Rs1), imm(Imm::I)], SetRpc);
        self.row("regext", REGEXT, &[imm(Imm::U12)], Prefix);
        self.row("regexti", REGEXTI, &[imm(Imm::U12)], Prefix);
        self.row("endprg", op(0x0b, 4, 0), &[], End);
        self.row("barrier", op(0x0b, 4, 2), &[imm(Imm::U5)], Barrier);
        self.row("barriersub", op(0x0b, 4, 3), &[imm(Imm::U5)], Nothing);
        self.row("fence", 0x0f, &[imm(Imm::BEFORE), imm(Imm::AFTER)], Fence);
        self.row("fence.tso", 0x8330_000f, &[], Fence);
        self.row("fence.i", 0x100f, &[], Nothing);
        self.row("ecall", 0x73, &[], Trap);
        self.row("ebreak", 0x10_0073, &[], Trap);
        for (name, funct3, func) in [("csrrw", 1, Second), ("csrrs", 2, Or), ("csrrc", 3, AndNot)] {
            self.row(name, op(0x73, funct3, 0), &[x(Rd), imm(Imm::CSR), x(Rs1)], Csr(func));
            self.row(format!("{name}i"), op(0x73, funct3 + 4, 0), &[x(Rd), imm(Imm::CSR), imm(Imm::U5)], Csr(func));
        }
        self.row("vsetvli", op(0x57, 7, 0), &[x(Rd), x(Rs1), imm(Imm::VECTOR_TYPE)], SetLength);
        self.row("vsetivli", op(0x57, 7, 0x60), &[x(Rd), imm(Imm::U5), imm(Imm::SHORT_VECTOR_TYPE)], SetLength);
        self.row("vsetvl", op(0x57, 7, 0x40), &[x(Rd), x(Rs1), x(Rs2)], SetLength);
        self.row("csrr.v", op(0x72, 2, 0), &[v(Rd), imm(Imm::CSR)], VectorCsr);
    }

    fn memory(&mut self) {
        for (name, funct3, width) in [
            ("lb", 0, Width::I8), ("lh", 1, Width::I16), ("lw", 2, Width::Word),
            ("lbu", 4, Width::U8), ("lhu", 5, Width::U16),
        ] {
            self.row(name, op(0x03, funct3, 0), &[x(Rd), at_x(Some(Imm::I))], Load(width));
            for (space, opcode) in SPACES {
                let action = if opcode == PRIVATE { PrivateLoad(width) } else { Gather(width) };
                self.row(format!("v{name}{space}.v"), op(opcode, funct3, 0), &[v(Rd), at_v(Some(Imm::I))], action);
            }
            self.row(format!("v{name}.v"), op(0x2b, funct3, 0), &[v(Rd), at_v(Some(Imm::PRIVATE_LOAD))], PrivateLoad(width));
        }
        for (name, funct3, flat, width) in [("sb", 0, 7, Width::U8), ("sh", 1, 3, Width::U16), ("sw", 2, 6, Width::Word)] {
            self.row(name, op(0x23, funct3, 0), &[x(Rs2), at_x(Some(Imm::S))], Store(width));
            for (space, opcode) in SPACES {
                let action = if opcode == PRIVATE { PrivateStore(width) } else { Scatter(width) };
                self.row(format!("v{name}{space}.v"), op(opcode, flat, 0), &[v(Rs2), at_v(Some(Imm::S))], action);
            }
            self.row(format!("v{name}.v"), op(0x2b, funct3, 64), &[v(Rs2), at_v(Some(Imm::PRIVATE_STORE))], PrivateStore(width));
        }
        self.row("flw", op(0x07, 2, 0), &[x(Rd), at_x(Some(Imm::I))], Load(Width::Word));
        self.row("fsw", op(0x27, 2, 0), &[x(Rs2), at_x(Some(Imm::S))], Store(Width::Word));
        for (name, opcode, strided, indexed) in [
            ("vl", 0x07, StridedLoad, Gather(Width::Word)), ("vs", 0x27, StridedStore, Scatter(Width::Word)),
        ] {
            self.row(format!("{name}e32.v"), op(opcode, 6, 1), &[v(Rd), at_x(None)], strided);
            self.row(format!("{name}se32.v"), op(opcode, 6, 5), &[v(Rd), at_x(None), x(Rs2)], strided);
            self.row(format!("{name}uxei32.v"), op(opcode, 6, 3), &[v(Rd), at_x(None), v(Rs2)], indexed);
            self.row(format!("{name}oxei32.v"), op(opcode, 6, 7), &[v(Rd), at_x(None), v(Rs2)], indexed);
        }
    }

    fn atomics(&mut self) {
        for (name, funct5, action) in [
            ("amoadd", 0, Atomic(Add)), ("amoswap", 1, Atomic(Second)), ("lr", 2, LoadReserved),
            ("sc", 3, StoreConditional), ("amoxor", 4, Atomic(Xor)), ("amoor", 8, Atomic(Or)),
            ("amoand", 12, Atomic(And)), ("amomin", 16, Atomic(Min)), ("amomax", 20, Atomic(Max)),
            ("amominu", 24, Atomic(Minu)), ("amomaxu", 28, Atomic(Maxu)),
        ] {
            for (order, suffix) in (0..).zip(["", ".rl", ".aq", ".aqrl"]) {
                for mut operands in [vec![v(Rd), v(Rs2), at_v(None)], vec![x(Rd), x(Rs2), at_x(None)]] {
                    if action == LoadReserved {
                        operands.remove(1);
                    }
                    self.row(format!("{name}.w{suffix}"), op(0x2f, 2, funct5 << 2 | order), &operands, action);
                }
            }
        }
    }

    fn scalar_integer(&mut self) {
        self.row("lui", 0x37, &[x(Rd), imm(Imm::U)], Lui);
        self.row("auipc", 0x17, &[x(Rd), imm(Imm::U)], Auipc);
        for (name, funct3, funct7, func) in [
            ("add", 0, 0, Add), ("sub", 0, 32, Sub), ("sll", 1, 0, Sll), ("slt", 2, 0, Lt),
            ("sltu", 3, 0, Ltu), ("xor", 4, 0, Xor), ("srl", 5, 0, Srl), ("sra", 5, 32, Sra),
            ("or", 6, 0, Or), ("and", 7, 0, And), ("mul", 0, 1, Mul), ("mulh", 1, 1, Mulh),
            ("mulhsu", 2, 1, Mulhsu), ("mulhu", 3, 1, Mulhu), ("div", 4, 1, Div),
            ("divu", 5, 1, Divu), ("rem", 6, 1, Rem), ("remu", 7, 1, Remu),
        ] {
            self.row(name, op(0x33, funct3, funct7), &[x(Rd), x(Rs1), x(Rs2)], Scalar(func));
        }
        for (name, funct3, func) in [
            ("addi", 0, Add), ("slti", 2, Lt), ("sltiu", 3, Ltu), ("xori", 4, Xor), ("ori", 6, Or), ("andi", 7, And),
        ] {
            self.row(name, op(0x13, funct3, 0), &[x(Rd), x(Rs1), imm(Imm::I)], Scalar(func));
        }
        for (name, funct3, funct7, func) in [("slli", 1, 0, Sll), ("srli", 5, 0, Srl), ("srai", 5, 32, Sra)] {
            self.row(name, op(0x13, funct3, funct7), &[x(Rd), x(Rs1), imm(Imm::SHIFT)], Scalar(func));
        }
    }

    fn scalar_float(&mut self) {
        let mode = imm(Imm::ROUNDING);
        for (name, opcode, func) in [
            ("fmadd.s", 0x43, Fmacc), ("fmsub.s", 0x47, Fmsac), ("fnmsub.s", 0x4b, Fnmsac), ("fnmadd.s", 0x4f, Fnmacc),
        ] {
            self.row(name, opcode, &[x(Rd), x(Rs1), x(Rs2), x(Rs3), mode], Scalar(func));
        }
        for (name, funct7, func) in [("fadd.s", 0, Fadd), ("fsub.s", 4, Fsub), ("fmul.s", 8, Fmul), ("fdiv.s", 12, Fdiv)] {
            self.row(name, op(0x53, 0, funct7), &[x(Rd), x(Rs1), x(Rs2), mode], Scalar(func));
        }
        for (name, funct3, funct7, func) in [
            ("fsgnj.s", 0, 0x10, Fsgnj), ("fsgnjn.s", 1, 0x10, Fsgnjn), ("fsgnjx.s", 2, 0x10, Fsgnjx),
            ("fmin.s", 0, 0x14, Fmin), ("fmax.s", 1, 0x14, Fmax),
            ("fle.s", 0, 0x50, Fle), ("flt.s", 1, 0x50, Flt), ("feq.s", 2, 0x50, Feq),
        ] {
            self.row(name, op(0x53, funct3, funct7), &[x(Rd), x(Rs1), x(Rs2)], Scalar(func));
        }
        for (name, funct7, rs2, func) in [
            ("fsqrt.s", 0x2c, 0, Fsqrt), ("fcvt.w.s", 0x60, 0, ToInt), ("fcvt.wu.s", 0x60, 1, ToUint),
            ("fcvt.s.w", 0x68, 0, FromInt), ("fcvt.s.wu", 0x68, 1, FromUint),
        ] {
            self.row(name, op(0x53, 0, funct7) | rs2 << 20, &[x(Rd), x(Rs1), mode], Scalar(func));
        }
        for (name, funct3, funct7, func) in [("fmv.x.w", 0, 0x70, First), ("fclass.s", 1, 0x70, Fclass), ("fmv.w.x", 0, 0x78, First)] {
            self.row(name, op(0x53, funct3, funct7), &[x(Rd), x(Rs1)], Scalar(func));
        }
    }

    /// One row for each form: `.vv`, `.vx`, `.vf` or `.vi`.
    fn forms(&mut self, name: &str, funct6: u32, forms: &[u32], action: Action) {
        for &form in forms {
            let (suffix, source) = match form {
                IVV | MVV | FVV => ("vv", v(Rs1)),
                IVX | MVX => ("vx", x(Rs1)),
                FVF => ("vf", x(Rs1)),
                _ if matches!(action, Vector(Sll | Srl | Sra)) => ("vi", imm(Imm::U5)),
                _ if matches!(action, Vector(Leu | Gtu)) => ("vi", imm(Imm::UNSIGNED_VECTOR)),
                _ => ("vi", imm(Imm::VECTOR)),
            };
            let multiply_add = |func: Func| matches!(func, Macc | Nmsac | Fmacc | Fmsac | Fnmacc | Fnmsac);
            let operands = match action {
                Vector(func) | VectorOverwrite(func) if multiply_add(func) => [v(Rd), source, v(Rs2)],
                _ => [v(Rd), v(Rs2), source],
            };
            self.row(format!("{name}.{suffix}"), opv(form, funct6), &operands, action);
        }
    }

    fn vector_arithmetic(&mut self) {
        type Family<'a> = (&'a [u32], &'a [(&'a str, u32, Func)]);
        let families: [Family; 6] = [
            (&[IVV, IVX, IVI], &[
                ("vadd", 0, Add), ("vand", 9, And), ("vor", 10, Or), ("vxor", 11, Xor),
                ("vmseq", 24, Eq), ("vmsne", 25, Ne), ("vmsleu", 28, Leu), ("vmsle", 29, Le),
                ("vsll", 37, Sll), ("vsrl", 40, Srl), ("vsra", 41, Sra),
            ]),
            (&[IVV, IVX], &[
                ("vsub", 2, Sub), ("vminu", 4, Minu), ("vmin", 5, Min), ("vmaxu", 6, Maxu),
                ("vmax", 7, Max), ("vmsltu", 26, Ltu), ("vmslt", 27, Lt),
            ]),
            (&[IVX, IVI], &[("vrsub", 3, Rsub), ("vmsgtu", 30, Gtu), ("vmsgt", 31, Gt)]),
            (&[MVV, MVX], &[
                ("vdivu", 32, Divu), ("vdiv", 33, Div), ("vremu", 34, Remu), ("vrem", 35, Rem),
                ("vmulhu", 36, Mulhu), ("vmul", 37, Mul), ("vmulhsu", 38, Mulhsu), ("vmulh", 39, Mulh),
                ("vmacc", 45, Macc), ("vnmsac", 47, Nmsac),
            ]),
            (&[FVV, FVF], &[
                ("vfadd", 0, Fadd), ("vfsub", 2, Fsub), ("vfmin", 4, Fmin), ("vfmax", 6, Fmax),
                ("vfsgnj", 8, Fsgnj), ("vfsgnjn", 9, Fsgnjn), ("vfsgnjx", 10, Fsgnjx),
                ("vmfeq", 24, Feq), ("vmfle", 25, Fle), ("vmflt", 27, Flt), ("vmfne", 28, Fne),
                ("vfdiv", 32, Fdiv), ("vfmul", 36, Fmul),
                ("vfmacc", 44, Fmacc), ("vfnmacc", 45, Fnmacc), ("vfmsac", 46, Fmsac), ("vfnmsac", 47, Fnmsac),
            ]),
            (&[FVF], &[("vmfgt", 29, Fgt), ("vmfge", 31, Fge), ("vfrdiv", 33, Frdiv), ("vfrsub", 39, Frsub)]),
        ];
        for (forms, rows) in families {
            for &(name, funct6, func) in rows {
                self.forms(name, funct6, forms, Vector(func));
            }
        }
        for (name, funct6, func) in [("vmadd", 41, Macc), ("vnmsub", 43, Nmsac)] {
            self.forms(name, funct6, &[MVV, MVX], VectorOverwrite(func));
        }
        for (name, funct6, func) in [("vfmadd", 40, Fmacc), ("vfnmadd", 41, Fnmacc), ("vfmsub", 42, Fmsac), ("vfnmsub", 43, Fnmsac)] {
            self.forms(name, funct6, &[FVV, FVF], VectorOverwrite(func));
        }
        self.row("vadd12.vi", op(0x0b, 0, 0), &[v(Rd), v(Rs1), imm(Imm::I)], Vector(Add));
        self.row("vsub12.vi", op(0x0b, 1, 0), &[v(Rd), v(Rs1), imm(Imm::I)], Vector(Sub));
    }

    fn vector_other(&mut self) {
        for (name, funct6, rs1, func) in [
            ("vfcvt.xu.f.v", 18, 0, ToUint), ("vfcvt.x.f.v", 18, 1, ToInt),
            ("vfcvt.f.xu.v", 18, 2, FromUint), ("vfcvt.f.x.v", 18, 3, FromInt),
            ("vfcvt.rtz.xu.f.v", 18, 6, TruncUint), ("vfcvt.rtz.x.f.v", 18, 7, TruncInt),
            ("vfsqrt.v", 19, 0, Fsqrt), ("vfclass.v", 19, 16, Fclass),
        ] {
            self.row(name, opv(FVV, funct6) | rs1 << 15, &[v(Rd), v(Rs2)], Vector(func));
        }
        for (name, form, funct6, source) in [
            ("vmv.v.v", IVV, 23, v(Rs1)), ("vmv.v.x", IVX, 23, x(Rs1)), ("vmv.v.i", IVI, 23, imm(Imm::VECTOR)),
            ("vfmv.v.f", FVF, 23, x(Rs1)), ("vmv.s.x", MVX, 16, x(Rs1)), ("vfmv.s.f", FVF, 16, x(Rs1)),
        ] {
            self.row(name, opv(form, funct6), &[v(Rd), source], Vector(Second));
        }
        for (name, form, source) in [
            ("vmerge.vvm", IVV, v(Rs1)), ("vmerge.vxm", IVX, x(Rs1)),
            ("vmerge.vim", IVI, imm(Imm::VECTOR)), ("vfmerge.vfm", FVF, x(Rs1)),
        ] {
            self.row(name, op(0x57, form, 23 << 1), &[v(Rd), v(Rs2), source, Operand::Mask], Merge);
        }
        for (funct6, (name, truth)) in (24..).zip([
            ("vmandn", 0b0100), ("vmand", 0b1000), ("vmor", 0b1110), ("vmxor", 0b0110),
            ("vmorn", 0b1101), ("vmnand", 0b0111), ("vmnor", 0b0001), ("vmxnor", 0b1001),
        ]) {
            self.row(format!("{name}.mm"), opv(MVV, funct6), &[v(Rd), v(Rs2), v(Rs1)], Logic(truth));
        }
        self.row("vmv.x.s", opv(MVV, 16), &[x(Rd), v(Rs2)], ToScalar);
        self.row("vfmv.f.s", opv(FVV, 16), &[x(Rd), v(Rs2)], ToScalar);
        self.row("vid.v", opv(MVV, 20) | 17 << 15, &[v(Rd)], LaneId);
        self.row("vfexp", custom(0x0b, 6, 2), &[v(Rd), v(Rs2)], Vector(Fexp));
        // The matrices' shape is a parameter of the hardware, which no program states.
        self.row("vftta.vv", custom(0x0b, 4, 3), &[v(Rd), v(Rs2), v(Rs1)], Trap);
    }

    fn special(&mut self) {
        let action = |math, from, to| Special(super::Special { math, from, to });
        for (funct6, (name, from, to)) in (0..).zip([
            ("fp32.fp16", F16, F32), ("fp16.fp32", F32, F16), ("fp32.bf16", Bf16, F32), ("bf16.fp32", F32, Bf16),
        ]) {
            self.row(format!("vcvt.{name}"), custom(0x7a, 0, funct6), &[v(Rd), v(Rs2)], action(Math::Convert, from, to));
        }
        let formats = [("f32", F32), ("f16x2", F16x2), ("bf16x2", Bf16x2)];
        for (funct3, &(suffix, format)) in (0..).zip(&formats[1..]) {
            for (funct6, (name, math)) in (0..).zip([("vadd", Math::Add), ("vmul", Math::Mul), ("vfma", Math::MulAdd)]) {
                self.row(format!("{name}.{suffix}"), custom(0x5a, funct3, funct6), &[v(Rd), v(Rs1), v(Rs2)], action(math, format, format));
            }
        }
        for (funct3, (suffix, format)) in (0..).zip(formats) {
            for (funct6, (name, math)) in (0..).zip([
                ("vex2", Math::Exp2), ("vlg2", Math::Log2), ("vrcp", Math::Reciprocal), ("vsqrt", Math::Sqrt),
                ("vrsqrt", Math::ReciprocalSqrt), ("vsin", Math::Sin), ("vcos", Math::Cos),
                ("vtanh", Math::Tanh), ("vgelu", Math::Gelu), ("vsilu", Math::Silu),
            ]) {
                if format == F32 || !matches!(math, Math::Log2 | Math::Sin | Math::Cos) {
                    self.row(format!("{name}.approx.{suffix}"), custom(0x2a, funct3, funct6), &[v(Rd), v(Rs2)], action(math, format, format));
                }
            }
        }
    }

    fn cross_lane(&mut self) {
        use super::Shuffle::{Butterfly, Down, Index, Up};
        for (funct6, (name, shuffle)) in (8..).zip([("bfly", Butterfly), ("idx", Index), ("up", Up), ("down", Down)]) {
            self.row(format!("shuffle.{name}"), custom(0x42, 1, funct6), &[v(Rd), v(Rs2), imm(Imm::U5)], Shuffle(shuffle));
        }
        for (types, code, k, input, output) in [
            ("f32.tf32.tf32.f32", 0, 8, Tf32, F32), ("f32.f16.f16.f32", 1, 16, F16x2, F32),
            ("f16.f16.f16.f16", 1, 16, F16x2, F16x2), ("f32.bf16.bf16.f32", 2, 16, Bf16x2, F32),
        ] {
            for (shape, (m, n)) in (if k == 8 { 4 } else { 0 }..).zip([(8, 8), (16, 8), (8, 16), (16, 16)]) {
                for (order, layout) in (0..).zip(["row.col", "row.row", "col.col", "col.row"]) {
                    let mma = super::Mma { m, n, k, a_along_k: layout.starts_with("row"), b_along_k: layout.ends_with("row"), input, output };
                    let bits = op(0x0a, order << 1 | u32::from(output == F32), code << 3 | shape);
                    self.row(format!("mma.m{m}n{n}k{k}.{layout}.{types}"), bits, &[v(Rd), v(Rs1), v(Rs2)], Mma(mma));
                }
            }
        }
    }
}
