//! Turns statements into equalities between nodes, expanding each file that they include.

mod arguments;
mod budget;
mod family;
mod forecast;
mod statement;
mod term;

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use family::Waiting;
pub(crate) use family::to_expr;
use forecast::Rehearsal;
pub(crate) use forecast::forecast;

use crate::ast::Key;
use crate::flat::{Expr, GraphId, Inclusion, InclusionId, Index, Literal, Loop, TypeId};
use crate::library::{Library, Unit};
use crate::nodes::{Edge, NodeId, Nodes, Scope};
use crate::symbol::Symbol;
use crate::{Diagnostic, Report, Span, Spanned, limits};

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
    /// The values that arguments have replaced.
    pub defaults: Vec<(NodeId, Literal)>,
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
    /// Present if the graph is expanded only to learn its size.
    rehearsal: Option<Rehearsal>,
}

/// Expands a unit as a graph of its own. `arguments` are for its parameters.
pub(crate) fn expand(
    shared: &mut Shared<'_>,
    unit: usize,
    arguments: &[(String, String)],
) -> Result<Expansion, Stop> {
    let mut expander = Expander::new(shared, unit);
    expander.files(arguments)?;
    expander.inherit()?;
    expander.out.nodes.compress();
    expander.spend_on_ports()?;
    Ok(expander.out)
}

impl<'a, 'b> Expander<'a, 'b> {
    fn new(shared: &'b mut Shared<'a>, unit: usize) -> Self {
        let current = Instance {
            unit: &shared.library.units[unit],
            within: None,
            scope: Scope::default(),
        };
        Expander {
            shared,
            out: Expansion::default(),
            queue: VecDeque::new(),
            waiting: Vec::new(),
            names: FxHashMap::default(),
            heirs: Vec::new(),
            index_keys: FxHashMap::default(),
            current,
            counters: Vec::new(),
            scope: current.scope,
            port_names: Vec::new(),
            rehearsal: None,
        }
    }

    /// Expands the outermost file and all that it includes.
    fn files(&mut self, arguments: &[(String, String)]) -> Result<(), Stop> {
        self.out.root = self.file(self.current, None)?;
        self.bind(arguments);
        loop {
            while let Some((instance, loader)) = self.queue.pop_front() {
                if !self.estimate(instance, loader)? {
                    self.file(instance, Some(loader))?;
                }
            }
            if !self.resume_sized()? {
                return Ok(());
            }
        }
    }

    fn stop(&mut self, diagnostic: Diagnostic) -> Stop {
        self.shared.report.push(diagnostic);
        Stop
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
            self.statement(statement)?;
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
