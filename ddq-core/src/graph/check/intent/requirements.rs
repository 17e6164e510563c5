//! Checks what operators ask of their graph.

use std::collections::BTreeMap;

use crate::graph::check::Checked;
use crate::graph::draft::{NodeId, ObjectId};
use crate::graph::rules::FirstValue;
use crate::operator::error::Problem;
use crate::operator::signature::Requirement;

pub(super) fn check(graphs: &[Checked], faults: &mut Vec<Problem>) {
    let mut readers = BTreeMap::<&str, Vec<(usize, NodeId)>>::new();
    for (index, graph) in graphs.iter().enumerate() {
        let draft = &*graph.draft;
        if (draft.operators.iter()).all(|operator| operator.signature.requirements.is_empty()) {
            continue;
        }
        for node in draft.node_ids() {
            let inputs = draft.ports_of(node).inputs;
            let is = |(input, texts): (usize, &[&str])| {
                let value = graph.literal(inputs[input]);
                let text = value.and_then(|value| value.as_text(draft.type_of(inputs[input])));
                text.is_some_and(|text| texts.contains(&text))
            };
            for &requirement in graph.signature(node).requirements {
                match requirement {
                    Requirement::Constant { input, remedy }
                        if !has_one_value(graph, inputs[input]) =>
                    {
                        faults.push(not_constant(graph, node, input).help(remedy));
                    }
                    Requirement::SoleReader { stream, when } if when.is_none_or(is) => {
                        readers.entry(stream).or_default().push((index, node));
                    }
                    _ => {}
                }
            }
        }
    }
    for (stream, readers) in readers {
        faults.extend(shared_stream(graphs, stream, &readers));
    }
}

fn has_one_value(graph: &Checked, object: ObjectId) -> bool {
    let facts = graph.objects[object.index()];
    match graph.links.writers(object) {
        [writer] if !facts.constant => {
            facts.first == FirstValue::None && graph.cadence[writer.node.index()].is_once()
        }
        writers => facts.constant || writers.is_empty(),
    }
}

fn not_constant(graph: &Checked, node: NodeId, input: usize) -> Problem {
    let draft = &*graph.draft;
    let object = draft.ports_of(node).inputs[input];
    let (name, port) = (
        draft.object_name(object),
        graph.signature(node).inputs[input].name,
    );
    let writer = graph.links.writers(object)[0].node;
    Problem::new(format!(
        "`{name}` is a stream, but `{}` needs a constant as its `{port}`",
        draft.node_name(node)
    ))
    .at(draft.node_origin(node), "it would use only the first value")
    .at(
        draft.node_origin(writer),
        format!("`{}` can write many", draft.node_name(writer)),
    )
}

fn shared_stream(graphs: &[Checked], stream: &str, readers: &[(usize, NodeId)]) -> Option<Problem> {
    let problem = match readers {
        [(0, _)] => return None,
        &[(graph, _)] => {
            let (caller, call) = repeated_call(graphs, graph)?;
            Problem::new(format!("several calls would each read a part of {stream}"))
                .at(caller.draft.node_origin(call), "this leads to more than one call")
                .help("read it outside the call, and pass each value in")
        }
        _ => Problem::new(format!("several operators would each read a part of {stream}"))
            .help("read it with one operator, and read that object twice: each reader of an object sees every value"),
    };
    Some(
        readers
            .iter()
            .take(2)
            .fold(problem, |problem, &(graph, node)| {
                let draft = &graphs[graph].draft;
                problem.at(
                    draft.node_origin(node),
                    format!("`{}` reads it", draft.node_name(node)),
                )
            }),
    )
}

/// A call that makes the graph of this index run more than once, if there is one.
fn repeated_call(graphs: &[Checked], mut index: usize) -> Option<(&Checked, NodeId)> {
    let mut callers = vec![Vec::new(); graphs.len()];
    for (caller, graph) in graphs.iter().enumerate() {
        for node in graph.draft.node_ids() {
            if let Some(callee) = graph.callee(node) {
                callers[callee].push((caller, node));
            }
        }
    }
    // Every graph is reached from the first, so a chain of sole callers ends there.
    while let Some(&(caller, node)) = callers[index].last() {
        if callers[index].len() > 1 || !graphs[caller].cadence[node.index()].is_once() {
            return Some((&graphs[caller], node));
        }
        index = caller;
    }
    None
}
