//! Applies the ownership rule, also across calls.

use super::{Checked, Link};
use crate::graph::draft::ObjectId;
use crate::graph::rules::{self, Refusal, Uses};
use crate::operator::error::Problem;
use crate::operator::signature::Access;

/// A call takes an argument only if its callee needs to own it. Graphs may call one another, so
/// each parameter starts at the least demand and rises until nothing changes.
pub(super) fn infer_passing(graphs: &mut [Checked]) {
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for index in (0..graphs.len()).rev() {
            let graph = &graphs[index];
            let passing: Vec<_> = (graph.draft.parameters.iter())
                .map(|parameter| {
                    let object = parameter.object;
                    if graph.draft.type_of(object).copy {
                        return Access::Borrow;
                    }
                    let mut accesses = graph
                        .links
                        .readers(object)
                        .iter()
                        .map(|&link| graph.access(link, graphs));
                    let owned =
                        graph.changes(object) || graph.takers(object, graphs).next().is_some();
                    if owned && !parameter.borrowed {
                        Access::Take
                    } else if !owned
                        && accesses.all(|access| matches!(access, Access::View | Access::Wait))
                    {
                        Access::View
                    } else {
                        Access::Borrow
                    }
                })
                .collect();
            changed |= passing != graph.passing;
            graphs[index].passing = passing;
        }
    }
}

pub(super) fn check(graph: &Checked, graphs: &[Checked], faults: &mut Vec<Problem>) {
    let draft = &*graph.draft;
    if draft.types.iter().all(|ty| ty.copy) {
        return;
    }
    let borrowed: std::collections::HashSet<_> = (draft
        .parameters
        .iter()
        .filter(|p| p.borrowed)
        .map(|p| p.object))
    .collect();
    for object in draft
        .object_ids()
        .filter(|&object| !draft.type_of(object).copy)
    {
        let lent = borrowed.contains(&object)
            || draft
                .value_of(object)
                .is_some_and(|value| !value.is_literal());
        let Some(refusal) = rules::ownership(graph.uses(object, lent, graphs)) else {
            continue;
        };
        let (name, ty) = (draft.object_name(object), draft.type_of(object).name());
        let problem = Problem::new(format!(
            "`{name}` {}, and `{ty}` is not `Copy`",
            refusal.reason()
        ))
        .at(draft.object_origin(object), "this object")
        .help(Refusal::REMEDY);
        faults.push(
            graph
                .takers(object, graphs)
                .fold(problem, |problem, taker| {
                    problem.at(
                        draft.node_origin(taker.node),
                        format!("`{}` takes it", draft.node_name(taker.node)),
                    )
                }),
        );
    }
    let mut results = std::collections::HashSet::new();
    for &result in &draft.results {
        if !results.insert(result) && !draft.type_of(result).copy {
            let message = format!(
                "`{}` is two results, and is not `Copy`",
                draft.object_name(result)
            );
            faults.push(
                Problem::new(message)
                    .at(draft.object_origin(result), "this result")
                    .help(Refusal::REMEDY),
            );
        }
    }
}

impl Checked {
    /// Whether a link reads `object` by value.
    #[inline]
    pub(crate) fn takes(&self, link: Link, object: ObjectId, graphs: &[Checked]) -> bool {
        match self.access(link, graphs) {
            Access::Take => true,
            Access::InPlace(output) => !self
                .storages
                .joins(object, self.draft.ports_of(link.node).outputs[output]),
            Access::Borrow | Access::View | Access::Wait => false,
        }
    }

    pub(crate) fn takers(
        &self,
        object: ObjectId,
        graphs: &[Checked],
    ) -> impl Iterator<Item = Link> {
        let readers = self.links.readers(object).iter().copied();
        readers.filter(move |&link| self.takes(link, object, graphs))
    }

    fn uses(&self, object: ObjectId, lent: bool, graphs: &[Checked]) -> Uses {
        let taker = self.takers(object, graphs).next();
        let also_borrows = |taker: Link| {
            (self.links.readers(object).iter()).any(|&link| {
                link.node == taker.node
                    && link != taker
                    && self.access(link, graphs) != Access::Wait
            })
        };
        let repeats = |Link { node, .. }: Link| {
            let ports = self.draft.ports_of(node);
            // It matters only for a generator, and costs as much as the node is wide.
            let on_constants = self.signature(node).generator
                && ports.reads().all(|o| self.objects[o.index()].constant);
            let (asked, cadence) = (
                self.draft.nodes[node.index()].repetition,
                self.cadence[node.index()],
            );
            rules::takes_again(self.signature(node), asked, cadence, on_constants)
        };
        Uses {
            takers: self.takers(object, graphs).count(),
            taker_repeats: taker.is_some_and(repeats),
            taker_borrows: taker.is_some_and(also_borrows),
            constant: self.objects[object.index()].constant,
            lent,
            changes: self.changes(object),
            shared: self.storages.is_shared(object),
        }
    }
}
