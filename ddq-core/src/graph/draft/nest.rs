//! Puts off the expansion of large graphs, so that nesting them n deep takes linear time.
//!
//! Copying at each level would copy the innermost graph n times. A draft keeps the inner graph
//! instead, and [`Draft::flattened`] copies each level once, when the whole is needed.

use std::ops::Range;
use std::sync::Arc;

use super::{Draft, ObjectId, Ports};
use crate::operator::origin::Origin;

/// A smaller graph is copied at once, which keeps the nodes in the order in which they were added.
const LARGE: usize = 64;

/// The graphs that a draft has still to expand.
#[derive(Clone, Default)]
pub(crate) struct Nested {
    /// Whether its maker lets expansions wait, since it never looks at their nodes.
    pub(crate) is_allowed: bool,
    uses: Vec<Use>,
}

#[derive(Clone)]
struct Use {
    graph: Arc<Draft>,
    inputs: Vec<ObjectId>,
    outputs: Vec<ObjectId>,
    origin: Origin,
}

impl Use {
    fn ports(&self) -> Ports<'_> {
        Ports {
            inputs: &self.inputs,
            outputs: &self.outputs,
            after: &[],
        }
    }
}

impl Nested {
    pub(crate) fn len(&self) -> usize {
        self.uses.len()
    }

    pub(super) fn objects_mut(&mut self) -> impl Iterator<Item = &mut ObjectId> {
        (self.uses.iter_mut()).flat_map(|it| it.inputs.iter_mut().chain(&mut it.outputs))
    }

    /// Takes on those of a graph that is being copied. `map` gives the copies of its objects.
    pub(super) fn adopt(&mut self, inner: &Self, map: impl Fn(&[ObjectId]) -> Vec<ObjectId>) {
        self.uses.extend(inner.uses.iter().map(|it| Use {
            graph: it.graph.clone(),
            inputs: map(&it.inputs),
            outputs: map(&it.outputs),
            origin: it.origin.clone(),
        }));
    }
}

/// A deep nest must not take stack for each level.
impl Drop for Nested {
    fn drop(&mut self) {
        while let Some(Use { graph, .. }) = self.uses.pop() {
            if let Some(mut graph) = Arc::into_inner(graph) {
                self.uses.append(&mut graph.nested.uses);
            }
        }
    }
}

impl Draft {
    /// As [`expand`](Self::expand), but it may leave the work for later, and then adds no nodes.
    pub(crate) fn nest(
        &mut self,
        graph: &Arc<Draft>,
        ports: Ports,
        origin: Origin,
    ) -> Range<usize> {
        let is_large = graph.nodes.len() > LARGE || graph.nested.len() > 0;
        if !(self.nested.is_allowed && is_large && ports.after.is_empty()) {
            return self.expand(&graph.flattened(), ports, origin);
        }
        self.nested.uses.push(Use {
            graph: graph.clone(),
            inputs: ports.inputs.to_vec(),
            outputs: ports.outputs.to_vec(),
            origin,
        });
        self.nodes.len()..self.nodes.len()
    }

    /// Does the expansion that was left for later last, and gives its nodes.
    pub(crate) fn expand_latest(&mut self) -> Range<usize> {
        let latest = self
            .nested
            .uses
            .pop()
            .expect("an expansion was left for later");
        self.expand(
            &latest.graph.flattened(),
            latest.ports(),
            latest.origin.clone(),
        )
    }

    /// The same graph with nothing left to expand.
    pub(crate) fn flattened(self: &Arc<Self>) -> Arc<Self> {
        if self.nested.len() == 0 {
            return self.clone();
        }
        let mut flat = Self::clone(self);
        while flat.nested.len() > 0 {
            for it in std::mem::take(&mut flat.nested.uses) {
                flat.expand(&it.graph, it.ports(), it.origin.clone());
            }
        }
        flat.finish()
    }
}
