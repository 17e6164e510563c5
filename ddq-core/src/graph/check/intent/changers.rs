//! Refuses two operators that change one value in place, where nothing says which of them goes first.

use std::collections::HashSet;

use crate::graph::check::{Checked, Paths};
use crate::graph::draft::{NodeId, ObjectId};
use crate::operator::error::Problem;
use crate::operator::signature::Access;

pub(super) fn check(graph: &Checked) -> Option<Problem> {
    let draft = &*graph.draft;
    let changers = |&object: &ObjectId| {
        let whole = (graph.links.readers(object).iter()).filter(|&&link| {
            matches!(graph.declared_access(link), Access::InPlace(_))
                && draft.part_of(link.node).is_none()
        });
        let nodes: Vec<_> = whole.map(|link| link.node).collect();
        let mut outputs = nodes.iter().flat_map(|&node| draft.ports_of(node).outputs);
        let is_seen = |it: &ObjectId| {
            graph.objects[it.index()].result || !graph.links.readers(*it).is_empty()
        };
        (nodes.len() > 1 && outputs.any(is_seen)).then_some((object, nodes))
    };
    // With `~`, the sharing is meant.
    let meant: HashSet<_> =
        (draft.shares.iter().filter_map(|it| graph.storages.of(it.0))).collect();
    let storages =
        (graph.storages.members.iter().enumerate()).filter(|(index, _)| !meant.contains(index));
    let contested: Vec<_> = storages
        .flat_map(|(_, members)| members)
        .filter_map(changers)
        .collect();
    contested.first()?;

    let mut paths = Paths::new(graph);
    let mut pairs: Vec<(ObjectId, [NodeId; 2])> = Vec::new();
    for (object, mut nodes) in contested {
        nodes.sort_by_key(|&node| paths.rank(node));
        pairs.extend(nodes.array_windows().map(|&pair| (object, pair)));
    }
    let ordered = paths.exist(&Vec::from_iter(pairs.iter().map(|it| it.1)))?;
    let (object, nodes) = pairs[ordered.iter().position(|&exists| !exists)?];
    let name = draft.object_name(object);
    let problem = Problem::new(format!(
        "two operators change `{name}` in place, and either could go first"
    ))
    .help("give each a copy of its own, give one the other's output, or give each a `part`; if any order will do, join an output to it with `~`");
    Some(nodes.into_iter().fold(problem, |problem, node| {
        problem.at(
            draft.node_origin(node),
            format!("`{}` changes it", draft.node_name(node)),
        )
    }))
}
