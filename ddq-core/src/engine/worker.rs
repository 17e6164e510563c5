//! What a thread does for a run: take a job, fire it, and drive the frame that it returns to.

use std::sync::Arc;
use std::time::Duration;

use super::blocking;
use super::cells::Holder;
use super::crew::{CALLER, Lane};
use super::frame::{Frame, Held};
use super::report;
use super::run::{Job, Run};
use super::sweeping::Sweeper;
use super::task::Task;
use super::trip::{Idle, Returned, Trip};
use super::watch::Stopwatch;
use crate::base::sync::lock;
use crate::base::sync::modelled::Instant;
use crate::operator::error::{Cause, Error, ErrorKind};
use crate::operator::kernel::Context;
use crate::operator::signature::Placement;
use crate::plan::{Body, Node, Plan, Plans};
use crate::pool;
use crate::spare::SpareFrames;

mod drive;
mod lifetime;
mod speculate;

/// The longest that an idle caller on a pool thread leaves that pool's jobs alone.
const LONGEST_NAP: Duration = Duration::from_millis(4);

pub(super) struct Worker {
    pub(super) run: Arc<Run>,
    /// `None` on a thread outside the pool.
    seat: Option<usize>,
    pub(super) context: Context,
    pub(super) scratch: Scratch,
    stopwatch: Option<Stopwatch>,
}

/// A worker's memory, which it reuses and hands on.
#[derive(Default)]
#[expect(clippy::vec_box, reason = "tasks travel in their boxes")]
pub(super) struct Scratch {
    /// Tasks that it has started and not yet handed out.
    started: Vec<Box<Task>>,
    mail: Vec<Box<Task>>,
    frames: SpareFrames<Held>,
    pub(super) sweeper: Sweeper,
    /// Picks the firings that are timed.
    dice: u32,
}

impl Worker {
    fn serve(run: Arc<Run>, seat: Option<usize>, work: impl FnOnce(&mut Self)) {
        let scratch = lock(&run.scratch).pop().unwrap_or_default();
        let mut worker = Self {
            context: Context::new(run.signal.clone()),
            stopwatch: (run.ledger.as_ref()).map(|ledger| Stopwatch::new(ledger, seat.is_none())),
            run,
            seat,
            scratch,
        };
        pool::set_working(true, || work(&mut worker));
        if !worker.run.crew.is_over() {
            lock(&worker.run.scratch).push(worker.scratch);
        }
    }

    /// Starts the run with `call`, and works until it is over.
    pub(super) fn serve_as_caller(run: Arc<Run>, call: Box<Task>) {
        let serves_pool = run.pool.includes_caller() && !pool::is_working();
        Self::serve(run, Some(CALLER), |worker| {
            let root = worker.begin_frame(0, 0, call);
            worker.perform(Job::Resume(root));
            let mut nap = LONGEST_NAP / 64;
            while !worker.run.crew.is_over() {
                worker.work_while_jobs_come(CALLER);
                if let Some(poll) = &worker.run.while_idle {
                    match poll() {
                        Idle::Complete(Returned(Trip { run, task })) => {
                            assert!(Arc::ptr_eq(&run, &worker.run), "it is another run's trip");
                            worker.perform(Job::Task(task));
                        }
                        Idle::Nap(Duration::ZERO) => {}
                        Idle::Nap(nap) => worker.run.crew.sleep(Some(nap)),
                    }
                } else if !serves_pool {
                    worker.run.crew.sleep(None);
                } else if !worker.run.crew.is_over()
                    && pool::set_working(false, rayon::yield_now) != Some(rayon::Yield::Executed)
                {
                    worker.run.crew.sleep(Some(nap));
                    nap = LONGEST_NAP.min(nap * 2);
                }
            }
        });
    }

    /// Works until jobs run out, and then returns the thread to rayon.
    pub(super) fn serve_as_helper(run: Arc<Run>, seat: usize) {
        Self::serve(run, Some(seat), |worker| worker.work_while_jobs_come(seat));
    }

    /// Fires a task that may block, and those that follow from it.
    pub(super) fn serve_outside(run: Arc<Run>, task: Box<Task>) {
        Self::serve(run, None, |worker| worker.perform(Job::Task(task)));
    }

    fn work_while_jobs_come(&mut self, seat: usize) {
        let mut worked = self.seat != Some(CALLER) || !self.run.pool.includes_caller();
        let searches = seat != CALLER || self.run.while_idle.is_none();
        while let Some(job) = self.run.crew.take(seat).or_else(|| {
            (worked && searches)
                .then(|| self.run.crew.search(seat))
                .flatten()
        }) {
            if self.run.pool.threads > 1 && self.run.crew.has_jobs() {
                self.run.call_for_help();
            }
            self.perform(job);
            worked = true;
        }
    }

    /// Does a job, and then for as long as there is one, a task that follows from it.
    fn perform(&mut self, job: Job) {
        let mut next = Some(job);
        while let Some(job) = next {
            let mut held = match job {
                Job::Task(task) => self.run_task(task),
                Job::Resume(held) => Some(held),
            };
            while let Some(frame) = held {
                held = self.drive(frame);
            }
            next = self.hand_out(true).map(Job::Task);
        }
    }

    /// The plans, for a worker that has a task or a baton.
    #[inline]
    fn plans<'a>(&self) -> &'a Plans {
        // SAFETY: each function of a worker that calls this has a task or a baton, and does not
        // look at the plans once it has given that away.
        unsafe { self.run.plans() }
    }

    /// Returns the frame to go on with, if this worker gets one.
    fn run_task(&mut self, mut task: Box<Task>) -> Option<Held> {
        let plan = &self.plans().graphs[task.plan];
        match plan.node(task.node).body {
            Body::Call(callee) => return self.call(callee, task),
            Body::Kernel(_) => {
                let frame = task
                    .frame
                    .take()
                    .expect("a task away from its frame knows it");
                // The end of a trip says nothing about what the firing cost.
                let timed = self.run.parallel && task.arrival.is_none();
                self.fire(plan, &frame, &mut task, timed);
                task.frame = Some(frame);
            }
        }
        self.send_back(task)
    }

    /// Fires a task that holds its resources, and gives those back.
    #[inline]
    fn fire(&mut self, plan: &Plan, frame: &Frame, task: &mut Task, timed: bool) {
        let node = plan.node(task.node);
        if let Some(stopwatch) = &mut self.stopwatch {
            stopwatch.start(task);
        }
        let start = timed.then(Instant::now);
        let blocks = node.signature.placement.waits();
        if blocks {
            blocking::take_promptness();
        }
        let failed = task.fire(node, &mut self.context);
        task.prompt = blocks && blocking::take_promptness() && node.remote().is_none();
        if failed {
            let cause = self.context.take_cause();
            match task.guess || node.ahead.tentative {
                true => task.cause = Some(cause),
                false => self.fail(plan, frame, Holder::State(task.node), cause),
            }
        }
        if let Some(start) = start {
            let (firings, shake) = (task.outcomes.len(), self.run.shake.as_ref());
            let made_up = shake.map(|shake| shake.cost(task.node.index()) * firings as u32);
            node.record_cost(made_up.unwrap_or_else(|| start.elapsed()), firings);
        }
        if let Some(stopwatch) = &mut self.stopwatch {
            stopwatch.stop(plan, task, self.context.elsewhere.take());
        }
        if task.admitted {
            let (plans, first) = (self.plans(), self.scratch.started.len());
            let claims = |task: &Task| plans.graphs[task.plan].claims(task.node);
            self.run
                .gate
                .leave(claims(task), |task| claims(task), &mut self.scratch.started);
            self.scratch.started[first..]
                .iter_mut()
                .for_each(|task| task.admitted = true);
        }
    }

    /// Ends the run because the user's code failed.
    #[cold]
    pub(super) fn fail(&self, plan: &Plan, frame: &Frame, holder: Holder, cause: Cause) {
        self.run
            .signal
            .end(report::failure(self.plans(), plan, frame, holder, cause));
    }

    /// Returns a finished task to its frame, and takes that frame over if nobody holds it.
    fn send_back(&mut self, mut task: Box<Task>) -> Option<Held> {
        let frame = task
            .frame
            .take()
            .expect("a task away from its frame knows it");
        let Some((mut state, task)) = frame.baton.post(task) else {
            self.run.signal.call_attention();
            return None;
        };
        let plan = &self.plans().graphs[state.plan];
        state.finish(plan, task, self.context.is_ending());
        Some(Held { frame, state })
    }

    fn can_run(&self, node: &Node) -> bool {
        match node.signature.placement {
            Placement::Pool => self.seat.is_some(),
            Placement::Home => self.is_home(),
            Placement::Blocking | Placement::Async => {
                self.seat.is_none() && node.remote().is_none()
            }
        }
    }

    pub(super) fn is_home(&self) -> bool {
        self.seat == Some(CALLER)
    }

    /// Sends the started tasks where they belong. With `keep_one`, it returns the most urgent that
    /// this worker can run itself, unless older jobs wait here.
    pub(super) fn hand_out(&mut self, keep_one: bool) -> Option<Box<Task>> {
        if self.scratch.started.is_empty() {
            return None;
        }
        let keep_one = keep_one
            && self
                .seat
                .is_none_or(|seat| !self.run.crew.has_backlog(seat));
        let mut started = std::mem::take(&mut self.scratch.started);
        let (mut kept, mut queued) = (None::<Box<Task>>, false);
        for task in started.drain(..) {
            let Some(task) = self.admit(task) else {
                continue;
            };
            let height = |task: &Task| self.node_of(task).height;
            let other = match &kept {
                _ if !keep_one || !self.can_run(self.node_of(&task)) => Some(task),
                Some(best) if height(best) >= height(&task) => Some(task),
                _ => kept.replace(task),
            };
            queued |= other.is_some_and(|task| self.dispatch(task));
        }
        self.scratch.started = started;
        if queued {
            self.run.call_for_help();
        }
        kept
    }

    fn node_of<'a>(&self, task: &Task) -> &'a Node {
        self.plans().graphs[task.plan].node(task.node)
    }

    /// Gets a task its resources, or leaves it at the gate.
    #[inline]
    fn admit(&self, task: Box<Task>) -> Option<Box<Task>> {
        let claims = self.plans().graphs[task.plan].claims(task.node);
        if claims.is_empty() || task.admitted {
            return Some(task);
        }
        let mut task = self.run.gate.enter(claims, task)?;
        task.admitted = true;
        Some(task)
    }

    /// Returns whether the task joined a queue.
    fn dispatch(&self, mut task: Box<Task>) -> bool {
        let node = self.node_of(&task);
        let lane = match (node.signature.placement, &node.body) {
            (Placement::Home, _) => Lane::Home,
            (_, Body::Call(_)) => Lane::Call,
            _ => Lane::Ranked(node.height),
        };
        if node.signature.placement.waits() {
            // A task without a firing is one whose start failed.
            if let Some(remote) = node.remote().filter(|_| task.count == 1) {
                let run = self.run.clone();
                // SAFETY: the frame has set up the ports, and leaves them alone until the task is back.
                unsafe { remote.depart(Trip { run, task }) };
                return false;
            }
            let Some(unstarted) = send_outside(&self.run, task) else {
                return false;
            };
            task = unstarted;
        }
        self.run
            .crew
            .push(self.seat.unwrap_or(CALLER), lane, Job::Task(task));
        true
    }
}

/// Starts a task on a thread of its own. If there is none, it ends the run and gives the task
/// back: that will not fire now, so any worker can return it.
pub(super) fn send_outside(run: &Arc<Run>, task: Box<Task>) -> Option<Box<Task>> {
    let (unstarted, cause) = blocking::start(run, task).err()?;
    let message = format!("no thread could be started for an operator that blocks: {cause}");
    run.signal.end(Error::plain(ErrorKind::Limit, message));
    Some(unstarted)
}
