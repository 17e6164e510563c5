//! The cycle with the most weight for each value in it, by Howard's policy iteration.
//!
//! Each vertex follows one of its edges, and so ends up in one cycle. It changes to an edge that
//! leads to a worse cycle, or to the same by a heavier way, until none does.

use super::dependences::Edge;

/// Smaller gains than this, in proportion, are rounding.
const TOLERANCE: f64 = 1e-9;

/// Far more rounds than any graph has been seen to need. The result is a true cycle in any case.
const ROUNDS: usize = 10_000;

pub(super) struct Cycles {
    /// By vertex, the worst ratio among the cycles that it reaches.
    pub(super) ratios: Vec<f64>,
    /// By vertex, the edge to follow to get there.
    policy: Vec<Edge>,
    potentials: Vec<f64>,
}

impl Cycles {
    /// Each cycle has some values. `weights` are by vertex.
    pub(super) fn new<I: Iterator<Item = Edge>>(
        weights: &[f64],
        edges: impl Fn(usize) -> I,
    ) -> Self {
        // A vertex without edges stays where it is, at no cost.
        let first = |to| edges(to).next().unwrap_or(Edge { to, values: 0 });
        let mut cycles = Self {
            ratios: vec![0.0; weights.len()],
            policy: (0..weights.len()).map(first).collect(),
            potentials: vec![0.0; weights.len()],
        };
        cycles.evaluate(weights);
        for _ in 0..ROUNDS {
            if !cycles.improve(weights, &edges) {
                break;
            }
            cycles.evaluate(weights);
        }
        cycles
    }

    /// The vertices of the cycle that `vertex` reaches, from the least on.
    pub(super) fn cycle(&self, vertex: usize) -> Vec<usize> {
        let next = |&vertex: &usize| Some(self.policy[vertex].to);
        let mut seen = vec![false; self.policy.len()];
        let mut walk = std::iter::successors(Some(vertex), next);
        let start = (walk.find(|&vertex| std::mem::replace(&mut seen[vertex], true)))
            .expect("a walk without end repeats itself");
        let mut cycle = vec![start];
        cycle.extend(walk.take_while(|&vertex| vertex != start));
        start_at_least(&mut cycle);
        cycle
    }

    fn potential(&self, weight: f64, edge: Edge) -> f64 {
        weight - self.ratios[edge.to] * f64::from(edge.values) + self.potentials[edge.to]
    }

    fn evaluate(&mut self, weights: &[f64]) {
        let (mut seen, mut path) = (vec![false; weights.len()], Vec::new());
        for root in 0..weights.len() {
            let mut vertex = root;
            while !std::mem::replace(&mut seen[vertex], true) {
                path.push(vertex);
                vertex = self.policy[vertex].to;
            }
            if let Some(start) = path.iter().position(|&other| other == vertex) {
                // A cycle that stays keeps its anchor, or potentials could not be compared.
                start_at_least(&mut path[start..]);
                let cycle = &path[start..];
                let weight: f64 = cycle.iter().map(|&it| weights[it]).sum();
                let values: f64 = (cycle.iter().map(|&it| f64::from(self.policy[it].values))).sum();
                let anchor = path.remove(start);
                self.ratios[anchor] = if values > 0.0 { weight / values } else { 0.0 };
                self.potentials[anchor] = 0.0;
            }
            while let Some(vertex) = path.pop() {
                let edge = self.policy[vertex];
                self.ratios[vertex] = self.ratios[edge.to];
                self.potentials[vertex] = self.potential(weights[vertex], edge);
            }
        }
    }

    fn improve<I: Iterator<Item = Edge>>(
        &mut self,
        weights: &[f64],
        edges: impl Fn(usize) -> I,
    ) -> bool {
        let mut changed = false;
        for (vertex, &weight) in weights.iter().enumerate() {
            let (mut ratio, mut potential) = (self.ratios[vertex], self.potentials[vertex]);
            for edge in edges(vertex) {
                let offer = (self.ratios[edge.to], self.potential(weight, edge));
                let slack = TOLERANCE * ratio;
                let heavier = offer.1 > potential + slack + TOLERANCE * potential.abs();
                if offer.0 > ratio + slack || (offer.0 >= ratio - slack && heavier) {
                    (ratio, potential) = offer;
                    self.policy[vertex] = edge;
                    changed = true;
                }
            }
        }
        changed
    }
}

fn start_at_least(cycle: &mut [usize]) {
    let least = (0..cycle.len()).min_by_key(|&index| cycle[index]);
    cycle.rotate_left(least.unwrap_or(0));
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The worst ratio among the simple cycles that go on from `path`.
    fn by_search(edges: &[Vec<Edge>], weights: &[f64], path: &[usize], values: u32) -> f64 {
        let onwards = edges[path[path.len() - 1]].iter().map(|edge| {
            let values = values + edge.values;
            if edge.to == path[0] {
                path.iter().map(|&it| weights[it]).sum::<f64>() / f64::from(values)
            } else if path.contains(&edge.to) {
                0.0
            } else {
                by_search(edges, weights, &[path, &[edge.to]].concat(), values)
            }
        });
        onwards.fold(0.0, f64::max)
    }

    #[test]
    fn agrees_with_trying_every_cycle() {
        let mut seed = 1u64;
        let mut below = |limit: usize| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> 33) as usize % limit
        };
        for _ in 0..2000 {
            let count = 1 + below(7);
            let weights: Vec<_> = (0..count).map(|_| below(9) as f64 / 3.0).collect();
            let mut edges = vec![Vec::new(); count];
            for (from, edges) in edges.iter_mut().enumerate() {
                for _ in 0..1 + below(3) {
                    let to = below(count);
                    let values = (below(2) + usize::from(to <= from)) as u32;
                    edges.push(Edge { to, values });
                }
            }
            let cycles = Cycles::new(&weights, |vertex| edges[vertex].iter().copied());
            let found = cycles.ratios.iter().copied().fold(0.0, f64::max);
            let searched = (0..count).map(|start| by_search(&edges, &weights, &[start], 0));
            let expected = searched.fold(0.0, f64::max);
            assert!((found - expected).abs() < 1e-6, "{found} for {expected}");
        }
    }
}
