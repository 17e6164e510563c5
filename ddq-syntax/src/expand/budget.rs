//! Counts what is expanded against [`limits::TERMS`].

use rustc_hash::FxHashSet;

use super::{Expander, Stop};
use crate::ast::Key;
use crate::flat::Port;
use crate::{Span, limits};

impl Expander<'_, '_> {
    pub(super) fn spend(&mut self, terms: u64, span: Span) -> Result<(), Stop> {
        if let Some(rehearsal) = &mut self.rehearsal {
            rehearsal.count(self.scope, terms, span);
        }
        let left = self.shared.budget.checked_sub(terms);
        self.shared.budget = left.ok_or_else(|| self.stop(limits::too_large(span)))?;
        Ok(())
    }

    /// Counts the ports that no term shows: those of a run that is given more than once, and the
    /// gaps before a port such as `f.1000`.
    pub(super) fn spend_on_ports(&mut self) -> Result<(), Stop> {
        let (nodes, mut given) = (&self.out.nodes, FxHashSet::default());
        let mut costs = Vec::new();
        for class in nodes.classes() {
            for edge in nodes.edges(class).filter(|edge| !edge.alias) {
                if let Some(members) = nodes.run(edge.target)
                    && !given.insert(nodes.root(edge.target))
                {
                    costs.push((members.len(), edge.span));
                }
                if let Key::Port(side, position @ 1..) = edge.key
                    && nodes.edge(class, Key::Port(side, position - 1)).is_none()
                {
                    let bytes = position as usize * size_of::<Option<Port>>();
                    costs.push((bytes / limits::BYTES_PER_TERM, edge.span));
                }
            }
        }
        (costs.into_iter()).try_for_each(|(terms, span)| self.spend(terms as u64, span))
    }
}
