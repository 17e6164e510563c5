//! From the front end's spans to Rust's, and to positions for messages at run time.

use std::path::Path;

use ddq_syntax::{Sources, Span};
use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::tokens::Tokens;

pub struct Places<'a> {
    pub tokens: &'a Tokens,
    pub sources: &'a Sources,
    /// The crate's folder.
    pub root: &'a Path,
}

impl Places<'_> {
    /// The user's first and last token of `span`, or of the loader that led to its file.
    pub fn ends(&self, span: Span) -> [proc_macro2::Span; 2] {
        let span = self.sources.anchor(span);
        let spans = &self.tokens.spans;
        [span.start, span.end.saturating_sub(1)].map(|index| {
            let found = spans.get(index as usize).or(spans.last());
            found.copied().unwrap_or_else(proc_macro2::Span::call_site)
        })
    }

    /// A span for generated code: its errors show at `span`, but its variables and lints are the macro's.
    pub fn at(&self, span: Span) -> proc_macro2::Span {
        proc_macro2::Span::mixed_site().located_at(self.ends(span)[0])
    }

    /// `file:line:column`, if `span` is in an included file.
    pub fn in_file(&self, span: Span) -> Option<String> {
        self.sources.file(span.file)?;
        Some(self.describe(span))
    }

    /// `file:line:column`
    pub fn describe(&self, span: Span) -> String {
        let (file, line, column) = self.position(span);
        format!("{file}:{line}:{column}")
    }

    /// A `Site`.
    pub fn site(&self, name: &str, span: Span) -> TokenStream {
        let (file, line, column) = self.position(span);
        let (line, column) = (line as u32, column as u32);
        quote!(__ddq::Site(#name, #file, #line, #column))
    }

    /// One segment of a Rust path. The user's own token, if `span` has it, keeps `$crate` working.
    pub fn segment(&self, name: &str, span: Span) -> TokenStream {
        let anchor = self.sources.anchor(span);
        let own = (anchor == span).then(|| self.tokens.identifier(name, span));
        let at = own.flatten().map_or(self.ends(span)[0], Ident::span);
        let segment = match identifier(name) {
            Some(mut made) => {
                made.set_span(at);
                Some(made)
            }
            None => own.flatten().cloned(),
        };
        quote!(#segment)
    }

    fn position(&self, span: Span) -> (String, usize, usize) {
        if let Some(at) = self.sources.locate(span) {
            let path = &at.file.path;
            let path = path.strip_prefix(self.root).unwrap_or(path);
            return (path.display().to_string(), at.line, at.column);
        }
        let at = self.ends(span)[0].unwrap();
        (at.file(), at.line(), at.column())
    }
}

/// The Rust name of a path's segment. One that starts with a digit, as `2obj` does, gets a `_`.
pub fn identifier(name: &str) -> Option<Ident> {
    let span = proc_macro2::Span::call_site();
    if ["crate", "self", "super"].contains(&name) {
        return Some(Ident::new(name, span));
    }
    let is_word = name.chars().all(|c| c == '_' || c.is_alphanumeric());
    match name {
        "" | "_" | "Self" => None,
        _ if !is_word => None,
        _ if name.starts_with(|c: char| c.is_ascii_digit()) => {
            syn::parse_str(&format!("_{name}")).ok()
        }
        _ => (syn::parse_str(name).or_else(|_| syn::parse_str(&format!("r#{name}")))).ok(),
    }
}
