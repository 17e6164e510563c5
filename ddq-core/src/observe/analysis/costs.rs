//! What each operator costs, how often it fires, and which units it keeps busy.

use std::collections::{BTreeMap, BTreeSet};

use super::usage::Usage;
use super::{Bounds, Machine};
use crate::observe::{Operator, Recorded, Sketch};
use crate::operator::effects::{EffectKind, Target};
use crate::operator::signature::Placement;

pub(super) struct Costs {
    pub(super) graphs: Vec<GraphCosts>,
    /// For how many threads they are, if they were measured.
    pub(super) threads: Option<usize>,
    /// The operators for which nothing is declared.
    pub(super) unknown: BTreeSet<String>,
    /// Nothing is declared for any, so each costs 1.
    pub(super) uniform: bool,
}

pub(super) struct GraphCosts {
    pub(super) operators: Vec<Cost>,
    /// How often it is called in one run.
    frames: f64,
    /// Whether items flow through it. Otherwise each of its frames is one item.
    pub(super) streams: bool,
    pub(super) items: f64,
}

#[derive(Default)]
pub(super) struct Cost {
    pub(super) latency: f64,
    pub(super) issue: f64,
    /// The longest firing, where that is known. More threads do not shorten it.
    pub(super) longest: f64,
    /// In one frame.
    pub(super) firings: f64,
    /// How many of its firings can be under way.
    pub(super) lanes: f64,
    /// The units that it shares with others, and their capacities.
    units: Vec<(Unit, u32)>,
    /// It is a call that costs what its callee does.
    derived: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Unit {
    /// An operator of the main graph, which only has so many firings under way.
    Own(usize),
    Functional(String),
    Resource(&'static str),
    /// The thread that started the run.
    Home,
    Threads,
}

/// How long a unit is busy in one run.
pub(super) struct Load {
    pub(super) unit: Unit,
    pub(super) capacity: f64,
    pub(super) time: f64,
    /// By name, line and column, so that a family counts as one.
    shares: BTreeMap<(String, u32, u32), Share>,
}

/// An operator, as its graph and its index, and its part of a load's time.
type Share = ((usize, usize), f64);

impl Load {
    pub(super) fn heaviest(&self) -> Share {
        let shares = self.shares.values().copied();
        (shares.max_by(|a, b| a.1.total_cmp(&b.1))).expect("a load comes from an operator")
    }
}

/// The graphs, each after those that it calls, but for recursion.
pub(super) fn callees_first(sketches: &[Sketch]) -> Vec<usize> {
    let (mut order, mut seen) = (Vec::new(), vec![false; sketches.len()]);
    let mut path = vec![(0, sketches[0].operators.iter())];
    seen[0] = true;
    while let Some((graph, operators)) = path.last_mut() {
        match operators.find_map(|operator| operator.callee.filter(|&callee| !seen[callee])) {
            Some(callee) => {
                seen[callee] = true;
                path.push((callee, sketches[callee].operators.iter()));
            }
            None => {
                order.push(*graph);
                path.pop();
            }
        }
    }
    order
}

impl Costs {
    /// Each operator fires once for an item. Beside a stream, those that fire once do not count.
    pub(super) fn declared(sketches: &[Sketch], machine: &Machine) -> Self {
        let declared = |operator: &Operator| {
            let names = [operator.name(), operator.signature.name];
            let entry = names
                .into_iter()
                .find_map(|name| machine.operators.get(name));
            let latency = (operator.timing.latency).or(entry.and_then(|it| it.timing.latency));
            let issue = (operator.timing.issue).or(entry.and_then(|it| it.timing.issue));
            (latency.or(issue).zip(issue.or(latency)), entry)
        };
        let mut operators = sketches.iter().flat_map(|sketch| &sketch.operators);
        let uniform = operators.all(|operator| declared(operator).0.is_none());
        let mut unknown = BTreeSet::new();
        let mut graphs = Vec::new();
        for sketch in sketches {
            let streams = graphs.is_empty() && sketch.operators.iter().any(|it| !it.once);
            let cost = |operator: &Operator| {
                let (times, entry) = declared(operator);
                let derived = times.is_none() && operator.callee.is_some();
                if times.is_none() && !derived && !unknown.contains(operator.name()) {
                    unknown.insert(operator.name().to_owned());
                }
                let (latency, issue) =
                    times.unwrap_or(if uniform { (1.0, 1.0) } else { (0.0, 0.0) });
                let unit = entry.and_then(|entry| entry.unit.as_ref());
                Cost {
                    latency,
                    issue,
                    longest: 0.0,
                    firings: f64::from(!(streams && operator.once)),
                    lanes: unit.map_or(operator.capacity.into(), |_| f64::INFINITY),
                    units: Vec::from_iter(
                        unit.map(|name| (Unit::Functional(name.clone()), machine.units[name])),
                    ),
                    derived,
                }
            };
            graphs.push(GraphCosts {
                operators: sketch.operators.iter().map(cost).collect(),
                frames: f64::from(graphs.is_empty()),
                streams: sketch.operators.iter().any(|operator| !operator.once),
                items: 1.0,
            });
        }

        let mut done = vec![false; sketches.len()];
        for graph in callees_first(sketches).into_iter().rev() {
            done[graph] = true;
            for (index, operator) in sketches[graph].operators.iter().enumerate() {
                let cost = &graphs[graph].operators[index];
                if let Some(callee) = operator.callee.filter(|&it| cost.derived && !done[it]) {
                    graphs[callee].frames += graphs[graph].frames * cost.firings;
                }
            }
        }
        Self {
            graphs,
            threads: None,
            unknown,
            uniform,
        }
    }

    /// Each operator costs its mean time, and holds a thread for all of it unless it blocks.
    pub(super) fn measured(runs: &Recorded, usage: &Usage, threads: usize) -> Self {
        let graphs = (runs.sketches.iter().zip(&runs.graphs)).map(|(sketch, graph)| {
            let frames = graph.frames.max(1) as f64;
            let pairs = || sketch.operators.iter().zip(&graph.operators);
            let operators = pairs().map(|(operator, tally)| {
                // One that fires in only some frames is spread over all.
                let firings = (tally.firings as f64).max(frames);
                let mean = tally.time as f64 / firings;
                let lanes = if operator.spreads() {
                    threads as u32
                } else {
                    1
                };
                let derived = operator.callee.is_some();
                Cost {
                    latency: mean,
                    issue: mean,
                    longest: 0.0,
                    firings: if derived {
                        tally.firings as f64
                    } else {
                        firings
                    } / frames,
                    lanes: lanes.max(operator.capacity).into(),
                    units: real_units(operator, threads as u32),
                    derived,
                }
            });
            let time = |once| -> u64 {
                let chosen = pairs().filter(|(operator, _)| operator.once == once);
                chosen.map(|(_, tally)| tally.time).sum()
            };
            let repeating = pairs().filter(|(operator, _)| !operator.once);
            let items =
                repeating.map(|(_, tally)| tally.firings).max().unwrap_or(0) as f64 / frames;
            let calls = pairs().any(|(operator, _)| !operator.once && operator.callee.is_some());
            let streams = items > 1.0 && (calls || time(false) >= time(true));
            GraphCosts {
                operators: operators.collect(),
                frames: frames / runs.graphs[0].frames.max(1) as f64,
                streams,
                items: if streams { items } else { 1.0 },
            }
        });
        let mut graphs = Vec::from_iter(graphs);
        // Of several runs or calls, only one had the longest firing.
        let longest = usage.longest.iter().filter(|_| runs.graphs[0].frames == 1);
        for (&(_, index), &time) in longest.filter(|((graph, _), _)| *graph == 0) {
            graphs[0].operators[index].longest = time;
        }
        Self {
            graphs,
            threads: Some(threads),
            unknown: BTreeSet::new(),
            uniform: false,
        }
    }

    /// Gives a graph's calls the spans of their callees. A recursive call has none yet, and is free.
    pub(super) fn price_calls(&mut self, graph: usize, sketch: &Sketch, bounds: &[Bounds]) {
        for (cost, operator) in (self.graphs[graph].operators.iter_mut()).zip(&sketch.operators) {
            if let Some(callee) = operator.callee.filter(|_| cost.derived) {
                let share = self.threads.map_or(1.0, |_| cost.firings.min(1.0));
                cost.latency = bounds[callee].span * share;
                cost.issue = cost.latency;
            }
        }
    }

    /// The unit that is busy for longest.
    pub(super) fn busiest(&self, sketches: &[Sketch]) -> Option<Load> {
        let mut loads = BTreeMap::new();
        for (graph, costs) in self.graphs.iter().enumerate() {
            for (index, cost) in costs.operators.iter().enumerate() {
                let operator = &sketches[graph].operators[index];
                // Only the threads limit one that spreads.
                let spreads = self.threads.is_some() && operator.spreads();
                let repeats = graph == 0 && !operator.once && !spreads;
                let own = repeats.then_some((Unit::Own(index), cost.lanes));
                let shared =
                    (cost.units.iter()).map(|(unit, size)| (unit.clone(), f64::from(*size)));
                for (unit, capacity) in shared.chain(own) {
                    let time = costs.frames * cost.firings * cost.issue / capacity;
                    let load = loads.entry(unit.clone()).or_insert(Load {
                        unit,
                        capacity,
                        time: 0.0,
                        shares: BTreeMap::new(),
                    });
                    load.time += time;
                    let origin = &operator.origin;
                    let place = (origin.name.to_string(), origin.line, origin.column);
                    load.shares.entry(place).or_insert(((graph, index), 0.0)).1 += time;
                }
            }
        }
        (loads.into_values().filter(|load| load.time > 0.0))
            .max_by(|a, b| a.time.total_cmp(&b.time))
    }
}

/// What a firing holds on this computer.
fn real_units(operator: &Operator, threads: u32) -> Vec<(Unit, u32)> {
    let mut units = match (operator.callee, operator.signature.placement) {
        (Some(_), _) | (_, Placement::Blocking | Placement::Async) => Vec::new(),
        (_, Placement::Home) => vec![(Unit::Threads, threads), (Unit::Home, 1)],
        (_, Placement::Pool) => vec![(Unit::Threads, threads)],
    };
    for effect in operator.signature.effects.list {
        if let Target::Resource { name, users } = effect.target
            && let Some(users) = users.or((effect.kind != EffectKind::Read).then_some(1))
            && units.iter().all(|(unit, _)| *unit != Unit::Resource(name))
        {
            units.push((Unit::Resource(name), users.max(1)));
        }
    }
    units
}
