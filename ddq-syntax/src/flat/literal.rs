//! Literals, and the conversions that lose nothing.
//!
//! These serve settings and sizes. Ports use `ddq-core`'s, since neither crate links the other. A
//! test of `ddq-script` holds the two to the same answers.

use std::fmt;
use std::sync::Arc;

use super::{Load, LoopId, Name};
use crate::RustId;
use crate::suggest::shortened;

/// The value of an [`Object`](super::Object).
#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    /// `3`
    Int(i128),
    /// `-1.0e-8`
    Real(f64),
    /// A real that is whole only because its digits were rounded, and so is no integer.
    Rounded(f64),
    /// `TRUE`
    Bool(bool),
    /// `"text"`
    Str(Name),
    /// Text from the command line, to be read as whatever type its ports have.
    Argument(Name),
    /// `load_data(..)`, or a function such as a type's `new`.
    Load(Arc<Load>),
    /// In a macro, `{ expr }`.
    Rust(RustId),
    /// In a macro, the variable of a loop: an integer that takes its port's type.
    Counter(LoopId),
}

impl Literal {
    /// The truth value, for `TRUE`, `FALSE`, `1` and `0`.
    pub fn to_bool(&self) -> Option<bool> {
        self.to_int()?.try_into().ok()
    }

    /// The value as an integer, if nothing is lost.
    pub fn to_int(&self) -> Option<i128> {
        match self {
            Literal::Int(int) => Some(*int),
            Literal::Bool(bool) => Some(i128::from(*bool)),
            Literal::Real(real) => {
                (real.fract() == 0.0 && real.abs() < i128::MAX as f64).then_some(*real as i128)
            }
            Literal::Argument(text) => Literal::spelt(text)?.to_int(),
            _ => None,
        }
    }

    /// The value as a real, if nothing is lost.
    pub fn to_real(&self) -> Option<f64> {
        match self {
            Literal::Real(real) | Literal::Rounded(real) => Some(*real),
            Literal::Argument(text) => Literal::spelt(text)?.to_real(),
            _ => {
                let int = self.to_int()?;
                Some(int as f64).filter(|&real| Literal::Real(real).to_int() == Some(int))
            }
        }
    }

    /// The number or truth value that an argument spells.
    fn spelt(text: &str) -> Option<Literal> {
        match text {
            "TRUE" | "True" | "true" => Some(Literal::Bool(true)),
            "FALSE" | "False" | "false" => Some(Literal::Bool(false)),
            _ => (text.parse().map(Literal::Int).ok()).or_else(|| real(text)),
        }
    }

    /// How a message shows it. Only the start of a long string is read.
    pub(crate) fn quoted(&self) -> String {
        match self {
            Literal::Str(text) => format!("`{:?}`", shortened(text)),
            other => format!("`{other}`"),
        }
    }

    /// The text of a string or of an argument.
    pub fn to_str(&self) -> Option<&Name> {
        match self {
            Literal::Str(text) | Literal::Argument(text) => Some(text),
            _ => None,
        }
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Literal::Int(int) => write!(f, "{int}"),
            Literal::Real(real) => write!(f, "{real:?}"),
            Literal::Rounded(real) => write!(f, "about {real:?}"),
            Literal::Bool(bool) => f.write_str(if *bool { "TRUE" } else { "FALSE" }),
            Literal::Str(text) => write!(f, "{text:?}"),
            Literal::Argument(text) => write!(f, "{}", text.escape_debug()),
            Literal::Load(load) => write!(f, "{}({})", load.loader, load.path),
            Literal::Rust(_) => f.write_str("{ … }"),
            Literal::Counter(_) => f.write_str("the loop's variable"),
        }
    }
}

/// The number that `text` spells, unless it is beyond the range of a double.
pub(crate) fn real(text: &str) -> Option<Literal> {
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
