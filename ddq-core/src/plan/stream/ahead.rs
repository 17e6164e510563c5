//! Decides how far each node may run ahead of its readers.
//!
//! Only firings that the graph as written would do too are ever waited for. A pure operator may be
//! safe to fire on a guess, but nothing says that it would be quick.

use super::cycles::Hazards;
use super::{Freedom, Plan};
use crate::graph::check::Checked;
use crate::graph::draft::{NodeId, ObjectId};
use crate::graph::flow::Flow;
use crate::operator::signature::{Fill, Placement};

/// The most ports of an operator that is fired on a guess.
pub(crate) const MOST_GUESSED: usize = 8;

pub(super) fn allow(plan: &mut Plan, graph: &Checked, flow: &Flow, hazards: &Hazards) {
    let drained = flow.drained(graph, &vec![false; plan.nodes.len()]);
    for object in plan.draft.object_ids() {
        let is_free = !hazards.is_rigid(object)
            && plan.draft.objects[object.index()].runs_ahead != Some(false);
        if let Some(writer) = free_writer(plan, object).filter(|_| is_free) {
            let is_harmless = plan.node(writer).one_set
                && plan.node(writer).signature.foldable
                && !graph.conduct(writer).can_fail;
            plan.objects[object.index()].elastic = drained[writer.index()];
            plan.objects[object.index()].foreseeable = is_harmless;
        }
    }
    for id in plan.draft.node_ids() {
        plan.nodes[id.index()].freedom = freedom(plan, graph, id, drained[id.index()]);
    }
}

impl Plan {
    pub(in crate::plan) fn may_run_ahead(&self, graph: &Checked) -> Vec<bool> {
        let flow = Flow::new(graph);
        let (hazards, drained) = (
            Hazards::new(self, &flow),
            flow.drained(graph, &vec![false; self.nodes.len()]),
        );
        let may = |object| {
            !hazards.is_rigid(object) && self.writer_nodes(object).all(|it| drained[it.index()])
        };
        self.draft.object_ids().map(may).collect()
    }
}

/// The only writer of a stream, if nothing but room keeps it from writing more.
fn free_writer(plan: &Plan, object: ObjectId) -> Option<NodeId> {
    let facts = plan.object(object);
    let writer = plan.writer_nodes(object).next()?;
    let in_loop = plan.node(writer).in_loop;
    let comes_back =
        in_loop.is_some() && (plan.reader_nodes(object)).any(|it| plan.node(it).in_loop == in_loop);
    let is_plain = !(facts.constant || facts.recycled) && facts.storage.is_none();
    (is_plain && !comes_back && plan.writers(object).len() == 1).then_some(writer)
}

fn freedom(plan: &Plan, graph: &Checked, id: NodeId, drained: bool) -> Freedom {
    let (node, conduct) = (plan.node(id), graph.conduct(id));
    let signature = node.signature;
    let has_room = |write: &super::Write| {
        let object = plan.object(write.object);
        object.elastic || (object.constant && signature.writes_once)
    };
    let ahead = drained
        && !node.once
        && node.in_loop.is_none()
        && plan.touches(id).is_empty()
        && plan.writes_of(id).iter().all(has_room);
    // Inputs that a batch has claimed and not used are lost, and a result's last value must not be.
    let may_lose_result = signature.can_finish
        && (plan.reads_of(id).iter()).any(|read| read.moves && plan.object(read.object).result);
    let is_trip = node.remote().is_some() && !node.is_polled;
    let keeps_state = signature.stateful || signature.emits_at_end || signature.foreign;
    let spreads = ahead
        && conduct.contained
        && !graph.stops_early(id)
        && (node.runs.is_some() || !keeps_state);
    let batched = ahead
        && node.kernel().is_some()
        && !(signature.foreign || is_trip || may_lose_result)
        && match signature.placement {
            Placement::Pool | Placement::Home => true,
            // Firings that wait side by side each need a thread.
            Placement::Blocking => node.capacity == 1 && !spreads,
            Placement::Async => false,
        };
    let streams = || {
        plan.streams_of(id)
            .map(|it| plan.object(plan.reads[it].object))
    };
    let chunked = batched && streams().all(|object| object.elastic);
    Freedom {
        batched,
        chunked,
        parallel: spreads
            && (node.runs.is_none() || batched)
            && (!signature.generator || (chunked && streams().next().is_some())),
        speculative: can_speculate(plan, graph, id),
    }
}

/// Whether a firing on a guess is harmless, and can outlive the run since it refers to nothing.
fn can_speculate(plan: &Plan, graph: &Checked, id: NodeId) -> bool {
    let (node, conduct) = (plan.node(id), graph.conduct(id));
    let signature = node.signature;
    let is_bare = |kernel| size_of_val(kernel) == 0;
    conduct.is_pure()
        && (node.kernel()).is_some_and(|kernel| is_bare(kernel) && kernel.state_type().is_none())
        && signature.placement == Placement::Pool
        && !(node.once || signature.can_keep_inputs() || signature.selects || signature.foldable)
        && plan.touches(id).is_empty()
        && node.reads().len() == node.inputs as usize
        && plan.objects_of(id).count() <= MOST_GUESSED
        && (plan.objects_of(id)).all(|object| plan.object(object).ty.is_primitive())
        && (plan.writes_of(id).iter()).all(|write| write.fill == Fill::Fresh)
}
