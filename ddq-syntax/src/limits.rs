//! The limits past which a script is refused.

#![allow(unexpected_cfgs, reason = "cargo-fuzz sets `fuzzing`")]

pub use crate::diagnostic::DIAGNOSTICS;
use crate::{Diagnostic, Span};

/// The bytes in one file.
pub const FILE_SIZE: u64 = 64 << 20;

/// The names, literals, loaders and turns of loops in a script, once its files are included and
/// its loops unrolled. An operator with two inputs and one output takes four.
///
/// A fuzzer has less, or it would spend its time on large graphs and never reach the limit.
pub(crate) const TERMS: u64 = if cfg!(fuzzing) { 5_000 } else { 10_000_000 };

/// A string or a list of indices counts as one more term for each this many bytes.
pub(crate) const BYTES_PER_TERM: usize = 128;

/// The bytes in a name, a number or a path.
pub(crate) const WORD: usize = 4096;

/// The different types that are given to one object, all of which must agree.
pub(crate) const TYPES: usize = 64;

/// Files that include one another, one inside the next.
pub const INCLUSION_DEPTH: usize = 256;

/// Loops inside one another in one file.
pub(crate) const LOOP_DEPTH: usize = 32;

/// The operands and parentheses in one index expression.
pub(crate) const EXPRESSION_SIZE: usize = 100;

/// The operands and parentheses in one formula.
pub(crate) const FORMULA_SIZE: usize = 250;

/// The `n` of `f.n` and `f.-n`. A list may be longer.
pub(crate) const PORT_NUMBER: u32 = 1024;

/// The effects that a script gives one operator.
pub(crate) const EFFECTS: usize = 256;

/// The error for passing [`TERMS`].
pub(crate) fn too_large(span: Span) -> Diagnostic {
    Diagnostic::error(format!(
        "the graph is too large: it expands to more than {} names and values",
        TERMS
    ))
    .label(span, "the limit is passed here")
    .remedy("call composites with `:=`, or stream the work through fewer operators")
}

/// The error for passing [`WORD`].
pub(crate) fn too_long(noun: &str, span: Span) -> Diagnostic {
    Diagnostic::error(format!(
        "this {noun} is longer than the limit of {WORD} bytes"
    ))
    .label(span, "")
}
