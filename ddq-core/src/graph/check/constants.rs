//! Works out which objects are constants and which operators fire once.

use super::{Links, ObjectFacts};
use crate::graph::draft::{Draft, NodeId, ObjectId};
use crate::graph::rules::{self, Cadence, Feed, FirstValue};
use crate::operator::error::Problem;

pub(super) fn infer(
    draft: &Draft,
    links: &Links,
    faults: &mut Vec<Problem>,
) -> (Vec<ObjectFacts>, Vec<Cadence>) {
    let mut objects = first_values(draft, faults);
    let is_constant = |object: ObjectId, first, writes_once| {
        let consumable = draft.objects[object.index()].consumable;
        rules::is_constant(consumable, first, links.writers(object).len(), writes_once)
    };
    for (object, facts) in draft.object_ids().zip(&mut objects) {
        facts.constant = is_constant(object, facts.first, false);
    }

    // A node is looked at once at first, and again when its last consumable input turns constant.
    let streams = |node| {
        draft
            .ports_of(node)
            .reads()
            .filter(|o| !objects[o.index()].constant)
            .count() as u32
    };
    // Where values only flow forwards, no node is looked at before its inputs are settled.
    let mut streams: Option<Vec<_>> =
        (!links.is_forward()).then(|| draft.node_ids().map(streams).collect());
    let mut cadence = vec![Cadence::Repeats; draft.nodes.len()];
    let mut again = Vec::new();
    for next in draft.node_ids() {
        let mut first = Some(next);
        while let Some(node) = first.take().or_else(|| again.pop()) {
            let (signature, ports) = (draft.operator_of(node).signature, draft.ports_of(node));
            let with = |feed: Feed, object: &ObjectId| {
                let input = objects[object.index()];
                feed.with(input.constant, input.first)
            };
            let feed =
                (ports.after.iter()).fold(ports.inputs.iter().fold(Feed::Nothing, with), with);
            cadence[node.index()] =
                rules::cadence(signature, draft.nodes[node.index()].repetition, feed);
            let writes_once = cadence[node.index()].writes_once(signature);
            for &output in ports.outputs {
                let facts = &mut objects[output.index()];
                if facts.constant || !is_constant(output, facts.first, writes_once) {
                    continue;
                }
                facts.constant = true;
                let Some(streams) = &mut streams else {
                    continue;
                };
                for reader in links.readers(output) {
                    streams[reader.node.index()] -= 1;
                    if streams[reader.node.index()] == 0 && reader.node <= next {
                        again.push(reader.node);
                    }
                }
            }
        }
    }

    for (object, &facts) in draft.object_ids().zip(&objects) {
        let writers = links.writers(object).len();
        if writers == 0 && facts.first == FirstValue::None {
            faults.extend(unwritten_fault(draft, links, object, facts));
        } else if rules::overwrites_constant(facts.constant, facts.first, writers) {
            faults.push(overwritten_fault(draft, links, object));
        }
    }
    let undecided = draft
        .node_ids()
        .filter(|node| cadence[node.index()] == Cadence::Undecided);
    faults.extend(undecided.map(|node| undecided_fault(draft, node)));
    (objects, cadence)
}

fn first_values(draft: &Draft, faults: &mut Vec<Problem>) -> Vec<ObjectFacts> {
    let mut objects: Vec<_> = (draft.objects.iter())
        .map(|object| ObjectFacts {
            first: object
                .value
                .map_or(FirstValue::None, |_| FirstValue::Literal),
            constant: false,
            result: false,
        })
        .collect();
    for object in draft.parameters() {
        let first = std::mem::replace(&mut objects[object.index()].first, FirstValue::Parameter);
        if first != FirstValue::None {
            let message = format!(
                "the parameter `{}` already has a value",
                draft.object_name(object)
            );
            faults.push(Problem::new(message).at(draft.object_origin(object), "this parameter"));
        }
    }
    for result in &draft.results {
        objects[result.index()].result = true;
    }
    objects
}

fn unwritten_fault(
    draft: &Draft,
    links: &Links,
    object: ObjectId,
    facts: ObjectFacts,
) -> Option<Problem> {
    (facts.result || !links.readers(object).is_empty()).then(|| {
        let message = format!("nothing writes `{}`", draft.object_name(object));
        Problem::new(message).at(draft.object_origin(object), "it is needed here")
    })
}

fn overwritten_fault(draft: &Draft, links: &Links, object: ObjectId) -> Problem {
    let name = draft.object_name(object);
    let problem = Problem::new(format!(
        "the constant `{name}` would get more than one value"
    ))
    .at(draft.object_origin(object), "this constant")
    .help(format!("to let it change, add `{name}.consumable = TRUE`"));
    links
        .writers(object)
        .iter()
        .fold(problem, |problem, writer| {
            problem.at(
                draft.node_origin(writer.node),
                format!("`{}` writes it", draft.node_name(writer.node)),
            )
        })
}

fn undecided_fault(draft: &Draft, node: NodeId) -> Problem {
    let name = draft.node_name(node);
    Problem::new(format!(
        "`{name}` has state and only constant inputs, so it could fire once or for ever"
    ))
    .at(draft.node_origin(node), "used here")
    .help("give it `.once = TRUE` or `.repeat = TRUE`")
}
