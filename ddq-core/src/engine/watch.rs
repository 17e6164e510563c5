//! Tells a recorder what frames and workers do. None of this runs unless there is one.

use std::sync::Arc;

use super::frame::State;
use super::retirement::Reason;
use super::task::Task;
use super::trip::Elsewhere;
use crate::graph::draft::{NodeId, ObjectId};
use crate::observe::{End, Lane, Ledger, Wait};
use crate::plan::Plan;

/// What a recorded frame remembers. Times are the ledger's.
pub(super) struct Watch {
    ledger: Arc<Ledger>,
    /// By node, what it was last seen to wait for, and when.
    waiting: Vec<(Waiting, u64)>,
    /// By object, when a firing of one of its writers last ended.
    written: Vec<u64>,
}

#[derive(Clone, Copy)]
enum Waiting {
    No,
    /// Which one is known only when the last has come.
    ForValues,
    For(Wait),
}

/// A worker's part in a recorded run.
pub(super) struct Stopwatch {
    ledger: Arc<Ledger>,
    lane: Lane,
    start: u64,
}

impl Stopwatch {
    #[cold]
    pub(super) fn new(ledger: &Arc<Ledger>, outside: bool) -> Self {
        Self {
            ledger: ledger.clone(),
            lane: ledger.lane(outside),
            start: 0,
        }
    }

    #[cold]
    pub(super) fn start(&mut self, task: &Task) {
        self.start = (self.ledger).begin_firing(&self.lane, task.plan, task.node.index());
    }

    #[cold]
    pub(super) fn stop(&mut self, plan: &Plan, task: &mut Task, elsewhere: Option<Elsewhere>) {
        let (graph, operator) = (task.plan, task.node.index());
        let firings = task.outcomes.len() as u64;
        if let Some(elsewhere) = elsewhere {
            let away = task.queued.unwrap_or(0)..self.start;
            self.start = (self.ledger).end_trip(&self.lane, (graph, operator), away, elsewhere);
        } else {
            (self.ledger).end_firing(&self.lane, (graph, operator), self.start, firings);
        }
        if let Some(queued) = task.queued.take() {
            let wait = match plan.claims(task.node) {
                [] => Wait::Worker,
                _ => Wait::Resource,
            };
            let time = self.start.saturating_sub(queued);
            (self.ledger).tally(graph, operator, |tally| tally.waited(wait, time));
        }
    }
}

impl Watch {
    #[cold]
    pub(super) fn new(ledger: &Arc<Ledger>, index: usize, plan: &Plan) -> Box<Self> {
        ledger.count_frame(index);
        Box::new(Self {
            ledger: ledger.clone(),
            waiting: vec![(Waiting::ForValues, ledger.now()); plan.nodes.len()],
            written: vec![0; plan.objects.len()],
        })
    }

    /// A task is about to be handed out.
    #[cold]
    pub(super) fn queued(&self, plan: &Plan, task: &mut Task) {
        task.queued = plan.node(task.node).kernel().map(|_| self.ledger.now());
    }

    /// A task is back in its frame.
    #[cold]
    pub(super) fn finished(&mut self, plan: &Plan, task: &Task) {
        let now = self.ledger.now();
        for write in plan.writes_of(task.node) {
            self.written[write.object.index()] = now;
        }
        if plan.node(task.node).kernel().is_none() {
            let calls = task.outcomes.len() as u64;
            (self.ledger).tally(task.plan, task.node.index(), |tally| tally.fired(calls, 0));
        }
    }
}

impl State {
    /// Charges the time since a node was last examined to what it waited for.
    #[cold]
    pub(super) fn watch_examined(&mut self, plan: &Plan, id: NodeId, ready: bool) {
        let Some(mut watch) = self.watch.take() else {
            return;
        };
        let now = watch.ledger.now();
        let next = if ready {
            Waiting::No
        } else {
            self.obstacle(plan, id)
        };
        let (waiting, since) = std::mem::replace(&mut watch.waiting[id.index()], (next, now));
        let wait = match waiting {
            Waiting::No => None,
            Waiting::ForValues => self.latest_input(plan, id, &watch).map(Wait::Value),
            Waiting::For(wait) => Some(wait),
        };
        if let Some(wait) = wait {
            let time = now - since;
            (watch.ledger).tally(self.plan, id.index(), |tally| tally.waited(wait, time));
        }
        self.watch = Some(watch);
    }

    fn obstacle(&self, plan: &Plan, id: NodeId) -> Waiting {
        let (node, state) = (plan.node(id), &self.nodes[id.index()]);
        if state.retired || state.running() > 0 {
            Waiting::No
        } else if state.missing > 0 && state.ending.is_none() {
            Waiting::ForValues
        } else if let Some(write) = node.writes().find(|&write| !self.has_room(plan, write)) {
            Waiting::For(Wait::Room(plan.writes[write].object.index()))
        } else if let Some(read) = node.reads().find(|&read| !self.may_follow(plan, read)) {
            Waiting::For(Wait::OtherReaders(plan.reads[read].object.index()))
        } else {
            Waiting::For(Wait::Storage)
        }
    }

    /// The input that still has no value, or else the one that got it last. A first value is not waited for.
    fn latest_input(&self, plan: &Plan, id: NodeId, watch: &Watch) -> Option<usize> {
        let state = &self.nodes[id.index()];
        if let Some(Reason::Starved(object)) = state.ending {
            return Some(object.index());
        }
        let arrivals = plan.node(id).reads().map(|read| {
            let object = plan.reads[read].object.index();
            let missing = !state.retired && self.reads[read].cursor.is_none();
            (missing, watch.written[object], object)
        });
        let (missing, written, object) = arrivals.max()?;
        (missing || written > 0).then_some(object)
    }

    /// Records how each node ended, and what became of the values.
    #[cold]
    pub(super) fn watch_end(&mut self, plan: &Plan) {
        for id in plan.draft.node_ids() {
            if !self.nodes[id.index()].retired {
                self.watch_examined(plan, id, false);
            }
        }
        let Some(watch) = self.watch.take() else {
            return;
        };
        for (index, node) in self.nodes.iter().enumerate() {
            let end = match node.ending.filter(|_| node.retired) {
                Some(Reason::Done) => End::Done,
                Some(Reason::WroteConstant) => End::WroteConstant,
                Some(Reason::FiredOnce) => End::FiredOnce,
                Some(Reason::Starved(object)) => End::Starved(object.index()),
                Some(Reason::Abandoned) => End::Abandoned,
                Some(Reason::LoopEnded) => End::LoopEnded,
                None => End::Live,
            };
            watch
                .ledger
                .tally(self.plan, index, |tally| tally.ended(end));
        }
        let values = plan.draft.object_ids().map(|id| self.values(plan, id));
        watch.ledger.count_values(self.plan, values);
    }

    /// How many values an object had, and how many were left unread. A constant that was given does
    /// not count, and nor does a result's last value.
    fn values(&self, plan: &Plan, id: ObjectId) -> (u64, u64) {
        let (facts, written) = (plan.object(id), self.objects[id.index()].written);
        let reads = (plan.readers(id).iter()).map(|&read| self.reads[read as usize].count);
        let read = match facts.constant {
            // It is there for whoever needs it.
            true => reads.max(),
            false => reads.min(),
        };
        let given = facts.constant && plan.writers(id).is_empty();
        let unread = written.saturating_sub(read.unwrap_or(0));
        (
            written,
            unread.saturating_sub((given || facts.result).into()),
        )
    }
}
