//! Works out which objects are constants and which operators fire once.

use super::{Links, ObjectFacts};
use crate::draft::{Draft, NodeId, ObjectId};
use crate::error::Problem;
use crate::rules::{self, Cadence, Feed, FirstValue};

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
    let mut streams: Vec<_> = draft.node_ids().map(streams).collect();
    let mut cadence = vec![Cadence::Repeats; draft.nodes.len()];
    let mut again = Vec::new();
    for next in draft.node_ids() {
        again.push(next);
        while let Some(node) = again.pop() {
            let (signature, ports) = (draft.operator_of(node).signature, draft.ports_of(node));
            let facts = ports.reads().map(|object| objects[object.index()]);
            let feed = facts.fold(Feed::Nothing, |feed, input| {
                feed.with(input.constant, input.first)
            });
            cadence[node.index()] =
                rules::cadence(signature, draft.nodes[node.index()].repetition, feed);
            let writes_once = cadence[node.index()].writes_once(signature);
            for &output in ports.outputs {
                let facts = &mut objects[output.index()];
                if facts.constant || !is_constant(output, facts.first, writes_once) {
                    continue;
                }
                facts.constant = true;
                for reader in links.readers(output) {
                    streams[reader.node.index()] -= 1;
                    if streams[reader.node.index()] == 0 && reader.node <= next {
                        again.push(reader.node);
                    }
                }
            }
        }
    }

    faults.extend(
        draft
            .object_ids()
            .filter_map(|object| object_fault(draft, links, object, objects[object.index()])),
    );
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

#[inline]
fn object_fault(
    draft: &Draft,
    links: &Links,
    object: ObjectId,
    facts: ObjectFacts,
) -> Option<Problem> {
    let writers = links.writers(object);
    let needed = facts.result || !links.readers(object).is_empty();
    if needed && writers.is_empty() && facts.first == FirstValue::None {
        let message = format!("nothing writes `{}`", draft.object_name(object));
        return Some(Problem::new(message).at(draft.object_origin(object), "it is needed here"));
    }
    rules::overwrites_constant(facts.constant, facts.first, writers.len()).then(|| {
        let name = draft.object_name(object);
        let problem = Problem::new(format!(
            "the constant `{name}` would get more than one value"
        ))
        .at(draft.object_origin(object), "this constant")
        .help(format!("to let it change, add `{name}.consumable = TRUE`"));
        writers.iter().fold(problem, |problem, writer| {
            problem.at(
                draft.node_origin(writer.node),
                format!("`{}` writes it", draft.node_name(writer.node)),
            )
        })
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
