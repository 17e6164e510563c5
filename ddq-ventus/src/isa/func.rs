//! What each arithmetic instruction computes, for a scalar or for one lane.
//!
//! Floats round to nearest here (see `rounding` for the rest) and every NaN result is the
//! canonical one, so the bits do not depend on the host's instructions.

const SIGN: u32 = 1 << 31;
const NAN: u32 = 0x7fc0_0000;

macro_rules! functions {
    (|$a:ident, $b:ident, $c:ident| $($name:ident => $value:expr,)*) => {
        /// A function of up to three words.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Func { $($name,)* }

        impl Func {
            #[inline(always)]
            pub fn apply(self, $a: u32, $b: u32, $c: u32) -> u32 {
                match self { $(Self::$name => $value,)* }
            }

            /// Chooses the function outside the loop, so that each loop can be vectorised.
            #[inline(always)]
            pub fn apply_lanes<const N: usize>(
                self,
                a: &[u32; N],
                b: &[u32; N],
                c: &[u32; N],
            ) -> [u32; N] {
                let mut out = [0; N];
                match self {
                    $(Self::$name => for i in 0..N {
                        #[allow(unused_variables)]
                        let ($a, $b, $c) = (a[i], b[i], c[i]);
                        out[i] = $value;
                    })*
                }
                out
            }
        }
    };
}

functions! { |a, b, c|
    First => a,
    Second => b,
    Add => a.wrapping_add(b),
    Sub => a.wrapping_sub(b),
    Rsub => b.wrapping_sub(a),
    And => a & b,
    AndNot => a & !b,
    Or => a | b,
    Xor => a ^ b,
    Sll => a << (b & 31),
    Srl => a >> (b & 31),
    Sra => (a as i32 >> (b & 31)) as u32,
    Min => (a as i32).min(b as i32) as u32,
    Max => (a as i32).max(b as i32) as u32,
    Minu => a.min(b),
    Maxu => a.max(b),
    Eq => u32::from(a == b),
    Ne => u32::from(a != b),
    Lt => u32::from((a as i32) < b as i32),
    Le => u32::from(a as i32 <= b as i32),
    Gt => u32::from(a as i32 > b as i32),
    Ltu => u32::from(a < b),
    Leu => u32::from(a <= b),
    Gtu => u32::from(a > b),
    Mul => a.wrapping_mul(b),
    Mulh => ((i64::from(a as i32) * i64::from(b as i32)) >> 32) as u32,
    Mulhu => ((u64::from(a) * u64::from(b)) >> 32) as u32,
    Mulhsu => ((i64::from(a as i32) * i64::from(b)) >> 32) as u32,
    Div => if b == 0 { !0 } else { signed_quotient(a, b) },
    Divu => if b == 0 { !0 } else { quotient(a, b) },
    Rem => a.wrapping_sub(signed_quotient(a, b).wrapping_mul(b)),
    Remu => a.wrapping_sub(quotient(a, b).wrapping_mul(b)),
    Macc => c.wrapping_add(a.wrapping_mul(b)),
    Nmsac => c.wrapping_sub(a.wrapping_mul(b)),
    Fadd => bits(f(a) + f(b)),
    Fsub => bits(f(a) - f(b)),
    Frsub => bits(f(b) - f(a)),
    Fmul => bits(f(a) * f(b)),
    Fdiv => bits(f(a) / f(b)),
    Frdiv => bits(f(b) / f(a)),
    Fsqrt => bits(f(a).sqrt()),
    Fexp => bits(f64::from(f(a)).exp() as f32),
    Fmacc => bits(f(a).mul_add(f(b), f(c))),
    Fmsac => bits(f(a).mul_add(f(b), -f(c))),
    Fnmsac => bits((-f(a)).mul_add(f(b), f(c))),
    Fnmacc => bits((-f(a)).mul_add(f(b), -f(c))),
    Fmin => choose(a, b, rank(a) < rank(b)),
    Fmax => choose(a, b, rank(a) > rank(b)),
    Fsgnj => a & !SIGN | b & SIGN,
    Fsgnjn => a & !SIGN | !b & SIGN,
    Fsgnjx => a ^ b & SIGN,
    Feq => u32::from(f(a) == f(b)),
    Fne => u32::from(f(a) != f(b)),
    Flt => u32::from(f(a) < f(b)),
    Fle => u32::from(f(a) <= f(b)),
    Fgt => u32::from(f(a) > f(b)),
    Fge => u32::from(f(a) >= f(b)),
    Fclass => class(a),
    FromInt => (a as i32 as f32).to_bits(),
    FromUint => (a as f32).to_bits(),
    ToInt => to_int(f(a).round_ties_even()),
    ToUint => to_uint(f(a).round_ties_even()),
    TruncInt => to_int(f(a)),
    TruncUint => to_uint(f(a)),
}

#[inline(always)]
fn f(bits: u32) -> f32 {
    f32::from_bits(bits)
}

#[inline(always)]
pub fn bits(value: f32) -> u32 {
    if value.is_nan() { NAN } else { value.to_bits() }
}

/// `a / b`, or anything if `b` is 0. Hosts have vector division only for floats, and a double
/// is precise enough to give the exact quotient.
#[inline(always)]
fn quotient(a: u32, b: u32) -> u32 {
    // Adding 2^52 moves a whole number to the low bits.
    ((f64::from(a) / f64::from(b)).floor() + (1u64 << 52) as f64).to_bits() as u32
}

#[inline(always)]
fn signed_quotient(a: u32, b: u32) -> u32 {
    let size = quotient((a as i32).unsigned_abs(), (b as i32).unsigned_abs());
    if (a ^ b) & SIGN == 0 {
        size
    } else {
        size.wrapping_neg()
    }
}

/// Orders floats as integers, with -0 below +0.
#[inline(always)]
fn rank(a: u32) -> i32 {
    (a ^ ((a as i32 >> 31) as u32 >> 1)) as i32
}

/// Takes `a` if it is preferred, but a number before a NaN.
#[inline(always)]
fn choose(a: u32, b: u32, prefer_a: bool) -> u32 {
    bits(f(if f(b).is_nan() || (prefer_a && !f(a).is_nan()) {
        a
    } else {
        b
    }))
}

#[inline(always)]
pub fn to_int(value: f32) -> u32 {
    if value.is_nan() {
        i32::MAX as u32
    } else {
        value as i32 as u32
    }
}

#[inline(always)]
pub fn to_uint(value: f32) -> u32 {
    if value.is_nan() {
        u32::MAX
    } else {
        value as u32
    }
}

fn class(a: u32) -> u32 {
    use std::num::FpCategory::*;
    let from_zero = match f(a).classify() {
        Nan => return if a & 0x40_0000 == 0 { 1 << 8 } else { 1 << 9 },
        Zero => 0,
        Subnormal => 1,
        Normal => 2,
        Infinite => 3,
    };
    if a & SIGN == 0 {
        16 << from_zero
    } else {
        8 >> from_zero
    }
}
