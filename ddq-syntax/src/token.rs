//! Tokens, which the lexer makes from text and a macro from its input.

use crate::Span;

/// A macro's own number for a piece of Rust, which this crate never looks into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RustId(pub u32);

/// One token. Groups are flattened into their delimiters, and spacing is not recorded.
#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    /// What it is.
    pub kind: TokenKind,
    /// Where it is. A macro gives [`Span::token`].
    pub span: Span,
}

/// The kinds of [`Token`].
#[derive(Clone, Debug, PartialEq)]
pub enum TokenKind {
    /// An identifier, a keyword or `_`, without any `r#`.
    Name(String),
    /// Anything that starts with a digit, as written: `3`, `1.0e-8`, the `1.2` of `f.1.2`, `2obj`.
    /// A sign is a token of its own.
    Number(String),
    /// A string, with its escapes resolved.
    Str(String),
    /// One character of punctuation, or a delimiter. `::`, `:=` and `..` are two tokens each.
    Punct(char),
    /// A macro's `{`, followed by the tokens inside and `Punct('}')`. The parser reads those tokens
    /// if they are the body of a loop, and otherwise skips them and keeps the id. A Rust literal
    /// that DDQ lacks, such as `'c'` or `3u8`, can be passed as an empty pair of braces.
    RustBrace(RustId),
}
