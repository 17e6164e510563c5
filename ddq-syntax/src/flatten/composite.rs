//! Composites, which leave no operator of their own: their ports are checked, and their settings
//! handed to the operators inside.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Flattener;
use crate::ast::Key;
use crate::flat::{Expr, InclusionId, ObjectId, Side};
use crate::nodes::{Edge, NodeId};
use crate::properties;
use crate::suggest::count;
use crate::symbol::Symbol;
use crate::{Diagnostic, FileId, Severity, Spanned, limits, near_miss};

impl Flattener<'_> {
    pub(super) fn composites(&mut self, composites: &[NodeId]) {
        let root = self
            .expansion
            .root
            .map(|root| self.expansion.nodes.root(root));
        let (mut settings, mut ranks) = (FxHashMap::default(), FxHashMap::default());
        for &node in composites {
            let edges = self.edges(node);
            match self.classes[node].first_inclusion {
                Some(inclusion) => {
                    if let Some(rank) = self.composite_rank(&edges) {
                        ranks.insert(inclusion, rank);
                    }
                    let own = self.included(node, &edges);
                    if !own.is_empty() {
                        settings.insert(inclusion, own);
                    }
                }
                None if Some(node) == root || self.classes[node].is_family => {}
                None if self.classes.excused.contains(&node) => self.excuse_ports(&edges),
                None => self.in_place(node, &edges),
            }
        }
        if !settings.is_empty() {
            self.hand_down(&settings);
        }
        for index in (0..self.graph.operators.len()).take_while(|_| !ranks.is_empty()) {
            let operator = &self.graph.operators[index];
            let mut around = std::iter::successors(operator.within, |&id| self.graph[id].parent);
            let rank = (operator.rank.as_ref()).or_else(|| around.find_map(|id| ranks.get(&id)));
            if let Some(rank) = rank.cloned() {
                self.graph.operators[index].rank = Some(rank);
            }
        }
    }

    /// A composite's `rank`, unless that is the name of one of its ports.
    fn composite_rank(&mut self, edges: &[Edge]) -> Option<Spanned<Expr>> {
        let rank = edges
            .iter()
            .find(|edge| edge.key == Key::Name(Symbol::RANK) && edge.side.is_none())?;
        let is_port =
            |edge: &Edge| matches!(edge.key, Key::Port(..)) && self.class(edge) == self.class(rank);
        if rank.declared && edges.iter().any(is_port) {
            return None;
        }
        self.rank(rank)
    }

    /// Checks the use of a composite from a file, and returns the settings to hand down.
    fn included(&mut self, node: NodeId, edges: &[Edge]) -> Vec<Edge> {
        self.note_ungiven(node, edges);
        let mut settings = Vec::new();
        let mut counted = Vec::new();
        for edge in edges {
            match edge.key {
                Key::Name(Symbol::AFTER | Symbol::ONCE | Symbol::REPEAT) => settings.push(*edge),
                Key::Name(Symbol::RANK) if edge.side.is_none() => {}
                Key::Name(name) if self.describes_basic_operator(edge) => {
                    let message = format!("a composite has no `{}` of its own", self.symbols[name]);
                    let error = Diagnostic::error(message).label(edge.span, "");
                    self.report
                        .push(error.remedy("set it on an operator inside"));
                }
                Key::Name(name)
                    if name.is_operator_setting()
                        || (!edge.read
                            && !edge.declared
                            && edge.side.is_none()
                            && matches!(&*self.symbols[name], "latency" | "issue")) =>
                {
                    let message = format!(
                        "`{}` has no effect on a composite that is expanded",
                        self.symbols[name]
                    );
                    self.report.push(
                        Diagnostic::error(message).label(edge.span, "").remedy(
                            "set it on an operator inside, or call the composite with `:=`",
                        ),
                    );
                }
                _ if edge.declared => {}
                Key::Name(name) if self.is_policy(edge) => {
                    let message = format!(
                        "a composite that is expanded has no `{}`",
                        self.symbols[name]
                    );
                    self.report.push(
                        Diagnostic::error(message).label(edge.span, "").remedy(
                            "set it on an operator inside, or call the composite with `:=`",
                        ),
                    );
                    self.excuse_ports(&[*edge]);
                }
                Key::Port(side, _) => {
                    self.excuse_ports(&[*edge]);
                    if !counted.contains(&side) {
                        counted.push(side);
                        let on_side = || {
                            edges.iter().filter(|edge| matches!(edge.key, Key::Port(its_side, _) if its_side == side))
                        };
                        let declared = count(
                            on_side().filter(|edge| edge.declared).count(),
                            &side.to_string(),
                        );
                        let message = format!(
                            "{} has {declared} but is given {}",
                            self.title(node).0,
                            on_side().count()
                        );
                        self.report
                            .push(Diagnostic::error(message).label(edge.span, "one too many"));
                    }
                }
                _ if edge.side.is_some() => self.unknown_port(node, edge, edges),
                Key::Name(name)
                    if !edge.read
                        && let Some(error) =
                            properties::misplaced(&self.symbols[name], edge.span, None) =>
                {
                    self.report.push(error);
                }
                _ => self.warn_of_operator_property(edge, edges),
            }
        }
        settings
    }

    fn is_policy(&self, edge: &Edge) -> bool {
        let name = self.key_name(edge).map_or("", |name| name);
        crate::POLICY.contains(&name) && edge.side.is_none() && !edge.read
    }

    /// Whether it is one of the properties of effects, and not a port or a setting of the file's own.
    fn describes_basic_operator(&self, edge: &Edge) -> bool {
        let name = self.key_name(edge).map_or("", |name| name);
        let is_own = edge.read || edge.side.is_some() || (edge.declared && name != "effects");
        crate::effects::PROPERTIES.contains(&name) && !is_own
    }

    /// An operator with no loader stands for the operators beside it, if they write its outputs.
    fn in_place(&mut self, node: NodeId, edges: &[Edge]) {
        let (title, span) = self.title(node);
        if !self.report.wants(Severity::Error, span) {
            return self.excuse_ports(edges);
        }
        let name = title.trim_matches('`');
        let remedy = match (self.classes[node].is_passed, span.file) {
            (false, FileId::TOKENS) => format!(
                "a name that is also used elsewhere is not a Rust operator; add `{name} = load_op({name})`"
            ),
            _ => format!("give it a loader, as in `{name} = load_op(..)`"),
        };
        let unknown = |message: String| {
            Diagnostic::error(message)
                .label(span, "it has no loader")
                .remedy(remedy.clone())
        };
        let mut has_outputs = false;
        for edge in edges.iter().filter(|edge| edge.is_output()) {
            has_outputs = true;
            let output = self.describe(edge.target);
            let error = unknown(format!(
                "{title} is not a known operator, and nothing writes its output {output}"
            ));
            if !self.classes[self.class(edge)].is_family {
                let object = self.object(edge.target);
                self.hints.in_place_outputs.push(object);
                self.hints
                    .if_unwritten
                    .insert(object, error.label(edge.span, ""));
            }
        }
        if !self.classes[node].is_passed && !has_outputs {
            let names = self
                .graph
                .operators
                .iter()
                .filter_map(|operator| operator.name.as_deref());
            self.report.push(
                unknown(format!("{title} is not a known operator")).suggest(near_miss(name, names)),
            );
            self.excuse_ports(edges);
        }
        let symbols = self.symbols;
        let is_ignored = |edge: &&Edge| {
            let is_own = edge.declared || edge.read || edge.side.is_some();
            (edge.key.name()).is_some_and(|name| {
                name.is_operator_setting()
                    || (!is_own && properties::is_of_operators(&symbols[name]))
            })
        };
        for edge in edges.iter().filter(is_ignored) {
            let message = format!(
                "this has no effect, since {title} is a composite that is defined in place"
            );
            self.report.push(
                Diagnostic::error(message)
                    .label(edge.span, "")
                    .remedy("set it on an operator inside"),
            );
        }
    }

    /// Gives `after`, `once` and `repeat` to the operators at which a composite starts: those that
    /// read nothing from another operator inside it.
    fn hand_down(&mut self, settings: &FxHashMap<InclusionId, Vec<Edge>>) {
        let mut inside: FxHashMap<InclusionId, Vec<usize>> = FxHashMap::default();
        for (index, operator) in self.graph.operators.iter().enumerate() {
            let around = std::iter::successors(operator.within, |&id| self.graph[id].parent);
            around
                .filter(|id| settings.contains_key(id))
                .for_each(|id| inside.entry(id).or_default().push(index));
        }
        for (inclusion, edges) in settings {
            let members = inside.remove(inclusion).unwrap_or_default();
            let operators = &self.graph.operators;
            let written = members.iter().flat_map(|&index| {
                operators[index]
                    .ports(Side::Output)
                    .map(move |port| (port.object, index))
            });
            let mut writers: FxHashMap<ObjectId, FxHashSet<usize>> = FxHashMap::default();
            written
                .for_each(|(object, index)| _ = writers.entry(object).or_default().insert(index));
            let is_first = |&index: &usize| {
                let from_another = |object| {
                    writers
                        .get(&object)
                        .is_some_and(|all| all.iter().any(|&writer| writer != index))
                };
                !operators[index]
                    .ports(Side::Input)
                    .any(|port| from_another(port.object))
            };
            let first: Vec<usize> = members.into_iter().filter(is_first).collect();
            for edge in edges {
                if first.is_empty() {
                    let error =
                        Diagnostic::error("this composite has no first operator to set this on");
                    self.report.push(
                        error
                            .label(edge.span, "")
                            .remedy("call the composite with `:=`"),
                    );
                }
                let mut after = Vec::new();
                let flag = if edge.key == Key::Name(Symbol::AFTER) {
                    self.after(edge, &mut after);
                    None
                } else {
                    self.flag(edge)
                };
                let ports = (after.len() as u64).saturating_mul(first.len() as u64);
                let Some(left) = self.budget.checked_sub(ports) else {
                    return self.report.push(limits::too_large(edge.span));
                };
                *self.budget = left;
                for &index in &first {
                    let operator = &mut self.graph.operators[index];
                    match edge.key {
                        Key::Name(Symbol::ONCE) => operator.once = operator.once.or(flag),
                        Key::Name(Symbol::REPEAT) => operator.repeat = operator.repeat.or(flag),
                        _ => operator.after.extend(&after),
                    }
                }
            }
        }
    }
}
