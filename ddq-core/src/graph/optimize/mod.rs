//! Passes that rewrite a checked program into one that does less and gives the same values and effects.

use std::sync::Arc;

use crate::graph::check::{self, Checked};
use crate::graph::draft::{Draft, NodeId, ObjectId};
use crate::graph::rules::{FirstValue, Repetition};
use crate::operator::error::Problem;

mod dead;
mod fold;
mod hoist;
mod merge;
mod outline;
mod split;

/// A program's graphs while a pass changes them, and for each the callees of its operators.
struct Rewrite {
    drafts: Vec<Arc<Draft>>,
    callees: Vec<Vec<Option<u32>>>,
    changed: bool,
}

/// A pass looks at the graph of this index.
type Pass = fn(&[Checked], usize, &mut Rewrite, &mut Notes);

const PASSES: [Pass; 6] = [
    fold::run,
    dead::run,
    merge::run,
    hoist::run,
    split::run,
    outline::run,
];

const MAY_DEADLOCK: &str =
    "streams near it may be out of step, and it could decide whether they deadlock";
const READS_MEMORY: &str = "it reads memory that may change before it fires";

/// The optimised graphs, or `None` if there is nothing to gain.
pub(crate) fn optimize(original: &[Checked], notes: &mut Notes) -> Option<Vec<Checked>> {
    let mut operators = original.iter().flat_map(|graph| &graph.draft.operators);
    let repeats = |graph: &Checked| graph.cadence.iter().any(|it| !it.is_once());
    if notes.0.is_none()
        && !operators.any(|it| it.signature.effects.declared)
        && !original.iter().any(repeats)
    {
        return None;
    }
    apply(&PASSES, original, notes)
}

/// The same by the one pass that leaves all work on its rank, and has no other values cross.
pub(crate) fn optimize_for_ranks(original: &[Checked]) -> Option<Vec<Checked>> {
    apply(&[split::run], original, &mut Notes::default())
}

fn apply(passes: &[Pass], original: &[Checked], notes: &mut Notes) -> Option<Vec<Checked>> {
    let mut latest: Option<Vec<Checked>> = None;
    for pass in passes {
        let graphs = latest.as_deref().unwrap_or(original);
        let mut rewrite = Rewrite {
            drafts: graphs.iter().map(|graph| graph.draft.clone()).collect(),
            callees: graphs.iter().map(|graph| graph.callees.clone()).collect(),
            changed: false,
        };
        (0..graphs.len()).for_each(|index| pass(graphs, index, &mut rewrite, notes));
        if rewrite.changed {
            match check::check_gathered(rewrite.drafts, rewrite.callees) {
                Ok(checked) => latest = Some(checked),
                // The graph still runs without this pass. The trials look for the note.
                Err(error) => {
                    debug_assert!(false, "a pass broke a rule: {error}");
                    let note = || {
                        Problem::new(format!(
                            "a pass was left out, since it broke a rule: {error}"
                        ))
                    };
                    notes.0.iter_mut().for_each(|notes| notes.push(note()));
                }
            }
        }
    }
    latest
}

impl Rewrite {
    fn replace(&mut self, index: usize, draft: Draft) {
        self.drafts[index] = Arc::new(draft);
        self.changed = true;
    }
}

/// What the passes did and why they left operators alone, if anyone asks.
#[derive(Default)]
pub(crate) struct Notes(pub(crate) Option<Vec<Problem>>);

impl Notes {
    /// `what` follows the operator's name.
    fn add(&mut self, graph: &Checked, node: NodeId, what: std::fmt::Arguments) {
        if let Some(notes) = &mut self.0 {
            let draft = &graph.draft;
            notes.push(
                Problem::new(format!("`{}` {what}", draft.node_name(node)))
                    .at(draft.node_origin(node), "here"),
            );
        }
    }
}

/// A copy to edit, which says outright what is constant and what fires once, so that no edit changes that.
fn frozen(graph: &Checked) -> Draft {
    let mut draft = Draft::clone(&graph.draft);
    for object in draft.object_ids() {
        draft.set_consumable(object, !graph.objects[object.index()].constant);
    }
    for node in draft
        .node_ids()
        .filter(|node| graph.cadence[node.index()].is_once())
    {
        draft.set_repetition(node, Repetition::Once);
    }
    draft
}

/// Whether an object has only what its one writer puts there, and is only there for its readers.
fn is_plain_output(graph: &Checked, object: ObjectId) -> bool {
    let facts = graph.objects[object.index()];
    facts.first == FirstValue::None
        && !facts.result
        && graph.links.writers(object).len() == 1
        && graph.storages.of(object).is_none()
}

/// Why a node cannot be treated as a function of its inputs.
fn obstacle(graph: &Checked, node: NodeId) -> Option<&'static str> {
    let (signature, ports) = (graph.signature(node), graph.draft.ports_of(node));
    graph.conduct(node).obstacle().or_else(|| {
        if signature.stateful || signature.generator {
            Some("it has state")
        } else if !ports.after.is_empty() {
            Some("it waits for something with `after`")
        } else if ports
            .inputs
            .iter()
            .chain(ports.outputs)
            .any(|&object| graph.storages.of(object).is_some())
        {
            Some("it works on a storage")
        } else {
            None
        }
    })
}
