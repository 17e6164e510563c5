//! `std/long`: 64-bit integers. Overflow and division by zero fail the run.

use std::io;

use ddq_core::{Flow, ddq_op};

use crate::arithmetic::ArithmeticError;

/// `a + b`.
#[ddq_op(path = "std/long/add", outputs(c), pure, foldable)]
#[inline]
pub fn add(a: i64, b: i64) -> Result<i64, ArithmeticError<i64>> {
    a.checked_add(b)
        .ok_or(ArithmeticError { a, symbol: '+', b })
}

/// `a - b`.
#[ddq_op(path = "std/long/sub", outputs(c), pure, foldable)]
#[inline]
pub fn sub(a: i64, b: i64) -> Result<i64, ArithmeticError<i64>> {
    a.checked_sub(b)
        .ok_or(ArithmeticError { a, symbol: '-', b })
}

/// `a * b`.
#[ddq_op(path = "std/long/mul", outputs(c), pure, foldable)]
#[inline]
pub fn mul(a: i64, b: i64) -> Result<i64, ArithmeticError<i64>> {
    a.checked_mul(b)
        .ok_or(ArithmeticError { a, symbol: '*', b })
}

/// `a / b`, rounded towards zero.
#[ddq_op(path = "std/long/div", outputs(c), no_effects, foldable, speculatable(unless b in [0, -1]))]
#[inline]
pub fn div(a: i64, b: i64) -> Result<i64, ArithmeticError<i64>> {
    a.checked_div(b)
        .ok_or(ArithmeticError { a, symbol: '/', b })
}

/// `a % b`, with the sign of `a`.
#[ddq_op(path = "std/long/rem", outputs(c), no_effects, foldable, speculatable(unless b in [0, -1]))]
#[inline]
pub fn rem(a: i64, b: i64) -> Result<i64, ArithmeticError<i64>> {
    a.checked_rem(b)
        .ok_or(ArithmeticError { a, symbol: '%', b })
}

/// Whether `a < b`.
#[ddq_op(path = "std/long/lt", outputs(c), pure, foldable)]
#[inline]
pub fn lt(a: i64, b: i64) -> bool {
    a < b
}

/// Whether `a <= b`.
#[ddq_op(path = "std/long/le", outputs(c), pure, foldable)]
#[inline]
pub fn le(a: i64, b: i64) -> bool {
    a <= b
}

/// Whether `a == b`.
#[ddq_op(path = "std/long/eq", outputs(c), pure, foldable)]
#[inline]
pub fn eq(a: i64, b: i64) -> bool {
    a == b
}

/// Passes `x` on.
#[ddq_op(path = "std/long/copy", outputs(y), pure, foldable)]
#[inline]
pub fn copy(x: i64) -> i64 {
    x
}

/// Publishes `v` and is done: the first value of a loop.
#[ddq_op(path = "std/long/init", outputs(x), pure)]
#[inline]
pub fn init(v: i64) -> Flow<i64> {
    Flow::Last(v)
}

/// Writes `x` on one line.
#[ddq_op(path = "std/long/print", write("stdout"))]
pub fn print(x: i64) -> io::Result<()> {
    crate::output::line(x)
}

/// Generates `lo`, `lo + 1` and so on, up to but not including `hi`.
#[ddq_op(path = "std/long/range", outputs(x), pure, foldable)]
#[inline]
pub fn range(lo: i64, hi: i64) -> impl Iterator<Item = i64> {
    lo..hi
}

/// Reads a decimal integer, with any spaces around it.
#[ddq_op(path = "std/long/parse", outputs(x), pure)]
pub fn parse(text: &str) -> Result<i64, String> {
    crate::parse::number(text, "a 64-bit integer")
}

/// `x` in decimal.
#[ddq_op(path = "std/long/to_str", outputs(text), pure)]
pub fn to_str(x: i64) -> String {
    x.to_string()
}

/// The lesser of `a` and `b`.
#[ddq_op(path = "std/long/min", outputs(c), pure, foldable)]
#[inline]
pub fn min(a: i64, b: i64) -> i64 {
    a.min(b)
}

/// The greater of `a` and `b`.
#[ddq_op(path = "std/long/max", outputs(c), pure, foldable)]
#[inline]
pub fn max(a: i64, b: i64) -> i64 {
    a.max(b)
}

/// `x` in 64 bits.
#[ddq_op(path = "std/long/from_int", outputs(y), pure, foldable)]
#[inline]
pub fn from_int(x: i32) -> i64 {
    x.into()
}

/// `x` in 32 bits. It fails if that is too few.
#[ddq_op(path = "std/long/to_int", outputs(y), pure, foldable)]
#[inline]
pub fn to_int(x: i64) -> Result<i32, String> {
    x.try_into()
        .map_err(|_| format!("{x} does not fit in 32 bits"))
}

/// The real that is nearest to `x`.
#[ddq_op(path = "std/long/to_real", outputs(y), pure, foldable)]
#[inline]
pub fn to_real(x: i64) -> f64 {
    x as f64
}

/// `x`, rounded towards zero. It fails if that does not fit.
#[ddq_op(path = "std/long/from_real", outputs(y), pure, foldable)]
#[inline]
pub fn from_real(x: f64) -> Result<i64, String> {
    let least = i64::MIN as f64;
    match (least..-least).contains(&x) {
        true => Ok(x as i64),
        false => Err(format!("{x:?} does not fit in a 64-bit integer")),
    }
}

/// Emits the sum of all values of `x` when `x` ends: 0 if there was none.
#[ddq_op(path = "std/long/sum", outputs(total), pure, at_end = |total| Ok(Some(*total)), writes_once)]
#[inline]
pub fn sum(x: i64, #[state] total: &mut i64) -> Result<Option<i64>, ArithmeticError<i64>> {
    *total = add(*total, x)?;
    Ok(None)
}
