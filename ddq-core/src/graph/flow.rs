//! Works out which operators are *drained*: all their firings happen, however far they run ahead.
//!
//! An operator is drained if it can never be abandoned, or has a reader that will read all it
//! writes. A reader does, unless it can stop early or starve on another input. To tell, each stream
//! has a clock, and streams with one clock carry equally many values.

use std::collections::{HashMap, HashSet};

use super::check::{Checked, Loops};
use super::draft::{NodeId, ObjectId};
use super::rules::FirstValue;
use crate::base::union_find::UnionFind;
use crate::operator::signature::Access;

pub(crate) struct Flow<'a> {
    pub(crate) loops: &'a Loops,
    /// By loop, the reads from outside of what it writes, or 0 if it is never abandoned.
    pub(crate) exits: Vec<u32>,
    /// By object, the object whose stream it follows value for value.
    pub(crate) clock: Vec<ObjectId>,
    /// By object, whether it is sure to get a value.
    pub(crate) is_sure: Vec<bool>,
    /// By node, whether no input can run dry before the others do.
    pub(crate) in_step: Vec<bool>,
}

/// Which firings of an operator write an output. Outputs of one kind are written together.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Rate {
    /// One for each set of inputs.
    Full,
    /// Those for which this condition has the value that sends to this output.
    Selected(ObjectId, usize),
    /// Whichever this node writes at all.
    Of(NodeId),
    Unknown,
}

impl Checked {
    /// Whether a node may retire before its inputs end.
    pub(crate) fn stops_early(&self, node: NodeId) -> bool {
        let (signature, outputs) = (self.signature(node), self.draft.ports_of(node).outputs);
        let writes_constant = (outputs.iter()).any(|output| self.objects[output.index()].constant);
        self.cadence[node.index()].is_once()
            || signature.can_finish
            || (writes_constant && !signature.writes_once)
    }

    /// Whether a node does something that no retired reader makes pointless.
    pub(crate) fn is_needed(&self, node: NodeId) -> bool {
        let outputs = self.draft.ports_of(node).outputs;
        (outputs.iter()).any(|output| self.objects[output.index()].result)
            || self.conduct(node).writes_resource
    }

    fn rate(&self, node: NodeId, output: usize) -> Rate {
        let signature = self.signature(node);
        let always = !signature.can_skip
            || (signature.optional).is_some_and(|mask| output < 64 && mask >> output & 1 == 0);
        // What is changed in place may be passed on by a firing that skips the rest.
        let is_in_place =
            (signature.inputs.iter()).any(|it| it.access == Access::InPlace(output as _));
        let skips_with_rest =
            signature.optional.is_none() && self.callee(node).is_none() && !is_in_place;
        if signature.selects {
            Rate::Selected(self.draft.ports_of(node).inputs[0], output)
        } else if always && !(signature.can_keep_inputs() || signature.emits_at_end) {
            Rate::Full
        } else if always || skips_with_rest {
            Rate::Of(node)
        } else {
            Rate::Unknown
        }
    }
}

impl<'a> Flow<'a> {
    pub(crate) fn new(graph: &'a Checked) -> Self {
        let loops = graph.loops();
        let mut flow = Self {
            exits: (0..loops.members.len())
                .map(|index| count_exits(graph, loops, index))
                .collect(),
            clock: graph.draft.object_ids().collect(),
            is_sure: Vec::new(),
            in_step: vec![false; graph.draft.nodes.len()],
            loops,
        };
        flow.follow_clocks(graph);
        flow
    }

    fn follow_clocks(&mut self, graph: &Checked) {
        let is_constant = |object: ObjectId| graph.objects[object.index()].constant;
        let mut sure: Vec<_> = (graph.objects.iter())
            .map(|facts| facts.first != FirstValue::None)
            .collect();
        let mut known = HashMap::new();
        for &node in &self.loops.order {
            let (signature, ports) = (graph.signature(node), graph.draft.ports_of(node));
            let never_dry = |object: ObjectId| {
                let refills = |link: &super::check::Link| {
                    link.node == node && graph.rate(node, link.port()) == Rate::Full
                };
                sure[object.index()]
                    && (is_constant(object)
                        || (self.loops.of(node).is_some()
                            && graph.links.writers(object).iter().any(refills)))
            };
            let limiting = || ports.reads().filter(|&object| !never_dry(object));
            let own = limiting().next().map(|object| self.clock[object.index()]);
            let alone = (self.loops.of(node)).is_none_or(|at| self.loops.members[at].len() == 1);
            let in_step = alone
                && limiting()
                    .all(|object| !is_constant(object) && Some(self.clock[object.index()]) == own);
            self.in_step[node.index()] = in_step;

            let fires = ports.reads().all(|object| sure[object.index()]);
            for (port, &output) in ports.outputs.iter().enumerate() {
                let rate = graph.rate(node, port);
                sure[output.index()] |=
                    signature.combines || (fires && rate == Rate::Full && !signature.can_finish);
                if graph.links.writers(output).len() > 1
                    || graph.objects[output.index()].first != FirstValue::None
                {
                    continue;
                }
                let follows = own.filter(|_| in_step && !graph.stops_early(node));
                self.clock[output.index()] = match (rate, follows) {
                    (Rate::Full, Some(own)) => own,
                    (Rate::Selected(..), Some(own)) => *known.entry((rate, own)).or_insert(output),
                    (Rate::Full | Rate::Of(_), _) if ports.outputs.len() > 1 => {
                        let key = (Rate::Of(node), ports.outputs[0]);
                        *known.entry(key).or_insert(output)
                    }
                    _ => output,
                };
            }
        }
        self.is_sure = sure;
    }

    /// For each node, whether it streams in a part of the graph where inputs may be out of step.
    /// Adding room there, or removing a reader, could carry a run past a deadlock.
    pub(crate) fn may_deadlock(&self, graph: &Checked) -> Vec<bool> {
        let draft = &*graph.draft;
        let streams = |node: NodeId| !graph.cadence[node.index()].is_once();
        let mut parts = UnionFind::new(draft.nodes.len() + draft.objects.len());
        // By node, whether it streams or waits for one that does.
        let mut is_late = vec![false; draft.nodes.len()];
        let mut suspects = Vec::new();
        for &node in &self.loops.order {
            let ports = draft.ports_of(node);
            let is_constant = |object: ObjectId| graph.objects[object.index()].constant;
            let awaits_a_stream = ports.reads().filter(|&it| is_constant(it)).any(|object| {
                (graph.links.writers(object).iter()).any(|writer| is_late[writer.node.index()])
            });
            is_late[node.index()] = streams(node) || awaits_a_stream;
            if streams(node) && (awaits_a_stream || !self.in_step[node.index()]) {
                suspects.push(node);
            }
            let objects = ports.reads().chain(ports.outputs.iter().copied());
            for object in objects.filter(|&it| !graph.links.writers(it).is_empty()) {
                parts.union(node.0, draft.nodes.len() as u32 + object.0);
            }
        }
        let suspects: HashSet<_> = suspects.iter().map(|it| parts.find(it.0)).collect();
        let is_exposed = |node: NodeId| streams(node) && suspects.contains(&parts.find(node.0));
        draft.node_ids().map(is_exposed).collect()
    }

    /// For each node, whether it is drained, in the graph without the `absent` ones.
    pub(crate) fn drained(&self, graph: &Checked, absent: &[bool]) -> Vec<bool> {
        let draft = &*graph.draft;
        let present = || (self.loops.order.iter().copied()).filter(|node| !absent[node.index()]);
        let mut drained = vec![false; draft.nodes.len()];
        // By object, whether it has a reader, and one that will read all of it.
        let mut is_read = vec![false; draft.objects.len()];
        let mut is_read_whole: Vec<_> = (draft.objects.iter())
            .map(|it| it.runs_ahead == Some(true))
            .collect();
        for object in present().flat_map(|node| draft.ports_of(node).reads()) {
            is_read[object.index()] = true;
        }
        for node in present().rev() {
            let ports = draft.ports_of(node);
            let some_output = |is: &[bool]| ports.outputs.iter().any(|output| is[output.index()]);
            let never_abandoned = match self.loops.of(node) {
                Some(index) => self.exits[index] == 0,
                None => graph.is_needed(node) || !some_output(&is_read),
            };
            drained[node.index()] = never_abandoned || some_output(&is_read_whole);
            // A C operator may say that it is done, whatever its signature.
            let reads_whole = self.in_step[node.index()]
                && !(graph.stops_early(node) || graph.signature(node).foreign);
            // A total, and what is made from it, is wanted until its reader starves of something else.
            // The rules leave open how far it has got by then.
            for object in ports.reads().filter(|_| drained[node.index()]) {
                let is_total = |link: &super::check::Link| {
                    graph.cadence[link.node.index()].writes_once(graph.signature(link.node))
                };
                is_read_whole[object.index()] |= reads_whole
                    || (graph.objects[object.index()].constant
                        && graph.links.writers(object).iter().all(is_total));
            }
        }
        drained
    }
}

fn count_exits(graph: &Checked, loops: &Loops, index: usize) -> u32 {
    let members = &loops.members[index];
    if members.iter().any(|&member| graph.is_needed(member)) {
        return 0;
    }
    let mut outputs: Vec<_> = (members.iter())
        .flat_map(|&member| graph.draft.ports_of(member).outputs)
        .collect();
    outputs.sort_unstable();
    outputs.dedup();
    let reads = outputs.iter().flat_map(|&&it| graph.links.readers(it));
    reads
        .filter(|link| loops.of(link.node) != Some(index))
        .count() as u32
}
