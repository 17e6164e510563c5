//! Operators that feed a graph from the Rust program around it.

use std::collections::VecDeque;
use std::fmt;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use ddq_core::raw::next_firing_is_prompt;
use ddq_core::{Stream, ddq_op};

use crate::wait::PATIENCE;

/// Any iterator, under a type that can be named: `Graph<Items<T>, T>`.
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

impl<T> Iterator for Items<T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.0.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

/// Generates each of `items`: a range, a slice, a `Vec` or any other iterator.
///
/// The items are made on the run's workers, so making one should not wait. An iterator may do
/// anything, so its effects are left undeclared.
///
/// ```
/// use ddq_core::ddq;
/// use ddq_ops::{collect, each};
///
/// let lengths = ddq! {
///     [all] < newop < [words]
///     [all] < collect < [n] < { |word: &str| word.len() } < [word] < each < [words]
/// };
/// assert_eq!(lengths.run("one three".split(' '))?, [3, 5]);
/// # Ok::<(), ddq_core::Error>(())
/// ```
#[ddq_op(outputs(x))]
pub fn each<I: IntoIterator<IntoIter: Send>>(items: I) -> impl Iterator<Item = I::Item> {
    items.into_iter()
}

/// Generates each item of a [`Stream`], which is polled where the run's async operators are.
#[ddq_op(outputs(x))]
pub fn each_async<S: Stream + Send>(items: S) -> impl Stream<Item = S::Item> {
    items
}

/// How many waiting messages [`receive`] takes at once. Taken one by one from a full channel, each
/// would wake its sender.
const BURST: usize = 1024;

/// Generates each message of `channel`, until all its senders are gone. It takes the messages that
/// are waiting together, up to 1,024.
#[ddq_op(outputs(x), blocking, read("channels"))]
pub fn receive<T>(channel: Receiver<T>) -> impl Iterator<Item = Option<T>> {
    let (mut ahead, mut silence) = (VecDeque::new(), Duration::ZERO);
    std::iter::from_fn(move || {
        // Nothing but a message ends a wait on this channel, so the waits grow while it is silent.
        let wait = (silence / 10).clamp(PATIENCE, 10 * PATIENCE);
        match (ahead.pop_front()).map_or_else(|| channel.recv_timeout(wait), Ok) {
            Ok(message) => {
                silence = Duration::ZERO;
                if ahead.is_empty() {
                    ahead.extend(channel.try_iter().take(BURST));
                }
                if ahead.is_empty() {
                    // A sender that is about to go on is worth a moment: its messages then travel together.
                    std::thread::yield_now();
                    ahead.extend(channel.try_recv());
                }
                if !ahead.is_empty() {
                    next_firing_is_prompt();
                }
                Some(Some(message))
            }
            Err(RecvTimeoutError::Timeout) => {
                silence += wait;
                Some(None)
            }
            Err(RecvTimeoutError::Disconnected) => None,
        }
    })
}
