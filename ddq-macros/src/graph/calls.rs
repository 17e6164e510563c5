//! An operator that is written as a Rust call, `add(x, 3)`. The front end reads that as a member of
//! a family, and so reports what follows from the mistake and not the mistake.

use ddq_syntax::{Diagnostic, FileId, Span, Token, TokenKind};

/// The error to report in place of `diagnostics`, if one of those is about such a call.
pub fn explain(tokens: &[Token], diagnostics: &[Diagnostic]) -> Option<Diagnostic> {
    let errors = diagnostics.iter().filter(|it| it.is_error());
    let places: Vec<_> = errors.filter_map(|error| error.labels.first()).collect();
    let is_mark = |at: usize, marks: &[char]| matches!(tokens.get(at), Some(Token { kind: TokenKind::Punct(mark), .. }) if marks.contains(mark));
    // Each `name(..)`, with the indices of its name and of its `)`.
    let calls = tokens
        .iter()
        .enumerate()
        .filter_map(|(at, token)| match &token.kind {
            TokenKind::Name(name) if !places.is_empty() && is_mark(at + 1, &['(']) => Some((
                name,
                at,
                (at..tokens.len()).find(|&end| is_mark(end, &[')']))?,
            )),
            _ => None,
        });
    let calls: Vec<_> = calls.collect();
    let is_family =
        |name| (calls.iter()).any(|&(own, _, end)| own == name && is_mark(end + 1, &['=', ':']));
    let &(name, at, _) = calls.iter().find(|&&(name, at, end)| {
        let is_inside =
            |span: Span| span.file == FileId::TOKENS && (at..=end).contains(&(span.start as usize));
        let is_operator = (at > 0 && is_mark(at - 1, &['<'])) || is_mark(end + 1, &['<']);
        is_operator
            && places.iter().any(|label| is_inside(label.span))
            && !name.starts_with("load_")
            && !is_family(name)
    })?;
    let error = Diagnostic::error("an operator takes no arguments in parentheses");
    let remedy = format!("list them as its inputs, as in `[y] < {name} < [x 3]`");
    Some(error.label(Span::token(at as u32), "").remedy(remedy))
}
