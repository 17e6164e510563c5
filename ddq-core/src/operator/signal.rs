//! How a run learns that it must end, or look up from its work.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use crate::base::sync::lock;
use crate::base::sync::modelled::atomic::AtomicBool;
use crate::base::timer;
use crate::operator::backlog::Backlogs;
use crate::operator::error::{Error, ErrorKind, discard};
use crate::options::Options;

pub(crate) type OnEnding = Arc<dyn Fn(&Error) + Send + Sync>;

/// How long cheap work can turn out costly before the scheduler notices.
pub(crate) const TICK: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(crate) struct Signal {
    ending: AtomicBool,
    /// Changes whenever a long stretch of cheap firings should return to the scheduler.
    pub(crate) attention: AtomicU32,
    /// How many more ticks will come unless more are asked for.
    ticks_due: AtomicU8,
    error: Mutex<Option<Error>>,
    ended: Condvar,
    on_ending: Option<OnEnding>,
    listeners: Mutex<Listeners>,
    /// The run's threads, for its operators to see.
    pub(crate) threads: usize,
    /// Set if the run will wait for them.
    pub(crate) backlogs: OnceLock<Backlogs>,
}

impl Signal {
    pub(crate) fn new(options: &Options, threads: usize) -> Arc<Self> {
        let signal = Arc::new(Self {
            on_ending: options.on_ending.clone(),
            threads,
            ..Self::default()
        });
        for cancel in options.cancel.iter().chain(&options.owner) {
            cancel.watch(&signal);
        }
        if let Some(timeout) = options.timeout
            && let Some(deadline) = Instant::now().checked_add(timeout)
        {
            let alarm = timer::set(deadline, &signal, move |signal| {
                let message = format!("the run took longer than its timeout of {timeout:?}");
                signal.end(Error::plain(ErrorKind::TimedOut, message));
                None
            });
            if let Err(cause) = alarm {
                signal.end(Error::plain(
                    ErrorKind::Limit,
                    format!("no thread could be started to watch the timeout: {cause}"),
                ));
            }
        }
        signal
    }

    #[inline]
    pub(crate) fn is_ending(&self) -> bool {
        self.ending.load(Ordering::Acquire)
    }

    /// Ends the run. The first error is the run's.
    #[cold]
    pub(crate) fn end(&self, error: Error) {
        let is_first = {
            let mut first = lock(&self.error);
            first.is_none() && first.replace(error.clone()).is_none()
        };
        // Whoever ends a run must find it ending, even if the first to do so has not said so yet.
        self.ending.store(true, Ordering::Release);
        if !is_first {
            return discard(error);
        }
        self.call_attention();
        self.ended.notify_all();
        let listeners = std::mem::take(&mut lock(&self.listeners).waiting);
        listeners
            .into_values()
            .for_each(|listener| listener(&error));
        if let Some(notify) = &self.on_ending {
            notify(&error);
        }
    }

    pub(crate) fn error(&self) -> Option<Error> {
        lock(&self.error).clone()
    }

    pub(crate) fn call_attention(&self) {
        self.attention.fetch_add(1, Ordering::Release);
    }

    /// Makes `attention` change within a [`TICK`].
    pub(crate) fn want_tick(self: &Arc<Self>) {
        if self.ticks_due.swap(2, Ordering::AcqRel) == 0 {
            // Without a clock, work is only placed less promptly.
            let _ = timer::set(Instant::now() + TICK, self, |signal| {
                signal.call_attention();
                (signal.ticks_due.fetch_sub(1, Ordering::AcqRel) > 1).then_some(TICK)
            });
        }
    }

    pub(crate) fn sleep(&self, time: Duration) -> bool {
        let waited = self
            .ended
            .wait_timeout_while(lock(&self.error), time, |error| error.is_none());
        let is_over = waited.unwrap_or_else(PoisonError::into_inner).0.is_some();
        if is_over {
            // As in `end`: whoever has seen the error must find the run ending.
            self.ending.store(true, Ordering::Release);
        }
        !is_over
    }
}

/// What is to be called at the end, each under a number of its own.
#[derive(Default)]
struct Listeners {
    count: u64,
    waiting: BTreeMap<u64, Listener>,
}

type Listener = Box<dyn FnOnce(&Error) + Send>;

/// Withdraws a listener when it is dropped.
pub(crate) struct Listening(Arc<Signal>, u64);

impl Drop for Listening {
    fn drop(&mut self) {
        let _listener = lock(&self.0.listeners).waiting.remove(&self.1);
    }
}

impl Signal {
    /// Calls `listener` when the run ends, or now if it has.
    pub(crate) fn on_end(
        self: &Arc<Self>,
        listener: impl FnOnce(&Error) + Send + 'static,
    ) -> Listening {
        // `end` sets the error before it takes the listeners, so one of the two calls this one.
        let mut listeners = lock(&self.listeners);
        listeners.count += 1;
        let number = listeners.count;
        if let Some(error) = self.error() {
            drop(listeners);
            listener(&error);
        } else {
            listeners.waiting.insert(number, Box::new(listener));
        }
        Listening(self.clone(), number)
    }

    /// A signal that ends with this one while the link lives, and can end alone.
    pub(crate) fn child(self: &Arc<Self>) -> (Arc<Self>, Listening) {
        let child = Arc::new(Self {
            threads: self.threads,
            ..Self::default()
        });
        let theirs = child.clone();
        (child, self.on_end(move |error| theirs.end(error.clone())))
    }
}

impl std::fmt::Debug for Signal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Signal")
            .field("ending", &self.is_ending())
            .finish_non_exhaustive()
    }
}
