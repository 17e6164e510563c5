//! Which graphs take the fast path, and which step must come after which.

use super::plan::{Action, NONE, Plan};
use crate::base::table::Table;
use crate::graph::check::{Checked, Link};
use crate::graph::draft::{Body, NodeId, ObjectId, Operator};
use crate::graph::rules::FirstValue;
use crate::operator::effects::Target;
use crate::operator::signature::{Fill, Placement};

/// Whether each operator fires at most once, given that there is no loop, and needs nothing but values.
pub(super) fn is_eligible(graph: &Checked, graphs: &[Checked]) -> bool {
    let draft = &*graph.draft;
    let is_constant = |object: ObjectId| graph.objects[object.index()].constant;
    let fires_once = |node: NodeId| {
        graph.cadence[node.index()].is_once() || !draft.ports_of(node).reads().all(is_constant)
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
    graph.storages.members.is_empty()
        && draft.operators.iter().all(is_simple)
        && draft.node_ids().all(fires_once)
        && draft.object_ids().all(has_one_value)
        && draft.results.iter().all(stays)
}

fn is_simple(operator: &Operator) -> bool {
    let signature = operator.signature;
    let mut fills = (0..=signature.outputs.len()).map(|output| signature.fill(output));
    let mut effects = signature.effects.list.iter();
    let has_state = signature.stateful
        || matches!(&operator.body, Body::Kernel(kernel) if kernel.state_type().is_some());
    let may_fire_again = signature.can_keep_inputs() || signature.emits_at_end;
    let reuses = fills.any(|fill| fill == Some(Fill::Reuse));
    let claims = effects.any(|effect| matches!(effect.target, Target::Resource { .. }));
    signature.placement == Placement::Pool && !(has_state || may_fire_again || reuses || claims)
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

/// Whether the nodes are written in an order that will do, as a builder's usually are.
pub(super) fn is_sorted(graph: &Checked, graphs: &[Checked]) -> bool {
    let draft = &*graph.draft;
    let all_copy = draft.types.iter().all(|ty| ty.copy);
    (all_copy && graph.links.is_forward())
        || draft.node_ids().all(|node| {
            let mut sorted = true;
            each_before(graph, graphs, node, |before| sorted &= before < node);
            sorted
        })
}

/// Each node after those that it must follow, and otherwise as written. `None` if there is a loop.
pub(super) fn sort(graph: &Checked, graphs: &[Checked]) -> Option<Vec<NodeId>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Seen {
        No,
        Waiting,
        Placed,
    }
    let mut seen = vec![Seen::No; graph.draft.nodes.len()];
    let mut order = Vec::with_capacity(seen.len());
    let mut path = Vec::new();
    for root in graph.draft.node_ids() {
        path.push(root);
        while let Some(&node) = path.last() {
            let (depth, mut looped) = (path.len(), false);
            if seen[node.index()] == Seen::No {
                seen[node.index()] = Seen::Waiting;
                each_before(graph, graphs, node, |before| match seen[before.index()] {
                    Seen::No => path.push(before),
                    Seen::Waiting => looped = true,
                    Seen::Placed => {}
                });
            }
            if looped {
                return None;
            } else if path.len() > depth {
                path[depth..].reverse();
                continue;
            }
            path.pop();
            if std::mem::replace(&mut seen[node.index()], Seen::Placed) == Seen::Waiting {
                order.push(node);
            }
        }
    }
    Some(order)
}

/// What it takes to run a plan's steps out of order. Each list is by step.
pub(super) struct Dependencies {
    /// How many steps it comes after.
    pub(super) waits: Vec<u32>,
    /// The most steps that must run one after another from here on. A drop has `NONE`, to be prompt.
    pub(super) heights: Vec<u32>,
    /// Whether some later step can start while this one is under way.
    pub(super) forks: Vec<bool>,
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
                let readers = graph.links.readers(plan.owned[owned].object);
                readers.iter().for_each(|reader| follow(reader.node));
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
    pub(super) fn successors(&self, step: u32) -> &[u32] {
        self.successors.of(step as usize)
    }
}
