//! The node that a name, a literal or a loader stands for.

use super::family::Waiting;
use super::{Expander, Instance, Stop};
use crate::ast::{Base, Term};
use crate::flat::{Expr, GraphId, Inclusion, InclusionId, Literal, Source};
use crate::library::Target;
use crate::nodes::{NodeId, Value};
use crate::symbol::Symbol;
use crate::{Span, Spanned};

impl<'a> Expander<'a, '_> {
    pub(super) fn name(&mut self, name: Symbol, span: Span) -> NodeId {
        *self
            .names
            .entry((self.current.within, name))
            .or_insert_with(|| {
                let node = self.out.nodes.add(span, self.current.scope, None);
                if self.current.unit.file.templates.contains_key(&name) {
                    self.out.templates.push(node);
                } else if name != Symbol::NEWOP {
                    self.out.names.push((node, Spanned { value: name, span }));
                }
                node
            })
    }

    pub(super) fn fresh(&mut self, span: Span, value: Option<Value>) -> NodeId {
        self.out.nodes.add(span, self.scope, value)
    }

    pub(super) fn term(&mut self, term: &'a Term) -> Result<NodeId, Stop> {
        let span = term.span;
        self.spend(term.weight(), span)?;
        let file = &self.current.unit.file;
        let mut node = match &term.base {
            Base::Name(Symbol::BLANK) => {
                let node = self.fresh(span, None);
                self.out.names.push((
                    node,
                    Spanned {
                        value: Symbol::BLANK,
                        span,
                    },
                ));
                node
            }
            &Base::Name(name)
                if term.keys.is_empty()
                    && let Some(callee) = file.templates.get(&name) =>
            {
                let (instance, template) = (self.operator(callee, true), self.name(name, span));
                self.out
                    .names
                    .push((instance, Spanned { value: name, span }));
                self.heirs.push((instance, template));
                instance
            }
            &Base::Name(name) if file.rust_operators.contains(&name) => {
                let segment = Spanned {
                    value: self.shared.library.symbols[name].clone(),
                    span,
                };
                self.source(Source::RustPath(vec![segment]), span, false, false)
            }
            &Base::Name(name) => self.name(name, span),
            &Base::Counter(depth) => {
                let literal = match self.counters[depth] {
                    Expr::Counter(id) => Literal::Counter(id),
                    ref value => Literal::Int(value.to_int().unwrap_or_default().into()),
                };
                self.fresh(span, Some(Value::Literal(literal)))
            }
            Base::Member(member) if member.sizes.is_empty() => self.member(member, span)?,
            Base::Member(member) => {
                let node = self.fresh(span, None);
                self.waiting
                    .push((self.current, Waiting::Member(member, node, span)));
                node
            }
            Base::Literal(literal) => self.fresh(span, Some(Value::Literal((**literal).clone()))),
            Base::Load(_) | Base::RustPath(_) => self.operator(term, false),
        };
        for &key in &term.keys {
            let root = self.out.nodes.find(node);
            node = self
                .out
                .nodes
                .property(root, key, span, self.out.nodes.scope(root));
        }
        Ok(node)
    }

    fn source(&mut self, source: Source, span: Span, called: bool, missing: bool) -> NodeId {
        self.fresh(
            span,
            Some(Value::Operator {
                source,
                called,
                missing,
                within: self.current.within,
            }),
        )
    }

    /// A new instance of what a loader or a Rust path names.
    fn operator(&mut self, term: &Term, called: bool) -> NodeId {
        let (span, library) = (term.span, self.shared.library);
        let site = match &term.base {
            Base::Load(site) => *site,
            Base::RustPath(path) => {
                return self.source(Source::RustPath(path.to_vec()), span, called, false);
            }
            Base::Literal(literal) if let Literal::Rust(id) = **literal => {
                return self.source(Source::Rust(id), span, called, false);
            }
            Base::Literal(literal) => {
                return self.fresh(span, Some(Value::Literal((**literal).clone())));
            }
            _ => unreachable!("the parser gives a loader, a path or Rust code"),
        };
        let symbol = self.current.unit.file.loads[site].path;
        let path = library.symbols[symbol].clone();
        match self.current.unit.targets[site] {
            Target::External => self.source(Source::External(path), span, called, false),
            Target::Missing => self.source(Source::External(path), span, called, true),
            Target::Call(unit) => {
                let graphs = &mut self.shared.graphs;
                let graph = *self.shared.graph_of.entry(unit).or_insert_with(|| {
                    graphs.push((unit, Some(symbol)));
                    GraphId(graphs.len() as u32 - 1)
                });
                self.source(Source::Call(graph), span, true, false)
            }
            Target::Expand(unit) => {
                let node = self.fresh(span, None);
                let within = Some(InclusionId(self.out.inclusions.len() as u32));
                self.out.inclusions.push((
                    node,
                    Inclusion {
                        path,
                        span,
                        parent: self.current.within,
                    },
                ));
                self.queue.push_back((
                    Instance {
                        unit: &library.units[unit],
                        within,
                        scope: self.scope,
                    },
                    node,
                ));
                node
            }
            Target::Type(id) => {
                let node = self.fresh(span, None);
                self.out.types.push((node, Spanned { value: id, span }));
                node
            }
        }
    }
}
