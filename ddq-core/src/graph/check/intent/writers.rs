//! Refuses two operators that write one file, where nothing says which of them goes last.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::base::file;
use crate::graph::check::{Checked, Paths};
use crate::graph::draft::{NodeId, ObjectId};
use crate::operator::error::Problem;
use crate::operator::signature::Requirement;

/// What is known of a path at load time.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum File {
    Named(PathBuf),
    HeldBy(ObjectId),
}

pub(super) fn check(graph: &Checked) -> Option<Problem> {
    let draft = &*graph.draft;
    let path_input = |requirements: &[Requirement]| {
        requirements
            .iter()
            .find_map(|requirement| match *requirement {
                Requirement::SoleWriter { input } => Some(input),
                _ => None,
            })
    };
    (draft.operators.iter()).find_map(|operator| path_input(operator.signature.requirements))?;
    let writes = Vec::from_iter(draft.node_ids().filter_map(|node| {
        let input = path_input(graph.signature(node).requirements)?;
        Some((node, draft.ports_of(node).inputs[input]))
    }));
    if writes.len() < 2 {
        return None;
    }
    let mut writers = BTreeMap::<File, Vec<NodeId>>::new();
    for (node, path) in writes {
        if let Some(file) = identify(graph, path) {
            writers.entry(file).or_default().push(node);
        }
    }
    writers.retain(|_, nodes| nodes.len() > 1);
    writers.first_key_value()?;

    let mut paths = Paths::new(graph);
    writers.into_iter().find_map(|(file, mut nodes)| {
        nodes.sort_by_key(|&node| paths.rank(node));
        let pairs: Vec<_> = nodes.array_windows().copied().collect();
        let unordered = paths.exist(&pairs)?.iter().position(|&exists| !exists)?;
        Some(contested(graph, &file, pairs[unordered]))
    })
}

/// `None` for a device or a pipe, which any number of operators may write to.
fn identify(graph: &Checked, path: ObjectId) -> Option<File> {
    match (graph.literal(path)).and_then(|value| value.as_text(graph.draft.type_of(path))) {
        Some(text) => file::replaced_by(Path::new(text)).map(File::Named),
        None => Some(File::HeldBy(path)),
    }
}

fn contested(graph: &Checked, file: &File, nodes: [NodeId; 2]) -> Problem {
    let draft = &*graph.draft;
    let name = match file {
        File::Named(path) => path.display().to_string(),
        File::HeldBy(object) => format!("at `{}`", draft.object_name(*object)),
    };
    let problem = Problem::new(format!(
        "two operators write the file {name}, and either could win"
    ))
    .help(
        "give each a path of its own, send both streams to one writer, or order them with `after`",
    );
    nodes.into_iter().fold(problem, |problem, node| {
        problem.at(
            draft.node_origin(node),
            format!("`{}` writes it", draft.node_name(node)),
        )
    })
}
