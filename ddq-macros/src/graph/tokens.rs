//! The macro's input as the front end's tokens.

use std::collections::HashMap;

use ddq_syntax::{RustId, Token, TokenKind};
use proc_macro2::{Delimiter, Group, Ident, Literal, Span, TokenStream, TokenTree};

const RUST_SUFFIXES: [&str; 14] = [
    "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128", "usize", "f32",
    "f64",
];

/// A piece of Rust inside a graph.
pub struct Fragment {
    pub code: TokenStream,
    pub span: Span,
}

#[derive(Default)]
pub struct Tokens {
    pub list: Vec<Token>,
    /// The place of each token.
    pub spans: Vec<Span>,
    identifiers: HashMap<u32, Ident>,
    fragments: Vec<Fragment>,
}

impl Tokens {
    pub fn new(input: TokenStream) -> Self {
        let mut tokens = Self::default();
        tokens.extend(input);
        tokens
    }

    pub fn fragment(&self, id: RustId) -> &Fragment {
        &self.fragments[id.0 as usize]
    }

    /// The last token within `span` that spells `name`.
    pub fn identifier(&self, name: &str, span: ddq_syntax::Span) -> Option<&Ident> {
        let spells = |&index: &u32| {
            let token = self.list.get(index as usize);
            matches!(token.map(|token| &token.kind), Some(TokenKind::Name(own)) if own == name)
        };
        self.identifiers.get(&(span.start..span.end).rfind(spells)?)
    }

    fn extend(&mut self, stream: TokenStream) {
        let mut trees = stream.into_iter().peekable();
        while let Some(tree) = trees.next() {
            match tree {
                TokenTree::Punct(punct)
                    if punct.as_char() == '#' && trees.next_if(is_doc_comment).is_some() => {}
                TokenTree::Punct(punct) => {
                    self.push(TokenKind::Punct(punct.as_char()), punct.span())
                }
                TokenTree::Ident(name) => {
                    let text = name.to_string();
                    let text = text.strip_prefix("r#").unwrap_or(&text);
                    self.push(TokenKind::Name(text.to_owned()), name.span());
                    self.identifiers.insert(self.spans.len() as u32 - 1, name);
                }
                TokenTree::Literal(literal) => self.literal(literal),
                TokenTree::Group(group) => self.group(&group),
            }
        }
    }

    fn group(&mut self, group: &Group) {
        let (open, close) = match group.delimiter() {
            // What `macro_rules!` wraps around a fragment that it passes on.
            Delimiter::None => return self.extend(group.stream()),
            Delimiter::Parenthesis => (TokenKind::Punct('('), ')'),
            Delimiter::Bracket => (TokenKind::Punct('['), ']'),
            Delimiter::Brace => (self.keep(group.stream(), group.span()), '}'),
        };
        self.push(open, group.span_open());
        self.extend(group.stream());
        self.push(TokenKind::Punct(close), group.span_close());
    }

    fn literal(&mut self, literal: Literal) {
        let (span, text) = (literal.span(), literal.to_string());
        let is_plain = |suffix| !RUST_SUFFIXES.contains(&suffix);
        let number = match syn::Lit::new(literal.clone()) {
            syn::Lit::Str(text) => return self.push(TokenKind::Str(text.value()), span),
            syn::Lit::Int(int) if int.suffix().is_empty() && text.contains(['x', 'o', 'b']) => {
                int.base10_digits().to_owned()
            }
            syn::Lit::Int(int) if is_plain(int.suffix()) => text,
            syn::Lit::Float(real) if is_plain(real.suffix()) => text,
            _ => {
                let open = self.keep(TokenTree::from(literal).into(), span);
                self.push(open, span);
                return self.push(TokenKind::Punct('}'), span);
            }
        };
        if number.starts_with('-') {
            self.push(TokenKind::Punct('-'), span);
        }
        let digits = number.trim_start_matches('-').to_owned();
        self.push(TokenKind::Number(digits), span);
    }

    fn keep(&mut self, code: TokenStream, span: Span) -> TokenKind {
        self.fragments.push(Fragment { code, span });
        TokenKind::RustBrace(RustId(self.fragments.len() as u32 - 1))
    }

    fn push(&mut self, kind: TokenKind, span: Span) {
        self.list.push(Token {
            kind,
            span: ddq_syntax::Span::token(self.spans.len() as u32),
        });
        self.spans.push(span);
    }
}

/// Whether this is the `[doc = ".."]` that a `///` comment turns into.
fn is_doc_comment(tree: &TokenTree) -> bool {
    let TokenTree::Group(group) = tree else {
        return false;
    };
    matches!(group.stream().into_iter().next(), Some(TokenTree::Ident(name)) if name == "doc")
}
