//! Counts a file's terms from its tokens alone, so that one far past the limit is never held in memory.

use super::Kind;
use crate::Span;
use crate::symbol::Symbol;

/// A count that is never above the parser's.
pub(super) struct TermCount {
    terms: u64,
    /// The latest tokens, the newest last. A word is judged once the token after it is known.
    recent: [(Kind, Option<Span>); 5],
    parentheses: u32,
    in_loop_header: bool,
}

impl TermCount {
    pub fn new() -> Self {
        Self {
            terms: 0,
            recent: [(Kind::End, None); 5],
            parentheses: 0,
            in_loop_header: false,
        }
    }

    /// Takes the next token, and gives the place at which `limit` is passed, if it now is.
    pub fn add(&mut self, kind: Kind, span: Span, limit: u64) -> Option<Span> {
        use Kind::{Name, Number, Punct, Str};
        self.recent.rotate_left(1);
        self.recent[4] = (kind, Some(span));
        let kinds = self.recent.map(|(kind, _)| kind);
        match kinds {
            [.., Punct('('), _] => self.parentheses += 1,
            [.., Punct(')'), _] => self.parentheses = self.parentheses.saturating_sub(1),
            [.., Name(Symbol::FOR), Name(_)] => self.in_loop_header = true,
            [.., Punct('{'), _] => self.in_loop_header = false,
            _ => {}
        }
        let is_term = match kinds {
            _ if self.parentheses > 0 || self.in_loop_header => false,
            // The name of a port, and both sides of `:=`.
            [.., Punct(':')] | [_, Punct(':'), Punct('='), _, _] => false,
            // The first property is part of its term.
            [before, _, Punct('.'), Name(_), _] => before == Punct('.'),
            [.., Punct('.' | '<'), Number(_), _] | [.., Number(_), Punct('<')] => false,
            [_, Punct('.'), Punct('-'), Number(_), _] => false,
            [.., word, _] => matches!(word, Name(_) | Number(_) | Str(_)),
        };
        self.terms += u64::from(is_term);
        self.recent[3].1.filter(|_| self.terms > limit)
    }
}

#[cfg(test)]
mod tests {
    use super::TermCount;
    use crate::symbol::Symbols;
    use crate::{FileId, Report, lex, parse};

    #[test]
    fn it_is_never_above_the_parsers_count() {
        for (text, counted) in [
            ("[c] < f < [a name:b 1.5 \"s\"]", 6),
            ("f := load_op(a/b)  g = load_so(\"a b\")", 2),
            ("for i in 0..n + 1 { x(i, n) = -1 }", 2),
            ("a.p.q.r = f.-1  1<f = f<2  f.1.2 = y", 8),
        ] {
            let (mut symbols, mut report) = (Symbols::new(), Report::default());
            let (lexemes, _) = lex::lex(
                &format!("{text} z = z"),
                FileId(0),
                false,
                &mut symbols,
                &mut report,
            );
            let (file, is_clean) = parse::parse(&lexemes, false, &mut symbols, &mut report);
            let mut count = TermCount::new();
            lexemes
                .iter()
                .for_each(|it| _ = count.add(it.kind, it.span, 0));
            // The last word has no token after it, and so is never judged.
            assert_eq!(count.terms, counted + 1, "{text}");
            assert!(is_clean && counted + 2 <= file.terms, "{text}");
        }
    }
}
