//! What dependences alone allow one graph, however many units there are.

use super::costs::{Cost, GraphCosts};
use super::dependences::Dependences;
use super::ratio::Cycles;
use crate::observe::Sketch;

#[derive(Default)]
pub(crate) struct Bounds {
    /// The operators of the critical path, and the sum of their latencies.
    pub(crate) path: Vec<usize>,
    pub(crate) path_latency: f64,
    /// The latency bound, for each item.
    pub(super) latency: f64,
    pub(crate) limit: Limit,
    /// From the start of a run to its end.
    pub(super) span: f64,
}

/// What sets the latency bound.
#[derive(Default)]
pub(crate) enum Limit {
    #[default]
    Nothing,
    /// These operators feed one another.
    Loop(Vec<usize>),
    /// Each firing of this one needs the state that the last one left.
    State(usize),
    /// One firing of this one takes that long.
    Firing(usize),
    /// There are no streams.
    Path,
}

impl Limit {
    pub(crate) fn operators(&self) -> &[usize] {
        match self {
            Self::Loop(operators) => operators,
            Self::State(operator) | Self::Firing(operator) => std::slice::from_ref(operator),
            Self::Nothing | Self::Path => &[],
        }
    }
}

impl Bounds {
    pub(super) fn new(sketch: &Sketch, graph: &GraphCosts) -> Self {
        let (dependences, costs) = (Dependences::new(sketch), &graph.operators);
        let mut totals: Vec<_> = costs.iter().map(|it| it.latency * it.firings).collect();
        totals.resize(dependences.loops.len(), 0.0);
        let cycles = Cycles::new(&totals, |vertex| {
            let (own, loops) = (dependences.loops[vertex], &dependences.loops);
            (dependences.leaving(vertex)).filter(move |edge| own.is_some() && loops[edge.to] == own)
        });
        let (path, path_latency) = critical_path(&dependences, costs);
        let span = span(sketch, &dependences, costs, &cycles.ratios);

        let (mut worst, mut limit) = (0.0, Limit::Nothing);
        if let Some(operator) = (0..costs.len())
            .filter(|&operator| cycles.ratios[operator] > 0.0)
            .max_by(|&a, &b| cycles.ratios[a].total_cmp(&cycles.ratios[b]))
        {
            let mut cycle = cycles.cycle(operator);
            cycle.retain(|&vertex| vertex < costs.len());
            (worst, limit) = (cycles.ratios[operator], Limit::Loop(cycle));
        }
        for (index, operator) in sketch.operators.iter().enumerate() {
            if operator.has_state() && !operator.once && totals[index] > worst {
                (worst, limit) = (totals[index], Limit::State(index));
            }
            if costs[index].longest > worst {
                (worst, limit) = (costs[index].longest, Limit::Firing(index));
            }
        }
        if !graph.streams {
            (worst, limit) = (span, Limit::Path);
        }
        Self {
            path,
            path_latency,
            latency: worst / graph.items,
            limit,
            span,
        }
    }
}

fn critical_path(dependences: &Dependences, costs: &[Cost]) -> (Vec<usize>, f64) {
    // By vertex: the latency before it, the operators before it, and the vertex that they come from.
    let mut best = vec![((0.0, 0), None); dependences.loops.len()];
    let (mut longest, mut last) = ((0.0, 0), None);
    for &vertex in &dependences.order {
        let (before, count) = best[vertex].0;
        let after = match costs.get(vertex) {
            Some(cost) => (before + cost.latency, count + 1),
            None => (before, count),
        };
        if after > longest {
            (longest, last) = (after, Some(vertex));
        }
        for next in dependences.followers(vertex) {
            if after > best[next].0 {
                best[next] = (after, Some(vertex));
            }
        }
    }
    let mut path: Vec<_> = std::iter::successors(last, |&vertex| best[vertex].1)
        .filter(|&vertex| vertex < costs.len())
        .collect();
    path.reverse();
    (path, longest.0)
}

/// Follows the first and the last item through the graph. A constant comes only when its writer ends.
fn span(sketch: &Sketch, dependences: &Dependences, costs: &[Cost], loop_times: &[f64]) -> f64 {
    let (mut arrivals, mut span) = (vec![(0.0, 0.0); dependences.loops.len()], 0.0);
    for &vertex in &dependences.order {
        let (mut first, mut last): (f64, f64) = arrivals[vertex];
        match dependences.object(vertex) {
            Some(object) if sketch.objects[object].constant => first = last,
            Some(_) => {}
            None => {
                let cost = &costs[vertex];
                let firings = cost.firings.max(1.0);
                let on_own_unit = ((firings / cost.lanes).ceil() - 1.0) * cost.issue;
                let in_loop = loop_times[vertex] * (firings - 1.0) / firings;
                last = last.max(first + cost.longest - cost.latency);
                first += cost.latency;
                last = (last + cost.latency).max(first + on_own_unit.max(in_loop));
            }
        }
        span = last.max(span);
        for next in dependences.followers(vertex) {
            arrivals[next] = (first.max(arrivals[next].0), last.max(arrivals[next].1));
        }
    }
    span
}
