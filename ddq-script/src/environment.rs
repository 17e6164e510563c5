//! What every kind of operator can draw on while it is loaded.

use std::path::Path;
use std::rc::Rc;

use ddq_syntax::flat::{Load, Name, Operator, Source};
use ddq_syntax::{Diagnostic, Sources, Span};

use crate::search::SearchPath;

/// The files of one load, and what it may do.
pub(crate) struct Environment<'a> {
    pub sources: &'a Sources,
    pub search: &'a Rc<SearchPath>,
    /// Nothing will fire, so no library and no device is opened.
    pub is_check: bool,
    pub allows_native: bool,
    pub uses_gpu: bool,
}

impl Environment<'_> {
    /// Refuses the loader at `span`, unless native code is allowed.
    pub fn require_native(&self, span: Span) -> Result<(), Diagnostic> {
        let error = || Diagnostic::error("this program does not allow native code").label(span, "");
        let remedy = "give it a `Loader` on which `allow_native` has been called";
        self.allows_native
            .then_some(())
            .ok_or_else(|| error().remedy(remedy))
    }

    /// The file in which `span` lies.
    pub fn file_of(&self, span: Span) -> Option<&Path> {
        Some(&self.sources.file(span.file)?.path)
    }
}

/// A basic operator's name in messages.
pub(crate) fn title(operator: &Operator, function: &Load) -> Name {
    match &operator.source {
        Source::Basic {
            path: Some(path), ..
        } => path.clone(),
        _ => function.path.clone(),
    }
}

/// An error at `span`. The lines of `message` after the first become notes.
pub(crate) fn refusal(message: &str, span: Span) -> Diagnostic {
    let mut lines = message.lines();
    let error = Diagnostic::error(lines.next().unwrap_or_default()).label(span, "");
    lines.fold(error, Diagnostic::note)
}
