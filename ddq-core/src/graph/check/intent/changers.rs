//! Refuses two operators that change one value in place, where nothing says which of them goes first.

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
        (nodes.len() > 1).then_some((object, nodes))
    };
    let contested: Vec<_> =
        (graph.storages.members.iter().flatten().filter_map(changers)).collect();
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
    .help("give each a copy of its own, give one the other's output, or give each a `part`");
    Some(nodes.into_iter().fold(problem, |problem, node| {
        problem.at(
            draft.node_origin(node),
            format!("`{}` changes it", draft.node_name(node)),
        )
    }))
}
