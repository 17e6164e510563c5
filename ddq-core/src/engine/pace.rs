//! Decides from measured costs where firings run, how many at a time, and how far ahead.

use std::sync::atomic::Ordering;
use std::time::Duration;

use super::frame::State;
use crate::graph::draft::NodeId;
use crate::plan::{Node, Plan};

/// From this many nanoseconds on, a firing is worth handing to another thread: in a batch, and alone.
const COSTLY_IN_BATCH: u32 = 150;
const COSTLY_ALONE: u32 = 2_000;

/// From this many on, a condition leaves time to wake a worker for a guess.
const SLOW_CONDITION: u32 = 5_000;

/// A task of this many nanoseconds makes the cost of handing it over negligible.
const TASK_TIME: u32 = 200_000;

/// Values that own memory are batched less, so that the next stage finds them in the cache.
const HEAVY_TASK_TIME: u32 = 50_000;
const MAX_BATCH: u32 = 128;

/// Fewer, since these hold up the frame if they turn out costly.
const MAX_CHEAP_BATCH: u32 = 32;

/// What a node is taken to want until it has fired, since it may be slow.
pub(super) const UNMEASURED_WINDOW: u32 = 2;

/// An object with more readers keeps that window, or each of them would cause a look at all.
const MOST_ASKED: usize = 1024;

/// Stands for a cost that has not been measured, or must be again.
const UNKNOWN: u32 = 0;

impl Node {
    #[inline]
    pub(super) fn cost(&self) -> u32 {
        self.cost.load(Ordering::Relaxed)
    }

    #[inline]
    pub(super) fn is_cheap(&self) -> bool {
        let limit = if self.ahead.batched {
            COSTLY_IN_BATCH
        } else {
            COSTLY_ALONE
        };
        (1..limit).contains(&self.cost())
    }

    /// Whether another worker could get something done before a firing of this node ends.
    pub(super) fn is_worth_guessing_past(&self) -> bool {
        !(1..SLOW_CONDITION).contains(&self.cost())
    }

    pub(super) fn forget_cost(&self) {
        self.cost.store(UNKNOWN, Ordering::Relaxed);
    }

    /// Takes in a measurement. One firing says little, so it only moves the estimate.
    pub(super) fn record_cost(&self, time: Duration, firings: usize) {
        let sample = (time.as_nanos() as u64 / firings.max(1) as u64).clamp(1, u32::MAX.into());
        let old = u64::from(self.cost());
        let new = if old == 0 || firings >= 8 {
            sample
        } else {
            (old + sample) / 2
        };
        // All threads read this line, so it is left alone while the cost is steady.
        if old == 0 || new.abs_diff(old) > old / 8 + 16 {
            self.cost.store(new as u32, Ordering::Relaxed);
        }
    }

    /// How many firings make a task.
    fn batch(&self) -> u32 {
        match self.cost() {
            cost if cost != UNKNOWN && self.ahead.batched => {
                let time = if self.ahead.light {
                    TASK_TIME
                } else {
                    HEAVY_TASK_TIME
                };
                1 << (time / cost).clamp(1, MAX_BATCH).ilog2()
            }
            _ => 1,
        }
    }

    /// How many tasks may be under way. Those that finish early wait for their turn, hence twice the threads.
    #[inline]
    pub(super) fn lanes(&self, threads: usize) -> u32 {
        match self.ahead.renamed {
            true if threads > 1 => self.capacity.max(2 * threads as u32),
            _ => self.capacity,
        }
    }

    /// How many values it would like queued around it, to keep all its threads in batches.
    pub(super) fn window(&self, threads: usize) -> u32 {
        let at_once = if self.ahead.renamed {
            threads as u32
        } else {
            self.capacity
        };
        self.batch() * (at_once + 1)
    }
}

impl State {
    /// How many firings of a cheap node to do in a row: as many as a costly neighbour has made room or inputs for.
    #[inline]
    pub(super) fn cheap_batch(&self, plan: &Plan, node: NodeId) -> usize {
        if !plan.node(node).ahead.batched
            || self.has_lost_readers(plan, node)
            || self.nodes[node.index()].ending.is_some()
            || !plan.node(node).is_cheap()
        {
            return 1;
        }
        let outputs = plan
            .writes_of(node)
            .iter()
            .map(|write| &self.objects[write.object.index()]);
        let rooms = outputs
            .filter(|output| output.readers > 0)
            .map(|output| output.window.saturating_sub(output.queued));
        self.available(plan, node)
            .min(rooms.fold(MAX_CHEAP_BATCH, u32::min).into())
            .max(1) as usize
    }

    /// How many firings make a node's next task: no more than its outputs should queue.
    pub(super) fn batch(&self, plan: &Plan, node: NodeId) -> u32 {
        let windows = plan
            .writes_of(node)
            .iter()
            .map(|write| self.objects[write.object.index()].window);
        windows
            .filter(|&window| window > 0)
            .fold(plan.node(node).batch(), u32::min)
    }

    /// Sets the window that a node wants, or 0 for a cheap one. An object gets the least that its
    /// costly neighbours want, so that big values do not pile up before a slow reader.
    #[inline]
    pub(super) fn want_window(&mut self, plan: &Plan, node: NodeId, window: u32) {
        if std::mem::replace(&mut self.nodes[node.index()].wanted, window) == window
            || plan.node(node).once
        {
            return;
        }
        for object in plan
            .objects_of(node)
            .filter(|&object| !plan.object(object).constant)
        {
            let mut writers = plan.writer_nodes(object);
            let Some(writer) = writers
                .next()
                .filter(|&writer| plan.node(writer).ahead.queued)
            else {
                continue;
            };
            let wanted = plan
                .reader_nodes(object)
                .chain([writer])
                .map(|neighbour| self.nodes[neighbour.index()].wanted);
            self.objects[object.index()].window = match plan.readers(object).len() {
                ..=MOST_ASKED => wanted.filter(|&wanted| wanted > 0).min().unwrap_or(0),
                _ => UNMEASURED_WINDOW,
            };
            self.wake(writer);
        }
    }
}
