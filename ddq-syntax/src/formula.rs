//! The formula of a `load_expr`: its terms, its ports and their types.
//!
//! What each operation computes is in `ddq-core`, under the names that [`Operation`] gives.

mod parse;

use std::ops::Range;

use crate::flat::{Graph, Load, Operator, Source};
use crate::{Diagnostic, Sources, Span};

/// The loader whose argument is a formula, and not a path.
pub const LOADER: &str = "load_expr";

/// The `load_expr` that gives an operator its code, if one does.
pub fn load_of(source: &Source) -> Option<&Load> {
    match source {
        Source::Basic { function, .. } if &*function.loader == LOADER => Some(function),
        _ => None,
    }
}

/// A formula that has been parsed.
#[derive(Debug)]
pub struct Formula {
    /// Its free names, in order of first use.
    pub ports: Vec<String>,
    pub term: Term,
    load: Load,
    /// Where its text starts in its file, if it stands there with no escapes.
    start: Option<u32>,
}

/// A part of a formula, and its bytes in the formula's text.
#[derive(Debug)]
pub struct Term {
    pub form: Form,
    at: Range<usize>,
}

#[derive(Debug)]
pub enum Form {
    /// The input of this index.
    Port(usize),
    Bool(bool),
    Int(i32),
    Long(i64),
    Real(f64),
    Apply(Operation, Vec<Term>),
}

/// What is applied to operands. A name is that of the function which computes it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    /// From one number or two to the wider of their types.
    Arithmetic(&'static str),
    /// From two numbers to a truth value. `eq` and `ne` take two truth values too.
    Compare(&'static str),
    /// From numbers, as reals, to a real.
    Maths(&'static str),
    /// From a number, as a real, to a truth value.
    Test(&'static str),
    /// From any value to this type of number.
    Convert(Type),
    Not,
    And,
    Or,
    /// `condition ? yes : no`
    Choose,
}

/// The type of a term. Each type of number widens to those after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    Bool,
    Int,
    Long,
    Real,
}

impl Type {
    /// Its name after `std/`, which is also the function that converts to it.
    pub fn name(self) -> &'static str {
        ["bool", "int", "long", "real"][self as usize]
    }
}

/// A part of a formula's text, and what is wrong with it.
pub struct Fault(Range<usize>, Box<Diagnostic>);

impl Fault {
    fn new(at: Range<usize>, message: impl Into<String>) -> Self {
        Self(at, Box::new(Diagnostic::error(message)))
    }

    fn remedy(self, remedy: impl Into<String>) -> Self {
        Self(self.0, Box::new(self.1.remedy(remedy)))
    }

    /// A macro has no span for a part of a string, so there a note points into the text.
    fn place(self, load: &Load, start: Option<u32>) -> Diagnostic {
        let Self(at, error) = self;
        let Some(start) = start else {
            let text = load.path.replace(char::is_control, " ");
            let [before, within] = [0..at.start, at].map(|it| load.path[it].chars().count());
            let carets = " ".repeat(before) + &"^".repeat(within.max(1));
            return (error.label(load.span, "").note(text)).note(carets);
        };
        let (start, end) = (start + at.start as u32, start + at.end as u32);
        error.label(
            Span {
                start,
                end,
                ..load.span
            },
            "",
        )
    }
}

impl Formula {
    /// Parses the text of a `load_expr`.
    pub fn new(load: &Load, sources: &Sources) -> Result<Self, Diagnostic> {
        let Span { file, start, end } = load.span;
        let start = sources.file(file).and_then(|file| {
            let written = file.text.get(start as usize..end as usize)?;
            Some(start + written.rfind(&*load.path)? as u32)
        });
        let (ports, term) = parse::parse(&load.path).map_err(|fault| fault.place(load, start))?;
        let load = load.clone();
        Ok(Self {
            ports,
            term,
            load,
            start,
        })
    }

    /// Refuses `load_expr("b - a") < [a b]`, which would compute `a - b`.
    pub fn check_order(&self, operator: &Operator, graph: &Graph) -> Result<(), Diagnostic> {
        let given = operator.inputs.iter().zip(&self.ports);
        let swapped: Vec<_> = (given.filter_map(|(port, own)| {
            let names = || {
                graph[port.unwrap().object]
                    .names
                    .iter()
                    .map(|name| &*name.value)
            };
            let port = port.filter(|_| names().all(|name| name != own))?;
            let is_another = names().any(|name| self.ports.iter().any(|it| it == name));
            is_another.then_some((port.span, own))
        }))
        .collect();
        if swapped.len() < 2 {
            return Ok(());
        }
        let error = Diagnostic::error("these inputs are not in the formula's order");
        let error = swapped.into_iter().fold(error, |error, (span, own)| {
            error.label(span, format!("this would be the formula's `{own}`"))
        });
        Err(error.remedy(format!(
            "a formula's ports are its names in order of first use: write `[{}]`, or name each, as in `{}:x`",
            self.ports.join(" "),
            self.ports[0]
        )))
    }

    /// The formula's type, given those of its ports.
    pub fn type_for(&self, ports: &[Type]) -> Result<Type, Diagnostic> {
        (self.term.type_for(ports)).map_err(|fault| fault.place(&self.load, self.start))
    }

    /// Refuses to give the formula's value as a `wanted`, where that would lose or hide something.
    pub fn check_result(&self, ports: &[Type], wanted: Type) -> Result<(), Diagnostic> {
        let found = self.type_for(ports)?;
        let is_quotient =
            |term: &Term| matches!(term.form, Form::Apply(Operation::Arithmetic("div"), _));
        let mismatch = || {
            let (found, wanted) = (found.name(), wanted.name());
            let message =
                format!("this formula gives `std/{found}`, but its output is `std/{wanted}`");
            Fault::new(self.term.at.clone(), message)
        };
        let fault = match (found, wanted) {
            _ if found == wanted => return Ok(()),
            (_, Type::Bool) => mismatch().remedy("compare it with something"),
            (Type::Bool | Type::Real, _) => {
                mismatch().remedy(format!("convert it with `{}(…)`", wanted.name()))
            }
            (_, Type::Real) if let Some(quotient) = self.term.find(&is_quotient) => Fault::new(
                quotient.at.clone(),
                "this divides integers, but the formula's output is a real",
            )
            .remedy("`real(a) / b` keeps the fraction, and `real(a / b)` drops it"),
            _ => return Ok(()),
        };
        Err(fault.place(&self.load, self.start))
    }

    /// Whether a port stands where only a truth value can.
    pub fn is_condition(&self, port: usize) -> bool {
        let is_port = |term: &Term| matches!(term.form, Form::Port(own) if own == port);
        let found = self.term.find(&|term| match &term.form {
            Form::Apply(Operation::Not | Operation::And | Operation::Or, all) => {
                all.iter().any(is_port)
            }
            Form::Apply(Operation::Choose, operands) => is_port(&operands[0]),
            _ => false,
        });
        found.is_some()
    }
}

impl Term {
    fn find(&self, test: &dyn Fn(&Term) -> bool) -> Option<&Term> {
        match &self.form {
            _ if test(self) => Some(self),
            Form::Apply(_, operands) => operands.iter().find_map(|operand| operand.find(test)),
            _ => None,
        }
    }

    /// Its type, given those of the formula's ports.
    pub fn type_for(&self, ports: &[Type]) -> Result<Type, Fault> {
        let (operation, operands) = match &self.form {
            &Form::Port(index) => return Ok(ports[index]),
            Form::Bool(_) => return Ok(Type::Bool),
            Form::Int(_) => return Ok(Type::Int),
            Form::Long(_) => return Ok(Type::Long),
            Form::Real(_) => return Ok(Type::Real),
            Form::Apply(operation, operands) => (*operation, operands),
        };
        let types = operands.iter().map(|operand| operand.type_for(ports));
        let types = types.collect::<Result<Vec<_>, _>>()?;
        for (index, (operand, &ty)) in operands.iter().zip(&types).enumerate() {
            let wants_bool = match (operation, index) {
                (Operation::Not | Operation::And | Operation::Or, _) | (Operation::Choose, 0) => {
                    true
                }
                (Operation::Choose, _) => types[1] == Type::Bool,
                (Operation::Compare("eq" | "ne"), _) => types[0] == Type::Bool,
                (Operation::Convert(_), _) => continue,
                _ => false,
            };
            let (message, remedy) = match (wants_bool, ty == Type::Bool) {
                (true, false) => (
                    "expected a truth value, found a number",
                    "compare it, as in `x != 0`",
                ),
                (false, true) => (
                    "expected a number, found a truth value",
                    "`int(…)` gives 1 or 0",
                ),
                _ => continue,
            };
            return Err(Fault::new(operand.at.clone(), message).remedy(remedy));
        }
        Ok(match operation {
            Operation::Arithmetic(_) | Operation::Choose => {
                types.into_iter().fold(Type::Bool, Type::max)
            }
            Operation::Maths(_) => Type::Real,
            Operation::Convert(ty) => ty,
            _ => Type::Bool,
        })
    }
}
