//! Errors and warnings.

use rustc_hash::FxHashSet;

use crate::Span;

/// The most errors that are reported, and likewise the most warnings.
pub const DIAGNOSTICS: usize = 100;

/// Whether a [`Diagnostic`] stops the graph from running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    /// It does.
    Error,
    /// It does not.
    Warning,
}

/// A place that a [`Diagnostic`] points at.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Label {
    /// The place.
    pub span: Span,
    /// What to say there. It may be empty.
    pub text: String,
}

/// An error or a warning.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Error or warning.
    pub severity: Severity,
    /// What is wrong, in one line.
    pub message: String,
    /// The places involved, the main one first. There may be none.
    pub labels: Vec<Label>,
    /// Further facts, such as the places searched.
    pub notes: Vec<String>,
    /// How to mend it.
    pub remedy: Option<String>,
}

impl Diagnostic {
    /// An error with no place yet.
    pub fn error(message: impl Into<String>) -> Self {
        Diagnostic {
            severity: Severity::Error,
            message: message.into(),
            labels: Vec::new(),
            notes: Vec::new(),
            remedy: None,
        }
    }

    /// A warning with no place yet.
    pub fn warning(message: impl Into<String>) -> Self {
        Diagnostic {
            severity: Severity::Warning,
            ..Self::error(message)
        }
    }

    /// Adds a place.
    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.push(Label {
            span,
            text: text.into(),
        });
        self
    }

    /// Adds a fact.
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Sets the remedy.
    pub fn remedy(mut self, remedy: impl Into<String>) -> Self {
        self.remedy = Some(remedy.into());
        self
    }

    /// Makes a [`near_miss`](crate::near_miss) the remedy, if there is one.
    pub fn suggest(self, near_miss: Option<&str>) -> Self {
        match near_miss {
            Some(word) => self.remedy(format!("did you mean `{word}`?")),
            None => self,
        }
    }

    /// Whether this is an error.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// Collects diagnostics. It keeps one for each place, however often a loop or an included file
/// repeats the fault, and no more than [`DIAGNOSTICS`] of each severity.
#[derive(Debug, Default)]
pub struct Report {
    kept: Vec<Diagnostic>,
    places: FxHashSet<(Severity, Span)>,
    errors: usize,
    warnings: usize,
}

impl Report {
    /// Whether a diagnostic whose first label is at `span` would be kept. Ask before searching for
    /// a near miss.
    pub(crate) fn wants(&self, severity: Severity, span: Span) -> bool {
        let count = if severity == Severity::Error {
            self.errors
        } else {
            self.warnings
        };
        count <= DIAGNOSTICS && !self.places.contains(&(severity, span))
    }

    /// Adds a diagnostic.
    pub fn push(&mut self, diagnostic: Diagnostic) {
        let severity = diagnostic.severity;
        let (count, plural) = match severity {
            Severity::Error => (&mut self.errors, "errors"),
            Severity::Warning => (&mut self.warnings, "warnings"),
        };
        let repeated = |label: &Label| !self.places.insert((severity, label.span));
        if *count > DIAGNOSTICS || diagnostic.labels.first().is_some_and(repeated) {
            return;
        }
        *count += 1;
        self.kept.push(if *count > DIAGNOSTICS {
            Diagnostic {
                severity,
                ..Diagnostic::error(format!("further {plural} are not shown"))
            }
        } else {
            diagnostic
        });
    }

    /// Whether any diagnostic is an error.
    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// The diagnostics, errors first, each kind in the order of the text.
    pub fn into_vec(mut self) -> Vec<Diagnostic> {
        self.kept.sort_by_key(|it| {
            (
                !it.is_error(),
                it.labels.is_empty(),
                it.labels.first().map(|label| label.span),
            )
        });
        self.kept
    }
}
