//! What the holder of a frame's baton does: apply the rules, fire what is cheap, and start the rest.

use std::time::{Duration, Instant};

use super::Worker;
use crate::engine::cells::Holder;
use crate::engine::crew::Lane;
use crate::engine::frame::Held;
use crate::engine::report;
use crate::engine::run::Job;
use crate::engine::task::Task;
use crate::graph::draft::NodeId;
use crate::operator::signature::Placement;
use crate::plan::Plan;
use crate::shake::Shake;

/// How many nodes are examined before the rest of the run gets a look in.
const ROUND: u32 = 1024;

/// How many cheap firings may delay a task that has been started.
const TASK_DELAY: u32 = 16;

/// How long a frame of cheap work keeps its thread while other jobs wait there.
const TIME_SLICE: Duration = Duration::from_millis(10);

/// One cheap firing in this many is timed.
const SAMPLE_EVERY: u32 = 16;

impl Worker {
    /// Works on a frame until it waits, gives way or ends. Returns its caller's frame if it gets that.
    pub(super) fn drive(&mut self, mut held: Held) -> Option<Held> {
        let plan = &self.plans().graphs[held.state.plan];
        let mut kept_waiting_since = None;
        loop {
            if self.round(plan, &mut held) {
                self.hand_out(false);
                if let Some(seat) = self.seat.filter(|&seat| self.run.crew.has_backlog(seat))
                    && kept_waiting_since
                        .get_or_insert_with(Instant::now)
                        .elapsed()
                        > TIME_SLICE
                {
                    self.run.crew.push(seat, Lane::Ranked(0), Job::Resume(held));
                    self.run.call_for_help();
                    return None;
                }
            } else if held.state.running == held.state.early.len() {
                return self.end_frame(held);
            } else {
                held.state = held.frame.baton.release(held.state)?;
            }
        }
    }

    /// Returns whether there is more to do at once.
    fn round(&mut self, plan: &Plan, held: &mut Held) -> bool {
        let mut delay = 0;
        // Cheap work that never runs out must not keep these waiting.
        let mut overdue = held.state.deferred.len();
        for _ in 0..ROUND {
            if held.frame.baton.has_mail() {
                held.frame.baton.collect(&mut self.scratch.mail);
                let ending = self.context.is_ending();
                self.scratch
                    .mail
                    .drain(..)
                    .for_each(|task| held.state.finish(plan, task, ending));
            }
            if held.state.cells.panic.is_some() {
                self.report_drop_panic(plan, held);
            }
            if self.context.is_ending() {
                return false;
            }

            let state = &mut *held.state;
            let from_agenda = if overdue > 0 {
                None
            } else {
                state.next_on_agenda(plan)
            };
            let Some(id) = from_agenda.or_else(|| state.deferred.pop_front()) else {
                self.look_around(plan, held);
                if held.state.agenda.is_empty() && !self.context.is_ending() {
                    return false;
                }
                continue;
            };
            if from_agenda.is_none() {
                state.nodes[id.index()].deferred = false;
                overdue = overdue.saturating_sub(1);
            }
            let ready = state.examine(plan, id)
                && state.nodes[id.index()].running() < plan.node(id).lanes(self.run.pool.threads)
                && state.may_start(plan, id);
            if state.watch.is_some() {
                state.watch_examined(plan, id, ready);
            }
            if !ready || (!held.state.guesses.is_empty() && self.use_guess(plan, held, id)) {
                continue;
            }

            let own = &held.state.nodes[id.index()];
            let prompt = own.prompt && own.running() == 0 && own.ending.is_none();
            if !prompt && !self.fires_here(plan, held, id) {
                self.start_task(plan, held, id, from_agenda.is_some());
                continue;
            }
            delay += u32::from(!self.scratch.started.is_empty());
            if delay > TASK_DELAY {
                delay = 0;
                self.hand_out(false);
            }
            self.fire_here(plan, held, id);
            if held.state.watch.is_none()
                && held.state.heat.warm(plan, id)
                && self.sweep(plan, held, id)
            {
                break;
            }
        }
        self.look_around(plan, held);
        true
    }

    /// What is not worth doing after each firing.
    fn look_around(&mut self, plan: &Plan, held: &mut Held) {
        held.state.end_starved_loops(plan);
        if !held.state.doubts.is_empty()
            && let Some((node, cause)) = held.state.proven_failure(plan)
        {
            self.fail(plan, &held.frame, Holder::State(node), cause);
        }
        self.speculate(plan, held);
    }

    /// Whether a node is fired by the holder of the baton, with nothing shared and nothing handed over.
    #[inline]
    pub(in crate::engine) fn fires_here(&self, plan: &Plan, held: &Held, id: NodeId) -> bool {
        let (node, state) = (plan.node(id), &held.state.nodes[id.index()]);
        let placed = match node.signature.placement {
            Placement::Pool => node.kernel().is_some(),
            Placement::Home => self.is_home(),
            Placement::Blocking | Placement::Async => false,
        };
        // What it cost in an earlier run, on other arguments, is not to be relied on.
        let measured = state.fired || held.state.depth > 0;
        placed && (!self.run.parallel || (measured && node.is_cheap()))
    }

    #[inline]
    fn fire_here(&mut self, plan: &Plan, held: &mut Held, id: NodeId) {
        let count = held.state.cheap_batch(plan, id);
        let mut task = self.start(plan, held, id, count);
        if !plan.claims(id).is_empty() {
            task.frame = Some(held.frame.clone());
            let Some(admitted) = self.admit(task) else {
                return;
            };
            task = admitted;
            task.frame = None;
        }
        let mut timed = false;
        if self.run.parallel {
            held.state.want_window(plan, id, 0);
            self.scratch.dice = self
                .scratch
                .dice
                .wrapping_mul(0x2c92_77b5)
                .wrapping_add(0xac56_4b05);
            timed = self.scratch.dice < u32::MAX / SAMPLE_EVERY;
        }
        self.fire(plan, &held.frame, &mut task, timed);
        held.state.finish(plan, task, self.context.is_ending());
    }

    fn start_task(&mut self, plan: &Plan, held: &mut Held, id: NodeId, may_defer: bool) {
        let (node, state) = (plan.node(id), &mut *held.state);
        let threads = self.run.pool.threads;
        if self.run.parallel {
            state.want_window(
                plan,
                id,
                if node.is_cheap() {
                    0
                } else {
                    node.window(threads)
                },
            );
        }
        let (batch, own) = (u64::from(state.batch(plan, id)), state.nodes[id.index()]);
        let count = if own.ending.is_some() {
            1
        } else {
            batch.min(state.available(plan, id))
        };
        if count < batch && may_defer && !state.agenda.is_empty() {
            if !std::mem::replace(&mut state.nodes[id.index()].deferred, true) {
                state.deferred.push_back(id);
            }
            return;
        }
        if let Some(shake) = &self.run.shake {
            Shake::count(&shake.batches, count > 1);
            Shake::count(&shake.overlaps, own.running() > 0);
        }
        let task = self.start(plan, held, id, count as usize);
        self.send_away(plan, held, task);
        if node.lanes(threads) > 1 {
            held.state.wake(id);
        }
        if plan.guesses && threads > 1 && node.is_worth_guessing_past() {
            let readers = plan
                .writes_of(id)
                .iter()
                .flat_map(|write| plan.reader_nodes(write.object));
            held.state
                .leads
                .extend(readers.filter(|&reader| plan.node(reader).signature.selects));
        }
    }

    /// Readies a task to leave its frame.
    pub(super) fn send_away(&mut self, plan: &Plan, held: &Held, mut task: Box<Task>) {
        task.frame = Some(held.frame.clone());
        task.depth = held.state.depth;
        if let Some(watch) = &held.state.watch {
            watch.queued(plan, &mut task);
        }
        self.scratch.started.push(task);
    }

    #[inline]
    pub(super) fn start(
        &mut self,
        plan: &Plan,
        held: &mut Held,
        id: NodeId,
        count: usize,
    ) -> Box<Task> {
        let mut task = held.state.spare_tasks.pop().unwrap_or_default();
        if let Err(cause) = held.state.start(plan, id, count, &mut task) {
            self.fail(plan, &held.frame, Holder::State(id), cause);
        }
        task
    }

    #[cold]
    pub(super) fn report_drop_panic(&self, plan: &Plan, held: &mut Held) {
        if let Some((holder, cause)) = held.state.cells.panic.take() {
            self.run.signal.end(report::drop_failure(
                self.plans(),
                plan,
                &held.frame,
                holder,
                cause,
            ));
        }
    }
}
