//! Ending runs from outside.

use std::sync::{Arc, Weak};

use super::error::{Error, ErrorKind};
use super::signal::Signal;
use crate::base::sync::modelled::{Mutex, lock};

/// Ends runs from outside. Its clones are the same handle.
///
/// ```
/// use ddq_core::{Cancel, ErrorKind, Options, ddq};
///
/// let endless = ddq! { { |_: u64| {} } < [x] < { #[flat_map] || 0.. } };
/// let handle = Cancel::new();
/// let options = Options::new().cancel_with(&handle);
/// std::thread::spawn(move || handle.cancel());
/// assert_eq!(endless.run_with((), &options).unwrap_err().kind(), ErrorKind::Cancelled);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<Mutex<Watched>>);

#[derive(Debug, Default)]
struct Watched {
    cancelled: bool,
    runs: Vec<Weak<Signal>>,
}

impl Cancel {
    /// A handle that has not been used.
    pub fn new() -> Self {
        Self::default()
    }

    /// Ends every run that has this handle, now and later. Running firings finish first.
    pub fn cancel(&self) {
        let runs = {
            let mut watched = lock(&self.0);
            watched.cancelled = true;
            std::mem::take(&mut watched.runs)
        };
        runs.iter()
            .filter_map(Weak::upgrade)
            .for_each(|run| run.end(cancelled()));
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        lock(&self.0).cancelled
    }

    pub(crate) fn watch(&self, run: &Arc<Signal>) {
        let mut watched = lock(&self.0);
        if watched.cancelled {
            drop(watched);
            return run.end(cancelled());
        }
        watched.runs.retain(|run| run.strong_count() > 0);
        watched.runs.push(Arc::downgrade(run));
    }
}

fn cancelled() -> Error {
    Error::plain(ErrorKind::Cancelled, "the run was cancelled")
}
