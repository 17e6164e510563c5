//! What each loader means. A new loader is one more arm in a function here.

use std::collections::HashMap;
use std::rc::Rc;

use ddq_core::raw::Value;
use ddq_syntax::flat::{self, Graph, Load, Name, Operator, Source};
use ddq_syntax::{Diagnostic, Report};

use super::registered::Registered;
use super::{Code, Environment, Type};
use crate::processor::Device;

/// The loaders, for the message about one that is not among them.
const KNOWN: &[&str] = &["load_op", "load_type"];

pub(super) struct Loaders<'a> {
    environment: &'a Environment<'a>,
    registered: HashMap<Name, Option<Rc<dyn Code>>>,
}

impl<'a> Loaders<'a> {
    pub fn new(environment: &'a Environment<'a>) -> Self {
        Loaders {
            environment,
            registered: HashMap::new(),
        }
    }

    /// The code of an operator. Gives `None` only if an error has been reported.
    pub fn operator(
        &mut self,
        operator: &Operator,
        graph: &Graph,
        report: &mut Report,
    ) -> Option<Rc<dyn Code>> {
        match &operator.source {
            Source::External(path) => {
                if let Some(processor) = &operator.processor {
                    let error = Diagnostic::error(format!(
                        "`{path}` is a Rust operator, which has no processor"
                    ));
                    report.push(error.label(processor.span, ""));
                }
                let find = || {
                    Registered::find(path, operator.source_span, report)
                        .map(|code| Rc::new(code) as _)
                };
                self.registered
                    .entry(path.clone())
                    .or_insert_with(find)
                    .clone()
            }
            Source::Basic { function, .. } => self
                .basic(operator, function, graph)
                .map_err(|error| report.push(error))
                .ok(),
            Source::Call(_) | Source::RustPath(_) | Source::Rust(_) => {
                unreachable!("a call has no code, and a script no Rust")
            }
        }
    }

    /// `f = load_NAME(..)`
    fn basic(
        &mut self,
        operator: &Operator,
        function: &Load,
        graph: &Graph,
    ) -> Result<Rc<dyn Code>, Diagnostic> {
        let environment = self.environment;
        let name = match &operator.processor {
            Some(name) => &name.value,
            None => function.loader.trim_start_matches("load_"),
        };
        let Some(processor) = environment.processors.0.get(name) else {
            return Err(unknown(function, "an operator"));
        };
        let device = Device::new(processor.clone(), operator, function, graph, environment)?;
        Ok(Rc::new(device))
    }

    /// What a `load_type` names. Gives `None` only if an error has been reported.
    pub fn declared_type(&mut self, declared: &flat::Type, report: &mut Report) -> Option<Type> {
        if declared.external {
            return self.environment.types.find(&declared.path);
        }
        let error = Diagnostic::error(format!(
            "`{}` is a C type, which this program cannot load",
            declared.path
        ));
        report.push(error.label(declared.span, ""));
        None
    }
}

/// `x = load_NAME(..)`, as a value of type `ty`.
pub(super) fn data(load: &Load, _ty: &Type) -> Result<Value, Diagnostic> {
    Err(unknown(load, "a value"))
}

fn unknown(load: &Load, what: &str) -> Diagnostic {
    Diagnostic::error(format!("`{}` cannot load {what}", load.loader))
        .label(load.span, "")
        .note(format!("the loaders of this program: {}", KNOWN.join(", ")))
}
