//! Gathers what is known about each class of equal nodes, and reports what cannot be equal.

use std::ops;

use rustc_hash::FxHashSet;

use super::describe_value;
use crate::ast::Key;
use crate::expand::{Expansion, Site};
use crate::flat::rare::{Rare, with_settings};
use crate::flat::{InclusionId, Index, Literal, Name, TypeId};
use crate::nodes::{NodeId, Value};
use crate::suggest::shortened;
use crate::symbol::{Symbol, Symbols};
use crate::{Diagnostic, Report, Span, Spanned, limits};

#[derive(Default)]
pub(super) struct Class {
    pub names: Vec<Spanned<Name>>,
    pub is_operator: bool,
    pub is_family: bool,
    /// Whether it is a port or a property of something.
    pub is_passed: bool,
    /// Its first use in operator position.
    pub site: Option<Site>,
    /// The family and the key under which it is a member.
    pub member: Option<(NodeId, u32)>,
    settings: Rare<Definition>,
}

/// What other files say of a [`Class`].
#[derive(Clone)]
pub(super) struct Definition {
    pub types: Vec<Spanned<TypeId>>,
    /// The files that define it: the one that was loaded, and the last of those that it wraps.
    pub first_inclusion: Option<InclusionId>,
    pub last_inclusion: Option<InclusionId>,
}

with_settings!(
    Class,
    Definition {
        types: Vec::new(),
        first_inclusion: None,
        last_inclusion: None,
    }
);

pub(super) struct Classes {
    /// Where each root's class is. Other nodes have no entry of their own.
    slots: Vec<u32>,
    classes: Vec<Class>,
    /// The classes whose fault has been reported.
    pub excused: FxHashSet<NodeId>,
}

impl ops::Index<NodeId> for Classes {
    type Output = Class;
    fn index(&self, root: NodeId) -> &Class {
        &self.classes[self.slots[root.index()] as usize]
    }
}

impl ops::IndexMut<NodeId> for Classes {
    fn index_mut(&mut self, root: NodeId) -> &mut Class {
        &mut self.classes[self.slots[root.index()] as usize]
    }
}

impl Classes {
    pub fn new(
        expansion: &Expansion,
        symbols: &Symbols,
        unroll: bool,
        report: &mut Report,
    ) -> Classes {
        let nodes = &expansion.nodes;
        let mut this = Classes {
            slots: vec![0; nodes.len()],
            classes: Vec::with_capacity(nodes.classes().count()),
            excused: FxHashSet::default(),
        };
        for (slot, root) in nodes.classes().enumerate() {
            this.slots[root.index()] = slot as u32;
            this.classes.push(Class::default());
        }
        for &(node, Spanned { value, span }) in &expansion.names {
            let names = &mut this[nodes.root(node)].names;
            names.reserve_exact(usize::from(names.is_empty()));
            names.push(Spanned {
                value: symbols[value].clone(),
                span,
            });
        }
        for &(node, site) in &expansion.connections {
            let class = &mut this[nodes.root(node)];
            class.is_operator = true;
            class.site.get_or_insert(site);
        }
        for root in nodes.classes() {
            this.survey(root, expansion, unroll, report);
        }
        for &template in &expansion.templates {
            this[nodes.root(template)].is_operator = false;
            this.excused.insert(nodes.root(template));
        }
        this.note_inclusions(expansion, report);
        this.spread_types(expansion);
        for extra in this
            .classes
            .iter()
            .filter_map(|class| class.types.get(limits::TYPES))
        {
            let message = format!("one object is given more than {} types", limits::TYPES);
            report.push(Diagnostic::error(message).label(extra.span, ""));
        }
        this.report_conflicts(expansion, report);
        this
    }

    /// Learns what a class's value and properties say of it and of them.
    fn survey(&mut self, root: NodeId, expansion: &Expansion, unroll: bool, report: &mut Report) {
        let nodes = &expansion.nodes;
        self[root].is_operator |= matches!(
            nodes.value(root),
            Some(Spanned {
                value: Value::Operator { .. },
                ..
            })
        );
        let mut shape: Option<(usize, Span)> = None;
        for edge in nodes.edges(root) {
            let target = nodes.root(edge.target);
            let Key::Member(key) = edge.key else {
                let is_function = edge.key == Key::Name(Symbol::F)
                    && nodes
                        .literal(target)
                        .is_some_and(|it| matches!(it.value, Literal::Load(_)));
                self[root].is_operator |= is_function || matches!(edge.key, Key::Port(..));
                self[target].is_passed = true;
                continue;
            };
            self[root].is_family = true;
            let indices = &expansion.indices[key as usize];
            let family = self[root]
                .names
                .first()
                .map_or_else(|| "_".into(), |name| name.value.clone());
            let (rank, first) = *shape.get_or_insert((indices.len(), edge.span));
            if rank != indices.len() {
                let error = Diagnostic::error(format!(
                    "`{family}` is used with different numbers of indices"
                ));
                report.push(
                    error
                        .label(first, format!("{rank} here"))
                        .label(edge.span, format!("{} here", indices.len())),
                );
            }
            let class = &mut self[target];
            class.names.reserve_exact(1);
            if unroll {
                let numbers = indices.iter().filter_map(|index| {
                    if let Index::At(at) = index {
                        at.to_int()
                    } else {
                        None
                    }
                });
                let numbers: Vec<String> = numbers.map(|number| number.to_string()).collect();
                class.names.insert(
                    0,
                    Spanned {
                        value: format!("{}({})", shortened(&family), numbers.join(", ")).into(),
                        span: edge.span,
                    },
                );
                class.names.truncate(8);
            } else if class.member.is_some() {
                let error = Diagnostic::error("in `ddq!`, two members of families cannot be equal");
                report.push(
                    error
                        .label(edge.span, "")
                        .label(nodes.span(target), "")
                        .remedy("use one of them in both places"),
                );
            } else {
                if expansion.scope_of(indices) > nodes.scope(target) {
                    let error = Diagnostic::error(
                        "this member changes with each turn, but is equal to something outside the loop",
                    );
                    report.push(error.label(edge.span, "").label(nodes.span(target), ""));
                }
                class.names.insert(
                    0,
                    Spanned {
                        value: family,
                        span: edge.span,
                    },
                );
            }
            class.member = Some((root, key));
        }
    }

    /// An operator has one definition, though that may be another file's: `newop = load_op(..)`.
    fn note_inclusions(&mut self, expansion: &Expansion, report: &mut Report) {
        let nodes = &expansion.nodes;
        let mut clash = |second: Span, first: InclusionId| {
            let first = &expansion.inclusions[first.index()].1;
            report.push(
                Diagnostic::error("two operators are made equal")
                    .label(second, "this one")
                    .label(first.span, format!("and `{}`", first.path))
                    .note("each `load_op` is an instance of its own"),
            );
        };
        for (id, (node, inclusion)) in expansion.inclusions.iter().enumerate() {
            let (id, class) = (InclusionId(id as u32), &mut self[nodes.root(*node)]);
            class.is_operator = true;
            class.first_inclusion.get_or_insert(id);
            if let Some(outer) = class.last_inclusion.replace(id)
                && inclusion.parent != Some(outer)
            {
                clash(inclusion.span, outer);
            }
        }
        for (node, _) in &expansion.inclusions {
            if let Some(Spanned {
                value: Value::Operator { within, .. },
                span,
            }) = nodes.value(*node)
                && let Some(last) = self[nodes.root(*node)].last_inclusion
                && *within != Some(last)
            {
                clash(*span, last);
            }
        }
    }

    /// Gives each class its own types, those of its `type` property, and those of its family or run.
    fn spread_types(&mut self, expansion: &Expansion) {
        let nodes = &expansion.nodes;
        if expansion.types.is_empty() {
            return;
        }
        for &(node, given) in &expansion.types {
            self.add_types(nodes.root(node), &[given]);
        }
        let typed: Vec<(NodeId, NodeId)> = nodes
            .classes()
            .filter_map(|root| {
                Some((
                    root,
                    nodes.root(nodes.edge(root, Key::Name(Symbol::TYPE))?.target),
                ))
            })
            .collect();
        for (from, to) in typed
            .iter()
            .copied()
            .chain(typed.iter().map(|&(object, its_type)| (its_type, object)))
        {
            self.add_types(to, &self[from].types.clone());
        }
        for root in nodes.classes() {
            if let Some((family, _)) = self[root].member {
                self.add_types(root, &self[family].types.clone());
            }
            if let Some(members) = nodes.run(root) {
                let types = self[root].types.clone();
                members
                    .iter()
                    .for_each(|&member| self.add_types(nodes.root(member), &types));
            }
        }
    }

    fn add_types(&mut self, root: NodeId, types: &[Spanned<TypeId>]) {
        for given in types {
            let own = &mut self[root].types;
            if own.len() <= limits::TYPES && own.iter().all(|known| known.value != given.value) {
                own.push(*given);
            }
        }
    }

    fn report_conflicts(&self, expansion: &Expansion, report: &mut Report) {
        for conflict in &expansion.nodes.conflicts {
            let [first, second] = &conflict.values;
            let (a, b) = (describe_value(&first.value), describe_value(&second.value));
            let message = match self[expansion.nodes.root(conflict.node)].names.first() {
                Some(name) => format!("`{}` cannot be both {a} and {b}", name.value),
                None => format!("{a} and {b} are made equal"),
            };
            let error = Diagnostic::error(message)
                .label(second.span, format!("{b} here"))
                .label(first.span, format!("{a} here"));
            let covers = |span: Span| {
                span.file == conflict.at.file
                    && conflict.at.start <= span.start
                    && span.end <= conflict.at.end
            };
            let error = if covers(first.span) || covers(second.span) {
                error
            } else {
                error.label(conflict.at, "made equal here")
            };
            report.push(error.note("`=` states an equality; it does not assign"));
        }
    }
}
