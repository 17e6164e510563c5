//! Finds results that never come, and those that come only sometimes.

use crate::graph::check::{Checked, Link};
use crate::graph::draft::{NodeId, ObjectId};
use crate::graph::rules::FirstValue;
use crate::operator::error::Problem;

/// A call gives nothing for a result that an operator has taken. Only a loop can put it back.
pub(super) fn check_taken(graph: &Checked, graphs: &[Checked], faults: &mut Vec<Problem>) {
    let draft = &*graph.draft;
    for &result in draft
        .results
        .iter()
        .filter(|&&result| !draft.type_of(result).copy)
    {
        let Some(taker) = graph.takers(result, graphs).next() else {
            continue;
        };
        let around = graph.loops().of(taker.node);
        let puts_back = |writer: &Link| around.is_some() && graph.loops().of(writer.node) == around;
        if !graph.links.writers(result).iter().any(puts_back) {
            let (name, taker_name) = (draft.object_name(result), draft.node_name(taker.node));
            faults.push(
                Problem::new(format!(
                    "a call would never give its result `{name}`, because `{taker_name}` takes it"
                ))
                .at(draft.node_origin(taker.node), "taken here")
                .at(draft.object_origin(result), "this result")
                .help(format!(
                    "let `{taker_name}` borrow it as `&T`, or give it a copy from `std/clone`"
                )),
            );
        }
    }
}

/// The writer of a result is never abandoned, so a loop that feeds it must have an end of its own.
pub(super) fn endless(graph: &Checked) -> Option<Problem> {
    let loops = graph.loops();
    let draft = &*graph.draft;
    // For each node that never retires, a member of the loop that keeps it going.
    let mut driver: Vec<Option<NodeId>> = vec![None; draft.nodes.len()];
    let mut fed_by: Vec<Option<NodeId>> = vec![None; draft.objects.len()];
    let same_loop = |a: &NodeId, b: &NodeId| loops.of(*a).is_some() && loops.of(*a) == loops.of(*b);
    for group in loops.order.chunk_by(same_loop) {
        let is_loop = loops.of(group[0]).is_some();
        let outputs = || group.iter().flat_map(|&node| draft.ports_of(node).outputs);
        let can_stop = |&node: &NodeId| {
            let signature = graph.signature(node);
            let writes_constant =
                (draft.ports_of(node).outputs.iter()).any(|&it| !graph.is_stream(it));
            signature.can_finish
                || graph.cadence[node.index()].is_once()
                || (is_loop && signature.can_skip)
                || (writes_constant && !signature.writes_once)
        };
        if group.iter().any(can_stop) {
            continue;
        }
        // Suppose that the group never retires, and see whether its inputs bear that out.
        let before: Vec<_> = outputs().map(|output| fed_by[output.index()]).collect();
        if is_loop {
            outputs().for_each(|output| fed_by[output.index()] = Some(group[0]));
        }
        let streams = group.iter().flat_map(|&node| graph.streams(node));
        let sources: Option<Vec<_>> = streams.map(|stream| fed_by[stream.index()]).collect();
        let source = sources.and_then(|sources| sources.first().copied());
        for (output, before) in outputs().zip(before) {
            fed_by[output.index()] = source.or(before);
        }
        group.iter().for_each(|node| driver[node.index()] = source);
    }
    draft.results.iter().find_map(|&result| {
        let mut writers = graph.links.writers(result).iter();
        let member = writers.find_map(|writer| driver[writer.node.index()])?;
        Some(
            Problem::new(format!("nothing can end the loop that gives the result `{}`", draft.object_name(result)))
                .at(draft.node_origin(member), format!("`{}` would fire for ever", draft.node_name(member)))
                .at(draft.object_origin(result), "this result")
                .help("feed the loop a stream, leave it through `std/branch`, or give an operator in it `.once = TRUE`"),
        )
    })
}

/// For each graph and each of its results, whether a call may end without it because something skipped.
pub(super) fn omissions(graphs: &[Checked]) -> Vec<Vec<bool>> {
    let mut all = vec![Vec::new(); graphs.len()];
    // A callee is mostly found after its caller. One that is not counts as giving every result.
    for (index, graph) in graphs.iter().enumerate().skip(1).rev() {
        let draft = &*graph.draft;
        let mut omitted = vec![false; draft.objects.len()];
        let has_one_source = |object: ObjectId| {
            graph.links.writers(object).len() == 1
                && graph.objects[object.index()].first == FirstValue::None
        };
        for &node in &graph.loops().order {
            let ports = draft.ports_of(node);
            if !graph.cadence[node.index()].is_once() || graph.signature(node).emits_at_end {
                continue;
            }
            let starves = ports.reads().any(|object| omitted[object.index()]);
            for (port, &output) in ports.outputs.iter().enumerate() {
                let skips = match graph.callee(node) {
                    Some(callee) => all[callee].get(port) == Some(&true),
                    None => graph.skips(node, port),
                };
                omitted[output.index()] =
                    has_one_source(output) && (starves || skips || graph.signature(node).catches);
            }
        }
        all[index] = draft
            .results
            .iter()
            .map(|result| omitted[result.index()])
            .collect();
    }
    all
}
