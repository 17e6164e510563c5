//! The values of a result as an async stream.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_core::{FusedStream, Stream};

use super::outlet::Outlet;
use super::running::Running;
use crate::operator::error::Error;
use crate::options::Options;
use crate::typed::Graph;

/// Each value of a graph's result, in order, and then the run's error if it has one.
/// [`Graph::stream`] makes one.
///
/// Dropping it cancels the run, and does not wait for firings under way.
#[must_use = "dropping this cancels the run"]
pub struct Streaming<T> {
    outlet: Arc<Outlet<T>>,
    taken: VecDeque<T>,
    /// It is gone once it has ended.
    run: Option<Running<()>>,
    error: Option<Error>,
}

impl<A: Send + 'static, R: Send + 'static> Graph<A, R> {
    /// The same as [`values`](Self::values), but as a [`Stream`], and with no thread of its own. The
    /// task that waits for the next value polls the graph's async operators.
    #[track_caller]
    pub fn stream(&self, arguments: A) -> Streaming<R> {
        self.stream_with(arguments, &Options::new())
    }

    /// The same as [`stream`](Self::stream), with settings.
    #[track_caller]
    pub fn stream_with(&self, arguments: A, options: &Options) -> Streaming<R> {
        let outlet = Outlet::new(None);
        let graph = self.draining_into(outlet.clone());
        Streaming {
            outlet,
            taken: VecDeque::new(),
            run: Some(
                graph.map_or_else(Running::failed, |it| it.start_on_pool(arguments, options)),
            ),
            error: None,
        }
    }
}

impl<T> Unpin for Streaming<T> {}

impl<T> Stream for Streaming<T> {
    type Item = Result<T, Error>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let this = self.get_mut();
        if let Some(run) = this.run.as_mut().filter(|_| this.taken.is_empty()) {
            if let Poll::Ready(outcome) = Pin::new(run).poll(context) {
                (this.run, this.error) = (None, outcome.err());
            }
            (this.outlet).change(|state| std::mem::swap(&mut state.queue, &mut this.taken));
        }
        match this.taken.pop_front() {
            None if this.run.is_some() => Poll::Pending,
            value => Poll::Ready(value.map(Ok).or_else(|| this.error.take().map(Err))),
        }
    }
}

impl<T> FusedStream for Streaming<T> {
    fn is_terminated(&self) -> bool {
        self.run.is_none() && self.taken.is_empty() && self.error.is_none()
    }
}

impl<T> std::fmt::Debug for Streaming<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Streaming").finish_non_exhaustive()
    }
}
