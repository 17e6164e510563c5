//! Objects, and the settings of objects and operators.

use super::{Flattener, warn_if_misspelt};
use crate::ast::Key;
use crate::expand::to_expr;
use crate::flat::{Expr, Family, FamilyId, Literal, Member, Object, ObjectId, Port, Property};
use crate::nodes::{Edge, NodeId};
use crate::symbol::Symbol;
use crate::{Diagnostic, Span, Spanned};

impl Flattener<'_> {
    /// The object of a class. It is filled in later, since its properties are objects too.
    pub(super) fn object(&mut self, node: NodeId) -> ObjectId {
        let root = self.expansion.nodes.root(node);
        *self.object_of[root.index()].get_or_insert_with(|| {
            self.object_nodes.push(root);
            ObjectId(self.object_nodes.len() as u32 - 1)
        })
    }

    /// A use of a class as an object.
    pub(super) fn port(&mut self, node: NodeId, span: Span) -> Port {
        let root = self.expansion.nodes.root(node);
        let class = &self.classes[root];
        if !class.is_operator && !class.is_family {
            return Port {
                object: self.object(root),
                span,
            };
        }
        let name = self.describe(root);
        let error = if class.is_family {
            Diagnostic::error(format!("{name} is a family, not one object"))
                .label(span, "")
                .remedy("give a member, `x(i)`, or a run of them, `x(0..n)`")
        } else {
            let error = Diagnostic::error(format!("{name} is an operator, not an object"))
                .label(span, "used as an object");
            let error = class.site.into_iter().fold(error, |error, site| {
                error.label(site.span, "used as an operator")
            });
            error.note(
                "only a composite that is expanded from a file can take an operator as an argument",
            )
        };
        let is_family = class.is_family;
        let object = self.stand_in(root);
        match is_family {
            true => self.report.push(error),
            false => self.hints.operators_as_objects.push((span, error)),
        }
        Port { object, span }
    }

    /// An object for a class that is none, about which nothing more is said.
    pub(super) fn stand_in(&mut self, root: NodeId) -> ObjectId {
        self.classes.excused.insert(root);
        let object = self.object(root);
        self.hints.excused.push(object);
        object
    }

    /// Appends the ports that a property stands for: one, or the members of a run.
    pub(super) fn ports(&mut self, edge: &Edge, ports: &mut Vec<Port>) {
        let members = self.expansion.nodes.run(edge.target);
        let nodes = members.unwrap_or(std::slice::from_ref(&edge.target));
        ports.extend(nodes.iter().map(|&node| self.port(node, edge.span)));
    }

    /// A property that the language gives no meaning, unless it holds an operator or a family.
    pub(super) fn property(&mut self, edge: &Edge) -> Option<Property> {
        let name = self.key_name(edge)?.clone();
        let class = &self.classes[self.class(edge)];
        if edge.side.is_none() && (class.is_operator || class.is_family) {
            return None;
        }
        if self.expansion.nodes.run(edge.target).is_some() {
            self.report.push(
                Diagnostic::error("a run of members cannot be given by name")
                    .label(edge.span, "")
                    .remedy("give it by position"),
            );
            return None;
        }
        let object = self.port(edge.target, edge.span).object;
        Some(Property {
            name,
            span: edge.span,
            side: edge.side,
            read: edge.read,
            object,
        })
    }

    /// The value of a property that must be a literal of some kind.
    pub(super) fn setting<T>(
        &mut self,
        edge: &Edge,
        kind: &str,
        convert: impl Fn(&Literal) -> Option<T>,
    ) -> Option<Spanned<T>> {
        let literal = self.expansion.nodes.literal(edge.target);
        let value = literal.and_then(|literal| convert(literal.value));
        if value.is_none() {
            let name = self.key_name(edge)?;
            let is_computed = literal.is_none()
                && self.report.wants(crate::Severity::Error, edge.span)
                && self.is_an_output(self.class(edge));
            if is_computed {
                let object = self.object(edge.target);
                self.hints.excused.push(object);
            }
            self.report.push(match literal {
                None if is_computed => {
                    Diagnostic::error(format!("`{name}` must be known at load time"))
                        .label(edge.span, "an operator computes this")
                        .remedy(format!("set it to {kind}, or to a parameter of the script"))
                }
                Some(literal) => Diagnostic::error(format!(
                    "`{name}` must be {kind}, not {}",
                    literal.value.quoted()
                ))
                .label(literal.span, ""),
                None => Diagnostic::error(format!("`{name}` has no value"))
                    .label(edge.span, "")
                    .remedy(format!("set it to {kind}")),
            });
        }
        Some(Spanned {
            value: value?,
            span: edge.span,
        })
    }

    fn is_an_output(&self, class: NodeId) -> bool {
        let nodes = &self.expansion.nodes;
        let mut edges = nodes.classes().flat_map(|node| nodes.edges(node));
        edges.any(|edge| edge.is_output() && self.class(edge) == class)
    }

    pub(super) fn flag(&mut self, edge: &Edge) -> Option<Spanned<bool>> {
        self.setting(edge, "`TRUE` or `FALSE`", Literal::to_bool)
    }

    pub(super) fn count(&mut self, edge: &Edge) -> Option<Spanned<Expr>> {
        self.setting(edge, "a positive integer", |literal| {
            to_expr(literal).filter(|expr| expr.to_int().is_none_or(|int| int > 0))
        })
    }

    pub(super) fn rank(&mut self, edge: &Edge) -> Option<Spanned<Expr>> {
        self.setting(edge, "an integer from 0 on", |literal| {
            to_expr(literal).filter(|expr| expr.to_int().is_none_or(|int| int >= 0))
        })
    }

    pub(super) fn fill_objects(&mut self) {
        // A port may reach a member under other indices than those that gave it a value.
        for root in self.expansion.nodes.classes() {
            let class = &self.classes[root];
            if !self.unroll && class.member.is_some() && !class.is_operator {
                self.object(root);
            }
        }
        self.graph.objects.reserve_exact(self.object_nodes.len());
        while let Some(&root) = self.object_nodes.get(self.graph.objects.len()) {
            let object = self.fill(root);
            self.graph.objects.push(object);
        }
        self.warn_of_loose_settings();
    }

    fn fill(&mut self, root: NodeId) -> Object {
        let nodes = &self.expansion.nodes;
        let class = &mut self.classes[root];
        let (names, types, member) = (
            std::mem::take(&mut class.names),
            class.types.clone(),
            class.member,
        );
        let mut object = Object {
            span: names.first().map_or(nodes.span(root), |name| name.span),
            names,
            literal: nodes.literal(root).map(|it| Spanned {
                value: it.value.clone(),
                span: it.span,
            }),
            settings: Default::default(),
            scope: nodes.scope(root).id,
        };
        if !types.is_empty() {
            object.types = types;
        }
        if let Some((family, key)) = member {
            if let Some(value) = nodes.value(family) {
                let error =
                    Diagnostic::error("a whole family cannot have a value").label(value.span, "");
                self.report.push(
                    error
                        .label(object.span, "a member")
                        .remedy("set its members in a `for` loop"),
                );
            }
            if !self.unroll {
                let indices = self.expansion.indices[key as usize].clone();
                object.member = Some(Member {
                    family: self.family(family, indices.len(), &object),
                    indices,
                });
            }
        }
        if let Some(Spanned {
            value: Literal::Counter(id),
            span,
        }) = object.literal
            && self.expansion.scopes[id.index()] > nodes.scope(root)
        {
            let error =
                Diagnostic::error("the loop's variable is equal to something outside the loop");
            self.report
                .push(error.label(span, "").label(object.span, ""));
        }
        if self.classes.excused.contains(&root) {
            return object;
        }
        for edge in self.edges(root) {
            match edge.key {
                Key::Name(Symbol::CONSUMABLE) => object.consumable = self.flag(&edge),
                Key::Name(Symbol::DEPTH) => object.depth = self.count(&edge),
                Key::Name(name) => {
                    let text = &self.symbols[name];
                    if crate::properties::is_of_operators(text) && !edge.read {
                        let message = format!(
                            "`{text}` is a property of operators, and {} is an object",
                            object.describe()
                        );
                        let error = Diagnostic::error(message).label(edge.span, "");
                        self.report
                            .push(error.remedy("set it on the operator that writes or reads it"));
                        continue;
                    }
                    warn_if_misspelt(
                        &edge,
                        text,
                        &["type", "consumable", "depth", "nodel"],
                        self.report,
                    );
                    if let Some(property) = self.property(&edge) {
                        object.properties.push(property);
                    }
                }
                _ => {}
            }
        }
        object
    }

    fn family(&mut self, root: NodeId, rank: usize, member: &Object) -> FamilyId {
        *self.family_of.entry(root).or_insert_with(|| {
            let name = self.classes[root]
                .names
                .first()
                .unwrap_or(&member.names[0])
                .clone();
            self.graph.families.push(Family {
                name,
                rank,
                scope: self.expansion.nodes.scope(root).id,
            });
            FamilyId(self.graph.families.len() as u32 - 1)
        })
    }

    /// A setting on a name that nothing connects is probably meant for another.
    fn warn_of_loose_settings(&mut self) {
        let nodes = &self.expansion.nodes;
        for root in nodes.classes() {
            let class = &self.classes[root];
            if self.object_of[root.index()].is_some()
                || class.is_operator
                || class.is_family
                || class.is_passed
                || class.member.is_some()
            {
                continue;
            }
            let is_setting = |name: Symbol| {
                name.is_operator_setting() || matches!(name, Symbol::CONSUMABLE | Symbol::DEPTH)
            };
            if let Some(name) = class.names.first()
                && nodes
                    .edges(root)
                    .any(|edge| edge.key.name().is_some_and(is_setting))
                && self.report.wants(crate::Severity::Warning, name.span)
            {
                let others = self
                    .graph
                    .objects
                    .iter()
                    .flat_map(|object| &object.names)
                    .map(|name| &*name.value);
                let others = others.chain(
                    self.graph
                        .operators
                        .iter()
                        .filter_map(|operator| operator.name.as_deref()),
                );
                let warning = Diagnostic::warning(format!(
                    "`{}` has a property, but nothing is connected to it",
                    name.value
                ));
                self.report.push(
                    warning
                        .label(name.span, "")
                        .suggest(crate::near_miss(&name.value, others)),
                );
            }
        }
    }
}
