//! What the operations of a formula compute. `ddq!` writes a formula as calls of these functions,
//! and a script's loader puts the same ones together.

#![allow(missing_docs, reason = "the manual describes formulas")]

use std::fmt::{self, Display};

/// Why a formula has no value. It is one word, so that a result is cheap to return.
#[derive(Debug)]
#[allow(clippy::box_collection)]
pub struct Fault(Box<String>);

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Fault {}

pub type Result<T> = std::result::Result<T, Fault>;

#[cold]
fn fault(message: fmt::Arguments) -> Fault {
    Fault(Box::new(message.to_string()))
}

/// The type of a term.
#[diagnostic::on_unimplemented(
    message = "a formula works on `i32`, `i64`, `f64` and `bool`, not `{Self}`"
)]
pub trait Value: Copy + PartialOrd + Display + Send + Sync + 'static {
    fn to_real(self) -> f64;
    /// Rounds towards zero.
    fn to_long(self) -> Option<i64>;
}

/// The type of a term that arithmetic works on.
#[diagnostic::on_unimplemented(
    message = "the formula needs `i32`, `i64` or `f64` here, not `{Self}`"
)]
pub trait Number: Value {
    fn add(self, b: Self) -> Result<Self>;
    fn sub(self, b: Self) -> Result<Self>;
    fn mul(self, b: Self) -> Result<Self>;
    fn div(self, b: Self) -> Result<Self>;
    fn rem(self, b: Self) -> Result<Self>;
    fn neg(self) -> Result<Self>;
    fn abs(self) -> Result<Self>;
}

macro_rules! integers {
    ($($t:ty)*) => {$(
        impl Value for $t {
            #[inline]
            fn to_real(self) -> f64 { self as f64 }
            #[inline]
            fn to_long(self) -> Option<i64> { Some(self.into()) }
        }

        impl Number for $t {
            integers!(@ add checked_add "+", sub checked_sub "-", mul checked_mul "*", div checked_div "/", rem checked_rem "%");

            #[inline]
            fn neg(self) -> Result<Self> { Number::sub(0, self) }
            #[inline]
            fn abs(self) -> Result<Self> { if self < 0 { Number::neg(self) } else { Ok(self) } }
        }
    )*};
    (@ $($name:ident $checked:ident $symbol:literal),*) => {$(
        #[inline]
        fn $name(self, b: Self) -> Result<Self> {
            self.$checked(b).ok_or_else(|| no_result(self.into(), $symbol, b.into(), Self::BITS))
        }
    )*};
}
integers!(i32 i64);

#[cold]
fn no_result(a: i64, symbol: &str, b: i64, bits: u32) -> Fault {
    // Nothing overflows when `b` is zero.
    match b {
        0 => fault(format_args!("division by zero in {a} {symbol} {b}")),
        _ => fault(format_args!("{bits}-bit overflow in {a} {symbol} {b}")),
    }
}

impl Value for bool {
    #[inline]
    fn to_real(self) -> f64 {
        self.into()
    }

    #[inline]
    fn to_long(self) -> Option<i64> {
        Some(self.into())
    }
}

impl Value for f64 {
    #[inline]
    fn to_real(self) -> f64 {
        self
    }

    #[inline]
    fn to_long(self) -> Option<i64> {
        let least = i64::MIN as f64;
        (least..-least).contains(&self).then_some(self as i64)
    }
}

macro_rules! total {
    ($($name:ident($a:ident $(, $b:ident)?) = $value:expr;)*) => {$(
        #[inline]
        fn $name($a $(, $b: Self)?) -> Result<Self> { Ok($value) }
    )*};
}

impl Number for f64 {
    total! {
        add(self, b) = self + b;
        sub(self, b) = self - b;
        mul(self, b) = self * b;
        div(self, b) = self / b;
        rem(self, b) = self % b;
        neg(self) = -self;
        abs(self) = f64::abs(self);
    }
}

macro_rules! operations {
    ($($name:ident($($x:ident),*: $bound:ident) -> $result:ty = $value:expr;)*) => {$(
        #[inline]
        pub fn $name<T: $bound>($($x: T),*) -> Result<$result> { $value }
    )*};
}

operations! {
    add(a, b: Number) -> T = a.add(b);
    sub(a, b: Number) -> T = a.sub(b);
    mul(a, b: Number) -> T = a.mul(b);
    div(a, b: Number) -> T = a.div(b);
    rem(a, b: Number) -> T = a.rem(b);
    neg(a: Number) -> T = a.neg();
    abs(a: Number) -> T = a.abs();
    // A NaN is passed on, as it is by the rest of arithmetic. `fmin` and `fmax` ignore one.
    min(a, b: Number) -> T = Ok(if b < a || b.to_real().is_nan() { b } else { a });
    max(a, b: Number) -> T = Ok(if b > a || b.to_real().is_nan() { b } else { a });

    lt(a, b: Number) -> bool = Ok(a < b);
    le(a, b: Number) -> bool = Ok(a <= b);
    gt(a, b: Number) -> bool = Ok(a > b);
    ge(a, b: Number) -> bool = Ok(a >= b);
    eq(a, b: Value) -> bool = Ok(a == b);
    ne(a, b: Value) -> bool = Ok(a != b);

    isnan(a: Number) -> bool = Ok(a.to_real().is_nan());
    isinf(a: Number) -> bool = Ok(a.to_real().is_infinite());
    isfinite(a: Number) -> bool = Ok(a.to_real().is_finite());

    real(a: Value) -> f64 = Ok(a.to_real());
    long(a: Value) -> i64 = a.to_long().ok_or_else(|| too_large(a, 64));
    int(a: Value) -> i32 = a.to_long().and_then(|n| n.try_into().ok()).ok_or_else(|| too_large(a, 32));
}

#[cold]
fn too_large(value: impl Display, bits: u32) -> Fault {
    fault(format_args!("{value} does not fit in a {bits}-bit integer"))
}

/// A function of C's `math.h`.
#[derive(Clone, Copy)]
pub enum Maths {
    One(fn(f64) -> f64),
    Two(fn(f64, f64) -> f64),
    Three(fn(f64, f64, f64) -> f64),
}

macro_rules! maths {
    ($($arity:ident $parameters:tt: $($name:ident $(= $code:path)?),*;)*) => {
        $($(maths!(@ $name $parameters $($code)?);)*)*

        impl Maths {
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($(stringify!($name) => Some(Self::$arity($name)),)*)*
                    _ => None,
                }
            }
        }
    };
    (@ $name:ident $parameters:tt) => { maths!(@ $name $parameters f64::$name); };
    (@ $name:ident ($($x:ident),*) $code:path) => {
        #[inline]
        pub fn $name($($x: f64),*) -> f64 { $code($($x),*) }
    };
}

maths! {
    One(x): sqrt, cbrt, exp, exp2, expm1 = f64::exp_m1, log = f64::ln, log2, log10, log1p = f64::ln_1p,
        sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh,
        erf = c::erf, erfc = c::erfc, tgamma = c::tgamma, lgamma = c::log_gamma,
        floor, ceil, round, rint = f64::round_ties_even, trunc, fabs = f64::abs;
    Two(x, y): pow = f64::powf, atan2, hypot, fmod = std::ops::Rem::rem, fmin = f64::min, fmax = f64::max, copysign;
    Three(x, y, z): fma = f64::mul_add;
}

/// What stable Rust lacks, from the C library that it links anyway.
mod c {
    unsafe extern "C" {
        pub safe fn erf(x: f64) -> f64;
        pub safe fn erfc(x: f64) -> f64;
        pub safe fn tgamma(x: f64) -> f64;
        // On Unix, `lgamma` itself writes the sign to a global.
        #[cfg(unix)]
        safe fn lgamma_r(x: f64, sign: &mut std::ffi::c_int) -> f64;
        #[cfg(not(unix))]
        #[link_name = "lgamma"]
        pub safe fn log_gamma(x: f64) -> f64;
    }

    #[cfg(unix)]
    pub fn log_gamma(x: f64) -> f64 {
        lgamma_r(x, &mut 0)
    }
}
