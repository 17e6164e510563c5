//! `std/bool`

use std::io;

use ddq_core::ddq_op;

/// Whether both are true.
#[ddq_op(path = "std/bool/and", outputs(c), pure, foldable)]
#[inline]
pub fn and(a: bool, b: bool) -> bool {
    a && b
}

/// Whether either is true.
#[ddq_op(path = "std/bool/or", outputs(c), pure, foldable)]
#[inline]
pub fn or(a: bool, b: bool) -> bool {
    a || b
}

/// Whether `x` is false.
#[ddq_op(path = "std/bool/not", outputs(y), pure, foldable)]
#[inline]
pub fn not(x: bool) -> bool {
    !x
}

/// Reads `true` or `false` in any case, or `1` or `0`.
#[ddq_op(path = "std/bool/parse", outputs(x), pure)]
pub fn parse(text: &str) -> Result<bool, String> {
    match &*text.trim().to_ascii_lowercase() {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(format!(
            "{} is not true or false",
            crate::parse::quoted(text)
        )),
    }
}

/// `true` or `false`.
#[ddq_op(path = "std/bool/to_str", outputs(text), pure)]
pub fn to_str(x: bool) -> String {
    x.to_string()
}

/// Writes `true` or `false` on one line.
#[ddq_op(path = "std/bool/print", write("stdout"))]
pub fn print(x: bool) -> io::Result<()> {
    crate::output::line(x)
}
