//! Finds the operators that may run ahead of their readers.
//!
//! One may if it is drained, which is to say that all its firings would happen anyway: it can never
//! be abandoned, or has a reader that will read all it writes. A reader does, unless it can stop
//! early or starve on another input. To tell, each stream has a clock, and streams with one clock
//! carry equally many values. A pure operator may as well, if all that feeds it may.

use super::{Ahead, Plan, Write};
use crate::graph::check::Checked;
use crate::graph::draft::{NodeId, ObjectId};
use crate::graph::rules::FirstValue;
use crate::operator::signature::{Fill, Placement};

impl Plan {
    /// For each node, whether it is drained, in the graph without the `absent` ones.
    pub(crate) fn drained(&self, graph: &Checked, absent: &[bool]) -> Vec<bool> {
        let in_step = readers_in_step(self, graph);
        let mut drained = vec![false; self.nodes.len()];
        // By object, whether it has a reader, and one that will read all of it.
        let mut is_read = vec![false; self.objects.len()];
        let mut is_read_whole = is_read.clone();
        for read in self.reads.iter().filter(|read| !absent[read.node.index()]) {
            is_read[read.object.index()] = true;
        }
        for &id in self.order.iter().rev().filter(|id| !absent[id.index()]) {
            let some_output = |is: &[bool]| {
                self.writes_of(id)
                    .iter()
                    .any(|write| is[write.object.index()])
            };
            let never_abandoned = match self.node(id).in_loop {
                Some(index) => self.loops[index as usize].exits == 0,
                None => self.node(id).never_abandoned || !some_output(&is_read),
            };
            drained[id.index()] = never_abandoned || some_output(&is_read_whole);
            if drained[id.index()] && in_step[id.index()] && !stops_early(self, id) {
                (self.reads_of(id).iter())
                    .for_each(|read| is_read_whole[read.object.index()] = true);
            }
        }
        drained
    }
}

pub(super) fn allow(plan: &mut Plan, graph: &Checked) {
    let drained = plan.drained(graph, &vec![false; plan.nodes.len()]);
    // By object, whether it has a writer that cannot run ahead.
    let mut hindered = vec![false; plan.objects.len()];
    for write in plan
        .writes
        .iter()
        .filter(|write| !drained[write.node.index()])
    {
        hindered[write.object.index()] = true;
    }
    for index in 0..plan.order.len() {
        let id = plan.order[index];
        let queues = |write: &Write| {
            plan.writers(write.object).len() == 1 && plan.object(write.object).storage.is_none()
        };
        let can_queue = !plan.node(id).once
            && plan.node(id).in_loop.is_none()
            && plan.writes_of(id).iter().all(queues);
        let tentative =
            can_queue && !drained[id.index()] && can_be_tentative(plan, graph, id, &hindered);
        if tentative {
            (plan.writes_of(id).iter()).for_each(|write| hindered[write.object.index()] = false);
        }
        if tentative || (can_queue && drained[id.index()]) {
            plan.nodes[id.index()].ahead = Ahead {
                tentative,
                ..how_far(plan, graph, id)
            };
        }
        plan.tentative.extend(tentative.then_some(id));
        plan.nodes[id.index()].guessable = can_guess(plan, graph, id);
    }
    plan.guesses = plan.nodes.iter().any(|node| node.guessable);
}

/// A trip is one firing, and how many to have under way does not depend on this process's threads.
pub(super) fn fit_trips(plan: &mut Plan) {
    for node in &mut plan.nodes {
        if node.signature.placement.waits()
            && let Some(lanes) = node.remote().map(|remote| remote.lanes())
            && std::mem::take(&mut node.ahead.renamed)
        {
            node.capacity = node.capacity.max(lanes);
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

fn always_writes(plan: &Plan, id: NodeId) -> bool {
    let signature = plan.node(id).signature;
    !(signature.can_skip || signature.can_keep_inputs() || signature.emits_at_end)
}

/// Whether firings of a node that were not needed leave no trace, and can be counted by its outputs.
fn can_be_tentative(plan: &Plan, graph: &Checked, id: NodeId, hindered: &[bool]) -> bool {
    let has_spare_values = |object: ObjectId| {
        let facts = plan.object(object);
        facts.constant || !(facts.result || hindered[object.index()])
    };
    graph.conduct(id).is_pure()
        && (always_writes(plan, id) || (plan.node(id).one_set && plan.writes_of(id).len() == 1))
        && !stops_early(plan, id)
        && !plan.node(id).signature.placement.waits()
        && plan.touches(id).is_empty()
        && plan
            .reads_of(id)
            .iter()
            .all(|read| has_spare_values(read.object))
}

fn how_far(plan: &Plan, graph: &Checked, id: NodeId) -> Ahead {
    let (node, signature) = (plan.node(id), plan.node(id).signature);
    let steady = !stops_early(plan, id) && !signature.foreign && plan.touches(id).is_empty();
    let follows_others = plan
        .reads_of(id)
        .iter()
        .any(|read| read.follows && plan.readers(read.object).len() > 1);
    Ahead {
        queued: true,
        batched: steady
            && node.kernel().is_some()
            && !signature.placement.waits()
            && !follows_others,
        renamed: steady
            && graph.conduct(id).contained
            && !(signature.stateful || signature.generator || signature.emits_at_end),
        light: plan
            .objects_of(id)
            .map(|object| plan.object(object))
            .all(|object| object.constant || object.ty.copy),
        tentative: false,
    }
}

/// Whether a firing on values that may never come is harmless, and needs nothing but those values.
fn can_guess(plan: &Plan, graph: &Checked, id: NodeId) -> bool {
    let (node, reads) = (plan.node(id), plan.reads_of(id));
    let signature = node.signature;
    graph.conduct(id).is_pure()
        && !graph.conduct(id).reads_memory
        && node
            .kernel()
            .is_some_and(|kernel| kernel.state_type().is_none())
        && signature.placement == Placement::Pool
        && !(signature.can_keep_inputs() || signature.selects)
        && reads.len() <= u64::BITS as usize
        && reads.iter().all(|read| !read.moves)
        && plan.touches(id).is_empty()
        && plan
            .writes_of(id)
            .iter()
            .all(|write| write.fill == Fill::Fresh && !plan.object(write.object).recycled)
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
        let always_writes = always_writes(plan, id);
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
        in_step[id.index()] = alone
            && constants_sure
            && !node.signature.foreign
            && clocks.all(|other| Some(other) == own);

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
