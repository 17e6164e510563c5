//! Runs plans. `docs/architecture.md` follows a value through it.
//!
//! | Module | Its job |
//! |---|---|
//! | [`executor`], [`pool`], [`blocking`] | one queue of jobs for a run, and the threads that take them |
//! | [`resources`] | named resources |
//! | [`run`], [`worker`] | what a run's threads share, and what each keeps to itself |
//! | [`suspended`], [`futures`] | firings that hold no thread: calls, futures and trips |
//! | [`dag`], [`stream`] | the two kinds of frame, which is one run or call of one graph |
//! | [`failure`], [`observer`] | errors, and what a recorder is told |
//!
//! A frame always has a job, a firing under way or a worker, until it ends and resumes its caller.
//! So a run ends with its first frame, and nothing counts the jobs.

mod blocking;
mod dag;
mod executor;
pub(crate) mod failure;
mod futures;
pub(crate) mod observer;
pub(crate) mod pool;
mod resources;
mod run;
#[allow(missing_docs, reason = "exported only by `raw`")]
pub(crate) mod shake;
mod stream;
mod suspended;
mod worker;

use std::sync::Arc;
use std::task::{Poll, Waker};

pub(crate) use run::{Settings, WhileIdle};

use crate::operator::error::Error;
use crate::plan::{Plan, Plans};
use pool::Pool;
use run::Run;
use suspended::Suspended;
use worker::Worker;

/// Runs the first of `plans` to its end, with this thread as one of the workers.
///
/// # Safety
/// As for [`Program::run`](crate::program::Program::run).
pub(crate) unsafe fn run(
    plans: &Plans,
    ports: &[*mut u8],
    pool: Pool,
    settings: Settings,
) -> Result<(), Error> {
    pool.enter(|pool| {
        // SAFETY: the plans and the ports outlive this call, which outlasts the run.
        let run = unsafe { Run::new(plans, pool, settings, begin, true) };
        let root = Suspended::root(
            ports,
            Box::new(|worker, outcome| worker.run.finish(outcome)),
        );
        Worker::serve_as_caller(&run, |worker| begin(worker, 0, root));
        // SAFETY: the run is over.
        unsafe { run.conclude(ports) }
    })
}

/// A run that has no thread of its own. Its workers all come from the pool.
pub struct Started {
    run: Arc<Run>,
}

/// Starts the first of `plans`. `done` is called once, on some worker, when all values and states
/// have been dropped.
///
/// # Safety
/// As for [`Program::run`](crate::program::Program::run). The plans, the arguments and the room for
/// the results stay where they are until `done` is called.
pub(crate) unsafe fn start(
    plans: &Plans,
    ports: &[*mut u8],
    pool: Pool,
    settings: Settings,
    done: impl FnOnce(Result<(), Error>) + Send + 'static,
) -> Started {
    // SAFETY: the caller keeps the plans.
    let run = unsafe { Run::new(plans, pool.detached(), settings, begin, false) };
    let own = Suspended::root(ports, Box::new(|_, _| {}));
    let finish = move |worker: &mut Worker, outcome| {
        let own = own;
        worker.run.finish(outcome);
        // SAFETY: the run is over.
        done(unsafe { worker.run.conclude(&own.ports) })
    };
    let root = Suspended::root(ports, Box::new(finish));
    run.push(Box::new(|worker| begin(worker, 0, root)), true);
    Started { run }
}

impl Started {
    /// Polls the run's futures on this thread, and has `waker` woken when they want that again.
    /// It is ready once the run is over.
    pub fn poll(&self, waker: &Waker) -> Poll<()> {
        Worker::serve_as_poller(&self.run, waker)
    }
}

/// From now on the workers poll the futures, or drop them if the run is ending.
impl Drop for Started {
    fn drop(&mut self) {
        self.run.obey(self.run.executor.leave_home());
    }
}

/// Begins a frame of the graph of this index.
fn begin(worker: &mut Worker, graph: usize, call: Suspended) {
    match &worker.plans().graphs[graph] {
        Plan::Dag(plan) => dag::begin(worker, plan, call),
        Plan::Stream(plan) => stream::begin(worker, plan, call),
    }
}
