//! The local variables of the generated code.

use proc_macro2::{Ident, Span};
use quote::format_ident;

/// How many operators or objects share one `let`. Each `let` nests a scope, and thousands overflow
/// the compiler's stack; but each variable slows type inference from its `let` to its first use.
pub const BATCH: usize = 16;

pub fn object_variable(number: usize, at: Span) -> Ident {
    format_ident!("object{number}", span = at)
}

pub fn typed_variable(number: usize, at: Span) -> Ident {
    format_ident!("typed{number}", span = at)
}

pub fn body_variable(number: usize, at: Span) -> Ident {
    format_ident!("operator{number}", span = at)
}

pub fn value_variable(number: u32, at: Span) -> Ident {
    format_ident!("value{number}", span = at)
}

/// The alias for the Rust path that is the body of this number.
pub fn path_alias(number: usize, at: Span) -> Ident {
    format_ident!("__DdqOperator{number}", span = at)
}
