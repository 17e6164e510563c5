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
