//! Types flow along connections.
//!
//! Each object first takes the types of its own ports. Then objects that must have one type are
//! joined. A conflict can so show the two ports and what links them.

mod formulas;

use std::collections::HashMap;

use ddq_core::raw::UnionFind;
use ddq_core::raw::ValueType;
use ddq_syntax::flat::{Flat, Graph, Literal, Name, Object, ObjectId, Port};
use ddq_syntax::{Diagnostic, Report, Span};

use super::{Bound, Target};
use crate::code::{Slot, Type};

/// The type of each object of each graph.
pub(super) fn infer(
    flat: &Flat,
    bound: &[Vec<Bound>],
    declared: &[Option<Type>],
    terminals: Option<&[Vec<Type>; 2]>,
    report: &mut Report,
) -> Vec<Vec<Type>> {
    let objects: Vec<&Object> = flat
        .graphs
        .iter()
        .flat_map(|graph| &graph.objects)
        .collect();
    let starts = flat
        .graphs
        .iter()
        .scan(0, |next, graph| {
            Some(std::mem::replace(next, *next + graph.objects.len()))
        })
        .collect();
    let mut solver = Solver {
        sets: UnionFind::new(objects.len()),
        evidence: vec![None; objects.len()],
        objects,
        starts,
        report,
    };
    if let Some(terminals) = terminals {
        solver.constrain_terminals(flat.main(), terminals);
    }
    for (index, graph) in flat.graphs.iter().enumerate() {
        solver.constrain(index, graph, &bound[index], declared);
    }
    for (index, bound) in bound.iter().enumerate() {
        solver.connect(index, flat, bound);
    }
    let formulas = formulas::Instance::all(bound);
    solver.infer_formulas(&formulas);
    let mut types = solver.solve(&flat.main().defaults).into_iter();
    let types: Vec<_> = (flat.graphs.iter())
        .map(|graph| types.by_ref().take(graph.objects.len()).collect())
        .collect();
    for formula in formulas {
        formula.check(flat, &types, report);
    }
    types
}

/// A type, and the place that asked for it.
#[derive(Clone)]
struct Evidence {
    ty: Type,
    span: Span,
    /// The operator and the side of the port, unless it is a `load_type`.
    port: Option<(Name, usize)>,
}

impl Evidence {
    fn label(&self) -> String {
        match &self.port {
            Some((operator, side)) => {
                format!("`{operator}` {} `{}`", ["takes", "gives"][*side], self.ty)
            }
            None => format!("declared as `{}`", self.ty),
        }
    }
}

/// Sets of objects that have one type. Each object is a variable.
struct Solver<'a> {
    objects: Vec<&'a Object>,
    /// The first variable of each graph.
    starts: Vec<usize>,
    sets: UnionFind,
    evidence: Vec<Option<Evidence>>,
    report: &'a mut Report,
}

impl Solver<'_> {
    fn variable(&self, graph: usize, object: ObjectId) -> usize {
        self.starts[graph] + object.index()
    }

    fn find(&mut self, variable: usize) -> usize {
        self.sets.find(variable as u32) as usize
    }

    /// Applies each `load_type` and each port that has a type. Writers come first, so that it is
    /// a reader that a conflict points at.
    fn constrain(
        &mut self,
        index: usize,
        graph: &Graph,
        bound: &[Bound],
        declared: &[Option<Type>],
    ) {
        for (object, given) in graph
            .objects
            .iter()
            .enumerate()
            .flat_map(|(id, object)| object.types.iter().map(move |given| (id, given)))
        {
            if let Some(ty) = &declared[given.value.index()] {
                self.require(
                    self.starts[index] + object,
                    Evidence {
                        ty: ty.clone(),
                        span: given.span,
                        port: None,
                    },
                );
            }
        }
        for error in bound.iter().filter_map(|bound| bound.property("error")) {
            let evidence = Evidence {
                ty: Type::Rust(ValueType::of::<String>()),
                span: error.span,
                port: Some(("error".into(), 1)),
            };
            self.require(self.variable(index, error.object), evidence);
        }
        let string = Slot::Is(Type::Rust(ValueType::of::<String>()));
        for side in [1, 0] {
            for Bound {
                target,
                ports,
                optional,
                ..
            } in bound
            {
                let Target::Code(code) = target else { continue };
                let interface = code.interface();
                let optional = optional.iter().filter(|_| side == 0);
                let optional = optional.map(|(_, port)| (port, &string));
                for (port, slot) in ports[side]
                    .iter()
                    .zip(interface.slots(side))
                    .chain(optional)
                {
                    if let Slot::Is(ty) = slot {
                        let evidence = Evidence {
                            ty: ty.clone(),
                            span: port.span,
                            port: Some((interface.title.clone(), side)),
                        };
                        self.require(self.variable(index, port.object), evidence);
                    }
                }
            }
        }
    }

    /// Applies the types that Rust code asks of the main graph.
    fn constrain_terminals(&mut self, main: &Graph, types: &[Vec<Type>; 2]) {
        let unbound = main
            .parameters
            .iter()
            .filter(|it| main[it.object].literal.is_none());
        let sides: [Vec<_>; 2] = [unbound.collect(), main.results.iter().collect()];
        for (side, (terminals, types)) in sides.iter().zip(types).enumerate() {
            if terminals.len() != types.len() {
                let (what, wanted) = (["parameters", "results"][side], types.len());
                let error = Diagnostic::error(format!(
                    "the number of {what} is {} in the script and {wanted} in the graph's type",
                    terminals.len()
                ));
                self.report.push(
                    terminals
                        .iter()
                        .fold(error, |error, it| error.label(it.span, "")),
                );
                continue;
            }
            for (terminal, ty) in terminals.iter().zip(types) {
                let evidence = Evidence {
                    ty: ty.clone(),
                    span: terminal.span,
                    port: Some(("Loader::graph".into(), 1 - side)),
                };
                self.require(terminal.object.index(), evidence);
            }
        }
    }

    fn require(&mut self, variable: usize, new: Evidence) {
        let Some(known) = &mut self.evidence[variable] else {
            return self.evidence[variable] = Some(new);
        };
        match known.ty.meet(&new.ty) {
            Some(ty) if known.ty.is_any() => *known = Evidence { ty, ..new },
            Some(ty) => known.ty = ty,
            None => self.report.push(
                Diagnostic::error(format!(
                    "{} cannot be both `{}` and `{}`",
                    self.objects[variable].describe(),
                    known.ty,
                    new.ty
                ))
                .label(new.span, new.label())
                .label(known.span, known.label()),
            ),
        }
    }

    /// Joins the objects that must have one type.
    fn connect(&mut self, index: usize, flat: &Flat, bound: &[Bound]) {
        let graph = &flat.graphs[index];
        for share in &graph.shares {
            let [a, b] = share.objects;
            self.join(
                self.variable(index, a.object),
                self.variable(index, b.object),
                b.span,
                "`~` gives them one storage",
            );
        }
        for (id, object) in graph.objects.iter().enumerate() {
            for property in object
                .properties
                .iter()
                .filter(|property| &*property.name == "type")
            {
                if let Some(literal) = &graph[property.object].literal {
                    let error = Diagnostic::error(format!("`{}` is not a type", literal.value))
                        .label(literal.span, "");
                    self.report.push(
                        error.remedy("name one with `load_type`, as in `load_type(std/int)`"),
                    );
                }
                self.join(
                    self.starts[index] + id,
                    self.variable(index, property.object),
                    property.span,
                    "their types are made equal here",
                );
            }
        }
        for bound in bound {
            match bound.target {
                Target::Code(_) => {
                    let mut variables = bound.variable_ports();
                    let Some(first) = variables.next() else {
                        continue;
                    };
                    for port in variables {
                        let (a, b) = (
                            self.variable(index, first.object),
                            self.variable(index, port.object),
                        );
                        self.join(
                            a,
                            b,
                            bound.operator.span,
                            "this operator passes its type on",
                        );
                    }
                }
                Target::Call(callee) => {
                    let inside = flat[callee].parameters.iter().chain(&flat[callee].results);
                    for (port, terminal) in bound.ports.iter().flatten().zip(inside) {
                        let (a, b) = (
                            self.variable(index, port.object),
                            self.variable(callee.index(), terminal.object),
                        );
                        self.join(
                            a,
                            b,
                            port.span,
                            "passed here; all calls of a file have the same types",
                        );
                    }
                }
            }
        }
    }

    fn join(&mut self, a: usize, b: usize, span: Span, reason: &str) {
        let (root, other) = (self.find(a), self.find(b));
        if root == other {
            return;
        }
        match (self.evidence[root].as_ref(), self.evidence[other].as_ref()) {
            (Some(first), Some(second)) => {
                let Some(ty) = first.ty.meet(&second.ty) else {
                    let [a, b] = [a, b].map(|variable| self.objects[variable].describe());
                    let error = Diagnostic::error(format!(
                        "{a} is `{}` and {b} is `{}`, but they must have one type",
                        first.ty, second.ty
                    ));
                    return self.report.push(
                        error
                            .label(span, reason)
                            .label(first.span, first.label())
                            .label(second.span, second.label()),
                    );
                };
                self.evidence[root] = Some(Evidence {
                    ty,
                    ..if first.ty.is_any() { second } else { first }.clone()
                });
            }
            (None, _) => self.evidence[root] = self.evidence[other].take(),
            (Some(_), None) => {}
        }
        self.sets.union(root as u32, other as u32);
        // The least member speaks for the set.
        self.evidence.swap(root, root.min(other));
    }

    /// Where no port says anything, the type is that of the literal which can hold the others.
    /// A parameter has the type of its default, whatever its argument looks like.
    fn solve(mut self, defaults: &[(ObjectId, Literal)]) -> Vec<Type> {
        let mut of_literals = HashMap::<usize, Type>::new();
        for variable in 0..self.objects.len() {
            let root = self.find(variable);
            let asked = self.evidence[root].as_ref().map(|evidence| &evidence.ty);
            let literal = self.objects[variable].literal.as_ref().map(|literal| {
                let mut defaults = defaults.iter();
                let default = defaults.find(|(object, _)| object.index() == variable);
                default.map_or(&literal.value, |(_, default)| default)
            });
            if let Some(literal) = literal
                && asked.is_none_or(Type::is_any)
                && of_literals
                    .get(&root)
                    .is_none_or(|ty| ty.value(literal).is_none())
            {
                // To C, a truth value is an `int`.
                let is_int = asked.is_some() && matches!(literal, Literal::Bool(_));
                let literal = if is_int { &Literal::Int(0) } else { literal };
                of_literals.extend(Type::of_literal(literal).map(|ty| (root, ty)));
            }
        }
        (0..self.objects.len())
            .map(|variable| {
                let root = self.find(variable);
                let asked = self.evidence[root].as_ref().map(|evidence| &evidence.ty);
                (of_literals.get(&root).or(asked).cloned()).unwrap_or_else(Type::unconstrained)
            })
            .collect()
    }
}

impl Bound<'_> {
    /// The ports that have the instance's own type.
    pub(super) fn variable_ports(&self) -> impl Iterator<Item = &Port> {
        let interface = if let Target::Code(code) = &self.target {
            Some(code.interface())
        } else {
            None
        };
        let ports = interface.into_iter().flat_map(|interface| {
            (0..2).flat_map(|side| self.ports[side].iter().zip(interface.slots(side)))
        });
        ports.filter_map(|(port, slot)| matches!(slot, Slot::Variable).then_some(port))
    }
}
