//! What each loader means. A new loader is one more arm in a function here.

use std::collections::hash_map::{Entry, HashMap};
use std::rc::Rc;

use ddq_core::raw::Value;
use ddq_syntax::flat::{self, Graph, Load, Name, Operator, Source};
use ddq_syntax::formula::{self, Formula};
use ddq_syntax::{Diagnostic, Report, Span};

use super::Linker;
use super::formula::{FormulaCode, Kernels};
use crate::code::{Code, Registered, Type};
use crate::dylib::CType;
use crate::environment::{Environment, refusal};
use crate::launcher;
use crate::native::{self, Host, Unknown};
use crate::processor::Device;

pub(super) struct Loaders<'a> {
    linker: &'a Linker<'a>,
    registered: HashMap<Name, Option<Rc<dyn Code>>>,
    /// By their place, which all turns of a loop share.
    formulas: HashMap<Span, Rc<FormulaCode>>,
    formula_kernels: HashMap<Name, Rc<Kernels>>,
}

impl<'a> Loaders<'a> {
    pub fn new(linker: &'a Linker<'a>) -> Self {
        Loaders {
            linker,
            registered: HashMap::new(),
            formulas: HashMap::new(),
            formula_kernels: HashMap::new(),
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
                if let Some(processor) = &operator.processor
                    && !(operator.called && &*processor.value == "call")
                {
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
            source if let Some(load) = formula::load_of(source) => self
                .formula(operator, load, graph)
                .map_err(|error| report.push(error))
                .ok(),
            Source::Basic { function, .. } => self
                .basic(operator, function, graph, report)
                .map_err(|error| report.push(error))
                .ok(),
            Source::Call(_) | Source::RustPath(_) | Source::Rust(_) => {
                unreachable!("a call has no code, and a script no Rust")
            }
        }
    }

    /// `f = load_expr(..)`
    fn formula(
        &mut self,
        operator: &Operator,
        load: &Load,
        graph: &Graph,
    ) -> Result<Rc<dyn Code>, Diagnostic> {
        if let Some(processor) = &operator.processor {
            return Err(Diagnostic::error("a formula has no processor").label(processor.span, ""));
        }
        let code = match self.formulas.entry(load.span) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let formula = Formula::new(load, self.linker.environment.sources)?;
                let kernels = self.formula_kernels.entry(load.path.clone()).or_default();
                new.insert(Rc::new(FormulaCode::new(
                    formula,
                    &load.path,
                    kernels.clone(),
                )))
            }
        };
        code.formula.check_order(operator, graph)?;
        Ok(code.clone())
    }

    /// `f = load_NAME(..)`
    fn basic(
        &mut self,
        operator: &Operator,
        function: &Load,
        graph: &Graph,
        report: &mut Report,
    ) -> Result<Rc<dyn Code>, Diagnostic> {
        let environment = &self.linker.environment;
        let (name, span) = match (&operator.processor, &*function.loader) {
            (Some(name), _) => (&*name.value, name.span),
            (None, "load_so" | "load_builtin") => ("direct", function.span),
            (None, loader) => (loader.trim_start_matches("load_"), function.span),
        };
        if let Some(processor) = self.linker.processors.0.get(name) {
            let device = Device::new(processor.clone(), operator, function, graph, environment)?;
            return Ok(Rc::new(device));
        }
        if name == launcher::MPI_PROCESSOR && !environment.is_check && !launcher::has_mpi() {
            let error = Diagnostic::error(format!(
                "the processor `{name}` needs MPI, which is not running"
            ));
            let remedy = "build this program with the feature `mpi`, and start it with `mpirun`";
            return Err(error.label(span, "").remedy(remedy));
        }
        let host = match Host::named(name) {
            Some(host) => host,
            None => {
                let (unknown, message) = (Unknown(name), format!("there is no processor `{name}`"));
                if !(environment.is_check && unknown.is_in_the_original()) {
                    return Err(unknown.explain(
                        Diagnostic::error(message),
                        span,
                        self.linker.processors,
                    ));
                }
                let warning = Diagnostic::warning(format!(
                    "{message}, so this program cannot run the script"
                ));
                report.push(unknown.explain(warning, span, self.linker.processors));
                Host::Thread
            }
        };
        native::link(operator, function, host, graph, environment, report)
    }

    /// What a `load_type` names. Gives `None` only if an error has been reported.
    pub fn declared_type(&mut self, declared: &flat::Type, report: &mut Report) -> Option<Type> {
        if declared.external {
            return self.linker.types.find(&declared.path);
        }
        CType::declare(declared, &self.linker.environment)
            .map_err(|error| report.push(error))
            .ok()
    }
}

/// `x = load_data(..)`: the contents of a file, as a value of type `ty`.
pub(super) fn data(
    load: &Load,
    ty: &Type,
    environment: &Environment<'_>,
) -> Result<Value, Diagnostic> {
    let Load {
        loader, path, span, ..
    } = load;
    let refuse = |message: String| refusal(&message, *span);
    if &**loader != "load_data" {
        return Err(refuse(format!("`{loader}` cannot load a value"))
            .remedy("`load_data` reads one from a file"));
    }
    let file = environment.search.find(path, environment.file_of(*span));
    let file = file.map_err(|places| {
        refuse(format!(
            "cannot find {path}\nsearched {}",
            places.join("\nsearched ")
        ))
    })?;
    let bytes = std::fs::read(&file)
        .map_err(|error| refuse(format!("cannot read {}: {error}", file.display())))?;
    ty.value_of_bytes(&bytes).ok_or_else(|| {
        refuse(format!(
            "{} does not hold a value of type `{ty}`",
            file.display()
        ))
        .note("`load_data` gives a buffer or a string")
    })
}
