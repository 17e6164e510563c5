//! A run as a future.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use super::{Graph, Owner, launch};
use crate::base::sync::lock;
use crate::operator::error::Error;
use crate::options::Options;

/// A run under way, as a future for any async runtime. [`Graph::start`] makes one.
///
/// Dropping it cancels the run, and does not wait for firings under way.
#[must_use = "dropping this cancels the run"]
pub struct Running<R> {
    mailbox: Arc<Mutex<Mailbox<R>>>,
    _owner: Owner,
}

struct Mailbox<R> {
    outcome: Option<Result<R, Error>>,
    waker: Option<Waker>,
}

impl<A: Send + 'static, R: Send + 'static> Graph<A, R> {
    /// Starts a run on other threads, and gives a future of what [`run`](Self::run) would return.
    ///
    /// A future can be leaked, so the graph cannot have a borrowed parameter:
    ///
    /// ```compile_fail,E0599
    /// use ddq_core::{Graph, Ref};
    ///
    /// fn leak(graph: &Graph<Ref<String>, usize>, text: &String) {
    ///     std::mem::forget(graph.start(text));
    /// }
    /// ```
    pub fn start(&self, arguments: A) -> Running<R> {
        self.start_with(arguments, &Options::new())
    }

    /// The same as [`start`](Self::start), with settings.
    pub fn start_with(&self, arguments: A, options: &Options) -> Running<R> {
        let mailbox = Arc::new(Mutex::new(Mailbox {
            outcome: None,
            waker: None,
        }));
        let address = mailbox.clone();
        let finish = move |outcome| {
            let mut mailbox = lock(&address);
            mailbox.outcome = Some(outcome);
            let waker = mailbox.waker.take();
            drop(mailbox);
            if let Some(waker) = waker {
                waker.wake();
            }
        };
        let _owner = launch(self.clone(), arguments, options.clone(), finish);
        Running { mailbox, _owner }
    }
}

impl<R> Future for Running<R> {
    type Output = Result<R, Error>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        // A waker is foreign code, so it is cloned and dropped outside the lock.
        let mut waker = Some(context.waker().clone());
        let mut mailbox = lock(&self.mailbox);
        if let Some(outcome) = mailbox.outcome.take() {
            return Poll::Ready(outcome);
        }
        std::mem::swap(&mut mailbox.waker, &mut waker);
        Poll::Pending
    }
}

impl<R> std::fmt::Debug for Running<R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Running").finish_non_exhaustive()
    }
}
