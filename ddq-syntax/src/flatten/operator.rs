//! Operators that run something.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Flattener, warn_if_misspelt};
use crate::ast::Key;
use crate::flat::{Literal, Load, Name, Operator, Port, Side, Source};
use crate::launch::{SIZES, Target};
use crate::nodes::{Edge, NodeId, Value};
use crate::suggest::{NEARBY, count};
use crate::symbol::Symbol;
use crate::{Diagnostic, Span, Spanned, near_miss};

const SETTINGS: [&str; 6] = ["processor", "once", "repeat", "capacity", "after", "rank"];

impl Flattener<'_> {
    /// Adds the operator of a class. Returns false if it has no source, and so is a composite.
    pub(super) fn operator(&mut self, root: NodeId) -> bool {
        let nodes = &self.expansion.nodes;
        let class = &self.classes[root];
        let path = class.first_inclusion.map(|id| self.graph[id].path.clone());
        let basic = |function: &Arc<Load>| Source::Basic {
            function: function.clone(),
            path,
        };
        let (source, source_span, called, missing) = match nodes.value(root) {
            Some(given) => match &given.value {
                Value::Operator {
                    source,
                    called,
                    missing,
                    ..
                } => (source.clone(), given.span, *called, *missing),
                Value::Literal(Literal::Rust(id)) => (Source::Rust(*id), given.span, false, false),
                Value::Literal(Literal::Load(load)) => (basic(load), given.span, false, false),
                _ => {
                    self.not_an_operator(root, given);
                    return true;
                }
            },
            None => {
                let function = nodes.edge(root, Key::Name(Symbol::F));
                match function.and_then(|edge| nodes.literal(edge.target)) {
                    Some(Spanned {
                        value: Literal::Load(load),
                        span,
                    }) => (basic(load), span, false, false),
                    _ => return false,
                }
            }
        };
        let loader = class.first_inclusion.map(|id| &self.graph[id]);
        let (span, within) = match (class.site, loader) {
            (Some(site), _) => (site.span, site.within),
            (None, Some(loader)) => (loader.span, loader.parent),
            (None, None) => (source_span, None),
        };
        if class.is_family {
            let error = Diagnostic::error(format!(
                "{} is one operator, so it has no members",
                self.describe(root)
            ));
            self.report.push(
                error
                    .label(source_span, "")
                    .remedy("load each member in a loop: `f(i) = load_op(..)`"),
            );
        }
        if let Some(given) = class.types.first() {
            self.report.push(
                Diagnostic::error("an operator cannot have a type")
                    .label(given.span, "")
                    .label(span, "the operator"),
            );
        }
        let mut operator = Operator {
            source,
            source_span,
            span,
            name: class.names.first().map(|name| name.value.clone()),
            called,
            inputs: Vec::new(),
            outputs: Vec::new(),
            settings: Default::default(),
            within,
            scope: nodes.scope(root).id,
        };
        let mut edges = self.edges(root);
        if missing {
            // It may be a composite that takes operators and families.
            edges.retain(|edge| {
                !self.classes[self.class(edge)].is_operator
                    && !self.classes[self.class(edge)].is_family
            });
        }
        self.note_ungiven(root, &edges);
        operator.inputs = self.positional(&edges, Side::Input);
        operator.outputs = self.positional(&edges, Side::Output);
        self.named(root, &edges, &mut operator);
        for edge in edges
            .iter()
            .filter(|edge| nodes.scope(edge.target) > nodes.scope(root))
        {
            let error = Diagnostic::error(
                "an operator outside a loop is connected to something that changes with each turn",
            );
            self.report
                .push(error.label(edge.span, "").label(span, "the operator"));
        }
        self.graph.operators.push(operator);
        true
    }

    fn not_an_operator(&mut self, root: NodeId, value: &Spanned<Value>) {
        let error = Diagnostic::error(format!(
            "{} is a value, not an operator",
            super::describe_value(&value.value)
        ))
        .label(value.span, "");
        let edges = self.edges(root);
        let used = self.classes[root]
            .site
            .map(|site| site.span)
            .or(edges.first().map(|edge| edge.span));
        self.report.push(
            used.into_iter()
                .filter(|&span| span != value.span)
                .fold(error, |error, span| {
                    error.label(span, "used as an operator")
                }),
        );
        self.excuse_ports(&edges);
    }

    /// Keeps the ports of a faulty operator from being reported as unwritten or unread.
    pub(super) fn excuse_ports(&mut self, edges: &[Edge]) {
        for edge in edges {
            let class = self.class(edge);
            if !self.classes[class].is_operator && !self.classes[class].is_family {
                let object = self.object(class);
                self.hints.excused.push(object);
            }
        }
    }

    fn positional(&mut self, edges: &[Edge], side: Side) -> Vec<Option<Port>> {
        let (mut ports, mut these) = (Vec::new(), Vec::new());
        let (mut next, mut after_run) = (0, false);
        for edge in edges {
            // A run fills the ports that are declared after its own.
            if let Key::Port(its_side, position) = edge.key
                && its_side == side
                && (edge.given || !after_run)
            {
                ports.extend((next..position).map(|_| None));
                next = position + 1;
                self.ports(edge, &mut these);
                after_run |= these.len() > 1;
                ports.extend(these.drain(..).map(Some));
            }
        }
        ports.shrink_to_fit();
        ports
    }

    fn named(&mut self, root: NodeId, edges: &[Edge], operator: &mut Operator) {
        let (positional, named) =
            edges.split_at(edges.partition_point(|edge| matches!(edge.key, Key::Port(..))));
        if named.is_empty() {
            return;
        }
        let ports: FxHashSet<NodeId> = positional.iter().map(|edge| self.class(edge)).collect();
        // Only `effects` refers to them.
        if (named.iter()).any(|edge| self.key_name(edge).is_some_and(|name| **name == *"effects")) {
            operator.port_names = self.declared_names(positional, named);
        }
        // The ports of a formula are arranged by name later, as those of a Rust operator are.
        let is_basic = matches!(operator.source, Source::Basic { .. })
            && crate::formula::load_of(&operator.source).is_none();
        // So are those of a C function that lists its parameters.
        let is_basic = is_basic
            && !(named.iter()).any(|edge| {
                self.key_name(edge)
                    .is_some_and(|name| **name == *"parameters")
            });
        let is_kernel = Target::of_source(&operator.source).is_some();
        for edge in named {
            match edge.key {
                Key::Name(Symbol::ONCE) => operator.once = self.flag(edge),
                Key::Name(Symbol::REPEAT) => operator.repeat = self.flag(edge),
                Key::Name(Symbol::CAPACITY) => operator.capacity = self.count(edge),
                Key::Name(Symbol::PROCESSOR) => {
                    operator.processor =
                        self.setting(edge, "a string", |literal| literal.to_str().cloned())
                }
                Key::Name(Symbol::AFTER) => self.after(edge, &mut operator.after),
                Key::Name(Symbol::F) if let Source::Basic { function, .. } = &operator.source => {
                    if let Some(other) = self.expansion.nodes.literal(edge.target)
                        && *other.value != Literal::Load(function.clone())
                    {
                        let error = Diagnostic::error("this operator is given two functions");
                        self.report.push(
                            error
                                .label(other.span, "this one")
                                .label(function.span, "and this one"),
                        );
                    }
                }
                // The definition's name for a positional port.
                _ if edge.declared && ports.contains(&self.class(edge)) => {}
                _ if edge.alias => {}
                Key::Name(Symbol::RANK) if edge.side.is_none() => operator.rank = self.rank(edge),
                // A kernel's ports have names, and its launch sizes are inputs however they are set.
                _ if is_kernel && (edge.side.is_some() || self.is_launch_size(edge)) => {
                    let side = edge.side.or(Some(Side::Input));
                    operator
                        .properties
                        .extend(self.property(&Edge { side, ..*edge }));
                }
                _ if is_basic && edge.side.is_some() => self.unknown_port(root, edge, edges),
                _ => {
                    self.warn_of_operator_property(edge, edges);
                    operator.properties.extend(self.property(edge));
                }
            }
        }
        if let (
            Some(once @ Spanned { value: true, .. }),
            Some(repeat @ Spanned { value: true, .. }),
        ) = (operator.once, operator.repeat)
        {
            let error = Diagnostic::error("an operator cannot both fire once and repeat");
            self.report
                .push(error.label(once.span, "").label(repeat.span, ""));
        }
    }

    /// Appends the objects of an `after`. Setting it twice looks like waiting for both objects,
    /// but makes them one.
    pub(super) fn after(&mut self, edge: &Edge, ports: &mut Vec<Port>) {
        let mut names = (self.classes[self.class(edge)].names.iter().take(NEARBY))
            .filter(|name| name.span.file == edge.span.file);
        if edge.read
            && let Some(first) = names.next()
            && let Some(second) = names.find(|name| name.value != first.value)
        {
            let (a, b) = (&first.value, &second.value);
            let message = format!("`after` is set twice, which makes `{a}` and `{b}` one object");
            self.report.push(Diagnostic::error(message).label(edge.span, "").remedy(format!(
                "to wait for both, write `w(0) = {a}  w(1) = {b}` and put `after:w(0..2)` among the inputs"
            )));
        }
        self.ports(edge, ports);
    }

    fn is_launch_size(&self, edge: &Edge) -> bool {
        self.key_name(edge)
            .is_some_and(|name| SIZES.contains(&&**name))
    }

    fn declared_names(&self, positional: &[Edge], named: &[Edge]) -> Vec<(Name, Side, usize)> {
        let mut ports = FxHashMap::default();
        for edge in positional.iter().rev() {
            if let Key::Port(side, index) = edge.key {
                ports.insert((self.class(edge), Some(side)), (side, index));
                ports.insert((self.class(edge), None), (side, index));
            }
        }
        let declared = named.iter().filter(|edge| edge.declared);
        let name = |edge| {
            let &(side, index) = ports.get(&(self.class(edge), edge.side))?;
            Some((self.key_name(edge)?.clone(), side, index as usize))
        };
        declared.filter_map(name).collect()
    }

    pub(super) fn warn_of_operator_property(&mut self, edge: &Edge, edges: &[Edge]) {
        if let Some(name) = self
            .key_name(edge)
            .filter(|name| !crate::properties::is_of_operators(name))
            .filter(|_| !edge.read && self.report.wants(crate::Severity::Warning, edge.span))
        {
            let declared = edges
                .iter()
                .take(NEARBY)
                .filter(|other| other.declared && !edge.declared);
            let known: Vec<&str> = declared
                .filter_map(|other| Some(&**self.key_name(other)?))
                .chain(SETTINGS)
                .chain(crate::POLICY)
                .chain(["effects", "parameters", "returns", "finish", "overwrites"])
                .collect();
            warn_if_misspelt(edge, name, &known, self.report);
        }
    }

    /// What to call an operator that a file defines, and where it is used.
    pub(super) fn title(&self, root: NodeId) -> (String, Span) {
        let class = &self.classes[root];
        let span = class
            .site
            .map_or(self.expansion.nodes.span(root), |site| site.span);
        match class.first_inclusion {
            Some(id) => (format!("`{}`", self.graph[id].path), span),
            None => (self.describe(root), span),
        }
    }

    pub(super) fn unknown_port(&mut self, root: NodeId, edge: &Edge, edges: &[Edge]) {
        let Some(name) = self.key_name(edge) else {
            return;
        };
        if self.report.wants(crate::Severity::Error, edge.span) {
            let names = self.port_names(edges);
            let ports = edges.iter().filter(|edge| {
                edge.declared && (edge.side.is_some() || matches!(edge.key, Key::Port(..)))
            });
            let mut known: Vec<&str> = ports
                .filter_map(|edge| names.get(&self.class(edge)))
                .map(|name: &&Name| &***name)
                .collect();
            known.dedup();
            let error = Diagnostic::error(format!("{} has no port `{name}`", self.title(root).0))
                .label(edge.span, "");
            let error = if known.is_empty() {
                error.remedy("give it by position")
            } else {
                error.note(format!("its ports: {}", known.join(", ")))
            };
            self.report.push(error.suggest(near_miss(name, known)));
        }
        self.excuse_ports(&[*edge]);
    }

    /// Prepares a better message than "nothing writes" for each declared input that was left out.
    pub(super) fn note_ungiven(&mut self, root: NodeId, edges: &[Edge]) {
        let is_input =
            |edge: &&Edge| edge.declared && matches!(edge.key, Key::Port(Side::Input, _));
        if self.classes[root].first_inclusion.is_none()
            || edges.iter().filter(is_input).all(|edge| edge.given)
        {
            return;
        }
        let given: FxHashSet<NodeId> = edges
            .iter()
            .filter(|edge| edge.given)
            .map(|edge| self.class(edge))
            .collect();
        let names = self.port_names(edges);
        let declared = edges.iter().filter(is_input).count();
        for (position, edge) in edges.iter().filter(is_input).enumerate() {
            let class = self.class(edge);
            if given.contains(&class)
                || self.classes[class].is_family
                || self.expansion.nodes.value(class).is_some()
            {
                continue;
            }
            let (title, span) = self.title(root);
            let which = names
                .get(&class)
                .map_or(format!("input {}", position + 1), |name| {
                    format!("`{name}`")
                });
            let error = Diagnostic::error(format!(
                "{title} takes {}, and {which} is not given",
                count(declared, "input")
            ));
            let error = error.label(span, "").label(edge.span, "declared here");
            if self.classes[class].is_operator {
                self.report.push(error);
                self.classes.excused.insert(class);
            } else {
                self.ungiven.push((class, error));
            }
        }
    }
}
