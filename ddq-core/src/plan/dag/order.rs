//! Which graphs are lists of steps, and which step must come after which.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Action, NONE, Plan};
use crate::base::table::Table;
use crate::graph::check::{Checked, Link};
use crate::graph::draft::{Holder, NodeId, ObjectId};
use crate::graph::rules::FirstValue;
use crate::operator::signature::Access;

/// Whether each operator fires at most once, given that there is no loop, and each value has a place of its own.
fn is_eligible(graph: &Checked, graphs: &[Checked]) -> bool {
    let draft = &*graph.draft;
    let is_constant = |object: ObjectId| graph.objects[object.index()].constant;
    let fires_once = |node: NodeId| {
        let signature = graph.signature(node);
        let is_fed_once = || !signature.foreign && !draft.ports_of(node).reads().all(is_constant);
        !(signature.generator || signature.emits_at_end)
            && (graph.cadence[node.index()].is_once() || is_fed_once())
    };
    // Several writers can give several values, which matters only if something reads them.
    let has_one_value = |object: ObjectId| match graph.links.writers(object).len() {
        0 => true,
        writers => {
            graph.objects[object.index()].first == FirstValue::None
                && (writers == 1 || graph.links.readers(object).is_empty())
        }
    };
    let stays = |&result: &ObjectId| {
        draft.type_of(result).copy || graph.takers(result, graphs).next().is_none()
    };
    let is_private =
        |members: &Vec<ObjectId>| matches!(members[..], [it] if graph.links.writers(it).len() == 1);
    graph.storages.members.iter().all(is_private)
        && draft.node_ids().all(fires_once)
        && draft.object_ids().all(has_one_value)
        && draft.results.iter().all(stays)
}

/// Whether a link takes a value away from the object's other readers.
#[inline]
pub(super) fn moves(graph: &Checked, graphs: &[Checked], link: Link, object: ObjectId) -> bool {
    !graph.draft.type_of(object).copy && graph.takes(link, object, graphs)
}

/// Visits the writers of what `node` reads, and the other readers of what it takes.
#[inline]
fn each_before(graph: &Checked, graphs: &[Checked], node: NodeId, mut visit: impl FnMut(NodeId)) {
    for (port, object) in graph.draft.ports_of(node).reads().enumerate() {
        (graph.links.writers(object).iter()).for_each(|writer| visit(writer.node));
        if moves(graph, graphs, Link::new(node, port), object) {
            let readers = graph.links.readers(object).iter().map(|link| link.node);
            readers.filter(|&other| other != node).for_each(&mut visit);
        }
    }
}

/// The order of a graph's steps.
pub(super) enum Order {
    /// It will do, as a builder's usually does.
    AsWritten,
    Sorted(Vec<NodeId>),
}

impl Order {
    /// `None` if the graph needs queues.
    pub(super) fn of(graph: &Checked, graphs: &[Checked]) -> Option<Self> {
        if !is_eligible(graph, graphs) {
            None
        } else if graph.draft.types.iter().all(|ty| ty.copy) && graph.links.is_forward() {
            Some(Self::AsWritten)
        } else {
            sort(graph, graphs).map(Self::Sorted)
        }
    }
}

/// Each node after those that it must follow, and otherwise as written. But one that is the last to
/// need a value that owns memory goes as soon as it can, so that such values do not pile up.
/// `None` if there is a loop.
fn sort(graph: &Checked, graphs: &[Checked]) -> Option<Vec<NodeId>> {
    let draft = &*graph.draft;
    let (mut edges, mut waits) = (Vec::new(), vec![0_u32; draft.nodes.len()]);
    for node in draft.node_ids() {
        each_before(graph, graphs, node, |before| {
            edges.push((before.index(), node));
            waits[node.index()] += 1;
        });
    }
    let successors = Table::group(waits.len(), edges.into_iter());
    let frees = |node: NodeId| {
        let is_last = |(port, object): (usize, ObjectId)| {
            let passes_on = matches!(
                graph.access(Link::new(node, port), graphs),
                Access::InPlace(_)
            );
            draft.type_of(object).drop.is_some()
                && !(passes_on || graph.links.writers(object).is_empty())
                && (graph.links.readers(object).len() == 1
                    || moves(graph, graphs, Link::new(node, port), object))
        };
        draft.ports_of(node).reads().enumerate().any(is_last)
    };
    let entry = |node| (frees(node), Reverse(node));
    let mut ready: BinaryHeap<_> = (draft
        .node_ids()
        .filter(|it| waits[it.index()] == 0)
        .map(entry))
    .collect();
    let mut order = Vec::with_capacity(waits.len());
    while let Some((_, Reverse(node))) = ready.pop() {
        order.push(node);
        for &next in successors.of(node.index()) {
            waits[next.index()] -= 1;
            ready.extend((waits[next.index()] == 0).then(|| entry(next)));
        }
    }
    (order.len() == waits.len()).then_some(order)
}

/// What it takes to run a plan's steps out of order. Each list is by step.
pub(crate) struct Dependencies {
    /// How many steps it comes after.
    pub(crate) waits: Vec<u32>,
    /// The most steps that must run one after another from here on. A drop has `NONE`, to be prompt.
    pub(crate) heights: Vec<u32>,
    /// Whether some later step can start while this one is under way.
    pub(crate) forks: Vec<bool>,
    successors: Table<u32>,
}

impl Dependencies {
    pub(super) fn new(plan: &Plan) -> Self {
        let (graph, count) = (plan.graph(), plan.steps.len());
        let mut step_of = vec![NONE; graph.draft.nodes.len()];
        let mut edges = Vec::with_capacity(plan.ports.len());
        let (mut waits, mut heights) = (vec![0; count], vec![1; count]);
        let (mut earliest_start, mut latest_successor) = (vec![0; count], vec![NONE; count]);
        for (at, (step, &node)) in (0..).zip(plan.steps.iter().zip(&plan.nodes)) {
            let mut follow = |node: NodeId| {
                let before = step_of[node.index()];
                if std::mem::replace(&mut latest_successor[before as usize], at) != at {
                    edges.push((before, at));
                    waits[at as usize] += 1;
                    earliest_start[at as usize] = (before + 1).max(earliest_start[at as usize]);
                }
            };
            if let Action::Drop(owned) = *plan.action(step) {
                if let Holder::Object(object) = plan.owned[owned].holder {
                    (graph.links.readers(object).iter()).for_each(|reader| follow(reader.node));
                }
                (node != NONE).then(|| follow(NodeId(node)));
                heights[at as usize] = NONE;
            } else {
                each_before(graph, &plan.checked, NodeId(node), follow);
                step_of[node as usize] = at;
            }
        }
        for &(before, after) in edges.iter().rev() {
            let through = heights[after as usize].wrapping_add(1);
            heights[before as usize] = through.max(heights[before as usize]);
        }
        let (mut forks, mut earliest) = (vec![false; count], NONE);
        for at in (0..count).rev() {
            forks[at] = earliest as usize <= at;
            earliest = earliest.min(earliest_start[at]);
        }
        let edges = edges.iter().map(|&(before, at)| (before as usize, at));
        Self {
            waits,
            heights,
            forks,
            successors: Table::group(count, edges),
        }
    }

    /// The steps that come directly after one, in order.
    #[inline]
    pub(crate) fn successors(&self, step: u32) -> &[u32] {
        self.successors.of(step as usize)
    }
}
