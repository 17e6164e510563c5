//! Sweeps a hot region of cheap operators that must go item by item, as in a loop.
//!
//! On the way [`enter`], each object gets one place and a bit for each reader, and the firing rules
//! become masks. Queued values are fed to that place one by one, and those for readers outside the
//! sweep are collected. On the way [`leave`], the bits become queues again. A sweep retires nothing:
//! it stops instead.
//!
//! A remote operator takes part while it can be polled with success. If only a value from outside the process
//! could move the sweep on, a worker with nothing else to do polls for that a while.

mod enter;
mod heat;
mod interpret;
mod leave;
mod owners;

pub(super) use heat::Heat;
use interpret::{Call, interpret};
use owners::Owners;

use super::chunk::{Chunk, Panics};
use super::task::Failure;
use crate::graph::draft::{NodeId, ObjectId};
use crate::operator::error::catch;
use crate::operator::signal::Pulse;
use crate::operator::signature::Placement;
use crate::operator::sweep::{HALT, MAX_STEPS, Slot, Step, Sweep};
use crate::plan::Claim;
use crate::plan::stream::{Field, Plan, Region, Touch};
use crate::runtime::shake::Shake;
use crate::runtime::worker::Worker;

/// The most firings in one sweep, and in a row for one group of several.
const BUDGET: u64 = 1 << 20;
const GROUP_BUDGET: u64 = 1 << 12;

/// About what it takes to begin and end a sweep, in nanoseconds.
const SET_UP: u64 = 500;

/// How often a sweep polls in vain before it stops: for some tens of microseconds, in shared memory.
const MOST_POLLS: u32 = 1 << 10;

/// One sweep.
pub(super) struct Sweeper {
    region: usize,
    /// One of its operators.
    pub(super) first: NodeId,
    pub(super) placement: Placement,
    pub(super) claims: Vec<Claim>,
    pub(super) estimate: Option<u64>,
    storages: Vec<Touch>,
    /// By the region's objects.
    objects: Vec<Lent>,
    /// The indices of those that are fed or collected.
    flows: Vec<usize>,
    groups: Vec<GroupState>,
    /// An operator that was ready to fire could not do so here, and must not be kept waiting for long.
    left_out_a_firing: bool,
    /// A poll in the latest round of the groups found nothing. Only a trip can tell whether more will come.
    would_wait: bool,
    /// Its frame has no other work ready, and its worker owes no turns to the host's jobs.
    pub(super) is_only_work: bool,
    firings: u64,
    /// Nanoseconds in all. In a recorded run, those of polling in vain are counted apart.
    time: u64,
    polling: u64,
    panics: Panics,
}

// SAFETY: as for a task.
unsafe impl Send for Sweeper {}

/// An object during a sweep.
#[derive(Default)]
struct Lent {
    /// The owner of the value in its place. A constant that is only read has none.
    cell: Option<Chunk>,
    /// Null unless an enabled step touches it.
    place: *mut u8,
    /// Its field's bits, between groups.
    bits: u64,
    /// The bits of the readers in the sweep, and the one that says that a value has yet to leave it.
    inside: u64,
    outside: u64,
    has_outside_readers: bool,
    /// An enabled step writes it.
    is_written: bool,
    /// The outside bit was set from the start, by an older value.
    is_blocked: bool,
    feed: Option<Feed>,
    /// The values for the readers outside, and how many it has room for.
    collected: Option<(Chunk, usize)>,
}

/// Queued values for the readers in a sweep.
struct Feed {
    chunk: Chunk,
    /// The number of the chunk's first value, and the index of the next to feed and of the last's end.
    first: u64,
    next: usize,
    end: usize,
}

struct GroupState {
    steps: [Step; MAX_STEPS],
    /// By step, what a firing was thought to cost.
    costs: [u64; MAX_STEPS],
    slots: Vec<Slot>,
    word: u64,
    /// The fields whose bits change outside the group.
    shared: Vec<Field>,
    /// For the interpreter: the enabled steps, and the ports of one after another.
    calls: Vec<Call>,
    ports: Vec<*mut u8>,
}

impl Step {
    fn is_enabled(&self) -> bool {
        self.care != 0
    }
}

impl Lent {
    /// The bits that keep its value from being overwritten.
    fn holders(&self) -> u64 {
        self.inside
            | if self.has_outside_readers {
                self.outside
            } else {
                0
            }
    }

    /// Puts the next queued value in its place, which no reader needs any more.
    #[inline]
    fn load(&mut self, plan: &Plan, object: ObjectId) -> bool {
        let (Some(feed), Some(cell)) =
            (self.feed.as_mut().filter(|it| it.next < it.end), &self.cell)
        else {
            return false;
        };
        let facts = plan.object(object);
        if facts.storage.is_none() && (facts.ty.copy || feed.chunk.taken() == feed.next) {
            // SAFETY: the place is empty, and a value that is not `Copy` leaves its chunk.
            unsafe {
                facts.ty.copy_bytes(feed.chunk.at(feed.next), self.place);
                if !facts.ty.copy {
                    feed.chunk.give_up(feed.next + 1);
                    cell.set_values(0..1);
                }
            }
        }
        feed.next += 1;
        self.bits |= self.inside;
        true
    }

    /// Moves a value that the readers in the sweep are done with to those outside.
    #[inline]
    fn collect(&mut self, plan: &Plan, object: ObjectId) -> bool {
        let (Some((chunk, room)), Some(cell)) = (&self.collected, &self.cell) else {
            return false;
        };
        let len = chunk.len();
        if self.bits != self.outside || len == *room {
            return false;
        }
        // SAFETY: the outside bit says that the place has a value, which moves to room in the chunk.
        unsafe {
            (plan.object(object).ty).copy_bytes(self.place, chunk.at(len));
            chunk.set_values(0..len + 1);
        }
        cell.give_up(1);
        self.bits = 0;
        true
    }
}

impl Sweeper {
    /// The enabled steps, each with what it was thought to cost.
    fn steps<'a>(&'a self, region: &'a Region) -> impl Iterator<Item = (NodeId, &'a Step, u64)> {
        let steps = region
            .groups
            .iter()
            .zip(&self.groups)
            .flat_map(|(group, own)| {
                (group.members.iter().zip(&own.steps).zip(own.costs))
                    .map(|((member, step), cost)| (member.node, step, cost))
            });
        steps.filter(|(_, step, _)| step.is_enabled())
    }

    /// Whether its firings so far have taken much longer than they were thought to.
    fn is_slower(&self, region: &Region, time: u64) -> bool {
        let expected = self
            .steps(region)
            .map(|(_, step, cost)| step.firings * cost);
        time.saturating_sub(SET_UP) > 2 * expected.sum::<u64>()
    }

    /// Whether it has collected values for others, or lives on a queue that may have grown.
    fn has_traffic(&self) -> bool {
        let is_unused = |lent: &Lent| (lent.collected.as_ref()).is_some_and(|it| it.0.len() == 0);
        !self.flows.iter().all(|&it| is_unused(&self.objects[it]))
    }

    pub(super) fn run(&mut self, plan: &Plan, worker: &mut Worker) -> Result<(), Failure> {
        let (run, region) = (worker.run, &plan.regions().all[self.region]);
        let mut pulse = run.signal.pulse();
        if run.signal.is_ending() {
            return Ok(());
        }
        run.want_beat();
        let budget = match self.left_out_a_firing {
            false if run.shake.is_none() => BUDGET,
            _ => Shake::SWEEP_BUDGET,
        };
        let began = worker
            .track
            .as_ref()
            .map(|it| it.begin((plan.index, self.first)));
        let start = run.now();
        let swept = catch(|| {
            // A heartbeat only asks whether other work waits, or this has become worth spreading.
            while self.take_turns(plan, region, worker, budget, pulse) {
                pulse = run.signal.pulse();
                let is_wanted = run.signal.is_ending() || run.executor.has_work(true);
                let may_spread = run.pool.threads > 1 && self.is_slower(region, run.now() - start);
                if is_wanted || may_spread || !self.is_only_work || self.has_traffic() {
                    return;
                }
                match run.pool.threads {
                    1 => run.want_slow_beat(),
                    _ => run.want_beat(),
                }
            }
        });
        self.time = run.now() - start - self.polling;
        worker.busy += self.time;

        let latest = self.steps(region).max_by_key(|(_, step, _)| step.stamp);
        let (culprit, step, _) = latest.expect("a sweep has a step");
        let (firings, failed) = (step.stamp, step.outcome.failed());
        self.firings = firings;
        match region.groups.iter().any(|group| group.code.is_some()) {
            true => run.count(|it| &it.compiled, firings),
            false => run.count(|it| &it.interpreted, firings),
        }
        if let (Some(mut start), Some(track)) = (began, &worker.track) {
            // Single firings are too short to time, so they share the time by their known costs.
            let weight = |step: &Step, cost: u64| (step.firings * cost) as f64;
            let all: f64 = self
                .steps(region)
                .map(|(_, step, cost)| weight(step, cost))
                .sum();
            for (node, step, cost) in self.steps(region) {
                let end = start + (self.time as f64 * weight(step, cost) / all.max(1.0)) as u64;
                track.end((plan.index, node), start..end, step.firings);
                start = end;
            }
        }
        let cause = swept
            .err()
            .or_else(|| failed.then(|| worker.context.take_cause()));
        cause.map_or(Ok(()), |cause| Err((culprit, cause)))
    }

    /// Runs the groups in turn until none can fire, one halts, or the budget is spent. Returns true if
    /// a heartbeat has stopped it instead, and it could go on.
    fn take_turns(
        &mut self,
        plan: &Plan,
        region: &Region,
        worker: &mut Worker,
        budget: u64,
        pulse: Pulse,
    ) -> bool {
        let is_alone = self.groups.len() == 1 && self.flows.is_empty();
        let stretch = if is_alone {
            budget
        } else {
            GROUP_BUDGET.min(budget)
        };
        let (run, at_first) = (worker.run, self.firings);
        let (mut firings, mut polls) = (at_first, 0);
        loop {
            let before = firings;
            self.would_wait = false;
            let began = worker.track.is_some().then(|| run.now());
            for (group, own) in region.groups.iter().zip(&mut self.groups) {
                for field in &own.shared {
                    own.word =
                        own.word & !field.mask() | self.objects[field.index].bits << field.shift;
                }
                let mut sweep = Sweep {
                    steps: &mut own.steps,
                    slots: &own.slots,
                    tracker: &mut Owners {
                        plan,
                        group,
                        objects: &self.objects,
                        panics: &mut self.panics,
                    },
                    context: &mut worker.context,
                    word: own.word,
                    firings,
                    budget: firings + stretch,
                    pulse,
                };
                match &group.code {
                    Some(code) => code(&mut sweep),
                    None => self.would_wait |= interpret(&own.calls, &own.ports, &mut sweep),
                }
                (own.word, firings) = (sweep.word, sweep.firings);
                for field in &own.shared {
                    self.objects[field.index].bits = (own.word & field.mask()) >> field.shift;
                }
                if own.word & HALT != 0 {
                    return false;
                }
            }
            self.firings = firings;
            if firings >= budget || self.panics.0.is_some() {
                return false;
            } else if pulse.has_beaten() {
                // Polls can be so slow that a heartbeat comes before their limit, every time.
                return firings > at_first || !self.would_wait;
            }
            // A group that is alone has gone on for as long as it could.
            let mut has_moved = firings > before && !is_alone;
            for &index in &self.flows {
                let (lent, object) = (&mut self.objects[index], region.objects[index]);
                has_moved |= match lent.is_written {
                    true => lent.collect(plan, object),
                    false => lent.bits & lent.inside == 0 && lent.load(plan, object),
                };
            }
            if firings > before {
                polls = 0;
            } else if let Some(began) = began {
                self.polling += run.now() - began;
            }
            if !has_moved {
                polls += 1;
                let is_free = self.is_only_work && !run.executor.has_work(true);
                if !(self.would_wait && is_free && polls < MOST_POLLS) {
                    return false;
                }
            }
        }
    }
}
