//! `std/int`: 32-bit integers. Overflow and division by zero fail the run.

use std::io;

use ddq_core::{Flow, ddq_op};

pub use crate::arithmetic::ArithmeticError;

/// `a + b`.
#[ddq_op(path = "std/int/add", outputs(c), pure, foldable)]
#[inline]
pub fn add(a: i32, b: i32) -> Result<i32, ArithmeticError> {
    a.checked_add(b)
        .ok_or(ArithmeticError { a, symbol: '+', b })
}

/// `a - b`.
#[ddq_op(path = "std/int/sub", outputs(c), pure, foldable)]
#[inline]
pub fn sub(a: i32, b: i32) -> Result<i32, ArithmeticError> {
    a.checked_sub(b)
        .ok_or(ArithmeticError { a, symbol: '-', b })
}

/// `a * b`.
#[ddq_op(path = "std/int/mul", outputs(c), pure, foldable)]
#[inline]
pub fn mul(a: i32, b: i32) -> Result<i32, ArithmeticError> {
    a.checked_mul(b)
        .ok_or(ArithmeticError { a, symbol: '*', b })
}

/// `a / b`, rounded towards zero.
#[ddq_op(path = "std/int/div", outputs(c), no_effects, foldable, speculatable(unless b in [0, -1]))]
#[inline]
pub fn div(a: i32, b: i32) -> Result<i32, ArithmeticError> {
    a.checked_div(b)
        .ok_or(ArithmeticError { a, symbol: '/', b })
}

/// `a % b`, with the sign of `a`.
#[ddq_op(path = "std/int/rem", outputs(c), no_effects, foldable, speculatable(unless b in [0, -1]))]
#[inline]
pub fn rem(a: i32, b: i32) -> Result<i32, ArithmeticError> {
    a.checked_rem(b)
        .ok_or(ArithmeticError { a, symbol: '%', b })
}

/// Whether `a < b`.
#[ddq_op(path = "std/int/lt", outputs(c), pure, foldable)]
#[inline]
pub fn lt(a: i32, b: i32) -> bool {
    a < b
}

/// Whether `a <= b`.
#[ddq_op(path = "std/int/le", outputs(c), pure, foldable)]
#[inline]
pub fn le(a: i32, b: i32) -> bool {
    a <= b
}

/// Whether `a == b`.
#[ddq_op(path = "std/int/eq", outputs(c), pure, foldable)]
#[inline]
pub fn eq(a: i32, b: i32) -> bool {
    a == b
}

/// Passes `x` on.
#[ddq_op(path = "std/int/copy", outputs(y), pure, foldable)]
#[inline]
pub fn copy(x: i32) -> i32 {
    x
}

/// Publishes `v` and is done: the first value of a loop.
#[ddq_op(path = "std/int/init", outputs(x), pure)]
#[inline]
pub fn init(v: i32) -> Flow<i32> {
    Flow::Last(v)
}

/// Writes `x` on one line.
#[ddq_op(path = "std/int/print", write("stdout"))]
pub fn print(x: i32) -> io::Result<()> {
    crate::output::line(x)
}

/// Always publishes a token, and is done when `a >= b`.
#[ddq_op(path = "std/int/lessthan", outputs(token), pure)]
#[inline]
pub fn lessthan(a: i32, b: i32) -> Flow<((),)> {
    if a < b {
        Flow::Next(((),))
    } else {
        Flow::Last(((),))
    }
}

/// Generates `lo`, `lo + 1` and so on, up to but not including `hi`.
#[ddq_op(path = "std/int/range", outputs(x), pure, foldable)]
#[inline]
pub fn range(lo: i32, hi: i32) -> impl Iterator<Item = i32> {
    lo..hi
}

/// Reads a decimal integer, with any spaces around it.
#[ddq_op(path = "std/int/parse", outputs(x), pure)]
pub fn parse(text: &str) -> Result<i32, String> {
    crate::parse::number(text, "a 32-bit integer")
}

/// `x` in decimal.
#[ddq_op(path = "std/int/to_str", outputs(text), pure)]
pub fn to_str(x: i32) -> String {
    x.to_string()
}
