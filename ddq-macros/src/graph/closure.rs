//! A closure written in place as an operator.

use ddq_syntax::flat::Side;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprClosure, Pat, ReturnType, Token, Type, parse_quote};

use super::model::{At, Operator};
use super::variables::object_variable;
use crate::op::{arguments_of, bare};

pub fn parse(code: &TokenStream) -> Option<ExprClosure> {
    let mut expr = syn::parse2(code.clone()).ok()?;
    loop {
        expr = match expr {
            Expr::Closure(closure) => return Some(closure),
            Expr::Group(group) => *group.expr,
            _ => return None,
        };
    }
}

/// A `&'static Signature` with the closure's parameters, and as many outputs as `user` connects.
pub fn signature(closure: &ExprClosure, user: &Operator) -> TokenStream {
    let inputs = closure.inputs.iter().map(|parameter| {
        let name = name(parameter).unwrap_or_default();
        let access = referent(parameter).map_or(quote!(Take), |_| quote!(Borrow));
        quote!(__ddq::Input { name: #name, access: __ddq::Access::#access })
    });
    let outputs = user.flat.outputs.len();
    quote!(&__ddq::Signature {
        inputs: &[#(#inputs),*],
        outputs: &[__ddq::Output { name: "", fill: __ddq::Fill::Fresh }; #outputs],
        ..__ddq::Signature::PLAIN
    })
}

/// An expression that adds the closure to the wiring.
pub fn operator(closure: &ExprClosure, user: &Operator, at: Span) -> TokenStream {
    let ways = closure
        .inputs
        .iter()
        .map(|parameter| match referent(parameter) {
            Some(_) => quote!(__ddq::ByReference),
            None => quote!(__ddq::ByValue),
        });
    let inputs = closure.inputs.iter().map(|_| quote!(_));
    let (inputs, ways) = (quote!((#(#inputs,)*)), quote!((#(#ways,)*)));
    let mut code = with_object_types(closure, user).into_token_stream();
    if returns_result(closure) {
        code = quote_spanned!(at=> __ddq::Fallible(#code));
    } else if user.flat.outputs.len() == 1 {
        return quote_spanned!(at=> wiring.function::<#inputs, #ways, _, _, _>(#code));
    }
    let outputs = user.flat.outputs.iter().map(|_| quote!(_));
    quote_spanned! {at=>
        wiring.fragment::<#inputs, (#(#outputs,)*), __ddq::Closure<#ways, _, _>, _>(#code)
    }
}

/// Adds `move`, and gives a parameter with no type, or `&_`, its object's before the body needs it.
fn with_object_types(closure: &ExprClosure, user: &Operator) -> ExprClosure {
    let mut closure = closure.clone();
    closure
        .capture
        .get_or_insert(Token![move](closure.or1_token.span));
    let mut prelude = TokenStream::new();
    for (index, parameter) in closure.inputs.iter_mut().enumerate() {
        let own_name = name(parameter);
        let port = user.ports.iter().find(|port| match port.at {
            At::Named(name, _) => own_name.as_deref() == Some(name),
            at => at == At::Position(Side::Input, index),
        });
        let Some(port) = port else { continue };
        let value = format_ident!("input{index}", span = Span::mixed_site());
        let is_open = matches!(referent(parameter), Some(Type::Infer(_)));
        let (pattern, reference) = match parameter {
            Pat::Type(typed) if is_open => (&mut *typed.pat, quote!(#value)),
            Pat::Type(_) => continue,
            untyped => (untyped, quote!(&#value)),
        };
        let pattern = std::mem::replace(pattern, parse_quote!(#value));
        let object = object_variable(port.object, Span::mixed_site());
        prelude.extend(quote!(#object.is_type_of(#reference); let #pattern = #value;));
    }
    if !prelude.is_empty() {
        let body = &closure.body;
        // A block inside another would earn the user a warning about its braces.
        let rest = match &**body {
            Expr::Block(plain) if plain.attrs.is_empty() && plain.label.is_none() => {
                let statements = &plain.block.stmts;
                quote!(#(#statements)*)
            }
            other => quote!(#other),
        };
        *closure.body = Expr::Verbatim(quote_spanned!(body.span()=> { #prelude #rest }));
    }
    closure
}

fn name(parameter: &Pat) -> Option<String> {
    match parameter {
        Pat::Type(typed) => name(&typed.pat),
        Pat::Ident(plain) => Some(syn::ext::IdentExt::unraw(&plain.ident).to_string()),
        _ => None,
    }
}

/// The `T` of a parameter that is written `&T`.
fn referent(parameter: &Pat) -> Option<&Type> {
    match parameter {
        Pat::Type(typed) => match bare(&typed.ty) {
            Type::Reference(reference) => Some(&reference.elem),
            _ => None,
        },
        _ => None,
    }
}

fn returns_result(closure: &ExprClosure) -> bool {
    matches!(&closure.output, ReturnType::Type(_, ty) if arguments_of(ty, "Result").is_some())
}
