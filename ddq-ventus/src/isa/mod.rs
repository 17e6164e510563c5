//! The instruction set: one table, and decoding and encoding by it.

mod csr;
mod format;
mod func;
pub mod missing;
pub mod mma;
mod operand;
pub mod rounding;
mod special;
mod table;

use std::collections::HashMap;
use std::sync::LazyLock;

pub use csr::Csr;
pub use func::Func;
pub use mma::Mma;
pub use operand::{Field, Imm, Operand, Reg, Style};
pub use special::Special;

use crate::register;

const REGEXT: u32 = 0x200b;
const REGEXTI: u32 = 0x300b;

/// One row of the table.
#[derive(Debug)]
pub struct Def {
    pub name: String,
    /// The word with every operand zero.
    bits: u32,
    /// The bits that no operand occupies.
    mask: u32,
    pub operands: Vec<Operand>,
    pub action: Action,
}

/// What an instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// rd = f(rs1, rs2 or immediate, rs3)
    Scalar(Func),
    /// vd = f(vs2, vs1 or rs1 or immediate, vd)
    Vector(Func),
    /// vd = f(vd, vs1 or rs1, vs2)
    VectorOverwrite(Func),
    /// vd = a bit of this truth table: bit 2 if only vs2 is true, bit 1 if only vs1 is, and so on
    Logic(u8),
    /// vd = vs1 or rs1 or immediate where v0 is true, and otherwise vs2
    Merge,
    /// vd = f(vs2, vs1, vd)
    Special(Special),
    /// vd = vs2 of another lane, or of its own if that one is not active
    Shuffle(Shuffle),
    Mma(Mma),
    Lui,
    Auipc,
    Jal,
    Jalr,
    Branch(Test),
    VectorBranch(Test),
    SetRpc,
    Join,
    Barrier,
    End,
    Load(Width),
    Store(Width),
    /// At vs1 + immediate, or at rs1 + vs2.
    Gather(Width),
    Scatter(Width),
    /// At rs1 + lane × rs2, or × 4.
    StridedLoad,
    StridedStore,
    PrivateLoad(Width),
    PrivateStore(Width),
    /// memory = f(memory, rs2)
    Atomic(Func),
    LoadReserved,
    StoreConditional,
    /// csr = f(csr, rs1 or immediate)
    Csr(Func),
    /// vd = csr
    VectorCsr,
    SetLength,
    LaneId,
    ToScalar,
    Fence,
    Prefix,
    Nothing,
    /// Has an encoding, but is an illegal instruction here.
    Trap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Eq,
    Ne,
    Lt,
    Ge,
    Ltu,
    Geu,
}

/// Which lane a shuffle reads: its immediate, or its own number less, plus or xor that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shuffle {
    Index,
    Up,
    Down,
    Butterfly,
}

/// The size of a memory access, and how a load extends it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    I8,
    U8,
    I16,
    U16,
    Word,
}

impl Width {
    #[inline(always)]
    pub fn bytes(self) -> u32 {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::Word => 4,
        }
    }

    /// Extends the low bytes of a word.
    #[inline(always)]
    pub fn extend(self, word: u32) -> u32 {
        let spare = 32 - 8 * self.bytes();
        let sign = if matches!(self, Self::I8 | Self::I16) {
            1 << 31 >> spare
        } else {
            0
        };
        (word & (!0 >> spare) ^ sign).wrapping_sub(sign)
    }
}

/// The registers that atomic instructions name. The compiler gives them vector registers, and
/// the hardware scalar ones, under the same encodings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Atomics {
    #[default]
    Vector,
    Scalar,
}

/// Whether a vector type is e32, m1, the only one that Ventus has.
#[inline(always)]
pub fn is_word_type(vector_type: u32) -> bool {
    vector_type & !0xc0 == 0x10
}

static TABLE: LazyLock<Vec<Def>> = LazyLock::new(table::build);

/// The rows with this mnemonic: one, or two for an atomic instruction.
pub fn named(name: &str) -> &'static [&'static Def] {
    static INDEX: LazyLock<HashMap<&str, Vec<&Def>>> = LazyLock::new(|| {
        let mut index = HashMap::<_, Vec<_>>::new();
        TABLE
            .iter()
            .for_each(|def| index.entry(&*def.name).or_default().push(def));
        index
    });
    INDEX.get(name).map_or(&[], Vec::as_slice)
}

impl Def {
    pub fn atomics(&self) -> Option<Atomics> {
        use Action::{Atomic, LoadReserved, StoreConditional};
        matches!(self.action, Atomic(_) | LoadReserved | StoreConditional).then(|| {
            if self.has(Field::Rd, true) {
                Atomics::Vector
            } else {
                Atomics::Scalar
            }
        })
    }

    /// Whether the field holds a register of this kind.
    pub fn has(&self, field: Field, vector: bool) -> bool {
        self.regs().any(|reg| reg == Reg { field, vector })
    }

    /// The register that it writes.
    pub fn destination(&self) -> Option<Reg> {
        let stores = matches!(self.action, Action::Scatter(_) | Action::StridedStore);
        self.regs().find(|reg| reg.field == Field::Rd && !stores)
    }

    fn regs(&self) -> impl Iterator<Item = Reg> {
        self.operands.iter().filter_map(|operand| operand.reg())
    }

    pub fn imms(&self) -> impl Iterator<Item = Imm> {
        self.operands.iter().filter_map(|operand| operand.imm())
    }
}

/// An instruction, with what its prefix adds.
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub def: &'static Def,
    word: u32,
    /// The top three bits of each register field.
    high: [u8; 4],
    /// The bits of the whole immediate, after `regexti`.
    long: Option<u32>,
}

impl Inst {
    /// The instruction with every operand zero.
    pub fn new(def: &'static Def) -> Self {
        Self {
            def,
            word: def.bits,
            high: [0; 4],
            long: None,
        }
    }

    pub fn decode(word: u32, atomics: Atomics) -> Option<Self> {
        static BY_OPCODE: LazyLock<[Vec<&Def>; 128]> = LazyLock::new(|| {
            std::array::from_fn(|op| TABLE.iter().filter(|d| d.bits & 127 == op as u32).collect())
        });
        let def = BY_OPCODE[word as usize & 127].iter().find(|def| {
            word & def.mask == def.bits && def.atomics().is_none_or(|kind| kind == atomics)
        })?;
        Some(Self {
            word,
            ..Self::new(def)
        })
    }

    /// Decodes the word that follows a prefix.
    pub fn decode_prefixed(prefix: u32, word: u32, atomics: Atomics) -> Option<Self> {
        let mut inst = Self::decode(word, atomics).filter(|i| i.def.action != Action::Prefix)?;
        let part = |n: u32| (prefix >> (20 + 3 * n) & 7) as u8;
        match prefix & 0xf_ffff {
            REGEXT => inst.high = [0, 1, 2, 3].map(part),
            REGEXTI => {
                inst.high = [part(0), 0, part(1), 0];
                inst.long = Some(prefix >> 26 << 5 | Imm::U5.extract(word) as u32);
            }
            _ => return None,
        }
        let exists = |reg: Reg| reg.vector || inst.reg(reg.field) < register::SCALARS;
        inst.def.regs().all(exists).then_some(inst)
    }

    /// The shortest encoding: the prefix if one is needed, and the word.
    pub fn encode(&self) -> (Option<u32>, u32) {
        let mut high = [0; 4];
        for reg in self.def.regs() {
            high[reg.field as usize] = u32::from(self.high[reg.field as usize]);
        }
        let [rd, rs1, rs2, rs3] = high;
        let long = self.long.filter(|_| {
            self.def
                .imms()
                .any(|imm| !imm.range().contains(&self.imm(imm)))
        });
        let prefix = match long {
            Some(value) => Some((value >> 5) << 26 | rs2 << 23 | rd << 20 | REGEXTI),
            None if high == [0; 4] => None,
            None => Some(rs3 << 29 | rs2 << 26 | rs1 << 23 | rd << 20 | REGEXT),
        };
        (prefix, self.word)
    }

    /// The other instruction that its word would be read as, where encodings overlap.
    pub fn shadowed_by(&self) -> Option<&'static Def> {
        let read = Self::decode(self.word, self.def.atomics().unwrap_or_default())?.def;
        (!std::ptr::eq(read, self.def)).then_some(read)
    }

    pub fn reg(&self, field: Field) -> u8 {
        self.high[field as usize] << 5 | (self.word >> field.shift() & 31) as u8
    }

    pub fn imm(&self, imm: Imm) -> i32 {
        match self.long {
            Some(bits) if imm.extensible => imm.extended().extract(bits),
            _ => imm.extract(self.word),
        }
    }

    pub fn set_reg(&mut self, field: Field, number: u8) {
        self.high[field as usize] = number >> 5;
        self.word |= u32::from(number & 31) << field.shift();
    }

    pub fn set_imm(&mut self, imm: Imm, value: i32) {
        self.word |= imm.insert(value);
        if imm.extensible {
            self.long = Some(imm.extended().insert(value));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Program;

    #[test]
    fn rows_overlap_only_where_ventus_reuses_an_encoding() {
        for (i, a) in TABLE.iter().enumerate() {
            assert_eq!(a.bits & !a.mask, 0, "{} has bits under an operand", a.name);
            for b in &TABLE[..i] {
                let overlap = (a.bits ^ b.bits) & a.mask & b.mask == 0;
                let twins = a.name == b.name && a.atomics() != b.atomics();
                let shadowed = a.name == "vlb_local.v" && b.name.starts_with("vcvt.");
                assert!(
                    !overlap || twins || shadowed,
                    "{} overlaps {}",
                    a.name,
                    b.name
                );
            }
        }
    }

    #[test]
    fn every_row_survives_disassembly_and_reassembly() {
        let mut rng = fastrand::Rng::with_seed(1);
        for def in TABLE.iter() {
            let mut source = String::from("_start:\n");
            for _ in 0..8 {
                let prefix = rng.u32(..4096) << 20 | if rng.bool() { REGEXT } else { REGEXTI };
                let word = def.bits | rng.u32(..) & !def.mask;
                source += &format!(".word {word}, {prefix}, {word}\n");
            }
            let mut program = Program::from_assembly(&source).unwrap();
            if def.atomics() == Some(Atomics::Scalar) {
                program = program.with_scalar_atomics();
            }
            let text = program.disassemble();
            assert!(text.contains(&format!("    {} ", def.name)), "{text}");
            let again = Program::from_assembly(&text).unwrap_or_else(|e| panic!("{e}\n{text}"));
            assert_eq!(again.code(), program.code(), "{text}");
        }
    }
}
