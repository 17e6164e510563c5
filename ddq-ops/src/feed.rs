//! Operators that feed a graph from the Rust program around it.

use std::fmt;
use std::sync::mpsc::{Receiver, RecvTimeoutError};

use ddq_core::ddq_op;
use ddq_core::raw::next_firing_is_prompt;

use crate::wait::PATIENCE;

/// Any iterator, as an argument for [`each()`].
pub struct Items<T>(Box<dyn Iterator<Item = T> + Send>);

impl<T> Items<T> {
    /// These items. They are made on the run's workers, so making one should not wait.
    pub fn new(items: impl IntoIterator<Item = T, IntoIter: Send + 'static>) -> Self {
        Self(Box::new(items.into_iter()))
    }
}

impl<T> fmt::Debug for Items<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Items").finish_non_exhaustive()
    }
}

/// Generates each of `items`. An iterator may do anything, so its effects are left undeclared.
#[ddq_op(outputs(x))]
pub fn each<T>(items: Items<T>) -> impl Iterator<Item = T> {
    items.0
}

/// Generates each message of `channel`, until all its senders are gone.
#[ddq_op(outputs(x), blocking, read("channels"))]
pub fn receive<T>(channel: Receiver<T>) -> impl Iterator<Item = Option<T>> {
    let mut ahead = None;
    std::iter::from_fn(move || {
        match (ahead.take()).map_or_else(|| channel.recv_timeout(PATIENCE), Ok) {
            Ok(message) => {
                ahead = channel.try_recv().ok();
                if ahead.is_some() {
                    next_firing_is_prompt();
                }
                Some(Some(message))
            }
            Err(RecvTimeoutError::Timeout) => Some(None),
            Err(RecvTimeoutError::Disconnected) => None,
        }
    })
}
