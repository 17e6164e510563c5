//! What all the frames and workers of one run share.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::crew::Crew;
use super::frame::Held;
use super::gate::Gate;
use super::task::Task;
use super::worker::{Scratch, Worker};
use crate::base::sync::lock;
use crate::base::timer;
use crate::observe::{self, Ledger};
use crate::operator::backlog::Backlogs;
use crate::operator::error::{Error, catch};
use crate::operator::signal::{Signal, TICK};
use crate::options::Options;
use crate::plan::{Plan, Plans};
use crate::pool::{self, Pool};
use crate::shake::Shake;

pub(super) struct Run {
    plans: *const Plans,
    pub(super) signal: Arc<Signal>,
    pub(super) pool: Pool,
    pub(super) crew: Crew<Job>,
    pub(super) gate: Gate<Box<Task>>,
    /// Whether two firings can be under way at once, so that it matters what they cost.
    pub(super) parallel: bool,
    pub(super) call_depth: u32,
    pub(super) shake: Option<Arc<Shake>>,
    pub(super) ledger: Option<Arc<Ledger>>,
    pub(super) while_idle: Option<crate::options::WhileIdle>,
    /// What workers that have left had warmed up.
    pub(super) scratch: Mutex<Vec<Scratch>>,
    /// Whether the results were written.
    pub(super) succeeded: Mutex<bool>,
}

// SAFETY: `plans` stands for a `&Plans`, which is `Send` and `Sync`.
unsafe impl Send for Run {}
// SAFETY: as above.
unsafe impl Sync for Run {}

pub(super) enum Job {
    Task(Box<Task>),
    /// A frame that gave way to other jobs.
    Resume(Held),
}

/// Runs the first of `plans` to its end.
///
/// # Safety
/// As for [`Program::run`](crate::program::Program::run).
pub(crate) unsafe fn run(
    plans: &Plans,
    ports: &[*mut u8],
    pool: Pool,
    options: &Options,
) -> Result<(), Error> {
    let recorder = observe::recorder_for(options);
    let session =
        recorder.and_then(|recorder| recorder.begin(plans, options.as_written, pool.threads));
    let run = Arc::new(Run {
        plans,
        signal: Signal::new(options, pool.threads),
        crew: Crew::new(pool.threads),
        gate: Gate::new(&plans.resources),
        parallel: pool.threads > 1 || plans.blocks,
        call_depth: options.call_depth_or_default(),
        shake: options.shake.clone(),
        ledger: session.as_ref().map(|session| session.ledger.clone()),
        while_idle: options.while_idle.clone(),
        scratch: Mutex::default(),
        succeeded: Mutex::new(false),
        pool,
    });
    // A recorded firing must take as long as its work does, and a thread that serves other ranks
    // must not wait for kernels when it sends a buffer.
    let backlogs = (session.is_none() && options.while_idle.is_none())
        .then(|| run.signal.backlogs.get_or_init(Backlogs::default));
    let mut call = Box::<Task>::default();
    call.ports.extend_from_slice(ports);
    Worker::serve_as_caller(run.clone(), call);
    let succeeded = *lock(&run.succeeded);
    let waited = backlogs.is_some_and(|backlogs| backlogs.finish(&run.signal));
    if succeeded {
        if !(waited && run.signal.is_ending()) {
            return Ok(());
        }
        // SAFETY: the run has written its results.
        unsafe { drop_results(&plans.graphs[0], ports) };
    }
    Err(run.signal.error().expect("a run that fails has an error"))
}

/// A run that fails gives no results to its caller.
///
/// # Safety
/// `ports` are those of the run, and each result has been written.
pub(super) unsafe fn drop_results(plan: &Plan, ports: &[*mut u8]) {
    for (&result, &value) in (plan.draft.results.iter()).zip(&ports[plan.parameters.len()..]) {
        // SAFETY: as the caller promises.
        let _ = catch(|| unsafe { plan.object(result).ty.drop_in_place(value) });
    }
}

impl Run {
    /// Helpers can outlive the call that lent the plans, so only a worker with work may look at them.
    ///
    /// # Safety
    /// The result is used only while the user has a task or a baton of this run, which cannot end until then.
    #[inline]
    pub(super) unsafe fn plans<'a>(&self) -> &'a Plans {
        // SAFETY: `run` borrows them until the run has ended.
        unsafe { &*self.plans }
    }

    /// Gets one more worker to look at the queues, if there is one to be had.
    pub(super) fn call_for_help(self: &Arc<Self>) {
        if !self.crew.wake_caller()
            && self.pool.threads > 1
            && self.pool.is_reachable()
            && let Some(seat) = self.crew.reserve_seat()
        {
            let run = self.clone();
            self.pool.spawn(move || run.help(seat));
        }
    }

    fn help(self: Arc<Self>, seat: usize) {
        self.crew.stop_searching();
        let inside_operator = pool::is_working();
        if !inside_operator && !self.crew.is_over() {
            Worker::serve_as_helper(self.clone(), seat);
        }
        self.crew.vacate(seat);
        if !self.crew.has_jobs() {
            return;
        }
        if !inside_operator {
            return self.call_for_help();
        }
        // Sent for at once, the next helper would likely land on this thread too.
        let _ = timer::set(Instant::now() + TICK, &self, |run| {
            if run.crew.has_jobs() {
                run.call_for_help();
            }
            None
        });
    }
}
