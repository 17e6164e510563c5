//! The macros as the crate `ddq` exports them. Their users need not depend on the crates behind it.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::quote_spanned;

/// What the user's manifest calls the crate `ddq`.
pub fn name() -> String {
    match crate_name("ddq") {
        Ok(FoundCrate::Name(name)) => name,
        Ok(FoundCrate::Itself) | Err(_) => "ddq".to_owned(),
    }
}

/// `code`, with each path that starts at `::ddq_core` or `::ddq_ops` led through the crate `facade`.
pub fn reroute(code: TokenStream, facade: &str) -> TokenStream {
    let is_colon = |tree: &_| matches!(tree, TokenTree::Punct(punct) if punct.as_char() == ':');
    let mut trees = Vec::new();
    for tree in code {
        match tree {
            TokenTree::Group(group) => {
                let mut new = Group::new(group.delimiter(), reroute(group.stream(), facade));
                new.set_span(group.span());
                trees.push(new.into());
            }
            TokenTree::Ident(root)
                if (root == "ddq_core" || root == "ddq_ops")
                    && trees
                        .last_chunk::<2>()
                        .is_some_and(|last| last.iter().all(is_colon)) =>
            {
                let inner = if root == "ddq_core" { "__core" } else { "ops" };
                let [facade, inner] = [facade, inner].map(|name| Ident::new(name, root.span()));
                trees.extend(quote_spanned!(root.span()=> #facade::#inner));
            }
            other => trees.push(other),
        }
    }
    trees.into_iter().collect()
}
