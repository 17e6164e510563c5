//! Whether the connections lead from one operator to another.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::Checked;
use crate::graph::draft::NodeId;

/// The steps allowed: this many for each node and port, and a fixed number more.
const STEPS_PER_PORT: usize = 32;
const STEPS_FOR_ANY_GRAPH: usize = 1 << 22;

/// Keeps the time near linear whatever the graph.
pub(crate) struct Budget(usize);

impl Budget {
    pub(crate) fn spend(&mut self, steps: usize) -> Option<()> {
        self.0.checked_sub(steps).map(|left| self.0 = left)
    }
}

pub(crate) struct Paths<'a> {
    graph: &'a Checked,
    /// A path never leads to a lower rank. The members of a loop share one.
    ranks: Vec<u32>,
    /// For each node and then each object, the latest search that reached it.
    reached: Vec<u32>,
    searches: u32,
    pub(crate) budget: Budget,
}

impl<'a> Paths<'a> {
    pub(crate) fn new(graph: &'a Checked) -> Self {
        let (draft, loops) = (&*graph.draft, graph.loops());
        let mut ranks = vec![0; draft.nodes.len()];
        let same_loop =
            |&a: &NodeId, &b: &NodeId| loops.of(a).is_some() && loops.of(a) == loops.of(b);
        for (members, rank) in loops.order.chunk_by(same_loop).zip(0..) {
            members.iter().for_each(|node| ranks[node.index()] = rank);
        }
        let size = draft.nodes.len() + draft.ports.len();
        Self {
            graph,
            ranks,
            reached: vec![0; draft.nodes.len() + draft.objects.len()],
            searches: 0,
            budget: Budget(STEPS_FOR_ANY_GRAPH + STEPS_PER_PORT * size),
        }
    }

    pub(crate) fn rank(&self, node: NodeId) -> u32 {
        self.ranks[node.index()]
    }

    /// For each pair, whether a path leads from its first to its second. One search answers for many,
    /// so it starts at the end that more pairs have, or else at the one with fewer ports to go through.
    pub(crate) fn exist(&mut self, pairs: &[[NodeId; 2]]) -> Option<Vec<bool>> {
        let mut counts = HashMap::<_, u32>::new();
        for (end, &node) in pairs.iter().flat_map(|pair| pair.iter().enumerate()) {
            *counts.entry((end, node)).or_default() += 1;
        }
        let question = |(index, pair): (usize, &[NodeId; 2])| {
            let [first, second] = pair.map(|node| self.graph.draft.ports_of(node));
            let forwards = (counts[&(0, pair[0])], Reverse(first.outputs.len()));
            let backwards = (
                counts[&(1, pair[1])],
                Reverse(second.inputs.len() + second.after.len()),
            );
            let end = usize::from(backwards >= forwards);
            (end, pair[end], pair[1 - end], index)
        };
        let mut questions: Vec<_> = pairs.iter().enumerate().map(question).collect();
        questions.sort_unstable();
        let mut answers = vec![false; pairs.len()];
        for group in questions.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let mut goals: Vec<_> = group.iter().map(|question| question.2).collect();
            goals.dedup();
            self.search(group[0].1, group[0].0 == 0, &goals)?;
            for &(_, _, goal, index) in group {
                answers[index] = self.reached[goal.index()] == self.searches;
            }
        }
        Some(answers)
    }

    /// Marks what `start` leads to, or what leads to it, until it has all of the sorted `goals` or
    /// has passed their ranks.
    fn search(&mut self, start: NodeId, forwards: bool, goals: &[NodeId]) -> Option<()> {
        let (draft, links) = (&*self.graph.draft, &self.graph.links);
        let ranks = || goals.iter().chain([&start]).map(|&node| self.rank(node));
        let window = ranks().min()?..=ranks().max()?;
        self.searches += 1;
        let mut is_new =
            |at: usize| std::mem::replace(&mut self.reached[at], self.searches) != self.searches;
        let (mut pending, mut missing) = (std::collections::VecDeque::from([start]), goals.len());
        while let Some(node) = pending.pop_front().filter(|_| missing > 0) {
            let ports = draft.ports_of(node);
            let objects = match forwards {
                true => [ports.outputs, &[]],
                false => [ports.inputs, ports.after],
            };
            for &object in objects.into_iter().flatten() {
                let next = match is_new(draft.nodes.len() + object.index()) {
                    true if forwards => links.readers(object),
                    true => links.writers(object),
                    false => &[],
                };
                self.budget.spend(1 + next.len())?;
                for next in next.iter().map(|link| link.node) {
                    if window.contains(&self.ranks[next.index()]) && is_new(next.index()) {
                        missing -= usize::from(goals.binary_search(&next).is_ok());
                        pending.push_back(next);
                    }
                }
            }
        }
        Some(())
    }
}
