//! The values of a result as an iterator.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use super::outlet::Outlet;
use super::running::Running;
use crate::base::task::block_on;
use crate::operator::error::Error;
use crate::options::Options;
use crate::typed::Graph;

const DEFAULT_CAPACITY: usize = 1024;

/// Each value of a graph's result, in order, and then the run's error if it has one.
/// [`Graph::values`] makes one.
///
/// Dropping it cancels the run, and waits until every value and state has been dropped.
#[must_use = "dropping this cancels the run"]
pub struct Values<T> {
    outlet: Arc<Outlet<T>>,
    taken: VecDeque<T>,
    /// It is gone once its outcome has been taken.
    run: Option<Running<()>>,
    error: Option<Error>,
}

/// The run wakes its outlet when it has ended.
impl<T: Send + 'static> Wake for Outlet<T> {
    fn wake(self: Arc<Self>) {
        self.change(|state| state.ended = true);
    }
}

impl<A: Send + 'static, R: Send + 'static> Graph<A, R> {
    /// Starts a run on other threads, and gives every value of the graph's one result, where
    /// [`run`](Self::run) gives the last. The run waits while up to 1,024 of them are unread, or
    /// only a few if they take long to make.
    ///
    /// An iterator can be leaked, so the graph cannot have a borrowed parameter:
    ///
    /// ```compile_fail,E0599
    /// use ddq_core::{Graph, Ref};
    ///
    /// fn leak(graph: &Graph<(Ref<String>, u8), char>, text: &String) {
    ///     std::mem::forget(graph.values((text, 1)));
    /// }
    /// ```
    #[track_caller]
    pub fn values(&self, arguments: A) -> Values<R> {
        self.values_with(arguments, DEFAULT_CAPACITY, &Options::new())
    }

    /// The same as [`values`](Self::values), with settings. The iterator holds at most `capacity`
    /// unread values, or two if that is more.
    #[track_caller]
    pub fn values_with(&self, arguments: A, capacity: usize, options: &Options) -> Values<R> {
        let outlet = Outlet::new(Some((capacity / 2).max(1)));
        let theirs = outlet.clone();
        let options =
            (options.clone()).on_ending(move |_| theirs.change(|state| state.ending = true));
        // The reader may be a thread of the pool, so the run cannot count on that pool.
        let graph = self.draining_into(outlet.clone());
        let mut run = graph.map_or_else(Running::failed, |it| {
            it.start_on_thread(arguments, &options)
        });
        let waker = Waker::from(outlet.clone());
        let (run, error) = match Pin::new(&mut run).poll(&mut Context::from_waker(&waker)) {
            Poll::Pending => (Some(run), None),
            Poll::Ready(outcome) => {
                waker.wake();
                (None, outcome.err())
            }
        };
        let taken = VecDeque::new();
        Values {
            outlet,
            taken,
            run,
            error,
        }
    }
}

impl<T> Values<T> {
    #[cold]
    fn refill(&mut self) -> Option<Result<T, Error>> {
        self.outlet.when(
            |state| !state.queue.is_empty() || state.ended,
            |state| std::mem::swap(&mut state.queue, &mut self.taken),
        );
        let error = || (self.error.take()).or_else(|| block_on(self.run.take()?).err());
        self.taken
            .pop_front()
            .map(Ok)
            .or_else(|| { error }().map(Err))
    }
}

impl<T> Iterator for Values<T> {
    type Item = Result<T, Error>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.taken.pop_front().map(Ok).or_else(|| self.refill())
    }
}

impl<T> std::iter::FusedIterator for Values<T> {}

impl<T> Drop for Values<T> {
    fn drop(&mut self) {
        self.run.iter().for_each(Running::cancel);
        drop((self.outlet).when(
            |state| state.ended,
            |state| std::mem::take(&mut state.queue),
        ));
    }
}

impl<T> std::fmt::Debug for Values<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Values").finish_non_exhaustive()
    }
}
