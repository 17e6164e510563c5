//! Sweeps a hot region of cheap operators that must go item by item, as in a loop.
//!
//! On the way [`enter`], each object gets one place and a bit for each reader, and the firing rules
//! become masks. Queued values are fed to that place one by one, and those for readers outside the
//! sweep are collected. On the way [`leave`], the bits become queues again. A sweep retires nothing:
//! it stops instead.

mod enter;
mod leave;

use super::chunk::{Chunk, Panics};
use super::firing::prepare;
use super::pace::{COSTLY, Pace};
use super::state::{State, Work};
use super::task::Failure;
use crate::graph::draft::{Holder, NodeId, ObjectId};
use crate::operator::error::catch;
use crate::operator::kernel::{Context, Kernel, Outcome};
use crate::operator::signal::Pulse;
use crate::operator::signature::{Fill, Placement};
use crate::operator::sweep::{HALT, MAX_STEPS, Slot, Step, Sweep, Tracker};
use crate::plan::Claim;
use crate::plan::stream::{Field, Group, Node, Plan, Region, Touch};
use crate::runtime::run::Run;
use crate::runtime::shake::Shake;
use crate::runtime::worker::Worker;

/// A frame looks for regions once it has fired this often.
const WARM_UP: u32 = 24;

/// After sweeps that achieve little, it waits up to 2 to this power times as long before the next.
const MAX_BACKOFF: u8 = 10;

/// The most firings in one sweep, and in a row for one group of several.
const BUDGET: u64 = 1 << 20;
const GROUP_BUDGET: u64 = 1 << 12;

/// About what it takes to begin and end a sweep, in nanoseconds.
const SET_UP: u64 = 500;

/// Counts a frame's cheap firings, to tell when a sweep is worth setting up.
#[derive(Default)]
pub(super) struct Heat {
    firings: u32,
    regions: Vec<RegionHeat>,
    /// The regions whose operators wait for their cheap firings under way to end, to be swept then.
    gathering: Vec<usize>,
    /// The region that is being entered or left. Others may be under sweeps of their own.
    current: usize,
}

#[derive(Clone, Copy, Default)]
struct RegionHeat {
    firings: u64,
    backoff: u8,
    /// Its cheap tasks and its sweep that are under way.
    running: u32,
    is_gathering: bool,
    /// Nanoseconds that its latest sweep took.
    time: Option<u64>,
}

/// A task gains little in a loop, whose firings mostly follow one another, and nothing on one thread.
fn is_cheap(node: &Node, pace: &Pace, threads: usize) -> bool {
    let costly = COSTLY * if node.in_loop.is_some() { 5 } else { 1 };
    pace.cost > 0 && (pace.cost < costly || threads == 1)
}

impl Heat {
    /// Counts a task, and returns its region if it is a cheap one there.
    #[inline]
    pub(super) fn warm(
        &mut self,
        plan: &Plan,
        node: NodeId,
        pace: &Pace,
        threads: usize,
    ) -> Option<usize> {
        if self.firings < WARM_UP {
            self.firings += u32::from(!(plan.node(node).once || plan.node(node).freedom.chunked));
            return None;
        }
        let index = plan
            .regions()
            .of(node)
            .filter(|_| is_cheap(plan.node(node), pace, threads))?;
        if self.regions.is_empty() {
            (self.regions).resize(plan.regions().all.len(), RegionHeat::default());
        }
        self.regions[index].firings += 1;
        self.regions[index].running += 1;
        Some(index)
    }

    #[inline]
    pub(super) fn cool(&mut self, region: Option<usize>) {
        region.inspect(|&index| self.regions[index].running -= 1);
    }

    /// Notes how a sweep went.
    fn judge(&mut self, index: usize, region: &Region, firings: u64) {
        let heat = &mut self.regions[index];
        match firings >= 4 * region.nodes.len() as u64 {
            true => heat.backoff = 0,
            false => (heat.firings, heat.backoff) = (0, MAX_BACKOFF.min(heat.backoff + 1)),
        }
    }
}

impl State {
    /// Whether a node that may fire should leave that to a sweep.
    #[inline]
    pub(super) fn awaits_sweep(&mut self, plan: &Plan, id: NodeId, threads: usize) -> bool {
        let state = &self.nodes[id.index()];
        if self.heat.regions.is_empty()
            || !is_cheap(plan.node(id), &state.pace, threads)
            || self.has_lost_readers(plan, id)
        {
            return false;
        }
        let Some(index) = plan.regions().of(id) else {
            return false;
        };
        let heat = &mut self.heat.regions[index];
        let is_hot = heat.firings >= (plan.regions().all[index].nodes.len() as u64) << heat.backoff;
        if is_hot && !std::mem::replace(&mut heat.is_gathering, true) {
            self.heat.gathering.push(index);
        }
        is_hot
    }

    /// Starts the sweeps whose regions have come to rest.
    #[inline]
    pub(super) fn start_sweeps(&mut self, plan: &Plan, run: &Run) {
        let is_at_rest = |heat: &Heat, index: usize| heat.regions[index].running == 0;
        while let Some(at) = (self.heat.gathering.iter()).position(|&it| is_at_rest(&self.heat, it))
        {
            let index = self.heat.gathering.swap_remove(at);
            let region = &plan.regions().all[index];
            self.heat.regions[index].is_gathering = false;
            let takes_part = |state: &Self, node: NodeId| {
                is_cheap(
                    plan.node(node),
                    &state.nodes[node.index()].pace,
                    run.pool.threads,
                )
            };
            let Some(mut sweeper) = self.enter(plan, index, run.pool.threads, takes_part) else {
                self.heat.judge(index, region, 0);
                (region.nodes.iter()).for_each(|&node| self.channels.agenda.wake(node));
                continue;
            };
            sweeper.estimate = self.heat.regions[index].time;
            self.heat.regions[index].running += 1;
            self.running += 1;
            self.started.push(Work::Sweep(sweeper));
        }
    }

    pub(super) fn finish_sweep(&mut self, plan: &Plan, run: &Run, mut sweeper: Box<Sweeper>) {
        let (index, region) = (sweeper.region, &plan.regions().all[sweeper.region]);
        self.running -= 1;
        self.heat.cool(Some(index));
        self.heat.judge(index, region, sweeper.firings);
        self.heat.regions[index].time = Some(sweeper.time);
        if sweeper.left_out_a_firing {
            self.heat.regions[index].firings = 0;
        }
        self.leave(plan, run, &mut sweeper);
        (region.nodes.iter()).for_each(|&node| self.channels.agenda.wake(node));
    }
}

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
    /// An operator that could not take part was ready to fire, and must not be kept waiting for long.
    left_out_a_firing: bool,
    /// Its frame has no other work ready, and its worker owes no turns to the host's jobs.
    pub(super) is_only_work: bool,
    firings: u64,
    time: u64,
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
    /// For the interpreter: each enabled step, its kernel, and its numbers of ports and of outputs.
    calls: Vec<(usize, *const dyn Kernel, usize, usize)>,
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
            while self.take_turns(plan, region, &mut worker.context, budget, pulse) {
                pulse = run.signal.pulse();
                let is_wanted = run.signal.is_ending() || run.executor.has_work(true);
                let may_spread = run.pool.threads > 1 && self.is_slower(region, run.now() - start);
                if is_wanted || may_spread || !(self.is_only_work && self.flows.is_empty()) {
                    return;
                }
                run.want_beat();
            }
        });
        self.time = run.now() - start;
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
    /// a heartbeat has stopped it instead.
    fn take_turns(
        &mut self,
        plan: &Plan,
        region: &Region,
        context: &mut Context,
        budget: u64,
        pulse: Pulse,
    ) -> bool {
        let is_alone = self.groups.len() == 1 && self.flows.is_empty();
        let stretch = if is_alone {
            budget
        } else {
            GROUP_BUDGET.min(budget)
        };
        let mut firings = self.firings;
        loop {
            let before = firings;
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
                    context,
                    word: own.word,
                    firings,
                    budget: firings + stretch,
                    pulse,
                };
                match &group.code {
                    Some(code) => code(&mut sweep),
                    None => interpret(&own.calls, &own.ports, &mut sweep),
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
            } else if is_alone || pulse.has_beaten() {
                return pulse.has_beaten();
            }
            let mut has_moved = firings > before;
            for &index in &self.flows {
                let (lent, object) = (&mut self.objects[index], region.objects[index]);
                has_moved |= match lent.is_written {
                    true => lent.collect(plan, object),
                    false => lent.bits & lent.inside == 0 && lent.load(plan, object),
                };
            }
            if !has_moved {
                return false;
            }
        }
    }
}

/// Sweeps a group that has no compiled code, through each kernel's table.
fn interpret(
    calls: &[(usize, *const dyn Kernel, usize, usize)],
    ports: &[*mut u8],
    sweep: &mut Sweep,
) {
    sweep.run(|turn| {
        let mut ports = ports;
        for &(index, kernel, width, outputs) in calls {
            // SAFETY: the plan keeps the kernel, and each call has its own ports, one after another.
            unsafe {
                let own;
                (own, ports) = ports.split_at_unchecked(width);
                turn.step(index % MAX_STEPS, &*kernel, own, outputs);
            }
        }
    });
}

/// Keeps account of the values that are not `Copy`, and drops those that are spent.
struct Owners<'a> {
    plan: &'a Plan,
    group: &'a Group,
    objects: &'a [Lent],
    panics: &'a mut Panics,
}

impl<'a> Owners<'a> {
    /// A step's node, and the field and state of each of its reads and then each of its writes.
    fn ports(
        &self,
        step: usize,
    ) -> (
        NodeId,
        impl Iterator<Item = (&'a Field, &'a Lent)> + Clone + use<'a>,
    ) {
        let (group, objects, member) = (self.group, self.objects, &self.group.members[step]);
        let count = self.plan.reads_of(member.node).len() + self.plan.writes_of(member.node).len();
        let fields = member
            .fields
            .as_deref()
            .map_or(&[][..], |all| &all[..count]);
        let port =
            move |&field: &usize| (&group.fields[field], &objects[group.fields[field].index]);
        (member.node, fields.iter().map(port))
    }
}

impl Tracker for Owners<'_> {
    fn before(&mut self, step: usize, context: &mut Context) -> Outcome {
        let (node, ports) = self.ports(step);
        let (plan, reads) = (self.plan, self.plan.reads_of(node));
        let cells = ports.map(|(_, lent)| lent.cell.as_ref());
        let outputs = plan
            .node(node)
            .writes()
            .zip(cells.clone().skip(reads.len()).flatten());
        for (write, cell) in outputs
            .clone()
            .filter(|it| plan.writes[it.0].fill == Fill::Reuse)
        {
            if let Err(cause) = prepare(plan, write, cell) {
                return context.fail(cause);
            }
        }
        let taken = reads.iter().zip(cells).filter(|(read, _)| read.moves);
        (taken.filter_map(|(_, cell)| cell)).for_each(|cell| cell.give_up(1));
        for (_, cell) in outputs.filter(|it| plan.writes[it.0].fill == Fill::InPlace) {
            // SAFETY: the kernel is about to move the value there, before it does anything else.
            unsafe { cell.set_values(0..1) };
        }
        Outcome::OK
    }

    fn after(&mut self, step: usize, word: u64, outcome: Outcome) {
        let (node, ports) = self.ports(step);
        let reads = self.plan.reads_of(node).len();
        for (port, (_, lent)) in ports.clone().skip(reads).enumerate() {
            if let Some(cell) = lent.cell.as_ref().filter(|_| outcome.wrote(port)) {
                // SAFETY: the kernel has written this output.
                unsafe { cell.set_values(0..1) };
            }
        }
        for (field, lent) in ports {
            let object = self.plan.object(field.object);
            let stays =
                object.ty.copy || object.constant || object.result || object.storage.is_some();
            if let Some(cell) = lent
                .cell
                .as_ref()
                .filter(|_| !stays && word >> field.shift & lent.holders() == 0)
            {
                // SAFETY: every reader has read it.
                self.panics
                    .note(Holder::Object(field.object), unsafe { cell.clear(1) });
            }
        }
    }
}
