//! Equalities, shares and connections.

use super::{Expander, Site, Stop};
use crate::ast::{Item, Key, Link, Statement};
use crate::flat::Side;
use crate::nodes::{Edge, NodeId};
use crate::symbol::Symbol;
use crate::{Diagnostic, FileId, Spanned};

impl<'a> Expander<'a, '_> {
    pub(super) fn statement(&mut self, statement: &'a Statement) -> Result<(), Stop> {
        match statement {
            Statement::Equal(terms) => {
                let first = self.term(&terms[0])?;
                for pair in terms.windows(2) {
                    let node = self.term(&pair[1])?;
                    self.out
                        .nodes
                        .unify(first, node, pair[0].span.to(pair[1].span));
                }
            }
            Statement::Share(terms) => {
                let first = Spanned {
                    value: self.term(&terms[0])?,
                    span: terms[0].span,
                };
                for term in &terms[1..] {
                    let other = Spanned {
                        value: self.term(term)?,
                        span: term.span,
                    };
                    self.out.shares.push(([first, other], self.scope));
                }
            }
            Statement::Chain(links) => self.chain(links)?,
            Statement::For(for_loop) => self.for_loop(for_loop)?,
        }
        Ok(())
    }

    fn chain(&mut self, links: &'a [Link]) -> Result<(), Stop> {
        let mut operator = None;
        let mut list: Vec<(&Item, NodeId)> = Vec::new();
        for link in links {
            let side = match link {
                Link::Operator(term) => {
                    let node = self.term(term)?;
                    let is_newop = term.name() == Some(Symbol::NEWOP);
                    if !is_newop {
                        self.out.connections.push((
                            node,
                            Site {
                                span: term.span,
                                within: self.current.within,
                            },
                        ));
                    }
                    operator = Some((node, is_newop));
                    Side::Output
                }
                Link::List(items) => {
                    list.clear();
                    for item in items {
                        list.push((item, self.term(&item.term)?));
                    }
                    Side::Input
                }
            };
            if let Some((operator, is_newop)) = operator {
                self.connect(operator, is_newop, side, &list);
            }
        }
        Ok(())
    }

    fn connect(&mut self, operator: NodeId, is_newop: bool, side: Side, list: &[(&Item, NodeId)]) {
        let mut position = 0;
        for &(item, node) in list {
            let span = item.term.span;
            let key = item.name.map_or(Key::Port(side, position), Key::named_port);
            position += u32::from(item.name.is_none());
            self.out.nodes.set(
                operator,
                Edge {
                    side: Some(side),
                    ..Edge::new(key, node, span)
                },
            );
            if is_newop
                && item.name.is_none()
                && let Some(name) = item.term.name().filter(|&name| name != Symbol::BLANK)
            {
                self.port_names.push((node, Spanned { value: name, span }));
            }
            if item.borrowed && is_newop && side == Side::Input && span.file == FileId::TOKENS {
                self.out.borrowed.push(node);
            } else if item.borrowed {
                self.shared.report.push(
                    Diagnostic::error("`&` can mark only a parameter of a `ddq!` graph")
                        .label(span, "")
                        .remedy("remove it: an operator's signature says whether it borrows"),
                );
            }
        }
    }
}
