//! Lends a hot region to a [`Sweep`], and takes it back.
//!
//! On the way in, the state of the region's objects becomes bits and its firing rules become masks.
//! On the way out the bits become queues again. A sweep retires nothing: it stops instead.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

use super::cells::{CellId, Holder};
use super::frame::{Held, State};

use super::worker::Worker;
use crate::graph::draft::NodeId;
use crate::operator::error::catch;
use crate::operator::kernel::{Context, Outcome};
use crate::operator::signature::Fill;
use crate::plan::{Chunk, Field, Plan, Region};
use crate::shake::Shake;
use crate::sweep::{HALT, MAX_STEPS, Slot, Step, Sweep, Tracker};

mod enter;
mod leave;

/// A frame looks for regions once it has fired this often.
const WARM_UP: u32 = 32;

/// After sweeps that achieve little, it waits up to 2 to this power times as long before the next.
const MAX_BACKOFF: u8 = 10;

/// The most firings in one sweep, and in a row for one chunk of several.
const BUDGET: u64 = 1 << 20;
const CHUNK_BUDGET: u64 = 1 << 12;

/// Counts a frame's cheap firings, to tell when a sweep is worth setting up.
#[derive(Default)]
pub(super) struct Heat {
    firings: u32,
    regions: Vec<RegionHeat>,
}

#[derive(Clone, Copy, Default)]
struct RegionHeat {
    firings: u64,
    backoff: u8,
}

impl Heat {
    pub(super) fn reset(&mut self) {
        self.firings = 0;
        self.regions.clear();
    }

    /// Counts a firing, and says whether its region should now be swept.
    #[inline]
    pub(super) fn warm(&mut self, plan: &Plan, node: NodeId) -> bool {
        if self.firings < WARM_UP {
            self.firings += u32::from(!plan.node(node).once);
            return false;
        }
        let regions = plan.regions();
        let Some(index) = regions.of(node) else {
            return false;
        };
        if self.regions.is_empty() {
            self.regions
                .resize(regions.all.len(), RegionHeat::default());
        }
        let heat = &mut self.regions[index];
        heat.firings += 1;
        heat.firings >= (regions.all[index].nodes as u64) << heat.backoff
    }
}

/// A worker's memory for sweeps.
#[derive(Default)]
pub(super) struct Sweeper {
    /// By the region's objects.
    objects: Vec<Lent>,
    chunks: Vec<ChunkState>,
}

// SAFETY: its pointers are used only during a sweep, by the worker that set them.
unsafe impl Send for Sweeper {}

/// An object during a sweep.
#[derive(Clone, Copy, Default)]
struct Lent {
    /// Its one place, if an enabled step touches it.
    cell: Option<CellId>,
    /// Its field's bits, between chunks.
    bits: u64,
    /// An enabled step writes it.
    written: bool,
    /// Whether a step that writes it fired, and the stamp of the last whose latest firing did write it.
    writer_fired: bool,
    last_write: u64,
}

struct ChunkState {
    steps: [Step; MAX_STEPS],
    slots: Vec<Slot>,
    word: u64,
    /// For the interpreter: the ports of each enabled step, one after another.
    ports: Vec<*mut u8>,
}

impl Default for ChunkState {
    fn default() -> Self {
        Self {
            steps: [Step::DISABLED; MAX_STEPS],
            slots: Vec::new(),
            word: 0,
            ports: Vec::new(),
        }
    }
}

/// A sweep stops after `budget` firings, or when `attention` is no longer `seen`.
#[derive(Clone, Copy)]
struct Limit<'a> {
    budget: u64,
    attention: &'a AtomicU32,
    seen: u32,
}

impl Step {
    fn is_enabled(&self) -> bool {
        self.care != 0
    }
}

impl Worker {
    /// Sweeps the region of a node. Returns whether that went on for long.
    pub(super) fn sweep(&mut self, plan: &Plan, held: &mut Held, node: NodeId) -> bool {
        let index = plan.regions().of(node).expect("only a region gets warm");
        let region = &plan.regions().all[index];
        // Read first, so that mail or an ending from now on is seen to change it.
        let seen = self.run.signal.attention.load(Ordering::Acquire);
        if held.frame.baton.has_mail() || self.context.is_ending() {
            return false;
        }
        self.hand_out(false);
        let mut sweeper = std::mem::take(&mut self.scratch.sweeper);
        let on_trust = held.state.is_ahead_on_trust(plan, region);
        sweeper.enable(plan, region, |node| {
            // A sweep takes every failure for real.
            !(on_trust && plan.node(node).ahead.tentative)
                && self.fires_here(plan, held, node)
                && held.state.can_lend(plan, node)
        });
        sweeper.enter(plan, region, &mut held.state);

        let start = self.run.parallel.then(|| {
            self.run.signal.want_tick();
            Instant::now()
        });
        let (signal, context) = (&*self.run.signal, &mut self.context);
        let limit = Limit {
            budget: self
                .run
                .shake
                .as_ref()
                .map_or(BUDGET, |_| Shake::SWEEP_BUDGET),
            attention: &signal.attention,
            seen,
        };
        let swept = catch(|| sweeper.run(plan, region, &mut held.state, context, limit));
        let latest = sweeper
            .steps(region)
            .filter(|(_, step)| step.stamp > 0)
            .max_by_key(|(_, step)| step.stamp);
        let firings = latest.map_or(0, |(_, step)| step.stamp);
        let cause = swept.err().or_else(|| {
            latest
                .is_some_and(|(_, step)| step.outcome.failed())
                .then(|| context.take_cause())
        });
        if let Some(cause) = cause {
            let culprit = Holder::State(latest.map_or(node, |(node, _)| node));
            self.fail(plan, &held.frame, culprit, cause);
        } else {
            if let Some(start) = start.filter(|_| firings > 0) {
                sweeper.doubt_costs(plan, region, start.elapsed().as_nanos() as u64, firings);
            }
            if let Some(shake) = &self.run.shake {
                let compiled = region.chunks.iter().any(|chunk| chunk.code.is_some());
                Shake::count(
                    if compiled {
                        &shake.compiled
                    } else {
                        &shake.interpreted
                    },
                    firings,
                );
            }
            sweeper.leave(plan, region, &mut held.state);
        }
        self.scratch.sweeper = sweeper;

        let heat = &mut held.state.heat.regions[index];
        let paid = firings >= 4 * region.nodes as u64;
        heat.backoff = if paid {
            0
        } else {
            MAX_BACKOFF.min(heat.backoff + 1)
        };
        heat.firings = 0;
        firings >= CHUNK_BUDGET
    }
}

impl Sweeper {
    /// The enabled steps.
    fn steps<'a>(&'a self, region: &'a Region) -> impl Iterator<Item = (NodeId, &'a Step)> {
        let steps = region
            .chunks
            .iter()
            .zip(&self.chunks)
            .flat_map(|(chunk, state)| chunk.steps.iter().zip(&state.steps));
        steps
            .filter(|(_, step)| step.is_enabled())
            .map(|(own, step)| (own.node, step))
    }

    /// Has every node measured again if a turn took much longer than they were thought to cost.
    fn doubt_costs(&self, plan: &Plan, region: &Region, nanoseconds: u64, firings: u64) {
        const SET_UP: u64 = 500;
        let fired = || {
            self.steps(region)
                .filter(|(_, step)| step.stamp > 0)
                .map(|(node, _)| plan.node(node))
        };
        let (steps, expected) = fired().fold((0, 0), |(steps, sum), node| {
            (steps + 1, sum + u64::from(node.cost()))
        });
        if nanoseconds.saturating_sub(SET_UP) * steps / firings > 2 * expected + 100 {
            fired().for_each(crate::plan::Node::forget_cost);
        }
    }

    /// Runs the chunks in turn until none can fire, one halts, or the scheduler is wanted.
    fn run(
        &mut self,
        plan: &Plan,
        region: &Region,
        state: &mut State,
        context: &mut Context,
        limit: Limit,
    ) {
        let Limit {
            budget,
            attention,
            seen,
        } = limit;
        let stretch = if region.chunks.len() == 1 {
            budget
        } else {
            CHUNK_BUDGET.min(budget)
        };
        let mut firings = 0;
        loop {
            let before = firings;
            for (chunk, own) in region.chunks.iter().zip(&mut self.chunks) {
                own.import(&chunk.crossing, &self.objects);
                let mut sweep = Sweep {
                    steps: &mut own.steps,
                    slots: &own.slots,
                    tracker: &mut Accounts {
                        plan,
                        chunk,
                        state,
                        objects: &self.objects,
                    },
                    context,
                    word: own.word,
                    firings,
                    budget: firings + stretch,
                    attention,
                    seen,
                };
                match &chunk.code {
                    Some(code) => code(&mut sweep),
                    None => interpret(plan, chunk, &own.ports, &mut sweep),
                }
                (own.word, firings) = (sweep.word, sweep.firings);
                own.export(&chunk.crossing, &mut self.objects);
                if own.word & HALT != 0 {
                    return;
                }
            }
            if firings == before
                || firings >= budget
                || region.chunks.len() == 1
                || attention.load(Ordering::Relaxed) != seen
            {
                return;
            }
        }
    }
}

impl ChunkState {
    #[inline]
    fn import(&mut self, fields: &[Field], objects: &[Lent]) {
        for field in fields {
            self.word = self.word & !field.mask()
                | (objects[field.index].bits << field.shift) & field.mask();
        }
    }

    #[inline]
    fn export(&self, fields: &[Field], objects: &mut [Lent]) {
        for field in fields.iter().filter(|field| field.width > 0) {
            objects[field.index].bits = (self.word & field.mask()) >> field.shift;
        }
    }
}

/// Sweeps a chunk that has no compiled code, through each kernel's table.
fn interpret(plan: &Plan, chunk: &Chunk, mut ports: &[*mut u8], sweep: &mut Sweep) {
    let mut calls = [None; MAX_STEPS];
    for (call, (index, own)) in (calls.iter_mut()).zip(
        chunk
            .steps
            .iter()
            .enumerate()
            .filter(|&(index, _)| sweep.steps[index].is_enabled()),
    ) {
        let node = plan.node(own.node);
        let outputs = node.writes().len();
        let own_ports = ports
            .split_off(..node.inputs as usize + outputs)
            .expect("an enabled step has ports");
        *call = node
            .kernel()
            .map(|kernel| (index, kernel, own_ports, outputs));
    }
    sweep.run(|turn| {
        for &(index, kernel, ports, outputs) in calls.iter().map_while(Option::as_ref) {
            // SAFETY: the kernel and the ports are those of the step of this index.
            unsafe { turn.step(index, kernel, ports, outputs) };
        }
    });
}

/// Keeps the marks of cells right for values that are not `Copy`, and drops those that are spent.
struct Accounts<'a> {
    plan: &'a Plan,
    chunk: &'a Chunk,
    state: &'a mut State,
    objects: &'a [Lent],
}

impl<'a> Accounts<'a> {
    /// A step's node, and the field and cell of each of its reads and then each of its writes.
    fn ports(
        &self,
        step: usize,
    ) -> (
        NodeId,
        impl Iterator<Item = (&'a Field, CellId)> + Clone + use<'a>,
    ) {
        let (chunk, objects) = (self.chunk, self.objects);
        let fields = chunk.steps[step]
            .fields
            .iter()
            .flatten()
            .map(move |&field| &chunk.fields[field]);
        let ports = fields.map(move |field| {
            (
                field,
                objects[field.index]
                    .cell
                    .expect("an enabled step's object has a cell"),
            )
        });
        (chunk.steps[step].node, ports)
    }
}

impl Tracker for Accounts<'_> {
    fn before(&mut self, step: usize, context: &mut Context) -> Outcome {
        let (node, ports) = self.ports(step);
        let (plan, reads) = (self.plan, self.plan.reads_of(node));
        let outputs = plan
            .node(node)
            .writes()
            .zip(ports.clone().skip(reads.len()));
        for (index, (_, cell)) in outputs
            .clone()
            .filter(|&(index, _)| plan.writes[index].fill == Fill::Reuse)
        {
            if let Err(cause) = self.state.prepare(plan, index, cell) {
                return context.fail(cause);
            }
        }
        for (_, (_, cell)) in reads.iter().zip(ports).filter(|(read, _)| read.moves) {
            self.state.cells.mark_empty(cell);
        }
        for (_, (_, cell)) in outputs.filter(|&(index, _)| plan.writes[index].fill == Fill::InPlace)
        {
            // SAFETY: the kernel is about to move the value there, before it does anything else.
            unsafe { self.state.cells.mark_full(cell) };
        }
        Outcome::OK
    }

    fn after(&mut self, step: usize, word: u64, outcome: Outcome) {
        let (node, ports) = self.ports(step);
        for (port, (_, cell)) in ports
            .clone()
            .skip(self.plan.reads_of(node).len())
            .enumerate()
        {
            if outcome.wrote(port) {
                // SAFETY: the kernel has written this output.
                unsafe { self.state.cells.mark_full(cell) };
            }
        }
        for (field, cell) in ports {
            let object = self.plan.object(field.object);
            let stays =
                object.ty.copy || object.constant || object.result || object.storage.is_some();
            if !stays && word & field.mask() == 0 {
                self.state.cells.clear(cell);
            }
        }
    }
}
