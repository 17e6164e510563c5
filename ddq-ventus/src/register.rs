//! The registers, their classes and the calling convention.
//!
//! ```
//! use ddq_ventus::register::{Class, KERNEL_ARGUMENTS, Register};
//!
//! assert_eq!("a0".parse::<Register>()?, KERNEL_ARGUMENTS);
//! assert!(Class::GprTc.contains("t1".parse()?));
//! assert!(Class::VReg128.contains("v[5:8]".parse()?));
//! # Ok::<(), ddq_ventus::Error>(())
//! ```

use std::fmt;
use std::str::FromStr;

use crate::Error;
use crate::file::quote;

pub(crate) const SCALARS: u8 = 64;

const ALIASES: [&str; 32] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4",
    "a5", "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4",
    "t5", "t6",
];

/// `ra`: the return address of a call.
pub const RETURN_ADDRESS: Register = Register::x(1);
/// `sp`: the warp's stack in local memory, which grows upwards.
pub const LOCAL_STACK: Register = Register::x(2);
/// `tp`: the offset of each lane's stack in private memory, which grows upwards.
pub const PRIVATE_STACK: Register = Register::x(4);
/// `a0`: the address of a kernel's packed arguments.
pub const KERNEL_ARGUMENTS: Register = Register::x(10);

/// A scalar register, a vector register, a half of one, or a tuple of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    shape: Shape,
    number: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Shape {
    Scalar,
    Low,
    High,
    /// This many consecutive vector registers.
    Vector(u8),
}

impl Register {
    pub(crate) const fn x(number: u8) -> Self {
        Self {
            shape: Shape::Scalar,
            number,
        }
    }

    pub(crate) const fn v(number: u8) -> Self {
        Self {
            shape: Shape::Vector(1),
            number,
        }
    }

    fn new(shape: Shape, number: u8) -> Option<Self> {
        let exists = match shape {
            Shape::Scalar => number < SCALARS,
            Shape::Low | Shape::High => true,
            Shape::Vector(n) => matches!(n, 1..=4 | 8 | 16) && number.checked_add(n - 1).is_some(),
        };
        exists.then_some(Self { shape, number })
    }

    /// The number that encodes it: the whole register of a half, the first of a tuple.
    pub fn number(self) -> u8 {
        self.number
    }

    /// Its width in each lane.
    pub fn bits(self) -> u32 {
        match self.shape {
            Shape::Scalar => 32,
            Shape::Low | Shape::High => 16,
            Shape::Vector(n) => 32 * u32::from(n),
        }
    }

    /// Whether each lane has its own.
    pub fn is_vector(self) -> bool {
        self.shape != Shape::Scalar
    }

    /// Whether it carries the arguments and results of functions other than kernels: v0 to v31.
    pub fn passes_values(self) -> bool {
        self.is_vector() && self.numbers().end <= 32
    }

    /// Whether a function compiled by the Ventus toolchain preserves it.
    pub fn is_callee_saved(self) -> bool {
        match self.shape {
            Shape::Scalar => matches!(self.number, 1 | 3 | 8 | 9 | 18..=27),
            _ => self.numbers().all(|n| (32..48).contains(&n)),
        }
    }

    /// The numbers of the 32-bit registers that it covers.
    pub(crate) fn numbers(self) -> std::ops::Range<u32> {
        let first = u32::from(self.number);
        first..first + self.bits().div_ceil(32)
    }

    fn parse(name: &str) -> Option<Self> {
        let number = |digits: &str| {
            digits
                .parse::<u8>()
                .ok()
                .filter(|_| !digits.starts_with('+'))
        };
        let name = if name == "fp" { "s0" } else { name };
        if let Some(n) = ALIASES.iter().position(|alias| *alias == name) {
            return Some(Self::x(n as u8));
        }
        if let Some(digits) = name.strip_prefix('x') {
            return Self::new(Shape::Scalar, number(digits)?);
        }
        let rest = name.strip_prefix('v')?;
        if let Some(range) = rest.strip_prefix('[') {
            let (first, last) = range.strip_suffix(']')?.split_once(':')?;
            let (first, last) = (number(first.trim())?, number(last.trim())?);
            return Self::new(
                Shape::Vector(last.checked_sub(first)?.checked_add(1)?),
                first,
            );
        }
        match rest.split_once('.') {
            None => Some(Self::v(number(rest)?)),
            Some((digits, "l")) => Self::new(Shape::Low, number(digits)?),
            Some((digits, "h")) => Self::new(Shape::High, number(digits)?),
            Some(_) => None,
        }
    }
}

impl FromStr for Register {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::parse(name).ok_or_else(|| {
            Error::Invalid(format!(
                "{} is not a register: there are x0 to x63 and their aliases, v0 to v255, \
                 halves such as v1.l, and tuples of 2, 3, 4, 8 or 16 such as v[4:7]",
                quote(name)
            ))
        })
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let n = self.number;
        match self.shape {
            Shape::Scalar => match ALIASES.get(usize::from(n)) {
                Some(alias) => f.write_str(alias),
                None => write!(f, "x{n}"),
            },
            Shape::Low => write!(f, "v{n}.l"),
            Shape::High => write!(f, "v{n}.h"),
            Shape::Vector(1) => write!(f, "v{n}"),
            Shape::Vector(count) => write!(f, "v[{n}:{}]", n + (count - 1)),
        }
    }
}

/// The register classes of the Ventus compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Class {
    /// x0 to x63.
    Gpr,
    /// Targets of `jalr`: x6 to x63.
    GprJalr,
    /// Targets of indirect tail calls: x6, x7, x10 to x17 and x28 to x31.
    GprTc,
    /// x4.
    Tp,
    /// v0 to v255.
    Vgpr,
    /// v0.l to v255.l.
    VgprLo16,
    /// v0.h to v255.h.
    VgprHi16,
    /// Tuples of 2.
    VReg64,
    /// Tuples of 3.
    VReg96,
    /// Tuples of 4.
    VReg128,
    /// Tuples of 8.
    VReg256,
    /// Tuples of 16.
    VReg512,
}

impl Class {
    /// Whether the register is in this class.
    pub fn contains(self, register: Register) -> bool {
        register.shape == self.shape()
            && match self {
                Self::GprJalr => register.number > 5,
                Self::GprTc => matches!(register.number, 6 | 7 | 10..=17 | 28..=31),
                Self::Tp => register == PRIVATE_STACK,
                _ => true,
            }
    }

    /// Its registers, in the order in which the compiler allocates them.
    pub fn registers(self) -> impl Iterator<Item = Register> {
        // x0 to x4 have special jobs, so they come last.
        let first = if self == Self::Gpr { 5 } else { 0 };
        (first..=255)
            .chain(0..first)
            .filter_map(move |number| Register::new(self.shape(), number))
            .filter(move |&register| self.contains(register))
    }

    fn shape(self) -> Shape {
        match self {
            Self::Gpr | Self::GprJalr | Self::GprTc | Self::Tp => Shape::Scalar,
            Self::VgprLo16 => Shape::Low,
            Self::VgprHi16 => Shape::High,
            Self::Vgpr => Shape::Vector(1),
            Self::VReg64 => Shape::Vector(2),
            Self::VReg96 => Shape::Vector(3),
            Self::VReg128 => Shape::Vector(4),
            Self::VReg256 => Shape::Vector(8),
            Self::VReg512 => Shape::Vector(16),
        }
    }
}
