//! The local variables of the generated code.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};

use super::model::Model;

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

/// Which variables exist so far.
pub struct Variables<'a> {
    model: &'a Model<'a>,
    objects: Vec<bool>,
    pub bodies: usize,
}

impl<'a> Variables<'a> {
    pub fn new(model: &'a Model<'a>) -> Self {
        Self {
            model,
            objects: vec![false; model.objects.len()],
            bodies: 0,
        }
    }

    /// One `let` for those of `objects` that have no variable yet.
    pub fn objects(&mut self, objects: impl IntoIterator<Item = usize>) -> TokenStream {
        let is_new = |&number: &usize| !std::mem::replace(&mut self.objects[number], true);
        let variable = |number: usize| {
            let at = self.model.places.at(self.model.objects[number].flat.span);
            (
                object_variable(number, at),
                quote_spanned!(at=> __ddq::Wire::NEW),
            )
        };
        let (names, values): (Vec<_>, Vec<_>) =
            objects.into_iter().filter(is_new).map(variable).unzip();
        quote!(let (#(#names,)*) = (#(#values,)*);)
    }
}
