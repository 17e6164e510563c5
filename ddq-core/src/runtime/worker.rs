//! What one thread keeps to itself while it works for a run, and how it gets its jobs.

use std::any::Any;
use std::cell::Cell;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use super::executor::SEARCH;
use super::observer::Track;
use super::run::Run;
use crate::operator::kernel::Context;
use crate::operator::remote::Idle;
use crate::operator::signal::Signal;
use crate::operator::signature::Placement;
use crate::plan::Plans;

/// The longest that an idle caller on a pool thread leaves that pool's jobs alone.
const LONGEST_NAP: Duration = Duration::from_millis(4);

/// How many jobs an async task does before it lets its runtime's other tasks in.
const JOBS_IN_A_POLL: usize = 128;

pub(super) type Job = Box<dyn FnOnce(&mut Worker) + Send>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// The thread that started the run: it is home, and one of the pool's workers.
    Caller,
    Helper,
    /// A thread outside the pool.
    Blocking,
    /// The async task that awaits the run: it is home, and nothing else.
    Poller,
}

pub(super) struct Worker<'a> {
    pub(super) run: &'a Arc<Run>,
    pub(super) role: Role,
    pub(super) context: Context,
    pub(super) track: Option<Box<dyn Track>>,
    /// Nanoseconds of work since it last let others in.
    pub(super) busy: u64,
    /// What a kind of frame keeps from one job to the next.
    pub(super) cache: Option<Box<dyn Any>>,
    /// The job to go on with. It keeps a chain of returns off the stack.
    next: Option<Job>,
}

#[cfg(not(ddq_loom))]
thread_local!(static CURRENT: Cell<*const Run> = const { Cell::new(std::ptr::null()) });
#[cfg(ddq_loom)]
loom::thread_local!(static CURRENT: Cell<*const Run> = Cell::new(std::ptr::null()));

/// The signal of the run that this thread works for. If there is one and rayon starts a job here
/// all the same, then an operator waits inside rayon, and no other operator may run on top of it.
pub(super) fn current_signal() -> Option<Arc<Signal>> {
    // SAFETY: `working_for` sets it only while it borrows the run.
    unsafe { CURRENT.with(Cell::get).as_ref() }.map(|run| run.signal.clone())
}

fn working_for<T>(run: Option<&Run>, code: impl FnOnce() -> T) -> T {
    /// The scheduler catches all of the user's panics. After one of its own, other threads could
    /// still be using what the caller lent to the run, so unwinding would be unsound.
    struct AbortOnUnwind;
    impl Drop for AbortOnUnwind {
        fn drop(&mut self) {
            // A model reports what it finds by unwinding.
            if !cfg!(ddq_loom) {
                std::process::abort();
            }
        }
    }
    let run = run.map_or(std::ptr::null(), std::ptr::from_ref);
    let (before, guard) = (CURRENT.with(|it| it.replace(run)), AbortOnUnwind);
    let result = code();
    std::mem::forget(guard);
    CURRENT.with(|it| it.set(before));
    result
}

/// Runs one job of the pool that this thread belongs to, and says whether there was one.
fn serve_pool() -> bool {
    working_for(None, rayon::yield_now) == Some(rayon::Yield::Executed)
}

impl<'a> Worker<'a> {
    fn serve<T>(run: &'a Arc<Run>, role: Role, work: impl FnOnce(&mut Self) -> T) -> T {
        let mut worker = Self {
            run,
            role,
            context: Context::new(run.signal.clone()),
            track: (run.observer.clone()).map(|it| it.track(role == Role::Blocking)),
            busy: 0,
            cache: None,
            next: None,
        };
        working_for(Some(run), || work(&mut worker))
    }

    /// Does `first`, and works until the run is over.
    pub(super) fn serve_as_caller(run: &'a Arc<Run>, first: impl FnOnce(&mut Worker)) {
        let serves_pool = run.pool.includes_caller() && current_signal().is_none();
        let patience = if run.while_idle.is_some() {
            Duration::ZERO
        } else {
            SEARCH
        };
        Self::serve(run, Role::Caller, |worker| {
            worker.perform(first);
            let mut nap = LONGEST_NAP / 64;
            while !run.executor.is_over() {
                if let Some(job) = worker.find_job(patience) {
                    worker.perform(job);
                } else if run.executor.is_over() {
                    return;
                } else if let Some(poll) = &run.while_idle {
                    match poll() {
                        Idle::Complete(returned) => returned.arrive(Placement::Home),
                        Idle::Nap(Duration::ZERO) => {}
                        Idle::Nap(nap) => run.executor.sleep(Some(nap)),
                    }
                } else if !serves_pool {
                    run.executor.sleep(None);
                } else if !serve_pool() {
                    run.executor.sleep(Some(nap));
                    nap = LONGEST_NAP.min(nap * 2);
                }
            }
        });
    }

    /// Works until jobs run out, and then returns the thread to rayon.
    pub(super) fn serve_as_helper(run: &'a Arc<Run>) {
        if current_signal().is_some() {
            // Sent for at once, the next helper would likely land on this thread too.
            run.executor.decline();
            return run.want_beat();
        }
        Self::serve(run, Role::Helper, |worker| {
            let (mut job, summons) = run.executor.search(false, SEARCH);
            run.obey(summons);
            while let Some(found) = job {
                worker.perform(found);
                if worker.is_tired() {
                    worker.busy = 0;
                    serve_pool();
                }
                job = worker.find_job(SEARCH);
            }
        });
    }

    /// Does a job that may block, and those that follow from it.
    pub(super) fn serve_outside(run: &'a Arc<Run>, job: Job) {
        Self::serve(run, Role::Blocking, |worker| worker.perform(job));
    }

    pub(super) fn serve_as_poller(run: &'a Arc<Run>, waker: &Waker) -> Poll<()> {
        Self::serve(run, Role::Poller, |worker| {
            for _ in 0..JOBS_IN_A_POLL {
                match run.executor.poll_home(waker) {
                    Some(job) => worker.perform(job),
                    None if run.executor.is_over() => return Poll::Ready(()),
                    None => return Poll::Pending,
                }
            }
            waker.wake_by_ref();
            Poll::Pending
        })
    }

    fn find_job(&mut self, patience: Duration) -> Option<Job> {
        let (run, is_home) = (self.run, self.role == Role::Caller);
        let (job, summons) = match run.executor.take(is_home) {
            (None, _) => run.executor.search(is_home, patience),
            found => found,
        };
        run.obey(summons);
        job
    }

    fn perform(&mut self, job: impl FnOnce(&mut Worker)) {
        job(self);
        while let Some(job) = self.next.take() {
            job(self);
        }
    }

    /// Does a job as soon as the present one has ended, which it is about to.
    pub(super) fn continue_with(&mut self, job: Job) {
        if let Some(other) = self.next.replace(job) {
            self.run.push(other, true);
        }
    }

    /// Whether it has worked for so long that other jobs, the host's too, should get a turn.
    pub(super) fn is_tired(&self) -> bool {
        self.busy > 4_000_000 && !cfg!(ddq_loom)
    }

    /// Whether it is the caller, on a thread that no pool counts on.
    pub(super) fn is_free_to_block(&self) -> bool {
        self.role == Role::Caller && rayon::current_thread_index().is_none() && !cfg!(ddq_loom)
    }

    pub(super) fn is_in_pool(&self) -> bool {
        matches!(self.role, Role::Caller | Role::Helper)
    }

    #[inline]
    pub(super) fn can_fire(&self, placement: Placement) -> bool {
        match placement {
            Placement::Pool => self.is_in_pool(),
            Placement::Home | Placement::Async => matches!(self.role, Role::Caller | Role::Poller),
            Placement::Blocking => self.role == Role::Blocking,
        }
    }

    /// The plans, for a worker that keeps a frame from ending.
    #[inline]
    pub(super) fn plans<'p>(&self) -> &'p Plans {
        // SAFETY: each function that calls this has a firing or a block of a frame, or has locked
        // one that has not ended. It does not look at the plans once it has given that away.
        unsafe { self.run.plans() }
    }
}
