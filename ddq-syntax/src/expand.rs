//! Turns statements into equalities between nodes, expanding each file that they include.

mod arguments;
mod family;

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use family::Waiting;
pub(crate) use family::to_expr;

use crate::ast::{Base, Item, Key, Link, Statement, Term};
use crate::flat::{
    Expr, GraphId, Inclusion, InclusionId, Index, Literal, Loop, Side, Source, TypeId,
};
use crate::library::{Library, Target, Unit, too_large};
use crate::nodes::{Edge, NodeId, Nodes, Scope, Value};
use crate::symbol::Symbol;
use crate::{Diagnostic, FileId, Report, Span, Spanned, limits};

/// The solved equalities of one graph, and what was noted on the way.
#[derive(Default)]
pub(crate) struct Expansion {
    pub nodes: Nodes,
    /// The `newop` or `newtype` of the outermost file.
    pub root: Option<NodeId>,
    pub names: Vec<(NodeId, Spanned<Symbol>)>,
    pub types: Vec<(NodeId, Spanned<TypeId>)>,
    /// Each use in operator position.
    pub connections: Vec<(NodeId, Site)>,
    pub shares: Vec<([Spanned<NodeId>; 2], Scope)>,
    /// The parameters that were written `&name`.
    pub borrowed: Vec<NodeId>,
    /// Each inclusion with the node of its `load_op`, outermost first.
    pub inclusions: Vec<(NodeId, Inclusion)>,
    pub loops: Vec<Loop>,
    /// The scope inside each loop.
    pub scopes: Vec<Scope>,
    /// The indices for each [`Key::Member`].
    pub indices: Vec<Vec<Index>>,
    /// The nodes that hold the properties of a name declared with `:=`.
    pub templates: Vec<NodeId>,
}

#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub span: Span,
    pub within: Option<InclusionId>,
}

/// What the graphs of one load have in common.
pub(crate) struct Shared<'a> {
    pub library: &'a Library,
    pub report: &'a mut Report,
    /// Whether loops are unrolled, or kept symbolic.
    pub unroll: bool,
    /// The terms that may still be expanded.
    pub budget: u64,
    /// The unit of each graph, and the path by which it was first called.
    pub graphs: Vec<(usize, Option<Symbol>)>,
    pub graph_of: FxHashMap<usize, GraphId>,
}

/// Expansion has been given up, and the reason reported.
pub(crate) struct Stop;

/// One expansion of a file.
#[derive(Clone, Copy)]
struct Instance<'a> {
    unit: &'a Unit,
    within: Option<InclusionId>,
    scope: Scope,
}

struct Expander<'a, 'b> {
    shared: &'b mut Shared<'a>,
    out: Expansion,
    /// The files still to expand, each with the node of its `load_op`.
    queue: VecDeque<(Instance<'a>, NodeId)>,
    /// About how many terms they will bring, so that a refusal need not wait for them.
    queued_terms: u64,
    waiting: Vec<(Instance<'a>, Waiting<'a>)>,
    names: FxHashMap<(Option<InclusionId>, Symbol), NodeId>,
    /// Nodes that take on the properties of another: `(heir, template)`.
    heirs: Vec<(NodeId, NodeId)>,
    index_keys: FxHashMap<Vec<Index>, u32>,
    current: Instance<'a>,
    /// The values of the open loops' variables.
    counters: Vec<Expr>,
    scope: Scope,
    /// The plain names in the lists of the current file's `newop`.
    port_names: Vec<(NodeId, Spanned<Symbol>)>,
}

/// Expands a unit as a graph of its own. `arguments` are for its parameters.
pub(crate) fn expand(
    shared: &mut Shared<'_>,
    unit: usize,
    arguments: &[(String, String)],
) -> Result<Expansion, Stop> {
    let current = Instance {
        unit: &shared.library.units[unit],
        within: None,
        scope: Scope::default(),
    };
    let mut expander = Expander {
        shared,
        out: Expansion::default(),
        queue: VecDeque::new(),
        queued_terms: 0,
        waiting: Vec::new(),
        names: FxHashMap::default(),
        heirs: Vec::new(),
        index_keys: FxHashMap::default(),
        current,
        counters: Vec::new(),
        scope: current.scope,
        port_names: Vec::new(),
    };
    expander.out.root = expander.file(current, None)?;
    expander.bind(arguments);
    loop {
        while let Some((instance, loader)) = expander.queue.pop_front() {
            if expander.queued_terms > expander.shared.budget {
                return Err(expander.stop(too_large(expander.out.nodes.span(loader))));
            }
            expander.queued_terms -= instance.unit.terms;
            expander.file(instance, Some(loader))?;
        }
        if !expander.resume_sized()? {
            break;
        }
    }
    expander.inherit()?;
    expander.out.nodes.compress();
    Ok(expander.out)
}

impl<'a> Expander<'a, '_> {
    fn stop(&mut self, diagnostic: Diagnostic) -> Stop {
        self.shared.report.push(diagnostic);
        Stop
    }

    fn spend(&mut self, terms: u64, span: Span) -> Result<(), Stop> {
        self.shared.budget = self
            .shared
            .budget
            .checked_sub(terms)
            .ok_or_else(|| self.stop(too_large(span)))?;
        Ok(())
    }

    fn enter(&mut self, instance: Instance<'a>) {
        (self.current, self.scope) = (instance, instance.scope);
    }

    /// Expands a file, and returns what it defines.
    fn file(
        &mut self,
        instance: Instance<'a>,
        loader: Option<NodeId>,
    ) -> Result<Option<NodeId>, Stop> {
        let file = &instance.unit.file;
        self.enter(instance);
        self.port_names.clear();
        for statement in &file.statements {
            self.outermost(statement)?;
        }
        self.waiting.extend(
            file.sized
                .iter()
                .map(|sized| (instance, Waiting::Loop(sized))),
        );

        let keyword = if file.newtype.is_some() {
            Symbol::NEWTYPE
        } else {
            Symbol::NEWOP
        };
        let Some(span) = file.newop.or(file.newtype) else {
            return Ok(None);
        };
        let defined = self.name(keyword, span);
        let nodes = &mut self.out.nodes;
        let loader = loader.map(|loader| nodes.find(loader));
        for (target, name) in self
            .port_names
            .drain(..)
            .filter(|(_, name)| !name.value.is_operator_setting())
        {
            let key = Key::named_port(name.value);
            // A file that wraps this one may have used the name for another port.
            let is_taken = loader
                .and_then(|loader| nodes.edge(loader, key))
                .is_some_and(|edge| edge.alias);
            if !is_taken && nodes.edge(defined, key).is_none() {
                nodes.set(
                    defined,
                    Edge {
                        alias: true,
                        ..Edge::new(key, target, name.span)
                    },
                );
            }
        }
        nodes.declare(defined);
        if let Some(loader) = loader {
            nodes.unify(loader, defined, nodes.span(loader));
        }
        Ok(Some(defined))
    }

    fn statement(&mut self, statement: &'a Statement) -> Result<(), Stop> {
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

    fn name(&mut self, name: Symbol, span: Span) -> NodeId {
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

    fn fresh(&mut self, span: Span, value: Option<Value>) -> NodeId {
        self.out.nodes.add(span, self.scope, value)
    }

    fn term(&mut self, term: &'a Term) -> Result<NodeId, Stop> {
        let span = term.span;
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
            Base::Literal(literal) => {
                self.spend(
                    literal
                        .to_str()
                        .map_or(0, |text| text.len() as u64 / limits::BYTES_PER_TERM),
                    span,
                )?;
                self.fresh(span, Some(Value::Literal((**literal).clone())))
            }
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
                self.queued_terms += library.units[unit].terms;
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

    /// Copies properties from `:=` names to their instances, and from families and runs to their
    /// members.
    fn inherit(&mut self) -> Result<(), Stop> {
        let mut heirs = std::mem::take(&mut self.heirs);
        for (heir, template) in &mut heirs {
            (*heir, *template) = (self.out.nodes.find(*heir), self.out.nodes.find(*template));
        }
        heirs.sort_unstable_by_key(|&(heir, template)| (template, heir));
        heirs.dedup();
        for group in heirs.chunk_by(|a, b| a.1 == b.1) {
            let template = group[0].1;
            let edges: Vec<Edge> = self
                .out
                .nodes
                .edges(template)
                .filter(|edge| !matches!(edge.key, Key::Member(_)))
                .copied()
                .collect();
            self.spend(
                (edges.len() * group.len()) as u64,
                self.out.nodes.span(template),
            )?;
            for &(heir, _) in group {
                edges
                    .iter()
                    .for_each(|&edge| self.out.nodes.set(heir, edge));
            }
        }
        Ok(())
    }
}

impl<'a> Shared<'a> {
    pub fn new(library: &'a Library, unroll: bool, report: &'a mut Report) -> Self {
        Shared {
            library,
            report,
            unroll,
            budget: limits::TERMS,
            graphs: vec![(0, None)],
            graph_of: FxHashMap::default(),
        }
    }
}
