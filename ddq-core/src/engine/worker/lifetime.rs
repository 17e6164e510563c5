//! How frames begin and end.

use super::Worker;
use crate::base::sync::lock;
use crate::engine::frame::{CallSite, Held};
use crate::engine::report;
use crate::engine::run::drop_results;
use crate::engine::task::Task;
use crate::engine::watch::Watch;
use crate::operator::error::discard;
use crate::operator::kernel::Outcome;
use crate::plan::Plan;

impl Worker {
    /// Begins the call that `task` stands for, and returns the frame to go on with.
    pub(super) fn call(&mut self, callee: usize, task: Box<Task>) -> Option<Held> {
        if task.depth >= self.run.call_depth {
            self.run
                .signal
                .end(report::too_deep(self.plans(), &task, self.run.call_depth));
        }
        match self.context.is_ending() {
            true => self.send_back(task),
            false => Some(self.begin_frame(callee, task.depth + 1, task)),
        }
    }

    pub(super) fn begin_frame(&mut self, index: usize, depth: u32, call: Box<Task>) -> Held {
        let plan = &self.plans().graphs[index];
        let mut held = self.scratch.frames.take(index).unwrap_or_else(Held::new);
        *lock(&held.frame.caller) = call.frame.clone().map(|frame| CallSite {
            frame,
            plan: call.plan,
            node: call.node,
        });
        (held.state.plan, held.state.depth) = (index, depth);
        if let Some(ledger) = &self.run.ledger {
            held.state.watch = Some(Watch::new(ledger, index, plan));
        }
        if let Err((holder, cause)) = held.state.begin(plan, &call) {
            self.fail(plan, &held.frame, holder, cause);
        }
        held.state.call = Some(call);
        held
    }

    /// Ends a frame in which nothing is under way or can start. Returns its caller's frame if it gets that.
    pub(super) fn end_frame(&mut self, mut held: Held) -> Option<Held> {
        let index = held.state.plan;
        let mut call = held.state.call.take().expect("a frame serves a call");
        let outcome = self.wind_up(&self.plans().graphs[index], &mut held, &call);
        *lock(&held.frame.caller) = None;
        if call.frame.is_none() {
            *lock(&self.run.succeeded) = outcome.is_some();
            self.run.crew.finish();
            return None;
        }

        self.scratch.frames.keep(index, held);
        call.outcomes.push(outcome.unwrap_or(Outcome::SKIP_ALL));
        self.send_back(call)
    }

    /// Gives the results to the caller unless the run is ending, and drops everything else.
    fn wind_up(&mut self, plan: &Plan, held: &mut Held, call: &Task) -> Option<Outcome> {
        let (state, is_root) = (&mut *held.state, call.frame.is_none());
        if !self.context.is_ending() {
            if state.live > 0 {
                self.run
                    .signal
                    .end(report::deadlock(self.plans(), plan, &held.frame, state));
            } else if is_root && let Some(error) = report::missing_results(plan, state) {
                self.run.signal.end(error);
            }
        }
        if state.watch.is_some() {
            state.watch_end(plan);
        }
        let outcome = (!self.context.is_ending()).then(|| state.return_results(plan, call));
        state.running = 0;
        state.spare_tasks.append(&mut state.early);
        state.doubts.drain(..).for_each(discard);
        state
            .spare_tasks
            .iter_mut()
            .for_each(|task| discard(task.cause.take()));
        state.cells.reset();
        if state.cells.panic.is_none() {
            return outcome;
        }

        self.report_drop_panic(plan, held);
        if is_root && outcome.is_some() {
            // SAFETY: there is an outcome, so each result has been written.
            unsafe { drop_results(plan, &call.ports) };
            return None;
        }
        outcome
    }
}
