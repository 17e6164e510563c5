//! Finds the objects that look as if they belonged to one turn of a loop, but belong to all.

use rustc_hash::FxHashMap;

use super::Parser;
use crate::Span;
use crate::ast::{Base, Key, Link, SharedObject, Statement, Term};
use crate::flat::Side;
use crate::lex::Kind;
use crate::symbol::Symbol;

/// A loop whose body is being parsed.
pub(super) struct OpenLoop {
    pub variable: Symbol,
    /// A bit for each open loop on whose variable this one's depends, itself included.
    depends_on: u64,
    /// Where the body first reads and writes each object that is the same in every turn.
    fixed: FxHashMap<Vec<Kind>, [Option<Span>; 2]>,
}

impl Parser<'_> {
    /// `range` is the place of the loop's bounds.
    pub(super) fn open_loop(&mut self, variable: Symbol, range: Span) {
        let depends_on = self.loops_in(&self.tokens_of(range)) | 1 << self.counters.len();
        let fixed = FxHashMap::default();
        self.counters.push(OpenLoop {
            variable,
            depends_on,
            fixed,
        });
    }

    pub(super) fn close_loop(&mut self) -> Vec<SharedObject> {
        let fixed = self.counters.pop().into_iter().flat_map(|open| open.fixed);
        let shared = fixed.filter_map(|(tokens, [read, written])| match tokens[0] {
            Kind::Name(name) => Some(SharedObject {
                name,
                is_member: tokens.len() > 1,
                written: written?,
                read: read?,
            }),
            _ => None,
        });
        shared.collect()
    }

    /// Notes the objects that a statement in a loop connects.
    pub(super) fn note_ports(&mut self, statement: &Statement) {
        match statement {
            Statement::Chain(links) => {
                for (at, link) in links.iter().enumerate() {
                    let Link::List(items) = link else { continue };
                    let sides = [(at > 0, Side::Input), (at + 1 < links.len(), Side::Output)];
                    for (_, side) in sides.into_iter().filter(|side| side.0) {
                        items
                            .iter()
                            .for_each(|item| self.note_port(&item.term, side));
                    }
                }
            }
            Statement::Equal(terms) => {
                for side in [Side::Input, Side::Output] {
                    if terms
                        .iter()
                        .any(|term| matches!(*term.keys, [Key::Port(its, _)] if its == side))
                    {
                        terms.iter().for_each(|term| self.note_port(term, side));
                    }
                }
            }
            Statement::Share(_) | Statement::For(_) => {}
        }
    }

    fn note_port(&mut self, term: &Term, side: Side) {
        let is_object =
            matches!(term.base, Base::Name(_) | Base::Member(_)) && term.keys.is_empty();
        if !is_object || term.name() == Some(Symbol::BLANK) {
            return;
        }
        let tokens = self.tokens_of(term.span);
        let varies = self.loops_in(&tokens[1..]);
        for (depth, open) in self.counters.iter_mut().enumerate() {
            if varies >> depth & 1 == 0 {
                open.fixed.entry(tokens.clone()).or_default()[side as usize]
                    .get_or_insert(term.span);
            }
        }
    }

    fn tokens_of(&self, span: Span) -> Vec<Kind> {
        let first = self
            .lexemes
            .partition_point(|lexeme| lexeme.span.start < span.start);
        let inside = self.lexemes[first..]
            .iter()
            .take_while(|lexeme| lexeme.span.end <= span.end);
        inside.map(|lexeme| lexeme.kind).collect()
    }

    /// A bit for each open loop with whose turns these tokens change.
    fn loops_in(&self, tokens: &[Kind]) -> u64 {
        let depth = |token: &Kind| match *token {
            Kind::Name(name) => self.counter(name),
            _ => None,
        };
        (tokens.iter().filter_map(depth))
            .fold(0, |bits, depth| bits | self.counters[depth].depends_on)
    }
}
