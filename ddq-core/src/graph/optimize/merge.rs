//! Makes one operator of equal pure ones on equal inputs.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::collections::hash_map::{Entry, HashMap};

use super::{MAY_DEADLOCK, Notes, Rewrite, frozen, is_plain_output, obstacle};
use crate::graph::check::{Checked, Computation, MAX_QUEUE};
use crate::graph::draft::{NodeId, ObjectId};
use crate::graph::flow::Flow;

pub(super) fn run(graphs: &[Checked], index: usize, rewrite: &mut Rewrite, notes: &mut Notes) {
    let graph = &graphs[index];
    let draft = &*graph.draft;
    let shares_all_inputs = |node: NodeId| {
        let ports = draft.ports_of(node);
        let shared = |&input: &ObjectId| {
            graph.links.readers(input).len() > 1 || graph.literal(input).is_some()
        };
        !ports.outputs.is_empty()
            && ports.inputs.iter().all(shared)
            && (notes.0.is_some() || graph.conduct(node).contained)
    };
    if draft
        .node_ids()
        .filter(|&node| shares_all_inputs(node))
        .nth(1)
        .is_none()
    {
        return;
    }

    let loops = graph.loops();
    let flow = LazyCell::new(|| Flow::new(graph));
    let drained = LazyCell::new(|| flow.drained(graph, &vec![false; draft.nodes.len()]));
    let may_deadlock = LazyCell::new(|| flow.may_deadlock(graph));
    let is_moved = |&object: &ObjectId| {
        !draft.type_of(object).copy && graph.takers(object, graphs).next().is_some()
    };
    let changed: HashSet<_> = (draft.node_ids())
        .flat_map(|node| graph.changed_in_place(node))
        .chain(draft.object_ids().filter(is_moved))
        .collect();
    let why_apart = |node: NodeId| {
        let can_share =
            |&output: &ObjectId| is_plain_output(graph, output) && !changed.contains(&output);
        if let Some(why) = obstacle(graph, node) {
            Some(why)
        } else if graph.conduct(node).allocates {
            Some("it allocates")
        } else if !draft.nodes[node.index()].ordered {
            Some("its results are not ordered")
        } else if loops.of(node).is_some() || !draft.ports_of(node).outputs.iter().all(can_share) {
            Some("an output is a result, is in a loop, has another writer, or is taken or changed")
        } else if !graph.cadence[node.index()].is_once() && !drained[node.index()] {
            Some("its readers may stop early, and then the two would not fire equally often")
        } else if !graph.cadence[node.index()].is_once() && may_deadlock[node.index()] {
            Some(MAY_DEADLOCK)
        } else {
            None
        }
    };

    let mut same: Vec<_> = draft.object_ids().collect();
    let (mut first, mut gone, mut merged) = (HashMap::new(), vec![false; draft.nodes.len()], None);
    for &node in loops
        .order
        .iter()
        .filter(|&&node| !draft.ports_of(node).outputs.is_empty())
    {
        let mut entry = match first.entry(key(graph, node, &same)) {
            Entry::Occupied(entry) => entry,
            Entry::Vacant(entry) => {
                entry.insert(node);
                continue;
            }
        };
        let twin = *entry.get();
        let place = draft.node_origin(twin);
        if let Some(why) = why_apart(node).or_else(|| why_apart(entry.insert(node))) {
            notes.add(
                graph,
                node,
                format_args!("equals the one at {place}, but was not merged: {why}"),
            );
            continue;
        }
        entry.insert(twin);
        notes.add(
            graph,
            node,
            format_args!("was merged with the equal one at {place}"),
        );
        gone[node.index()] = true;
        // One twin could be ahead of the other by as much as their inputs queue and their capacities hold,
        // and so must their readers be.
        let merged = merged.get_or_insert_with(|| frozen(graph));
        let streams = draft
            .ports_of(node)
            .reads()
            .filter(|read| !graph.objects[read.index()].constant);
        let capacity = |node: NodeId| draft.nodes[node.index()].capacity;
        let queued = streams
            .map(|read| merged.objects[same[read.index()].index()].depth)
            .max()
            .unwrap_or(0);
        let lead = queued + capacity(node) + capacity(twin) - 2;
        for (&own, &kept) in draft
            .ports_of(node)
            .outputs
            .iter()
            .zip(draft.ports_of(twin).outputs)
        {
            same[own.index()] = kept;
            let depth = merged.objects[kept.index()]
                .depth
                .max(draft.objects[own.index()].depth + lead)
                .max(draft.objects[kept.index()].depth + lead);
            merged.set_depth(kept, depth.min(MAX_QUEUE));
        }
    }
    if let Some(mut merged) = merged {
        merged.remove_nodes(&gone);
        merged.replace_objects(|object| same[object.index()]);
        rewrite.replace(index, merged);
    }
}

/// What two nodes must have in common: code, inputs, whether they fire once, and which outputs are constants.
fn key<'a>(
    graph: &'a Checked,
    node: NodeId,
    same: &[ObjectId],
) -> (Computation<'a>, bool, Vec<bool>) {
    let outputs = graph.draft.ports_of(node).outputs.iter();
    (
        graph.computation(node, same),
        graph.cadence[node.index()].is_once(),
        outputs
            .map(|output| graph.objects[output.index()].constant)
            .collect(),
    )
}
