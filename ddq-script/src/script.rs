//! Loading a script, and running it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use ddq_core::Options;
use ddq_core::analysis::{Analysis, Machine};
use ddq_core::observe::Diagram;
use ddq_core::raw::{Draft, Program};
use ddq_syntax::flat::Graph;
use ddq_syntax::{Diagnostic, Input, Report, Sources, limits};

use crate::code::{NamedTypes, Type};
use crate::environment::Environment;
use crate::error::Error;
use crate::launcher::{MPI_PROCESSOR, Particulars};
use crate::link::{self, Linker};
use crate::lookup::Lookup;
use crate::processor::{Processor, Processors};
use crate::render::Rendered;
use crate::search::SearchPath;

/// Loads scripts, with directories to search and values for their parameters.
#[derive(Clone, Debug, Default)]
pub struct Loader {
    libraries: Vec<PathBuf>,
    arguments: Vec<(String, String)>,
    processors: Processors,
    allows_native: bool,
    is_lenient: bool,
    /// Its scripts will not run, so it opens no library and no device.
    pub(crate) is_check: bool,
}

impl Loader {
    /// A loader that searches the script's directory, the working directory and `DDQ_PATH`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Searches this directory too, before `DDQ_PATH`, as `-L` does.
    pub fn library(mut self, directory: impl Into<PathBuf>) -> Self {
        self.libraries.push(directory.into());
        self
    }

    /// Gives a value to an input of the script's `newop`, as `name=value` does. The text is read
    /// as the type of the ports that it feeds.
    pub fn argument(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.arguments.push((name.into(), value.into()));
        self
    }

    /// Lets scripts use `load_so`, `load_builtin`, `load_cuda` and `load_opencl`, or else they are refused.
    ///
    /// # Safety
    /// Loading a script then runs the initialisers of the libraries that it names, and running it
    /// calls their functions and its kernels. Those must be sound for the ports, types and sizes that
    /// the script gives them, write to no input, and let their values be used and deleted on any thread.
    pub unsafe fn allow_native(mut self) -> Self {
        self.allows_native = true;
        self
    }

    /// Loads scripts even if they cannot mean what they seem to, as random ones may not.
    #[doc(hidden)]
    pub fn lenient(mut self) -> Self {
        self.is_lenient = true;
        self
    }

    /// Registers a device under a name, in place of any that has it.
    pub fn processor(mut self, name: impl Into<String>, processor: impl Processor) -> Self {
        self.processors.0.insert(name.into(), Arc::new(processor));
        self
    }

    /// Loads and checks the script in a file. Nothing fires.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Script, Error> {
        let path = path.as_ref();
        self.load_text(path, read(path)?)
    }

    /// The same for a script in memory. `path` names it in messages, and gives it a directory.
    pub fn load_text(
        &self,
        path: impl AsRef<Path>,
        text: impl AsRef<[u8]>,
    ) -> Result<Script, Error> {
        let Linked {
            mut draft,
            sources,
            warnings,
            unbound,
            particulars,
        } = self.link(path.as_ref(), text.as_ref(), None)?;
        if self.is_lenient {
            Arc::make_mut(&mut draft).set_lenient();
        }
        let program =
            Program::new(draft).map_err(|error| Error::from_core(sources.clone(), error))?;
        Ok(Script {
            program,
            sources,
            warnings,
            unbound,
            particulars,
        })
    }

    pub(crate) fn link(
        &self,
        path: &Path,
        text: &[u8],
        terminals: Option<&[Vec<Type>; 2]>,
    ) -> Result<Linked, Error> {
        let (search, types) = (SearchPath::new(path, &self.libraries), NamedTypes::new());
        let input = Input::Script {
            path,
            bytes: text,
            arguments: &self.arguments,
        };
        let loaded = ddq_syntax::load(input, &mut Lookup::new(&search, &types));
        let sources = Arc::new(loaded.sources);
        let Some(flat) = loaded.flat else {
            return Err(Error::load(sources, loaded.diagnostics));
        };

        let mut report = Report::default();
        loaded
            .diagnostics
            .into_iter()
            .for_each(|diagnostic| report.push(diagnostic));
        let environment = Environment {
            sources: &sources,
            search: &Rc::new(search),
            is_check: self.is_check,
            allows_native: self.allows_native,
            uses_gpu: ddq_syntax::launch::Target::any_native_in(&flat),
        };
        let linker = Linker {
            environment,
            types: &types,
            processors: &self.processors,
            c_types: Default::default(),
            terminals,
        };
        let Some(draft) = link::link(&flat, &linker, &mut report) else {
            return Err(Error::load(sources, report.into_vec()));
        };
        let operators = flat.graphs.iter().flat_map(|graph| &graph.operators);
        let mut processors = operators.filter_map(|operator| operator.processor.as_ref());
        Ok(Linked {
            particulars: Particulars {
                arguments: self.arguments.clone(),
                c_types: linker.c_types.take(),
                calls_mpi: processors.any(|name| *name.value == *MPI_PROCESSOR),
            },
            draft,
            sources,
            warnings: report.into_vec(),
            unbound: unbound_parameters(flat.main()),
        })
    }
}

/// A script whose graph has yet to be checked.
pub(crate) struct Linked {
    pub draft: Arc<Draft>,
    pub sources: Arc<Sources>,
    warnings: Vec<Diagnostic>,
    unbound: Vec<Diagnostic>,
    particulars: Particulars,
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>, Error> {
    ddq_syntax::read_file(path).map_err(|cause| {
        let error = Diagnostic::error(format!("cannot read {}: {cause}", path.display()));
        Error::load(Arc::default(), vec![error])
    })
}

fn unbound_parameters(main: &Graph) -> Vec<Diagnostic> {
    let unbound = main
        .parameters
        .iter()
        .filter(|parameter| main[parameter.object].literal.is_none());
    let errors = unbound
        .take(limits::DIAGNOSTICS)
        .map(|parameter| match &parameter.name {
            Some(name) => Diagnostic::error(format!("the parameter `{name}` has no value"))
                .label(parameter.span, "")
                .remedy(format!(
                    "put `{name}=VALUE` after the script's name, or give it a default in the script"
                )),
            None => Diagnostic::error("this parameter has no value, and no name to give it one by")
                .label(parameter.span, ""),
        });
    errors.collect()
}

/// A script that has been loaded and checked. It can run many times, from many threads.
pub struct Script {
    pub(crate) program: Program,
    pub(crate) sources: Arc<Sources>,
    pub(crate) warnings: Vec<Diagnostic>,
    /// An error for each parameter without a value. A file that has some can be checked, not run.
    unbound: Vec<Diagnostic>,
    #[cfg_attr(not(feature = "mpi"), expect(dead_code))]
    pub(crate) particulars: Particulars,
}

impl Script {
    /// The warnings that `ddq-script check` gives, with source excerpts.
    pub fn warnings(&self) -> Vec<String> {
        let all = [self.warnings.clone(), self.hazards()].concat();
        let render = |one| Rendered::plain(&self.sources, one).to_string();
        all.chunks(1).map(render).collect()
    }

    /// Warnings of effects that nothing orders. A script may mean them, so a run does not show them.
    pub(crate) fn hazards(&self) -> Vec<Diagnostic> {
        let warning = |problem| {
            let mut diagnostic = crate::error::diagnose(&problem, &self.sources);
            diagnostic.severity = ddq_syntax::Severity::Warning;
            diagnostic
        };
        self.program.warnings().into_iter().map(warning).collect()
    }

    /// Its graph as written, ready to be drawn in DOT or Mermaid.
    pub fn diagram(&self) -> Diagram {
        self.program.diagram()
    }

    /// The bounds that its `latency` and `issue` properties, and `machine`, set on its speed.
    pub fn analyze(&self, machine: &Machine) -> Analysis {
        self.program.analyze(machine)
    }

    /// Runs it to the end.
    pub fn run(&self, options: &Options) -> Result<(), Error> {
        self.require_arguments()?;
        // SAFETY: the draft has no results, and its only parameters are the unbound ones.
        let outcome = unsafe { self.program.run(&[], options) };
        outcome.map_err(|error| Error::from_core(self.sources.clone(), error))
    }

    pub(crate) fn require_arguments(&self) -> Result<(), Error> {
        if self.unbound.is_empty() {
            Ok(())
        } else {
            Err(Error::load(self.sources.clone(), self.unbound.clone()))
        }
    }
}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.sources.files().first().map(|file| &file.path);
        f.debug_struct("Script")
            .field("path", &path)
            .finish_non_exhaustive()
    }
}
