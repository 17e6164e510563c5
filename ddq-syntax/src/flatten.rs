//! Reads the solved equalities off as a flat graph.

mod call;
mod classes;
mod composite;
mod object;
mod operator;
mod types;

use rustc_hash::FxHashMap;

use crate::ast::Key;
use crate::check::Hints;
use crate::expand::{Expansion, Shared, expand, forecast};
use crate::flat::{FamilyId, Flat, Graph, Literal, Name, ObjectId, Share, Side, Terminal};
use crate::nodes::{Edge, NodeId, Value};
use crate::symbol::Symbols;
use crate::{Diagnostic, Input, Report, library::Library, limits, suggest};
use classes::Classes;

/// Flattens the main graph, each file that it calls, and each type.
pub(crate) fn flatten(
    library: &mut Library,
    input: Input<'_>,
    report: &mut Report,
) -> Option<(Flat, Vec<Hints>)> {
    let (unroll, mut arguments) = match input {
        Input::Tokens(_) => (false, &[][..]),
        Input::Script { arguments, .. } => (true, arguments),
    };
    if unroll && let Err(span) = forecast(library, arguments) {
        report.push(limits::too_large(span));
        return None;
    }
    let mut shared = Shared::new(library, unroll, report);
    let mut expansions = Vec::new();
    while let Some(&(unit, path)) = shared.graphs.get(expansions.len()) {
        expansions.push((
            path,
            expand(&mut shared, unit, std::mem::take(&mut arguments)).ok()?,
        ));
    }
    let mut flat = Flat {
        graphs: Vec::new(),
        types: types::types(&mut shared)?,
    };
    let mut budget = shared.budget;
    // The statements of a large script take as much room as its flat graph will.
    library.units.clear();

    let mut all_hints = Vec::new();
    for (path, expansion) in expansions {
        let (mut graph, hints) =
            Flattener::run(&expansion, &library.symbols, unroll, &mut budget, report);
        graph.path = path.map(|path| library.symbols[path].clone());
        flat.graphs.push(graph);
        all_hints.push(hints);
    }
    call::match_ports(&mut flat, report);
    call::report_operators_as_objects(&flat, &all_hints, report);
    Some((flat, all_hints))
}

fn warn_if_misspelt(edge: &Edge, name: &str, known: &[&str], report: &mut Report) {
    if !edge.read && edge.side.is_none() {
        suggest::warn_if_misspelt(name, edge.span, known.iter().copied(), report);
    }
}

struct Flattener<'a> {
    expansion: &'a Expansion,
    classes: Classes,
    symbols: &'a Symbols,
    report: &'a mut Report,
    graph: Graph,
    hints: Hints,
    object_of: Vec<Option<ObjectId>>,
    /// The class of each object that has an id, whether or not it is in `graph` yet.
    object_nodes: Vec<NodeId>,
    family_of: FxHashMap<NodeId, FamilyId>,
    /// The declared inputs that a user left out, each with the error if nothing else writes it.
    ungiven: Vec<(NodeId, Diagnostic)>,
    unroll: bool,
    /// What expansion has left of [`limits::TERMS`].
    budget: &'a mut u64,
}

impl<'a> Flattener<'a> {
    fn run(
        expansion: &'a Expansion,
        symbols: &'a Symbols,
        unroll: bool,
        budget: &'a mut u64,
        report: &'a mut Report,
    ) -> (Graph, Hints) {
        let mut this = Flattener {
            expansion,
            classes: Classes::new(expansion, symbols, unroll, report),
            symbols,
            report,
            graph: Graph::default(),
            hints: Hints::default(),
            object_of: vec![None; expansion.nodes.len()],
            object_nodes: Vec::new(),
            family_of: FxHashMap::default(),
            ungiven: Vec::new(),
            unroll,
            budget,
        };
        this.graph.inclusions = expansion
            .inclusions
            .iter()
            .map(|(_, inclusion)| inclusion.clone())
            .collect();
        this.graph.loops = expansion.loops.clone();
        if let Some(root) = expansion.root {
            this.terminals(root);
        }
        for (node, default) in &expansion.defaults {
            let object = this.object(*node);
            this.graph.defaults.push((object, default.clone()));
        }
        this.graph
            .operators
            .reserve_exact(expansion.connections.len());
        let (mut composites, mut operator_nodes) = (Vec::new(), Vec::new());
        for node in expansion.nodes.classes() {
            if this.classes[node].is_operator && !this.operator(node) {
                composites.push(node);
            }
            operator_nodes.resize(this.graph.operators.len(), node);
        }
        for &(pair, scope) in &expansion.shares {
            let objects = pair.map(|end| this.port(end.value, end.span));
            this.graph.shares.push(Share {
                objects,
                scope: scope.id,
            });
        }
        this.composites(&composites);
        this.fill_objects();
        // One that is only used as an object has been refused, and is not also told to have ports.
        let mut nodes = operator_nodes.into_iter();
        this.graph.operators.retain(|_| {
            nodes.next().is_none_or(|node| {
                this.object_of[node.index()].is_none() || this.classes[node].site.is_some()
            })
        });
        let object_of = |(node, error): (NodeId, _)| Some((this.object_of[node.index()]?, error));
        this.hints
            .if_unwritten
            .extend(this.ungiven.into_iter().filter_map(object_of));
        (this.graph, this.hints)
    }

    /// The properties of a node, positional ports first and in order, the rest as in the text.
    fn edges(&self, node: NodeId) -> Vec<Edge> {
        let mut edges: Vec<Edge> = self.expansion.nodes.edges(node).copied().collect();
        edges.sort_unstable_by_key(|edge| match edge.key {
            Key::Port(..) => (None, edge.key),
            key => (Some(edge.span), key),
        });
        edges
    }

    fn class(&self, edge: &Edge) -> NodeId {
        self.expansion.nodes.root(edge.target)
    }

    fn key_name(&self, edge: &Edge) -> Option<&'a Name> {
        edge.key.name().map(|name| &self.symbols[name])
    }

    /// The names that a definition gives to its positional ports.
    fn port_names(&self, edges: &[Edge]) -> FxHashMap<NodeId, &'a Name> {
        // A name such as `newop.conf` is preferred to the object's own.
        let mut named: Vec<&Edge> = edges.iter().filter(|edge| edge.declared).collect();
        named.sort_by_key(|edge| !edge.alias);
        named
            .into_iter()
            .filter_map(|edge| Some((self.class(edge), self.key_name(edge)?)))
            .collect()
    }

    fn terminals(&mut self, root: NodeId) {
        let edges = self.edges(root);
        let mut names = self.port_names(&edges);
        let mut ports = rustc_hash::FxHashSet::default();
        for edge in &edges {
            let class = self.class(edge);
            let (side, name) = match (edge.key, edge.side) {
                (Key::Port(side, _), _) => (side, names.get(&class).copied()),
                _ if ports.contains(&class) => continue,
                (_, Some(side)) => (side, names.remove(&class)),
                (_, None) => {
                    let property = self.property(edge);
                    self.graph.properties.extend(property);
                    continue;
                }
            };
            ports.insert(class);
            let count = if side == Side::Input {
                self.graph.parameters.len()
            } else {
                self.graph.results.len()
            };
            if matches!(edge.key, Key::Port(_, position) if position as usize > count)
                && !self.report.has_errors()
            {
                self.report.push(
                    Diagnostic::error(format!("`newop` has no {side} {}", count + 1))
                        .label(edge.span, "but it has this later one"),
                );
            }
            if self.classes[class].is_operator {
                self.report.push(
                    Diagnostic::error(format!(
                        "the {side} {} is an operator",
                        self.describe(class)
                    ))
                    .label(edge.span, "")
                    .note("a graph that is run, or called with `:=`, takes and gives only values")
                    .remedy("expand this file with `f = load_op(..)` to pass it an operator"),
                );
                self.classes.excused.insert(class);
                if side == Side::Input {
                    // It keeps its place, so that a call is not told that it gives too many.
                    let object = self.stand_in(class);
                    self.hints.operator_parameters.push(count);
                    self.graph.parameters.push(Terminal {
                        name: name.cloned(),
                        object,
                        borrowed: false,
                        span: edge.span,
                    });
                }
                continue;
            }
            let borrowed = self
                .expansion
                .borrowed
                .iter()
                .any(|&node| self.expansion.nodes.root(node) == class);
            let mut ports = Vec::new();
            self.ports(edge, &mut ports);
            let name = name.filter(|_| ports.len() == 1);
            let terminals = if side == Side::Input {
                &mut self.graph.parameters
            } else {
                &mut self.graph.results
            };
            terminals.extend(ports.iter().map(|port| Terminal {
                name: name.cloned(),
                object: port.object,
                borrowed,
                span: edge.span,
            }));
        }
    }

    /// How a message refers to a class.
    fn describe(&self, node: NodeId) -> String {
        let nodes = &self.expansion.nodes;
        match (
            self.classes[nodes.root(node)].names.first(),
            nodes.value(node),
        ) {
            (Some(name), _) => format!("`{}`", name.value),
            (None, Some(value)) => describe_value(&value.value),
            (None, None) => match self.classes[nodes.root(node)].first_inclusion {
                Some(id) => format!("`{}`", self.graph[id].path),
                None => "this".to_owned(),
            },
        }
    }
}

fn describe_value(value: &Value) -> String {
    match value {
        Value::Literal(Literal::Counter(_)) => "the loop's variable".to_owned(),
        Value::Literal(literal) => literal.quoted(),
        Value::Operator {
            source: crate::flat::Source::External(path),
            ..
        } => format!("`{path}`"),
        Value::Operator {
            source: crate::flat::Source::RustPath(path),
            ..
        } => {
            format!(
                "`{}`",
                path.iter()
                    .map(|segment| &*segment.value)
                    .collect::<Vec<_>>()
                    .join("::")
            )
        }
        Value::Operator { .. } => "a call".to_owned(),
        Value::Run(_) => "a run of members".to_owned(),
    }
}
