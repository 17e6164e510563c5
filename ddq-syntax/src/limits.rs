//! The limits past which a script is refused.

/// The bytes in one file.
pub const FILE_SIZE: u64 = 64 << 20;

/// The names, literals and loaders in a script, once its files are included and its loops
/// unrolled. An operator with two inputs and one output takes four.
pub const TERMS: u64 = 10_000_000;

/// A string or an indexed name counts as one more term for each this many bytes.
pub const BYTES_PER_TERM: u64 = 128;

/// Files that include one another, one inside the next.
pub const INCLUSION_DEPTH: usize = 256;

/// Loops inside one another in one file.
pub const LOOP_DEPTH: usize = 32;

/// The operands and parentheses in one index expression.
pub const EXPRESSION_SIZE: usize = 100;

/// The `n` of `f.n` and `f.-n`. A list may be longer.
pub const PORT_NUMBER: u32 = 1024;

/// The errors that are reported, and likewise the warnings.
pub const DIAGNOSTICS: usize = 100;

/// The effects that a script gives one operator.
pub const EFFECTS: usize = 256;
