//! The types around formulas, which flow from their inputs to their outputs.

use std::collections::{HashMap, HashSet, VecDeque};

use ddq_syntax::flat::{Flat, Literal, Port};
use ddq_syntax::formula::{self, Formula};
use ddq_syntax::{Diagnostic, Report};

use super::{Evidence, Solver};
use crate::code::Type;
use crate::link::{Bound, Target};

/// One use of a formula.
pub(super) struct Instance<'a> {
    graph: usize,
    formula: &'a Formula,
    bound: &'a Bound<'a>,
}

impl<'a> Instance<'a> {
    pub fn all(bound: &'a [Vec<Bound<'a>>]) -> Vec<Self> {
        let operators = (bound.iter().enumerate())
            .flat_map(|(graph, all)| all.iter().map(move |it| (graph, it)));
        let instances = operators.filter_map(|(graph, bound)| match &bound.target {
            Target::Code(code) => Some(Self {
                graph,
                formula: code.formula()?,
                bound,
            }),
            Target::Call(_) => None,
        });
        instances.collect()
    }

    /// Its inputs, then its output.
    fn ports(&self) -> impl Iterator<Item = &'a Port> + use<'a> {
        self.bound.ports.iter().flatten()
    }

    /// Reports why the formula cannot work on the types that its objects were given.
    pub fn check(&self, flat: &Flat, types: &[Vec<Type>], report: &mut Report) {
        let type_of = |port: &Port| {
            let ty = &types[self.graph][port.object.index()];
            ty.in_formula().ok_or_else(|| {
                let name = flat.graphs[self.graph][port.object].describe();
                let error = Diagnostic::error(format!("a formula works on numbers and truth values, and {name} is `{ty}`"));
                let remedy = "`std/real/parse` reads a number from text, and `load_type` gives a C operator's port a type";
                error.label(port.span, "").remedy(remedy)
            })
        };
        let checked = (self.ports().map(type_of).collect::<Result<Vec<_>, _>>())
            .and_then(|types| self.formula.check_result(&types, types[types.len() - 1]));
        checked.unwrap_or_else(|error| report.push(error));
    }
}

impl Solver<'_> {
    /// Types the ports of formulas that no other port has typed.
    ///
    /// An output has the widest type that is written to it, so `x = 0` becomes a real in a loop
    /// that adds 0.5. Types only widen, and there are four, so this ends soon.
    pub(super) fn infer_formulas(&mut self, instances: &[Instance]) {
        let roots = instances.iter().map(|instance| {
            let variables = instance
                .ports()
                .map(|port| self.variable(instance.graph, port.object));
            Vec::from_iter(variables)
                .into_iter()
                .map(|variable| self.find(variable))
                .collect()
        });
        let roots: Vec<Vec<usize>> = roots.collect();
        let mut types = self.first_types(instances, &roots);
        let mut readers: HashMap<usize, Vec<usize>> = HashMap::new();
        for (index, roots) in roots.iter().enumerate() {
            (roots.iter().rev().skip(1))
                .for_each(|&root| readers.entry(root).or_default().push(index));
        }

        let mut due = VecDeque::from_iter(0..instances.len());
        while let Some(index) = due.pop_front() {
            let (&output, inputs) = roots[index].split_last().expect("a formula has an output");
            let inputs: Option<Vec<_>> =
                inputs.iter().map(|root| types.get(root).copied()).collect();
            // A formula with a fault of its own gives a real, so that its readers add no errors.
            let found = inputs.map(|it| {
                instances[index]
                    .formula
                    .type_for(&it)
                    .unwrap_or(formula::Type::Real)
            });
            if self.is_open(output) && found > types.get(&output).copied() {
                types.extend(found.map(|found| (output, found)));
                due.extend(readers.get(&output).into_iter().flatten());
            }
        }

        for (instance, roots) in instances.iter().zip(&roots) {
            for (port, &root) in instance.ports().zip(roots) {
                if let Some(&ty) = types.get(&root).filter(|_| self.is_open(root)) {
                    let (ty, span) = (Type::of_formula(ty), port.span);
                    self.require(
                        root,
                        Evidence {
                            ty,
                            span,
                            port: None,
                        },
                    );
                }
            }
        }
    }

    fn is_open(&self, root: usize) -> bool {
        self.evidence[root]
            .as_ref()
            .is_none_or(|evidence| evidence.ty.is_any())
    }

    /// What is known of each port before any formula's type is.
    fn first_types(
        &mut self,
        instances: &[Instance],
        roots: &[Vec<usize>],
    ) -> HashMap<usize, formula::Type> {
        let mut literals: HashMap<usize, Option<formula::Type>> = HashMap::new();
        for variable in 0..self.objects.len() * usize::from(!instances.is_empty()) {
            if let Some(literal) = &self.objects[variable].literal
                && !matches!(literal.value, Literal::Argument(_))
            {
                let ty = Type::of_literal(&literal.value).and_then(|ty| ty.in_formula());
                let widest = literals.entry(self.find(variable)).or_default();
                *widest = ty.max(*widest);
            }
        }
        let given = |root: usize| {
            self.evidence[root]
                .as_ref()
                .and_then(|it| it.ty.in_formula())
        };
        let outputs: HashSet<_> = roots.iter().filter_map(|roots| roots.last()).collect();
        let mut types = HashMap::new();
        for (instance, roots) in instances.iter().zip(roots) {
            let result = given(roots[roots.len() - 1]);
            for (port, root) in roots.iter().enumerate() {
                let ty = match literals.get(root) {
                    _ if !self.is_open(*root) => given(*root),
                    _ if instance.formula.is_condition(port) => Some(formula::Type::Bool),
                    Some(&literal) => literal,
                    None if outputs.contains(root) || self.evidence[*root].is_some() => None,
                    // A parameter is a real, so that `a=1 b=2` does not make `a/b` 0, unless an integer is wanted.
                    None => (result.filter(|&it| it != formula::Type::Bool))
                        .or(Some(formula::Type::Real)),
                };
                if let Some(ty) = ty {
                    types
                        .entry(*root)
                        .and_modify(|known| *known = ty.min(*known))
                        .or_insert(ty);
                }
            }
        }
        types
    }
}
