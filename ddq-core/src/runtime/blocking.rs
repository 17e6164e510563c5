//! Threads outside the pool, for what may block. There is one for each such job under way.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::executor::SEARCH;
use crate::base::sync::lock;
use crate::base::sync::modelled::spin_until;

/// How long a thread waits for another job before it ends.
const LINGER: Duration = Duration::from_secs(1);

/// It says whether its thread is fit for further jobs.
type Job = Box<dyn FnOnce() -> ControlFlow<()> + Send>;

/// There are never more jobs than idle threads.
struct State {
    jobs: VecDeque<Job>,
    idle: usize,
    /// Those of the idle ones that must be woken.
    asleep: usize,
}

static STATE: Mutex<State> = Mutex::new(State {
    jobs: VecDeque::new(),
    idle: 0,
    asleep: 0,
});
static HAS_JOBS: AtomicBool = AtomicBool::new(false);
static ARRIVED: Condvar = Condvar::new();

/// Gives `value` to `job` on a thread of its own, or gives it back. A new thread gets this much `stack`.
pub(super) fn spawn<T: Send + 'static>(
    stack: usize,
    value: T,
    job: fn(T) -> ControlFlow<()>,
) -> Result<(), (T, std::io::Error)> {
    let mut state = lock(&STATE);
    if state.jobs.len() == state.idle {
        let builder = std::thread::Builder::new().name("ddq-blocking".into());
        if let Err(cause) = builder.stack_size(stack).spawn(serve) {
            return Err((value, cause));
        }
        state.idle += 1;
    }
    state.jobs.push_back(Box::new(move || job(value)));
    HAS_JOBS.store(true, Relaxed);
    if state.jobs.len() > state.idle - state.asleep {
        drop(state);
        ARRIVED.notify_one();
    }
    Ok(())
}

fn serve() {
    loop {
        spin_until(SEARCH, || HAS_JOBS.load(Relaxed));
        let mut state = lock(&STATE);
        state.asleep += 1;
        let waited = ARRIVED.wait_timeout_while(state, LINGER, |state| state.jobs.is_empty());
        state = waited.unwrap_or_else(PoisonError::into_inner).0;
        (state.idle, state.asleep) = (state.idle - 1, state.asleep - 1);
        let job = state.jobs.pop_front();
        HAS_JOBS.store(!state.jobs.is_empty(), Relaxed);
        drop(state);
        if job.is_none_or(|job| job().is_break()) {
            return;
        }
        lock(&STATE).idle += 1;
    }
}
