//! Why a script did not load or its run did not finish.

use std::fmt;
use std::sync::Arc;

use ddq_core::ErrorKind;
use ddq_core::raw::Problem;
use ddq_syntax::{Diagnostic, Sources};

use crate::code::with_standard_paths;
use crate::render::Rendered;

/// Why a script did not load or its run did not finish. It displays with source excerpts.
#[derive(Clone)]
pub struct Error {
    pub(crate) sources: Arc<Sources>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    core: Option<ddq_core::Error>,
}

impl Error {
    pub(crate) fn load(sources: Arc<Sources>, diagnostics: Vec<Diagnostic>) -> Self {
        Error {
            sources,
            diagnostics,
            core: None,
        }
    }

    pub(crate) fn from_core(sources: Arc<Sources>, error: ddq_core::Error) -> Self {
        const SHOWN: usize = ddq_syntax::limits::DIAGNOSTICS;
        let problems = error.problems();
        let mut diagnostics: Vec<_> = problems
            .iter()
            .take(SHOWN)
            .map(|problem| diagnose(problem, &sources))
            .collect();
        if error.kind() == ErrorKind::Load {
            for diagnostic in &mut diagnostics {
                diagnostic.message = with_standard_paths(&diagnostic.message);
            }
        }
        diagnostics.extend(
            (problems.len() > SHOWN).then(|| Diagnostic::error("further errors are not shown")),
        );
        Error {
            sources,
            diagnostics,
            core: Some(error),
        }
    }

    /// What kind of error this is. Any fault in the script is [`ErrorKind::Load`].
    pub fn kind(&self) -> ErrorKind {
        self.core
            .as_ref()
            .map_or(ErrorKind::Load, ddq_core::Error::kind)
    }

    /// The error that an operator returned, to be downcast.
    pub fn operator_error(&self) -> Option<&(dyn std::error::Error + Send + Sync + 'static)> {
        self.core.as_ref()?.operator_error()
    }
}

pub(crate) fn diagnose(problem: &Problem, sources: &Sources) -> Diagnostic {
    let mut diagnostic = Diagnostic::error(&problem.message);
    for (origin, text) in &problem.labels {
        diagnostic = match sources.find(&origin.file, origin.line as usize, origin.column as usize)
        {
            Some(span) => diagnostic.label(span, text),
            // A place in Rust source, inside a registered composite.
            None => diagnostic.note(format!("{origin}: {text}")),
        };
    }
    if problem.help.is_empty() {
        diagnostic
    } else {
        diagnostic.remedy(problem.help.join("\n"))
    }
}

/// For an error that belongs to no script.
impl From<ddq_core::Error> for Error {
    fn from(error: ddq_core::Error) -> Self {
        Self::from_core(Arc::default(), error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            Rendered::plain(&self.sources, &self.diagnostics)
                .to_string()
                .trim_end(),
        )
    }
}

/// The same as `Display`, since `main` and `unwrap` show this one.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
