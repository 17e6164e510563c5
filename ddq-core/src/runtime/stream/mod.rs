//! Frames that are networks of queues.
//!
//! The rules are plain sequential code over a [`State`], under the frame's lock. They start *tasks*,
//! each some firings of one node on chunks of values, and *sweeps* of operators that must go item by
//! item. A worker takes the lock, hands back the work that it has done, applies the rules, takes the
//! newest work and lets go. So the lock is taken once for a chunk, and never held around a firing.
//!
//! A frame has one job in the executor while it has work that no worker is about to take. It ends
//! when nothing is under way after the rules have been applied. If operators remain then, it is a deadlock.
//!
//! | Module | Its job |
//! |---|---|
//! | [`chunk`], [`channels`], [`storages`], [`agenda`] | values, and the objects that queue them |
//! | [`rules`], [`firing`], [`retire`] | when a node may start, what that changes, and when it retires |
//! | [`task`], [`pipeline`], [`sweep`], [`speculate`] | the work that is done without the lock |
//! | [`pace`], [`predict`], [`ready`] | the cost model, what to guess at, and which worker does what next |
//! | [`waits`], [`report`], [`watch`] | what nodes wait for, errors, and what a recorder is told |

mod agenda;
mod channels;
mod chunk;
mod firing;
mod pace;
mod pipeline;
mod predict;
mod ready;
mod report;
mod retire;
mod rules;
mod speculate;
mod state;
mod storages;
mod sweep;
mod task;
mod waits;
mod watch;

use std::ptr::NonNull;
use std::sync::Arc;

use super::executor::Key;
use super::failure;
use super::observer::Wait;
use super::suspended::{Link, Site, Suspended, calls};
use super::worker::{Job, Worker};
use crate::base::sync::modelled::{Mutex, lock_briefly};
use crate::graph::deadlock;
use crate::graph::draft::{Holder, NodeId};
use crate::operator::error::{Error, ErrorKind};
use crate::operator::kernel::Outcome;
use crate::operator::remote::Frame as _;
use crate::operator::signature::Placement;
use crate::plan::stream::{Body, Plan};
use ready::{Offer, Ready};
use state::{State, Work};
use task::Task;

struct Frame {
    /// To be followed only while the frame has not ended.
    plan: NonNull<Plan>,
    caller: Option<Site>,
    depth: u32,
    shared: Mutex<Shared>,
}

// SAFETY: `plan` stands for a `&Plan`, which is `Send` and `Sync`.
unsafe impl Send for Frame {}
// SAFETY: as above.
unsafe impl Sync for Frame {}

struct Shared {
    state: State,
    /// The firing that it serves. It is `None` once the frame has ended.
    call: Option<Suspended>,
    ready: Ready,
}

/// Why a worker comes to a frame.
enum Visit {
    Finished(Work),
    /// With work that it has not begun, and the resources for it.
    Granted(Work),
    Offered,
    Deferred,
    Other,
}

impl Link for Frame {
    fn caller(&self) -> Option<Site> {
        self.caller
    }
}

pub(super) fn begin(worker: &mut Worker, plan: &Plan, call: Suspended) {
    // SAFETY: a call has the arguments of its callee.
    let mut state = unsafe { State::new(plan, &call.ports) };
    (worker.run.observer.iter()).for_each(|observer| state.begin_watch(plan, observer));
    let frame = Arc::new(Frame {
        plan: plan.into(),
        caller: call.site,
        depth: call.depth,
        shared: Mutex::new(Shared {
            state,
            call: Some(call),
            ready: Ready::default(),
        }),
    });
    frame.drive(worker, Visit::Other);
}

impl Frame {
    fn site(&self, plan: &Plan, node: NodeId) -> Site {
        Site {
            place: (plan.index, node),
            frame: NonNull::from(self as &dyn Link),
        }
    }

    fn job(self: &Arc<Self>, visit: Visit) -> Job {
        let frame = self.clone();
        Box::new(move |worker| frame.drive(worker, visit))
    }

    /// Works on the frame until it has nothing for this worker, or ends.
    fn drive(self: &Arc<Self>, worker: &mut Worker, mut visit: Visit) {
        let mut elsewhere = Vec::new();
        loop {
            let work = match visit {
                Visit::Granted(work) => work,
                visit => match self.exchange(worker, visit, &mut elsewhere) {
                    Some(work) => work,
                    None => return,
                },
            };
            let is_poll = work.is_poll();
            visit = match self.perform(worker, work) {
                Some(work) => Visit::Finished(work),
                // Other work has been left for this worker.
                None if is_poll => Visit::Other,
                None => return,
            }
        }
    }

    /// Hands back what a worker has done, and gives it new work for which it has the resources.
    fn exchange(
        self: &Arc<Self>,
        worker: &mut Worker,
        mut visit: Visit,
        elsewhere: &mut Vec<Work>,
    ) -> Option<Work> {
        let (run, key) = (worker.run, Key::of(self));
        loop {
            let mut shared = lock_briefly(&self.shared);
            shared.call.as_ref()?;
            // SAFETY: the frame has not ended, and cannot while this worker has its lock or its work.
            let plan = unsafe { self.plan.as_ref() };
            match std::mem::replace(&mut visit, Visit::Other) {
                Visit::Finished(Work::Task(task)) => shared.state.finish(plan, run, task),
                Visit::Finished(Work::Sweep(sweep)) => shared.state.finish_sweep(plan, run, sweep),
                Visit::Offered => shared.ready.is_offered = false,
                Visit::Deferred => shared.ready.is_deferred = false,
                Visit::Granted(_) | Visit::Other => {}
            }
            self.report_failures(worker, plan, &mut shared.state);
            if !run.signal.is_ending() {
                shared.state.advance(plan, run);
                self.report_failures(worker, plan, &mut shared.state);
            }
            if shared.state.running == 0 {
                let (call, state) = (shared.call.take()?, std::mem::take(&mut shared.state));
                let is_offered = shared.ready.is_offered;
                drop(shared);
                is_offered.then(|| run.executor.withdraw(key));
                self.end(worker, plan, state, call);
                return None;
            }
            let Shared { state, ready, .. } = &mut *shared;
            let (own, offer) = ready.distribute(worker, plan, &mut state.started, elsewhere);
            drop(shared);

            match offer {
                Some(Offer::Deferred) => run.executor.defer(self.job(Visit::Deferred)),
                Some(Offer::Last) => {
                    run.obey(run.executor.push_last(key, self.job(Visit::Offered)))
                }
                Some(ref offer) => {
                    run.offer(key, self.job(Visit::Offered), *offer == Offer::Urgent)
                }
                None => {}
            }
            // Asked for any earlier, the beats could be over before the job is there.
            if offer.is_some() && run.pool.threads > 1 {
                run.want_beat();
            }
            elsewhere
                .drain(..)
                .for_each(|work| self.send(worker, plan, work));
            let own = own?;
            if run.resources.try_acquire(own.claims(plan)) {
                return Some(own);
            }
            // The lock is taken again, which is safe whether or not the frame has ended by then.
            self.send(worker, plan, own);
        }
    }

    /// Has work done on a thread of its kind, once it has its resources.
    fn send(self: &Arc<Self>, worker: &mut Worker, plan: &Plan, work: Work) {
        let (claims, mut placement) = (work.claims(plan).to_vec(), work.placement(plan));
        if work.is_suspended(plan) && placement.waits() {
            if claims.is_empty() {
                self.perform(worker, work);
                return;
            }
            placement = Placement::Pool;
        }
        (worker.run).post_with(&claims, placement, self.job(Visit::Granted(work)));
    }

    /// Does some work and returns it, unless it only begins here.
    fn perform(self: &Arc<Self>, worker: &mut Worker, mut work: Work) -> Option<Work> {
        // SAFETY: the frame cannot end while this work is under way.
        let (run, plan) = (worker.run, unsafe { self.plan.as_ref() });
        if let (Some(observer), Work::Task(task)) = (&run.observer, &work) {
            let wait = if work.claims(plan).is_empty() {
                Wait::Worker
            } else {
                Wait::Resource
            };
            observer.waited((plan.index, task.node), wait, observer.now() - task.since);
        }
        let is_suspended = work.is_suspended(plan);
        let failure = match work {
            Work::Task(task) if is_suspended => {
                self.suspend(worker, plan, task);
                return None;
            }
            Work::Task(mut task) => {
                let result = task.run(plan, worker);
                if task.is_poll && task.outcome.is_none() && result.is_ok() {
                    self.suspend(worker, plan, task);
                    return None;
                }
                task.close(plan, result.is_err() || run.signal.is_ending());
                work = Work::Task(task);
                result
            }
            Work::Sweep(ref mut sweep) => sweep.run(plan, worker),
        };
        if let Err((node, cause)) = failure {
            worker.fail(self.site(plan, node), cause);
        }
        run.release(work.claims(plan));
        Some(work)
    }

    fn suspend(self: &Arc<Self>, worker: &mut Worker, plan: &Plan, mut task: Box<Task>) {
        let (node, frame, start) = (plan.node(task.node), self.clone(), worker.run.now());
        let (site, state, ports, emits) = (
            self.site(plan, task.node),
            task.state.0,
            task.ports(),
            task.emits,
        );
        let then = move |worker: &mut Worker, outcome: Option<Outcome>| {
            // SAFETY: the frame cannot end while this task is under way.
            let plan = unsafe { frame.plan.as_ref() };
            outcome.inspect(|&outcome| task.complete(plan, outcome));
            task.sample.time = worker.run.now() - start;
            task.close(plan, !task.is_poll || worker.run.signal.is_ending());
            worker.run.release(plan.claims(task.node));
            frame.drive(worker, Visit::Finished(Work::Task(task)));
        };
        let firing = Suspended {
            site: Some(site),
            depth: self.depth + 1,
            state,
            ports,
            emits,
            then: Box::new(then),
        };
        match &node.body {
            Body::Call(callee) => firing.call(worker, *callee),
            _ if worker.run.signal.is_ending() => firing.resume(worker, None),
            Body::Kernel(kernel) => {
                // The run may end before `launch` returns, and its plans with it.
                let kernel = kernel.clone();
                firing.launch(worker.run, &*kernel)
            }
            Body::Pipeline(_) | Body::Absorbed => unreachable!("a pipeline is never suspended"),
        }
    }

    /// Ends the run if the user's code has failed while the frame was locked, or in a destructor.
    #[inline]
    fn report_failures(&self, worker: &Worker, plan: &Plan, state: &mut State) {
        let (signal, calls) = (&worker.run.signal, || calls(worker.plans(), self.caller));
        if let Some((holder, cause)) = state.failure.take() {
            signal.end(failure::failed(&plan.draft, holder, cause, calls()));
        }
        match state.channels.panics.0.take() {
            // Only the first error counts, and wording one costs as much as its calls are deep.
            Some((_, cause)) if signal.is_ending() => crate::operator::error::discard(cause),
            Some((holder, cause)) => {
                signal.end(failure::drop_failed(&plan.draft, holder, cause, calls()))
            }
            None => {}
        }
    }

    /// Gives the results to the caller unless the run is ending, and drops everything else.
    fn end(&self, worker: &mut Worker, plan: &Plan, mut state: State, call: Suspended) {
        let signal = &worker.run.signal;
        if !signal.is_ending() {
            if state.live > 0 {
                let live = waits::Locked(plan, &mut state).live();
                let problem = deadlock::report(&worker.plans().checked[plan.index], live);
                let problem = failure::with_calls(problem, calls(worker.plans(), self.caller));
                signal.end(Error::new(ErrorKind::Deadlock, vec![problem], None));
            } else if let Some(error) = call
                .site
                .is_none()
                .then(|| report::missing_results(plan, &state))
                .flatten()
            {
                signal.end(error);
            }
        }
        if state.watch.is_some() {
            state.end_watch(plan);
        }
        let results = state.clear(plan);
        self.report_failures(worker, plan, &mut state);
        let outcome = if signal.is_ending() {
            for (&result, chunk) in plan.draft.results.iter().zip(results) {
                (state.channels.panics).note(
                    Holder::Object(result),
                    chunk.map_or(Ok(()), |it| it.release()),
                );
            }
            self.report_failures(worker, plan, &mut state);
            Outcome::FAILED | Outcome::SKIP_ALL
        } else {
            // SAFETY: the call has room for the results after its arguments.
            unsafe { state::return_results(plan, results, &call.ports[plan.parameters.len()..]) }
        };
        call.resume(worker, Some(outcome));
    }
}
