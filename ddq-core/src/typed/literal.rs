//! Literals take their port's type where no information is lost.
//!
//! `ddq!` knows the type statically and calls [`Literal::value`], bounded by [`Holds`] so that a
//! literal of the wrong kind does not compile. A script calls [`Literal::value_as`] at load.

use std::any::TypeId;
use std::fmt;
use std::path::PathBuf;

use super::value_type;
use crate::operator::value::{Value, ValueType};

/// A literal as it was written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal<'a> {
    /// `3`
    Int(i128),
    /// `-1.0e-8`
    Real(f64),
    /// A real that is whole only because its digits were rounded, and so is no integer.
    Rounded(f64),
    /// `TRUE`
    Bool(bool),
    /// `"text"`
    Str(&'a str),
    /// Text from the command line, which is parsed as the port's type.
    Argument(&'a str),
}

/// A type that some literals can have.
pub trait FromLiteral: Clone + Send + Sync + 'static {
    /// The literal's value, if this type holds it exactly.
    fn from_literal(literal: Literal) -> Option<Self>;
}

/// The kind of `0`, `1`, `TRUE` and `FALSE`.
pub enum Bit {}
/// The kind of other numbers with no fraction, `2.0` included.
pub enum Whole {}
/// The kind of numbers with a fraction.
pub enum Fraction {}
/// The kind of strings.
pub enum Text {}

/// A type that holds some literals of the kind `Kind`.
#[diagnostic::on_unimplemented(
    message = "this literal cannot have the port's type, `{Self}`",
    label = "expected `{Self}`",
    note = "a literal takes its port's type only where no information is lost; `{{ expr }}` gives any Rust value"
)]
pub trait Holds<Kind>: FromSource {}

/// A type that a literal in Rust source can have: a [`FromLiteral`], or `&str`.
pub trait FromSource {
    /// The literal's value, or why it has none.
    fn value(literal: Literal<'static>) -> Result<Value, String>;
}

impl<T: FromLiteral> FromSource for T {
    fn value(literal: Literal<'static>) -> Result<Value, String> {
        literal.value::<T>()
    }
}

impl FromSource for &str {
    fn value(literal: Literal<'static>) -> Result<Value, String> {
        match literal {
            Literal::Str(text) => Ok(Value::copy(text)),
            _ => Err(literal.refusal("&str")),
        }
    }
}

#[diagnostic::do_not_recommend]
impl Holds<Text> for &str {}

impl Literal<'_> {
    /// Its value as a `T`, or why it has none.
    pub fn value<T: FromLiteral>(self) -> Result<Value, String> {
        // SAFETY: a `FromLiteral` borrows nothing.
        let value = T::from_literal(self).map(|value| unsafe { value_of(value) });
        value.ok_or_else(|| self.refusal(std::any::type_name::<T>()))
    }

    /// Its value as a `ty`, or why it has none.
    pub fn value_as(self, ty: &ValueType) -> Result<Value, String> {
        macro_rules! try_each {
            ($($t:ty)*) => {$(
                if ty.id() == TypeId::of::<$t>() {
                    return self.value::<$t>().map_err(|_| self.refusal(ty.name()));
                }
            )*};
        }
        try_each!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64 bool char String PathBuf);
        Err(self.refusal(ty.name()))
    }

    /// Its type when no port gives it one.
    pub fn default_type(self) -> ValueType {
        match self {
            Self::Int(n) if i32::try_from(n).is_ok() => value_type::<i32>(),
            Self::Int(_) => value_type::<i64>(),
            Self::Real(_) | Self::Rounded(_) => value_type::<f64>(),
            Self::Bool(_) => value_type::<bool>(),
            Self::Str(_) | Self::Argument(_) => value_type::<String>(),
        }
    }

    fn refusal(self, ty: &str) -> String {
        format!("`{self}` is not a value of type `{ty}`")
    }

    /// An argument as the number or truth value that it spells.
    fn parsed(self) -> Self {
        match self {
            Self::Argument("TRUE" | "True" | "true") => Self::Bool(true),
            Self::Argument("FALSE" | "False" | "false") => Self::Bool(false),
            Self::Argument(text) => (text.parse().map(Self::Int).ok())
                .or_else(|| real(text))
                .unwrap_or(self),
            _ => self,
        }
    }

    #[inline]
    fn whole(self) -> Option<i128> {
        match self.parsed() {
            Self::Int(n) => Some(n),
            Self::Bool(truth) => Some(truth.into()),
            Self::Real(x) if x.fract() == 0.0 && x.abs() < i128::MAX as f64 => Some(x as i128),
            _ => None,
        }
    }
}

/// The number that `text` spells, unless it is beyond the range of a double.
fn real(text: &str) -> Option<Literal<'static>> {
    let real: f64 = text.parse().ok()?;
    let digits = |text: &str| {
        let mantissa = text.bytes().take_while(|byte| !b"eE".contains(byte));
        let digits: String = mantissa
            .filter(u8::is_ascii_digit)
            .map(char::from)
            .collect();
        digits.trim_matches('0').to_owned()
    };
    match real {
        _ if digits(text).is_empty() => Some(Literal::Real(real)),
        _ if real == 0.0 || real.is_infinite() => None,
        _ if real.fract() == 0.0 && digits(text) != digits(&format!("{real:.0}")) => {
            Some(Literal::Rounded(real))
        }
        _ => Some(Literal::Real(real)),
    }
}

impl fmt::Display for Literal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(n) => write!(f, "{n}"),
            Self::Real(x) => write!(f, "{x:?}"),
            Self::Rounded(x) => write!(f, "about {x:?}"),
            Self::Bool(truth) => f.write_str(if *truth { "TRUE" } else { "FALSE" }),
            Self::Str(text) | Self::Argument(text) => write!(f, "{text:?}"),
        }
    }
}

/// `value` as a literal, with no allocation if it is a small primitive.
///
/// # Safety
/// What it borrows outlives every clone of the result.
#[inline]
pub(super) unsafe fn value_of<T: Clone + Send + Sync>(value: T) -> Value {
    macro_rules! try_each {
        ($($t:ty)*) => {$(
            if typeid::of::<T>() == TypeId::of::<$t>() {
                // SAFETY: `T` is this type, which has no lifetimes.
                return Value::copy(unsafe { std::mem::transmute_copy::<T, $t>(&value) });
            }
        )*};
    }
    try_each!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64 bool char);
    // SAFETY: the contract is the same.
    unsafe { Value::scoped_literal(value) }
}

macro_rules! integers {
    ($($t:ty)*) => {$(
        impl FromLiteral for $t {
            #[inline]
            fn from_literal(literal: Literal) -> Option<Self> {
                literal.whole()?.try_into().ok()
            }
        }
        #[diagnostic::do_not_recommend]
        impl Holds<Bit> for $t {}
        #[diagnostic::do_not_recommend]
        impl Holds<Whole> for $t {}
    )*};
}
integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

impl FromLiteral for f64 {
    fn from_literal(literal: Literal) -> Option<Self> {
        if let Literal::Real(x) | Literal::Rounded(x) = literal.parsed() {
            return Some(x);
        }
        let x = literal.whole()? as f64;
        (Literal::Real(x).whole() == literal.whole()).then_some(x)
    }
}

impl FromLiteral for f32 {
    fn from_literal(literal: Literal) -> Option<Self> {
        let wide = f64::from_literal(literal)?;
        let narrow = wide as f32;
        // `0.1` is exact in neither width, but loses nothing if it reads back with the same digits.
        let same_digits = matches!(literal.parsed(), Literal::Real(_) | Literal::Rounded(_))
            && narrow.to_string().parse() == Ok(wide);
        (f64::from(narrow) == wide || same_digits || wide.is_nan()).then_some(narrow)
    }
}

impl FromLiteral for bool {
    fn from_literal(literal: Literal) -> Option<Self> {
        literal.whole()?.try_into().ok()
    }
}

macro_rules! texts {
    ($($t:ty)*) => {$(
        impl FromLiteral for $t {
            fn from_literal(literal: Literal) -> Option<Self> {
                match literal {
                    Literal::Str(text) | Literal::Argument(text) => text.parse().ok(),
                    _ => None,
                }
            }
        }
        #[diagnostic::do_not_recommend]
        impl Holds<Text> for $t {}
    )*};
}
texts!(String PathBuf char);

#[diagnostic::do_not_recommend]
impl Holds<Bit> for bool {}
#[diagnostic::do_not_recommend]
impl Holds<Bit> for f32 {}
#[diagnostic::do_not_recommend]
impl Holds<Whole> for f32 {}
#[diagnostic::do_not_recommend]
impl Holds<Fraction> for f32 {}
#[diagnostic::do_not_recommend]
impl Holds<Bit> for f64 {}
#[diagnostic::do_not_recommend]
impl Holds<Whole> for f64 {}
#[diagnostic::do_not_recommend]
impl Holds<Fraction> for f64 {}
