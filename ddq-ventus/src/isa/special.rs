//! The conversions and arithmetic of 16-bit floats, and the approximate functions.

use std::f64::consts::FRAC_2_PI;

use super::format::Format;
use super::rounding::{self, NEAREST};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Math {
    Convert,
    Add,
    Mul,
    MulAdd,
    Exp2,
    Log2,
    Reciprocal,
    Sqrt,
    ReciprocalSqrt,
    Sin,
    Cos,
    Tanh,
    Gelu,
    Silu,
}

/// A function of each float in a word. It is computed in doubles and rounded once, so it is more
/// precise than the hardware's approximations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Special {
    pub math: Math,
    pub from: Format,
    pub to: Format,
}

impl Special {
    #[inline(always)]
    pub fn apply(self, a: u32, b: u32, c: u32) -> u32 {
        (0..self.to.count()).fold(0, |word, index| {
            let unpack = |word| self.from.unpack(word, index);
            let x = unpack(a);
            let value = match self.math {
                Math::Convert => x,
                Math::Add => x + unpack(b),
                Math::Mul => x * unpack(b),
                Math::MulAdd => rounding::sum(x * unpack(b), unpack(c), NEAREST),
                Math::Exp2 => x.exp2(),
                Math::Log2 => x.log2(),
                Math::Reciprocal => x.recip(),
                Math::Sqrt => x.sqrt(),
                Math::ReciprocalSqrt => x.sqrt().recip(),
                Math::Sin => x.sin(),
                Math::Cos => x.cos(),
                Math::Tanh => x.tanh(),
                // The form with tanh, where (1 + tanh u) / 2 is written so that it does not cancel.
                Math::Gelu => x * logistic(2.0 * FRAC_2_PI.sqrt() * (x + 0.044715 * x * x * x)),
                Math::Silu => x * logistic(x),
            };
            word | self.to.pack(value, index)
        })
    }
}

fn logistic(x: f64) -> f64 {
    (1.0 + (-x).exp()).recip()
}
