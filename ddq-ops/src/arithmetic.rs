//! The error of integer arithmetic.

use std::fmt;

/// An operation on two integers that has no result of their type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArithmeticError<T = i32> {
    pub(crate) a: T,
    pub(crate) symbol: char,
    pub(crate) b: T,
}

impl<T: Copy + Into<i64>> fmt::Display for ArithmeticError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (a, symbol, b): (i64, _, i64) = (self.a.into(), self.symbol, self.b.into());
        // Nothing overflows when `b` is zero.
        match b {
            0 => f.write_str("division by zero")?,
            _ => write!(f, "{}-bit overflow", 8 * size_of::<T>())?,
        }
        write!(f, " in {a} {symbol} {b}")
    }
}

impl<T: Copy + Into<i64> + fmt::Debug> std::error::Error for ArithmeticError<T> {}
