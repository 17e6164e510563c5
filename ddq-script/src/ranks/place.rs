//! Decides where each operator fires.
//!
//! Rank 0's engine runs the main graph, and each call that is not sent away whole. Such a callee
//! gets one *part* for each rank that its operators inherit.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use ddq_core::raw::{Placement, Problem, Runs, Survey, Surveyed, Target};

use super::message::Rank;

/// A graph in rank 0's engine.
pub(super) struct Part {
    pub graph: usize,
    /// By node.
    pub sites: Vec<Site>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Site {
    At(Rank),
    /// A pure call, on whichever rank has the least load.
    Anywhere,
    /// A call of this part.
    Enters(usize),
}

/// What a graph has in it, or in anything that it calls.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Habits {
    /// Only the one engine can honour some operator's rank, resource or thread.
    needs_engine: bool,
    pub blocks: bool,
}

pub(super) struct Placer<'a> {
    graphs: &'a [Survey<'a>],
    /// By graph and node, the rank that is set.
    ranks: Vec<Vec<Option<Rank>>>,
    pub habits: Vec<Habits>,
}

impl<'a> Placer<'a> {
    /// With `scatter`, operators that have no rank get one by chance.
    pub fn new(
        graphs: &'a [Survey<'a>],
        count: Rank,
        scatter: Option<u64>,
        faults: &mut Vec<Problem>,
    ) -> Self {
        let ranks = graphs.iter().enumerate().map(|(index, graph)| {
            let mut ranks = vec![None; graph.nodes().count()];
            for &(node, rank) in graph.ranks() {
                ranks[node.index()].get_or_insert(rank);
            }
            for (node, rank) in graph.nodes().zip(&mut ranks) {
                match *rank {
                    Some(rank) if rank >= count => faults.push(no_such_rank(&node, rank, count)),
                    Some(_) => {}
                    None => *rank = scatter.and_then(|seed| by_chance(seed, index, &node, count)),
                }
            }
            ranks
        });
        let mut placer = Self {
            graphs,
            ranks: ranks.collect(),
            habits: vec![Habits::default(); graphs.len()],
        };
        // Graphs may call one another, so habits rise until nothing changes.
        while (0..graphs.len())
            .rev()
            .filter(|&graph| placer.learn(graph))
            .count()
            > 0
        {}
        placer
    }

    /// Returns whether there was anything new.
    fn learn(&mut self, graph: usize) -> bool {
        let mut all = self.habits[graph];
        for (node, rank) in self.graphs[graph].nodes().zip(&self.ranks[graph]) {
            let (signature, mut effects) = (node.signature, node.signature.effects.list.iter());
            let own = match node.runs {
                Runs::Call(callee, _) => self.habits[callee],
                Runs::Kernel(_) => Habits {
                    needs_engine: signature.placement == Placement::Home
                        || effects.any(|effect| matches!(effect.target, Target::Resource { .. })),
                    blocks: signature.placement == Placement::Blocking,
                },
            };
            all.needs_engine |= own.needs_engine || rank.is_some();
            all.blocks |= own.blocks;
        }
        std::mem::replace(&mut self.habits[graph], all) != all
    }

    /// The main graph comes first. `can_travel` says whether a call's arguments and results can.
    pub fn parts(&self, can_travel: impl Fn(Survey, &Surveyed) -> bool) -> Vec<Part> {
        let (mut keys, mut parts) = (vec![(0, None)], Vec::new());
        let mut known = HashMap::new();
        while let Some(&(graph, inherited)) = keys.get(parts.len()) {
            let survey = self.graphs[graph];
            let calls = survey
                .nodes()
                .filter(|node| matches!(node.runs, Runs::Call(..)));
            let calls = calls.count();
            let sites = survey.nodes().zip(&self.ranks[graph]).map(|(node, own)| {
                let rank = own.or(inherited);
                let Runs::Call(callee, _) = node.runs else {
                    return Site::At(rank.unwrap_or(0));
                };
                let habits = self.habits[callee];
                // Nothing can run beside a lone call, but the calls inside it may be many.
                let is_lone = calls == 1 && node.once;
                match rank {
                    Some(rank) if rank != 0 && !habits.needs_engine => Site::At(rank),
                    None if node.contained
                        && !habits.needs_engine
                        && !is_lone
                        && can_travel(survey, &node) =>
                    {
                        Site::Anywhere
                    }
                    _ => Site::Enters(*known.entry((callee, rank)).or_insert_with(|| {
                        keys.push((callee, rank));
                        keys.len() - 1
                    })),
                }
            });
            let sites = sites.collect();
            parts.push(Part { graph, sites });
        }
        parts
    }
}

fn no_such_rank(node: &Surveyed, rank: Rank, count: Rank) -> Problem {
    let (name, last) = (node.name, count - 1);
    Problem::new(format!(
        "`{name}` is placed on rank {rank}, but the job has only ranks 0 to {last}"
    ))
    .at(node.origin, "this operator")
    .help(format!("start at least {} ranks", u64::from(rank) + 1))
}

/// Sinks stay on rank 0, so that what they print keeps its order. Half of the callees stay whole.
fn by_chance(seed: u64, graph: usize, node: &Surveyed, count: Rank) -> Option<Rank> {
    let draw = |node: Option<usize>| {
        let mut hasher = DefaultHasher::new();
        (seed, graph, node).hash(&mut hasher);
        hasher.finish()
    };
    if node.ports.outputs.is_empty() {
        return Some(0);
    }
    let rank = (draw(Some(node.id.index())) % (u64::from(count) + 1)) as Rank;
    (rank < count && (graph == 0 || draw(None) % 2 == 0)).then_some(rank)
}
