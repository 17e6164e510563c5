//! Decides when a region is swept.

use super::Sweeper;
use crate::graph::draft::NodeId;
use crate::plan::stream::{Node, Plan, Region};
use crate::runtime::run::Run;
use crate::runtime::stream::pace::{COSTLY, Pace};
use crate::runtime::stream::state::{State, Work};

/// A frame looks for regions once it has fired this often.
const WARM_UP: u32 = 24;

/// After sweeps that achieve little, it waits up to 2 to this power times as long before the next.
const MAX_BACKOFF: u8 = 10;

/// Counts a frame's cheap firings, to tell when a sweep is worth setting up.
#[derive(Default)]
pub(in crate::runtime::stream) struct Heat {
    firings: u32,
    regions: Vec<RegionHeat>,
    /// The regions whose operators wait for their cheap firings under way to end, to be swept then.
    gathering: Vec<usize>,
    /// The region that is being entered or left. Others may be under sweeps of their own.
    pub(super) current: usize,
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
/// What is measured of a polled operator is mostly waiting.
fn is_cheap(node: &Node, pace: &Pace, threads: usize) -> bool {
    let costly = COSTLY * if node.in_loop.is_some() { 5 } else { 1 };
    node.is_polled || (pace.cost > 0 && (pace.cost < costly || threads == 1))
}

impl Heat {
    /// Counts a task, and returns its region if a sweep there is to wait for it: it is cheap, and
    /// cannot become a trip.
    #[inline]
    pub(in crate::runtime::stream) fn warm(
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
        let is_awaited = !plan.node(node).is_polled;
        self.regions[index].running += u32::from(is_awaited);
        is_awaited.then_some(index)
    }

    #[inline]
    pub(in crate::runtime::stream) fn cool(&mut self, region: Option<usize>) {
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
    pub(in crate::runtime::stream) fn awaits_sweep(
        &mut self,
        plan: &Plan,
        id: NodeId,
        threads: usize,
    ) -> bool {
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
    pub(in crate::runtime::stream) fn start_sweeps(&mut self, plan: &Plan, run: &Run) {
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

    pub(in crate::runtime::stream) fn finish_sweep(
        &mut self,
        plan: &Plan,
        run: &Run,
        mut sweeper: Box<Sweeper>,
    ) {
        let (index, region) = (sweeper.region, &plan.regions().all[sweeper.region]);
        self.running -= 1;
        self.heat.cool(Some(index));
        self.heat.judge(index, region, sweeper.firings);
        self.heat.regions[index].time = Some(sweeper.time);
        if sweeper.left_out_a_firing || sweeper.would_wait {
            self.heat.regions[index].firings = 0;
        }
        self.leave(plan, run, &mut sweeper);
        (region.nodes.iter()).for_each(|&node| self.channels.agenda.wake(node));
    }
}
