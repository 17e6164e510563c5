//! Finds a stream that waits for its own end, as in `x / sum(x)`.
//!
//! Nodes that streams connect hold one another up, so each such group is one vertex here. The edges
//! are the constants: one that is emitted at the end of a stream waits for its whole group. A cycle
//! is a deadlock for any stream that is longer than the room on its way.

use crate::base::table::Table;
use crate::base::union_find::UnionFind;
use crate::graph::check::Checked;
use crate::graph::draft::{NodeId, ObjectId};
use crate::operator::error::Problem;

/// `reader` cannot fire until `writer` has written `constant`.
#[derive(Clone, Copy)]
struct Wait {
    writer: NodeId,
    constant: ObjectId,
    reader: NodeId,
}

pub(super) fn check(graph: &Checked) -> Option<Problem> {
    let draft = &*graph.draft;
    let has_streams = |node| graph.streams(node).next().is_some();
    let is_total = |node| {
        let signature = graph.signature(node);
        signature.emits_at_end && signature.writes_once && has_streams(node)
    };
    if !draft.node_ids().any(is_total) {
        return None;
    }
    let mut groups = groups(graph);
    let groups: Vec<_> = (draft.node_ids())
        .map(|node| groups.find(node.0) as usize)
        .collect();
    let mut waits = Vec::new();
    let is_awaited = |&node: &NodeId| {
        is_total(node) || graph.cadence[node.index()].is_once() && !has_streams(node)
    };
    for writer in draft.node_ids().filter(is_awaited) {
        for &constant in draft.ports_of(writer).outputs {
            if !graph.is_stream(constant) {
                let readers = graph.links.readers(constant).iter();
                waits.extend(readers.map(|link| Wait {
                    writer,
                    constant,
                    reader: link.node,
                }));
            }
        }
    }
    let cycle = cycle(&waits, &groups)?;
    let total = cycle.iter().find(|wait| is_total(wait.writer))?;
    let held = cycle
        .iter()
        .find(|wait| groups[wait.reader.index()] == groups[total.writer.index()])?;
    let stream = draft.object_name(graph.streams(total.writer).next()?);
    let (node, needed) = meeting(graph, held).unwrap_or((held.reader, held.constant));
    let (reader, constant) = (draft.node_name(node), draft.object_name(needed));
    Some(
        Problem::new(format!("`{reader}` needs `{constant}` for its first item, but `{constant}` is known only when `{stream}` has ended"))
            .at(draft.node_origin(node), "this holds up the stream while it waits")
            .at(draft.node_origin(total.writer), format!("`{}` waits for the end of `{stream}`", draft.node_name(total.writer)))
            .help(format!("make the stream twice, with a source of its own for `{reader}`")),
    )
}

/// If the wait is a source's, the first node at which its stream meets another, and that input.
fn meeting(graph: &Checked, wait: &Wait) -> Option<(NodeId, ObjectId)> {
    if graph.streams(wait.reader).next().is_some() {
        return None;
    }
    // Until streams meet, each node has one way that leads to it.
    let mut pending = vec![wait.reader];
    for _ in graph.draft.node_ids() {
        let outputs = graph.draft.ports_of(pending.pop()?).outputs;
        for &output in outputs.iter().filter(|&&output| graph.is_stream(output)) {
            for reader in graph.links.readers(output) {
                if graph.streams(reader.node).nth(1).is_some() {
                    return Some((reader.node, output));
                }
                pending.push(reader.node);
            }
        }
    }
    None
}

/// The sets of nodes that stop together when one of them does not read.
fn groups(graph: &Checked) -> UnionFind {
    let draft = &*graph.draft;
    let mut groups = UnionFind::new(draft.nodes.len());
    let streams = draft
        .object_ids()
        .filter(|&object| graph.is_stream(object) && !graph.is_queue(object));
    for stream in streams {
        // A stream ends early if its writer is done early, and its other writers go on without it.
        let writer = match graph.links.writers(stream) {
            [writer] => Some(writer).filter(|writer| {
                let signature = graph.signature(writer.node);
                (!signature.can_finish || signature.foreign)
                    && !graph.cadence[writer.node.index()].is_once()
            }),
            _ => None,
        };
        let mut nodes = graph.links.readers(stream).iter().chain(writer);
        if let Some(first) = nodes.next() {
            nodes.for_each(|link| groups.union(first.node.0, link.node.0));
        }
    }
    groups
}

/// Some waits that form a cycle of groups, if any do.
fn cycle(waits: &[Wait], groups: &[usize]) -> Option<Vec<Wait>> {
    let group = |node: NodeId| groups[node.index()];
    let from = Table::group(
        groups.len(),
        waits.iter().map(|&wait| (group(wait.writer), wait)),
    );
    let mut unmet = vec![0_u32; groups.len()];
    waits.iter().for_each(|wait| unmet[group(wait.reader)] += 1);
    let mut ready: Vec<_> = (0..groups.len())
        .filter(|&group| unmet[group] == 0)
        .collect();
    while let Some(done) = ready.pop() {
        for wait in from.of(done) {
            unmet[group(wait.reader)] -= 1;
            if unmet[group(wait.reader)] == 0 {
                ready.push(group(wait.reader));
            }
        }
    }
    // Each group that is left waits for another that is, so walking back comes round.
    let mut blocker = vec![None; groups.len()];
    let mut at = None;
    for wait in waits.iter().filter(|wait| unmet[group(wait.writer)] > 0) {
        blocker[group(wait.reader)] = Some(*wait);
        at = Some(group(wait.reader));
    }
    let (mut at, mut path) = (at?, Vec::new());
    while let Some(wait) = blocker[at].take() {
        path.push(wait);
        at = group(wait.writer);
    }
    let start = path.iter().position(|wait| group(wait.reader) == at)?;
    Some(path.split_off(start))
}
