//! `#[ddq_op]`: reads a function's signature and the attribute, checks them, and writes a kernel.

mod attribute;
mod check;
mod closure;
mod effects;
mod expand;
mod function;
mod kernel;
mod named_graph;
mod parameter;
mod requirements;
mod returns;
mod types;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use attribute::Attribute;
pub use closure::{Closure, Written};
use function::Function;

/// The function as it was, then its operator or every error.
pub fn expand(attribute: TokenStream, item: TokenStream) -> TokenStream {
    let Ok(written) = syn::parse2::<syn::ItemFn>(item.clone()) else {
        let message = "`#[ddq_op]` goes on a function with a body";
        return quote!(#item ::core::compile_error!(#message););
    };
    let operator = match check::free(&written) {
        Ok(()) => operator(attribute, &written).unwrap_or_else(|errors| refusal(&written, errors)),
        Err(error) => error.into_compile_error(),
    };
    let plain = function::without_markers(written);
    quote!(#plain #operator)
}

/// The errors. The first stands for the operator's type, so that its uses raise no others.
fn refusal(item: &syn::ItemFn, errors: syn::Error) -> TokenStream {
    let mut errors = errors.into_iter().map(syn::Error::into_compile_error);
    let (visibility, name, first) = (&item.vis, &item.sig.ident, errors.next());
    quote!(#[allow(non_camel_case_types)] #visibility type #name = [(); #first]; #(#errors)*)
}

fn operator(attribute: TokenStream, item: &syn::ItemFn) -> syn::Result<TokenStream> {
    let attribute: Attribute = syn::parse2(attribute)?;
    let mut errors = Errors::default();
    check::item(item, &mut errors);
    if let Some(graph) = named_graph::read(item, &attribute, &mut errors) {
        if let Some(word) = item.sig.asyncness {
            errors.at(
                word,
                "a function that makes a graph is not `async`; the operators in it can be",
            );
        }
        errors.finish()?;
        return Ok(named_graph::expand(item, &attribute, &graph));
    }
    let function = Function::read(item, &attribute, &mut errors);
    check::function(&function, &attribute, &mut errors);
    let effects = attribute.effects.resolve(&function, &mut errors);
    errors.finish()?;
    Ok(expand::function(&function, &attribute, &effects))
}

/// Collects errors, so that all are reported in one go.
#[derive(Default)]
struct Errors(Option<syn::Error>);

impl Errors {
    fn at(&mut self, place: impl ToTokens, message: impl std::fmt::Display) {
        self.push(syn::Error::new_spanned(place, message));
    }

    fn push(&mut self, error: syn::Error) {
        match &mut self.0 {
            Some(all) => all.combine(error),
            none => *none = Some(error),
        }
    }

    fn finish(self) -> syn::Result<()> {
        self.0.map_or(Ok(()), Err)
    }
}
