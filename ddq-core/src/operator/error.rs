//! Why a graph did not load or a run did not finish.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::operator::origin::Origin;

/// What an operator gives as the reason for its failure.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a graph did not load or a run did not finish. It displays where, why and what to do.
///
/// ```
/// use std::num::ParseIntError;
///
/// use ddq_core::ddq;
///
/// let graph = ddq! { [n] < newop < [text]  [n] < { |text: &str| -> Result<u8, _> { text.parse() } } < [text] };
/// let error = graph.run("many").unwrap_err();
/// assert!(error.operator_error().is_some_and(|cause| cause.is::<ParseIntError>()));
/// ```
#[derive(Clone)]
pub struct Error(Arc<Details>);

struct Details {
    kind: ErrorKind,
    problems: Vec<Problem>,
    cause: Option<Cause>,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The graph breaks a rule. Nothing has fired.
    Load,
    /// An operator returned an error or panicked.
    Operator,
    /// Operators remain, and none can fire or retire.
    Deadlock,
    /// The run ended without a value for a result.
    MissingResult,
    /// The run went past a limit, such as the depth of calls.
    Limit,
    /// The run was cancelled.
    Cancelled,
    /// The run took longer than its timeout.
    TimedOut,
}

/// One fault, in parts, so that a front end can show source excerpts.
#[derive(Clone, Debug)]
pub struct Problem {
    /// What is wrong.
    pub message: String,
    /// The places concerned, the main one first.
    pub labels: Vec<(Origin, String)>,
    /// The remedies.
    pub help: Vec<String>,
}

impl Problem {
    /// A fault with no place yet.
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            labels: Vec::new(),
            help: Vec::new(),
        }
    }

    /// Adds a place.
    pub fn at(mut self, origin: &Origin, label: impl Into<String>) -> Self {
        self.labels.push((origin.clone(), label.into()));
        self
    }

    /// Adds a remedy.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help.push(help.into());
        self
    }
}

impl Error {
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, problems: Vec<Problem>, cause: Option<Cause>) -> Self {
        Self(Arc::new(Details {
            kind,
            problems,
            cause,
        }))
    }

    pub(crate) fn plain(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::new(kind, vec![Problem::new(message)], None)
    }

    /// What kind of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The error that an operator returned, to be downcast.
    pub fn operator_error(&self) -> Option<&(dyn std::error::Error + Send + Sync + 'static)> {
        self.0.cause.as_deref()
    }

    #[doc(hidden)]
    pub fn problems(&self) -> &[Problem] {
        &self.0.problems
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        for (origin, label) in &self.labels {
            write!(f, "\n  --> {origin}: {label}")?;
        }
        self.help
            .iter()
            .try_for_each(|help| write!(f, "\n  help: {help}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, problem) in self.problems().iter().enumerate() {
            let gap = if index == 0 { "" } else { "\n" };
            write!(f, "{gap}{problem}")?;
        }
        Ok(())
    }
}

/// The same as `Display`, since `main` and `unwrap` show this one.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.operator_error()?)
    }
}

/// A cause and its own causes, as one line.
pub fn with_sources(cause: &Cause) -> String {
    // This runs the user's `Display`, whose panic must not unwind the scheduler.
    catch(|| joined(cause))
        .unwrap_or_else(|panic| format!("its error could not be worded, because {panic}"))
}

fn joined(cause: &Cause) -> String {
    const MOST_SOURCES: usize = 12;
    let sources =
        std::iter::successors(cause.source(), |source| source.source()).take(MOST_SOURCES);
    sources
        .map(ToString::to_string)
        .fold(cause.to_string(), |text, source| {
            if text.contains(&source) {
                text
            } else {
                format!("{text}: {source}")
            }
        })
}

/// Runs the user's code, and turns a panic into a cause.
#[inline]
pub fn catch<T>(code: impl FnOnce() -> T) -> Result<T, Cause> {
    catch_unwind(AssertUnwindSafe(code)).map_err(panic_cause)
}

/// Drops an error that counts for nothing. It is the user's, so that may panic.
#[inline]
pub(crate) fn discard<T>(error: T) {
    drop(catch(|| drop(error)));
}

#[cold]
fn panic_cause(payload: Box<dyn std::any::Any + Send>) -> Cause {
    let text = (payload.downcast_ref::<&str>().copied())
        .or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    let cause = match text {
        Some(text) => format!("it panicked: {text}"),
        None => "it panicked".to_owned(),
    };
    // A payload can panic in its own `Drop`, and that must not unwind the scheduler.
    if let Err(second) = catch_unwind(AssertUnwindSafe(|| drop(payload))) {
        std::mem::forget(second);
    }
    cause.into()
}
