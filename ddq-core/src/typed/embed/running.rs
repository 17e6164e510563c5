//! A run as a future.

use std::mem::{ManuallyDrop, MaybeUninit};
use std::panic::AssertUnwindSafe;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use crate::base::sync::lock;
use crate::operator::cancel::Cancel;
use crate::operator::error::{Cause, Error, ErrorKind, catch};
use crate::operator::signature::Placement;
use crate::options::Options;
use crate::runtime::Started;
use crate::typed::Graph;

/// A run under way, as a future for any async runtime. [`Graph::start`] makes one.
///
/// Dropping it cancels the run, and does not wait for firings under way.
#[must_use = "dropping this cancels the run"]
pub struct Running<R> {
    mailbox: Arc<Mutex<Mailbox<R>>>,
    owner: Cancel,
    /// It is there if the run has no thread of its own.
    started: Option<AssertUnwindSafe<Started>>,
}

struct Mailbox<R> {
    outcome: Option<Result<R, Error>>,
    waker: Option<Waker>,
}

impl<A: Send + 'static, R: Send + 'static> Graph<A, R> {
    /// Starts a run on the pool's threads, and gives a future of what [`run`](Self::run) would
    /// return. The task that awaits it polls the graph's async operators.
    ///
    /// ```
    /// # use ddq_core::ddq;
    /// async fn length(text: String) -> Result<usize, ddq_core::Error> {
    ///     let graph = ddq! { [n] < newop < [text]  [n] < { async |text: String| text.len() } < [text] };
    ///     graph.start(text).await
    /// }
    /// ```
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
        // A task may move between threads, which `Home` operators cannot. And a thread of the pool
        // that blocks on the future may be the only one that could do the work.
        let needs_thread = || {
            let has = |placement| self.program().is_ok_and(|it| it.has(placement));
            !has(Placement::Async)
                && (has(Placement::Home) || rayon::current_thread_index().is_some())
        };
        match catch(needs_thread) {
            Ok(false) => self.start_on_pool(arguments, options),
            _ => self.start_on_thread(arguments, options),
        }
    }

    pub(super) fn start_on_thread(&self, arguments: A, options: &Options) -> Running<R> {
        let (running, options) = Running::new(options);
        let (graph, finish) = (self.clone(), running.finisher());
        let started = (std::thread::Builder::new().name("ddq-run".into())).spawn(move || {
            let outcome = catch(move || graph.run_with(arguments, &options));
            finish(outcome.unwrap_or_else(|cause| Err(unmade(&cause))));
        });
        if let Err(cause) = started {
            let message = format!("no thread could be started for the run: {cause}");
            running.finisher()(Err(Error::plain(ErrorKind::Limit, message)));
        }
        running
    }

    pub(super) fn start_on_pool(&self, arguments: A, options: &Options) -> Running<R> {
        let (mut running, options) = Running::new(options);
        let planned = catch(|| self.program()).unwrap_or_else(|cause| Err(unmade(&cause)));
        let started = planned.and_then(|program| {
            let (frame, finish) = (Frame::new(self, arguments), running.finisher());
            // SAFETY: the ports have the graph's types, and `frame` keeps them and the program until
            // the run has ended. That takes over the arguments, and with `Ok` has written the result.
            unsafe {
                let ports = self.ports(
                    (&raw mut (*frame.0).1).cast(),
                    (&raw mut (*frame.0).2).cast(),
                );
                program.start(&ports, &options, move |ended| {
                    let outcome = ended.map(|()| (*frame.0).2.assume_init_read());
                    drop(frame);
                    finish(outcome);
                })
            }
        });
        match started {
            Ok(started) => running.started = Some(AssertUnwindSafe(started)),
            Err(error) => running.finisher()(Err(error)),
        }
        running
    }
}

/// Planning makes the named graphs that are called, and that is the user's code.
fn unmade(cause: &Cause) -> Error {
    let message = format!("the graph could not be made: {cause}");
    Error::plain(ErrorKind::Load, message)
}

/// What a run points into: its graph, its arguments and room for its results. A `Box` would claim
/// to be the only way to them whenever it moved.
struct Frame<A, R>(*mut (Graph<A, R>, ManuallyDrop<A>, MaybeUninit<R>));

// SAFETY: it owns what it points to, as a `Box` does.
unsafe impl<A: Send, R: Send> Send for Frame<A, R> {}

impl<A, R> Frame<A, R> {
    fn new(graph: &Graph<A, R>, arguments: A) -> Self {
        let parts = (
            graph.clone(),
            ManuallyDrop::new(arguments),
            MaybeUninit::uninit(),
        );
        Self(Box::into_raw(Box::new(parts)))
    }
}

impl<A, R> Drop for Frame<A, R> {
    fn drop(&mut self) {
        // SAFETY: it came from a `Box`. What the graph has captured is the user's, and may panic.
        drop(catch(|| drop(unsafe { Box::from_raw(self.0) })));
    }
}

impl<R: Send + 'static> Running<R> {
    /// One that waits for its outcome, and the options under which it owns a run.
    fn new(options: &Options) -> (Self, Options) {
        let mut options = options.clone();
        let running = Self {
            mailbox: Arc::new(Mutex::new(Mailbox {
                outcome: None,
                waker: None,
            })),
            owner: options.owner.insert(Cancel::new()).clone(),
            started: None,
        };
        (running, options)
    }

    pub(super) fn failed(error: Error) -> Self {
        let (running, _) = Self::new(&Options::new());
        running.finisher()(Err(error));
        running
    }

    fn finisher(&self) -> impl FnOnce(Result<R, Error>) + Send + use<R> {
        let mailbox = self.mailbox.clone();
        move |outcome| {
            let mut mailbox = lock(&mailbox);
            mailbox.outcome = Some(outcome);
            let waker = mailbox.waker.take();
            drop(mailbox);
            waker.into_iter().for_each(Waker::wake);
        }
    }
}

impl<R> Running<R> {
    pub(super) fn cancel(&self) {
        self.owner.cancel();
    }
}

impl<R> Future for Running<R> {
    type Output = Result<R, Error>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        if let Some(started) = &self.started {
            // The outcome may come a moment after the run is over.
            let _ = started.poll(context.waker());
        }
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

/// Whether a run has asked to be polled again.
struct Again(AtomicBool);

impl Wake for Again {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

impl<R> Drop for Running<R> {
    fn drop(&mut self) {
        self.cancel();
        // The end has woken every async firing, so this drops them here, inside their runtime.
        if let Some(started) = &self.started {
            let again = Arc::new(Again(AtomicBool::new(true)));
            while again.0.swap(false, Relaxed) && started.poll(&again.clone().into()).is_pending() {
            }
        }
    }
}

impl<R> std::fmt::Debug for Running<R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Running").finish_non_exhaustive()
    }
}
