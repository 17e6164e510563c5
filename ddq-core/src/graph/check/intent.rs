//! Refuses graphs that could run, but cannot mean what they seem to.
//!
//! These checks look only at the graph as written. Each takes linear time, and first asks a quick
//! question that spares most graphs the rest.

use std::cell::LazyCell;

use super::Checked;
use crate::graph::draft::{NodeId, ObjectId};
use crate::operator::error::Problem;

mod changers;
mod rates;
mod requirements;
mod results;
mod totals;
mod writers;

pub(super) fn check(graphs: &[Checked]) -> Vec<Problem> {
    let mut faults = Vec::new();
    requirements::check(graphs, &mut faults);
    let omissions = LazyCell::new(|| results::omissions(graphs));
    for (index, graph) in graphs.iter().enumerate() {
        faults.extend(writers::check(graph));
        faults.extend(changers::check(graph));
        if graph.cadence.iter().any(|cadence| !cadence.is_once()) {
            if rates::can_differ(graph) {
                rates::check(graph, &omissions, &mut faults);
            }
            faults.extend(totals::check(graph));
            if !graph.links.is_forward() && !graph.draft.results.is_empty() {
                faults.extend(results::endless(graph));
            }
        }
        faults.extend(graph.unread_failures());
        if index > 0 {
            results::check_taken(graph, graphs, &mut faults);
        }
    }
    faults
}

impl Checked {
    /// Failures that nothing sees would end in a run that seems to have gone well.
    fn unread_failures(&self) -> impl Iterator<Item = Problem> {
        let draft = &*self.draft;
        let catches = (draft.operators.iter()).any(|operator| operator.signature.catches);
        let nodes = draft.node_ids().take_while(move |_| catches);
        nodes
            .filter(|&node| self.signature(node).catches)
            .filter_map(move |node| {
                let error = *draft.ports_of(node).outputs.last()?;
                let is_read =
                    !self.links.readers(error).is_empty() || self.objects[error.index()].result;
                let name = &*draft.object_origin(error).name;
                (!is_read && !name.is_empty() && !name.starts_with('_')).then(|| {
                    Problem::new(format!(
                        "nothing reads `{name}`, so the failures of `{}` would be lost",
                        draft.node_name(node)
                    ))
                    .at(draft.object_origin(error), "they go here")
                    .help("print them or collect them; to ignore them, write `.error = _`")
                })
            })
    }

    fn is_stream(&self, object: ObjectId) -> bool {
        !self.objects[object.index()].constant
    }

    /// The consumable objects that a node reads or waits for.
    fn streams(&self, node: NodeId) -> impl Iterator<Item = ObjectId> {
        let reads = self.draft.ports_of(node).reads();
        reads.filter(|&object| self.is_stream(object))
    }

    /// Whether the user gave an object a queue, and so lets its readers fall out of step on purpose.
    fn is_queue(&self, object: ObjectId) -> bool {
        self.draft.objects[object.index()].depth > 1
    }

    /// Whether a basic operator says that it may leave this output unwritten and go on. C code may
    /// too, but nothing says whether it does.
    fn skips(&self, node: NodeId, output: usize) -> bool {
        let signature = self.signature(node);
        let is_optional = |mask: u64| output < 64 && mask >> output & 1 == 1;
        signature.can_skip
            && !signature.foreign
            && self.callee(node).is_none()
            && signature.optional.is_none_or(is_optional)
    }
}
