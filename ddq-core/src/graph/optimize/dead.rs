//! Removes pure operators whose outputs nobody needs.
//!
//! Such an operator is a sink, and so keeps its writers from being abandoned. It goes only if they
//! would do all of their firings both with and without it.

use std::cell::LazyCell;

use super::{MAY_DEADLOCK, Notes, Rewrite, frozen, is_plain_output, obstacle};
use crate::graph::check::Checked;
use crate::graph::draft::{NodeId, ObjectId};
use crate::graph::flow::Flow;

/// Keeping one operator can make it unsafe to remove another. After this many rounds, none goes.
const ROUNDS: usize = 8;

pub(super) fn run(graphs: &[Checked], index: usize, rewrite: &mut Rewrite, notes: &mut Notes) {
    let graph = &graphs[index];
    let draft = &*graph.draft;
    let is_unread = |node: NodeId, dead: &[bool]| {
        let outputs = draft.ports_of(node).outputs;
        let unread = |&output| {
            is_plain_output(graph, output)
                && graph
                    .links
                    .readers(output)
                    .iter()
                    .all(|reader| dead[reader.node.index()])
        };
        !outputs.is_empty() && outputs.iter().all(unread)
    };
    let mut dead = vec![false; draft.nodes.len()];
    if !draft.node_ids().any(|node| is_unread(node, &dead)) {
        return;
    }

    let flow = Flow::new(graph);
    let order = &flow.loops.order;
    let before = LazyCell::new(|| flow.drained(graph, &vec![false; draft.nodes.len()]));
    let may_deadlock = flow.may_deadlock(graph);
    let mut kept: Vec<Option<&str>> = vec![None; draft.nodes.len()];
    for round in 1.. {
        dead.fill(false);
        for &node in order.iter().rev() {
            if is_unread(node, &dead) {
                kept[node.index()] = (kept[node.index()].or_else(|| why_kept(graph, node)))
                    .or(may_deadlock[node.index()].then_some(MAY_DEADLOCK));
                dead[node.index()] = kept[node.index()].is_none();
            }
        }
        let after = LazyCell::new(|| flow.drained(graph, &dead));
        let matters = |writer: usize| {
            !(dead[writer] || graph.cadence[writer].is_once() || (before[writer] && after[writer]))
        };
        let mut by_object = vec![None; draft.objects.len()];
        let needed = |&node: &NodeId| {
            draft.ports_of(node).reads().any(|read| {
                let mut writers = graph.links.writers(read).iter();
                *by_object[read.index()]
                    .get_or_insert_with(|| writers.any(|writer| matters(writer.node.index())))
            })
        };
        let needed: Vec<_> = draft
            .node_ids()
            .filter(|node| dead[node.index()])
            .filter(needed)
            .collect();
        if needed.is_empty() {
            break;
        } else if round == ROUNDS {
            return;
        }
        needed.iter().for_each(|node| {
            kept[node.index()] =
                Some("without it, what feeds it could fire a different number of times")
        });
    }

    for &node in order.iter().filter(|&&node| is_unread(node, &dead)) {
        match kept[node.index()] {
            None => notes.add(
                graph,
                node,
                format_args!("was removed: it is pure, and nothing needs its outputs"),
            ),
            Some(why) => notes.add(
                graph,
                node,
                format_args!("writes nothing that is needed, but was not removed: {why}"),
            ),
        }
    }
    if dead.contains(&true) {
        let mut smaller = frozen(graph);
        smaller.remove_nodes(&dead);
        rewrite.replace(index, smaller);
    }
}

fn why_kept(graph: &Checked, node: NodeId) -> Option<&'static str> {
    let takes_result =
        |&input: &ObjectId| graph.objects[input.index()].result && !graph.draft.type_of(input).copy;
    obstacle(graph, node)
        .or(graph
            .conduct(node)
            .can_fail
            .then_some("it can fail, and a failure is never hidden"))
        .or(graph
            .draft
            .ports_of(node)
            .inputs
            .iter()
            .any(takes_result)
            .then_some("it may take a result"))
}
