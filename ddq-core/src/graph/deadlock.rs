//! Words a deadlock: who waits on which object, and what would help.

use std::collections::HashMap;

use crate::graph::check::{Checked, Loops};
use crate::graph::draft::{NodeId, ObjectId};
use crate::operator::error::Problem;
use crate::operator::remote::Waiting;

/// The most waiting operators that a report lists.
const MOST_LISTED: usize = 12;

pub(crate) fn report(graph: &Checked, live: Vec<Waiting>) -> Problem {
    let (draft, loops) = (&*graph.draft, graph.loops());
    let live: HashMap<_, _> = live.into_iter().map(|it| (it.node, it)).collect();
    let waits = loops.order.iter().filter_map(|&node| {
        let waiting = live.get(&node.index())?;
        let (reader, object) = match (waiting.lacks.first(), waiting.blocked) {
            (Some(&object), _) => (None, object),
            (None, blocked) => blocked.map(|(reader, object)| (Some(reader), object))?,
        };
        Some((
            node,
            reader.map(|it| NodeId(it as u32)),
            ObjectId(object as u32),
        ))
    });
    // Most nodes only wait for a value from those that are stuck.
    let mut waits: Vec<_> = waits.collect();
    waits.sort_by_key(|(_, reader, _)| reader.is_none());

    let mut problem = Problem::new(format!(
        "deadlock: {} operators remain, and none can fire or retire",
        live.len()
    ));
    for &(node, reader, object) in waits.iter().take(MOST_LISTED) {
        let name = draft.object_name(object);
        let what = match reader.map(|reader| draft.node_name(reader)) {
            None => format!("a value in `{name}`"),
            Some(reader) if graph.objects[object.index()].constant => {
                format!("`{reader}` to be done with `{name}`")
            }
            Some(reader) => format!("`{reader}` to read `{name}`"),
        };
        let label = format!("`{}` waits for {what}", draft.node_name(node));
        problem = problem.at(draft.node_origin(node), label);
    }
    if waits.len() > MOST_LISTED {
        problem.message += &format!(" ({MOST_LISTED} are shown)");
    }
    let remedies = waits.iter().filter_map(|&(node, reader, object)| {
        let reader_lacks = (live.get(&reader?.index())).is_some_and(|it| !it.lacks.is_empty());
        remedy(graph, loops, node, object, reader_lacks)
    });
    for remedy in remedies {
        if !problem.help.contains(&remedy) && problem.help.len() < 3 {
            problem.help.push(remedy);
        }
    }
    problem
}

/// For a node that waits until `object` is read, by a reader that may lack another input.
fn remedy(
    graph: &Checked,
    loops: &Loops,
    node: NodeId,
    object: ObjectId,
    reader_lacks: bool,
) -> Option<String> {
    let name = graph.draft.object_name(object);
    let writers = || graph.links.writers(object).iter().map(|link| link.node);
    let streams_in = |writer: NodeId| {
        loops.of(writer).is_none()
            && !graph.cadence[writer.index()].is_once()
            && !graph.signature(writer).can_finish
    };
    if writers().any(|writer| loops.of(writer).is_some()) && writers().any(streams_in) {
        return Some(format!(
            "a stream enters a loop at `{name}`; to run the loop afresh for each value, make it a composite and call it with `:=`"
        ));
    }
    let can_queue = !graph.objects[object.index()].constant && !graph.storages.is_shared(object);
    (reader_lacks && can_queue && writers().any(|writer| writer == node)).then(|| {
        let depth = graph.draft.objects[object.index()].depth;
        let depth = depth.saturating_mul(4).max(8);
        format!("let `{name}` queue more values, for example with `{name}.depth = {depth}`")
    })
}
