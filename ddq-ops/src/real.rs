//! `std/real`: doubles, with the arithmetic of IEEE 754.

use std::io;

use ddq_core::{Flow, ddq_op};

/// `a + b`.
#[ddq_op(path = "std/real/add", outputs(c), pure, foldable)]
#[inline]
pub fn add(a: f64, b: f64) -> f64 {
    a + b
}

/// `a - b`.
#[ddq_op(path = "std/real/sub", outputs(c), pure, foldable)]
#[inline]
pub fn sub(a: f64, b: f64) -> f64 {
    a - b
}

/// `a * b`.
#[ddq_op(path = "std/real/mul", outputs(c), pure, foldable)]
#[inline]
pub fn mul(a: f64, b: f64) -> f64 {
    a * b
}

/// `a / b`.
#[ddq_op(path = "std/real/div", outputs(c), pure, foldable)]
#[inline]
pub fn div(a: f64, b: f64) -> f64 {
    a / b
}

/// e to the power `x`.
#[ddq_op(path = "std/real/exp", outputs(y), pure, foldable)]
#[inline]
pub fn exp(x: f64) -> f64 {
    x.exp()
}

/// `1 / x`.
#[ddq_op(path = "std/real/inv", outputs(y), pure, foldable)]
#[inline]
pub fn inv(x: f64) -> f64 {
    1.0 / x
}

/// `a * b * c * d`, from left to right.
#[ddq_op(path = "std/real/mul4", outputs(y), pure, foldable)]
#[inline]
pub fn mul4(a: f64, b: f64, c: f64, d: f64) -> f64 {
    a * b * c * d
}

/// `x` rounded to the `float` that a kernel takes.
#[ddq_op(path = "std/real/to_float", outputs(y), pure)]
#[inline]
pub fn to_float(x: f64) -> f32 {
    x as f32
}

/// Whether `a < b`.
#[ddq_op(path = "std/real/lt", outputs(c), pure, foldable)]
#[inline]
pub fn lt(a: f64, b: f64) -> bool {
    a < b
}

/// Whether `a <= b`.
#[ddq_op(path = "std/real/le", outputs(c), pure, foldable)]
#[inline]
pub fn le(a: f64, b: f64) -> bool {
    a <= b
}

/// Whether `a == b`.
#[ddq_op(path = "std/real/eq", outputs(c), pure, foldable)]
#[inline]
pub fn eq(a: f64, b: f64) -> bool {
    a == b
}

/// Passes `x` on.
#[ddq_op(path = "std/real/copy", outputs(y), pure, foldable)]
#[inline]
pub fn copy(x: f64) -> f64 {
    x
}

/// Publishes `v` and is done: the first value of a loop.
#[ddq_op(path = "std/real/init", outputs(x), pure)]
#[inline]
pub fn init(v: f64) -> Flow<f64> {
    Flow::Last(v)
}

/// Writes `x` on one line, as C's `%.17g` does.
#[ddq_op(path = "std/real/print", write("stdout"))]
pub fn print(x: f64) -> io::Result<()> {
    crate::output::line(crate::str::conversions::real(x, 'g', 17, false))
}

/// Emits the sum of all values of `x`, added in order, when `x` ends: 0 if there was none.
#[ddq_op(path = "std/real/sum", outputs(total), pure, at_end = |total| Some(*total), writes_once)]
#[inline]
pub fn sum(x: f64, #[state] total: &mut f64) -> Option<f64> {
    *total += x;
    None
}

/// Reads a number such as `-1.5`, `2e-3` or Fortran's `1.0D-03`, with any spaces around it.
#[ddq_op(path = "std/real/parse", outputs(x), pure)]
pub fn parse(text: &str) -> Result<f64, String> {
    crate::parse::real(text)
}

/// The fewest digits that read back as `x`.
#[ddq_op(path = "std/real/to_str", outputs(text), pure)]
pub fn to_str(x: f64) -> String {
    format!("{x:?}")
}

/// `x` with this many digits after the point, from 0 to 255.
#[ddq_op(path = "std/real/fixed", outputs(text), pure)]
pub fn fixed(x: f64, digits: i32) -> Result<String, String> {
    let digits =
        u8::try_from(digits).map_err(|_| format!("{digits} digits are not from 0 to 255"))?;
    Ok(format!("{x:.*}", usize::from(digits)))
}
