//! How a run learns that it must end, or look up from its work.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use crate::base::sync::lock;
use crate::base::sync::modelled::atomic::AtomicBool;
use crate::base::timer;
use crate::operator::backlog::Backlogs;
use crate::operator::error::{Error, ErrorKind, discard};

pub(crate) type OnEnding = Arc<dyn Fn(&Error) + Send + Sync>;

/// Tells whether a run's heart has beaten since some moment.
#[derive(Clone, Copy, Debug)]
pub struct Pulse<'a> {
    beats: &'a AtomicU32,
    seen: u32,
}

impl Pulse<'_> {
    #[inline(always)]
    pub(crate) fn has_beaten(self) -> bool {
        self.beats.load(Ordering::Relaxed) != self.seen
    }
}

#[derive(Default)]
pub(crate) struct Signal {
    ending: AtomicBool,
    /// Changes with each heartbeat, and when the run ends.
    beats: AtomicU32,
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
    pub(crate) fn new(threads: usize, on_ending: Option<OnEnding>) -> Arc<Self> {
        Arc::new(Self {
            on_ending,
            threads,
            ..Self::default()
        })
    }

    /// Ends the run after this long.
    pub(crate) fn end_after(self: &Arc<Self>, timeout: Duration) {
        let Some(deadline) = Instant::now().checked_add(timeout) else {
            return;
        };
        let alarm = timer::set(deadline, self, move |signal| {
            let message = format!("the run took longer than its timeout of {timeout:?}");
            signal.end(Error::plain(ErrorKind::TimedOut, message));
            None
        });
        if let Err(cause) = alarm {
            let message = format!("no thread could be started to watch the timeout: {cause}");
            self.end(Error::plain(ErrorKind::Limit, message));
        }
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
        self.beat();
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

    /// Has each batch and sweep under way return to the scheduler.
    pub(crate) fn beat(&self) {
        self.beats.fetch_add(1, Ordering::Release);
    }

    /// Whoever takes this and then finds that the run is not ending will feel its end as a beat.
    #[inline]
    pub(crate) fn pulse(&self) -> Pulse<'_> {
        Pulse {
            beats: &self.beats,
            seen: self.beats.load(Ordering::Acquire),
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
