//! Threads outside the pool, for operators that block. There is one for each such firing under way.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::run::Run;
use super::task::Task;
use super::worker::Worker;
use crate::base::sync::lock;

/// How long a thread waits for another firing before it ends.
const LINGER: Duration = Duration::from_secs(1);

/// There are never more errands than idle threads.
struct Outside {
    errands: VecDeque<(Arc<Run>, Box<Task>)>,
    idle: usize,
}

static OUTSIDE: Mutex<Outside> = Mutex::new(Outside {
    errands: VecDeque::new(),
    idle: 0,
});
static ARRIVED: Condvar = Condvar::new();

thread_local! {
    static PROMPT: Cell<bool> = const { Cell::new(false) };
}

/// Called within a firing of a blocking operator, says that its next firing will be quick, as when
/// it has the next line in a buffer. That firing then needs no thread of its own.
#[inline]
pub fn next_firing_is_prompt() {
    PROMPT.set(true);
}

/// Whether that has been said on this thread since the last call.
#[inline]
pub(super) fn take_promptness() -> bool {
    PROMPT.replace(false)
}

/// Starts a task on a thread of its own, or gives it back.
pub(super) fn start(run: &Arc<Run>, task: Box<Task>) -> Result<(), (Box<Task>, std::io::Error)> {
    let mut outside = lock(&OUTSIDE);
    if outside.errands.len() == outside.idle {
        if let Err(cause) = std::thread::Builder::new()
            .name("ddq-blocking".into())
            .spawn(serve)
        {
            return Err((task, cause));
        }
        outside.idle += 1;
    }
    outside.errands.push_back((run.clone(), task));
    drop(outside);
    ARRIVED.notify_one();
    Ok(())
}

fn serve() {
    let mut outside = lock(&OUTSIDE);
    loop {
        let waited =
            ARRIVED.wait_timeout_while(outside, LINGER, |outside| outside.errands.is_empty());
        outside = waited.unwrap_or_else(PoisonError::into_inner).0;
        outside.idle -= 1;
        let Some((run, task)) = outside.errands.pop_front() else {
            return;
        };
        drop(outside);
        Worker::serve_outside(run, task);
        outside = lock(&OUTSIDE);
        outside.idle += 1;
    }
}
