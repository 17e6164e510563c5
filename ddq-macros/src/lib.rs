//! The `ddq!` and `#[ddq_op]` macros. Use them through `ddq` or `ddq-core`, which re-export them.

#![warn(missing_docs)]

mod facade;
mod graph;
mod op;

use proc_macro::TokenStream;
use proc_macro2::{Span, TokenTree};

/// The longest list of ports that `ddq-core` implements its traits for.
const MAX_PORTS: usize = 12;

// The facade's two macros have the same pages, and their samples are tested there.
#[cfg_attr(not(doctest), doc = include_str!("ddq_op.md"))]
#[proc_macro_attribute]
pub fn ddq_op(attribute: TokenStream, item: TokenStream) -> TokenStream {
    op::expand(attribute.into(), item.into()).into()
}

#[cfg_attr(not(doctest), doc = include_str!("ddq.md"))]
#[proc_macro]
pub fn ddq(input: TokenStream) -> TokenStream {
    graph::expand(input.into()).into()
}

#[doc = include_str!("ddq_op.md")]
#[proc_macro_attribute]
pub fn facade_ddq_op(attribute: TokenStream, item: TokenStream) -> TokenStream {
    facade::reroute(op::expand(attribute.into(), item.into()), &facade::name()).into()
}

#[doc = include_str!("ddq.md")]
#[proc_macro]
pub fn facade_ddq(input: TokenStream) -> TokenStream {
    facade::reroute(graph::expand(input.into()), &facade::name()).into()
}

/// Puts `others` beside `item`. Where `item` may not stand, as in an `impl`, they go with it, and
/// rustc reports one error and not one for each.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn beside(others: TokenStream, item: TokenStream) -> TokenStream {
    TokenStream::from_iter([item, others])
}

/// An operator's path, unchanged. rustc resolves it and words any error, but it names the macro
/// that the path came from, and so this name is the hint.
#[doc(hidden)]
#[proc_macro]
pub fn an_operator_needs_the_ddq_op_attribute_or_braces(path: TokenStream) -> TokenStream {
    let trees = proc_macro2::TokenStream::from(path)
        .into_iter()
        .map(|mut tree| {
            if !matches!(&tree, TokenTree::Ident(name) if name == "$crate") {
                tree.set_span(Span::mixed_site().located_at(tree.span()));
            }
            tree
        });
    proc_macro2::TokenStream::from_iter(trees).into()
}
