//! Finds the operators that may run ahead of their readers: those whose firings would all happen anyway.
//!
//! That is so if an operator can never be abandoned, or has a reader that will read all it writes.
//! A reader does, unless it can stop early or starve on another input. To tell, each stream has a
//! clock, and streams with one clock carry equally many values.

use super::{Ahead, Plan, Write};
use crate::check::Checked;
use crate::draft::{NodeId, ObjectId};
use crate::rules::FirstValue;
use crate::signature::Placement;

pub(super) fn allow(plan: &mut Plan, graph: &Checked) {
    let in_step = readers_in_step(plan, graph);
    let mut reads_all = vec![false; plan.nodes.len()];
    for index in (0..plan.order.len()).rev() {
        let id = plan.order[index];
        let node = plan.node(id);
        let is_read_to_end = |write: &Write| {
            plan.reader_nodes(write.object)
                .any(|reader| reads_all[reader.index()])
        };
        let never_abandoned = match node.in_loop {
            Some(index) => plan.loops[index as usize].exits == 0,
            None => node.never_abandoned,
        };
        let drained = never_abandoned || plan.writes_of(id).iter().any(is_read_to_end);
        reads_all[id.index()] = drained && in_step[id.index()] && !stops_early(plan, id);
        if drained && node.in_loop.is_none() {
            plan.nodes[id.index()].ahead = how_far(plan, id);
        }
    }
}

/// A trip is one firing, and how many to have under way does not depend on this process's threads.
pub(super) fn fit_trips(plan: &mut Plan) {
    for node in &mut plan.nodes {
        if node.signature.placement == Placement::Blocking
            && let Some(lanes) = node.remote().map(|remote| remote.lanes())
        {
            if node.ahead == Ahead::Renamed {
                node.capacity = node.capacity.max(lanes);
            }
            node.ahead = node.ahead.min(Ahead::Queued);
        }
    }
}

fn stops_early(plan: &Plan, id: NodeId) -> bool {
    let node = plan.node(id);
    let writes_constant = plan
        .writes_of(id)
        .iter()
        .any(|write| plan.object(write.object).constant);
    node.once || node.signature.can_finish || (writes_constant && !node.signature.writes_once)
}

fn how_far(plan: &Plan, id: NodeId) -> Ahead {
    let (node, writes) = (plan.node(id), plan.writes_of(id));
    let signature = node.signature;
    let queues =
        |object: ObjectId| plan.writers(object).len() == 1 && plan.object(object).storage.is_none();
    if node.once || !writes.iter().all(|write| queues(write.object)) {
        Ahead::No
    } else if stops_early(plan, id)
        || signature.foreign
        || (signature.placement == Placement::Blocking && node.remote().is_none())
        || node.kernel().is_none()
        || !plan.touches(id).is_empty()
        || plan
            .reads_of(id)
            .iter()
            .any(|read| read.follows && plan.readers(read.object).len() > 1)
    {
        Ahead::Queued
    } else if signature.stateful
        || signature.generator
        || signature.emits_at_end
        || !signature.effects.is_empty()
    {
        Ahead::Batched
    } else {
        Ahead::Renamed
    }
}

/// For each node, whether no input can run dry before the others do.
fn readers_in_step(plan: &Plan, graph: &Checked) -> Vec<bool> {
    // An object's clock is the object whose stream it follows. It is sure if it will get a value.
    let mut clock: Vec<_> = plan.draft.object_ids().collect();
    let mut sure: Vec<_> = graph
        .objects
        .iter()
        .map(|facts| facts.first != FirstValue::None)
        .collect();
    let mut in_step = vec![false; plan.nodes.len()];
    for &id in &plan.order {
        let (node, reads, writes) = (plan.node(id), plan.reads_of(id), plan.writes_of(id));
        let signature = node.signature;
        let always_writes =
            !(signature.can_skip || signature.can_keep_inputs() || signature.emits_at_end);
        let never_dry = |object: ObjectId| {
            let refilled = || {
                always_writes
                    && writes
                        .iter()
                        .any(|write| write.own_input && write.object == object)
            };
            sure[object.index()] && (plan.object(object).constant || refilled())
        };
        let mut clocks = reads
            .iter()
            .filter(|read| !never_dry(read.object))
            .map(|read| clock[read.object.index()]);
        let own = clocks.next();
        let alone = node
            .in_loop
            .is_none_or(|index| plan.loops[index as usize].members.len() == 1);
        let constants_sure = reads
            .iter()
            .all(|read| !plan.object(read.object).constant || sure[read.object.index()]);
        in_step[id.index()] =
            alone && constants_sure && !signature.foreign && clocks.all(|other| Some(other) == own);

        let fires = reads.iter().all(|read| sure[read.object.index()]);
        let one_for_one = in_step[id.index()] && always_writes && !stops_early(plan, id);
        for write in writes {
            let object = write.object.index();
            let only_source = plan.writers(write.object).len() == 1
                && graph.objects[object].first == FirstValue::None;
            sure[object] |= fires && always_writes;
            if let Some(own) = own.filter(|_| one_for_one && only_source) {
                clock[object] = own;
            }
        }
    }
    in_step
}
