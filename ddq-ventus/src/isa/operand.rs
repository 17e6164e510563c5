//! Where operands lie in an instruction word.

use std::ops::RangeInclusive;

/// The position of a register number. A prefix extends positions, whatever they mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Rd,
    Rs1,
    Rs2,
    Rs3,
}

impl Field {
    pub fn shift(self) -> u32 {
        [7, 15, 20, 27][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reg {
    pub field: Field,
    pub vector: bool,
}

/// How an immediate is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Decimal,
    Hex,
    /// An address, encoded as its distance from the instruction.
    Target,
    Csr,
    Rounding,
    VectorType,
    /// A subset of `iorw`.
    FenceSet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Imm {
    /// Runs of bits: lowest bit in the word, length, lowest bit in the value. Highest run first.
    runs: &'static [(u32, u32, u32)],
    signed: bool,
    /// Whether `regexti` gives it six more bits.
    pub extensible: bool,
    pub style: Style,
}

impl Imm {
    pub const I: Self = Self::signed(&[(20, 12, 0)]);
    pub const S: Self = Self::signed(&[(25, 7, 5), (7, 5, 0)]);
    pub const B: Self =
        Self::signed(&[(31, 1, 12), (7, 1, 11), (25, 6, 5), (8, 4, 1)]).styled(Style::Target);
    pub const J: Self =
        Self::signed(&[(31, 1, 20), (12, 8, 12), (20, 1, 11), (21, 10, 1)]).styled(Style::Target);
    pub const U: Self = Self::unsigned(&[(12, 20, 0)]).styled(Style::Hex);
    pub const U12: Self = Self::unsigned(&[(20, 12, 0)]);
    pub const SHIFT: Self = Self::unsigned(&[(20, 5, 0)]);
    pub const U5: Self = Self::unsigned(&[(15, 5, 0)]);
    pub const VECTOR: Self = Self {
        extensible: true,
        ..Self::signed(Self::U5.runs)
    };
    pub const UNSIGNED_VECTOR: Self = Self {
        extensible: true,
        ..Self::U5
    };
    pub const PRIVATE_LOAD: Self = Self::signed(&[(20, 11, 0)]);
    pub const PRIVATE_STORE: Self = Self::signed(&[(25, 6, 5), (7, 5, 0)]);
    pub const CSR: Self = Self::U12.styled(Style::Csr);
    pub const ROUNDING: Self = Self::unsigned(&[(12, 3, 0)]).styled(Style::Rounding);
    pub const VECTOR_TYPE: Self = Self::unsigned(&[(20, 11, 0)]).styled(Style::VectorType);
    pub const SHORT_VECTOR_TYPE: Self = Self::unsigned(&[(20, 10, 0)]).styled(Style::VectorType);
    pub const BEFORE: Self = Self::unsigned(&[(24, 4, 0)]).styled(Style::FenceSet);
    pub const AFTER: Self = Self::unsigned(&[(20, 4, 0)]).styled(Style::FenceSet);

    const fn signed(runs: &'static [(u32, u32, u32)]) -> Self {
        Self {
            runs,
            signed: true,
            extensible: false,
            style: Style::Decimal,
        }
    }

    const fn unsigned(runs: &'static [(u32, u32, u32)]) -> Self {
        Self {
            runs,
            signed: false,
            extensible: false,
            style: Style::Decimal,
        }
    }

    const fn styled(self, style: Style) -> Self {
        Self { style, ..self }
    }

    fn width(self) -> u32 {
        self.runs[0].1 + self.runs[0].2
    }

    /// The whole value, as `regexti` and the instruction hold it between them.
    pub fn extended(self) -> Self {
        let runs = if self.extensible {
            &[(0, 11, 0)]
        } else {
            self.runs
        };
        Self { runs, ..self }
    }

    pub fn range(self) -> RangeInclusive<i32> {
        let low = if self.signed {
            -1 << (self.width() - 1)
        } else {
            0
        };
        low..=low + (1 << self.width()) - 1
    }

    pub fn extract(self, word: u32) -> i32 {
        let run = |&(at, len, to): &(u32, u32, u32)| (word >> at & ((1 << len) - 1)) << to;
        let value: u32 = self.runs.iter().map(run).sum();
        let spare = if self.signed { 32 - self.width() } else { 0 };
        (value << spare) as i32 >> spare
    }

    pub fn insert(self, value: i32) -> u32 {
        let run = |&(at, len, to): &(u32, u32, u32)| (value as u32 >> to & ((1 << len) - 1)) << at;
        self.runs.iter().map(run).sum()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Reg(Reg),
    Imm(Imm),
    /// `offset(base)`, or `(base)`.
    Memory(Option<Imm>, Reg),
    /// The `v0` that ends a merge, which takes no bits.
    Mask,
}

impl Operand {
    pub fn reg(self) -> Option<Reg> {
        match self {
            Self::Reg(reg) | Self::Memory(_, reg) => Some(reg),
            Self::Imm(_) | Self::Mask => None,
        }
    }

    pub fn imm(self) -> Option<Imm> {
        match self {
            Self::Imm(imm) => Some(imm),
            Self::Memory(imm, _) => imm,
            Self::Reg(_) | Self::Mask => None,
        }
    }

    /// The bits of the word that it occupies.
    pub fn mask(self) -> u32 {
        self.reg().map_or(0, |reg| 31 << reg.field.shift())
            | self.imm().map_or(0, |imm| imm.insert(-1))
    }
}
