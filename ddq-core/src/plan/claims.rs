//! Numbers the named resources of a program, and says which of them each firing needs.

use crate::base::table::Table;
use crate::graph::draft::Draft;
use crate::operator::effects::{EffectKind, Target};

/// The named resources of a program.
#[derive(Default)]
pub(crate) struct Resources {
    names: Vec<&'static str>,
    /// For each, how many firings it admits at once, if anyone says: the least that anyone does.
    pub(crate) users: Vec<Option<u32>>,
}

/// A firing's use of a resource.
#[derive(Clone, Copy)]
pub(crate) struct Claim {
    pub(crate) resource: usize,
    pub(crate) changes: bool,
}

impl Resources {
    /// The claims of each node.
    pub(super) fn claims(&mut self, draft: &Draft) -> Table<Claim> {
        let mut all: Vec<(usize, Claim)> = Vec::new();
        for node in draft.node_ids() {
            let first = all.len();
            for effect in draft.operator_of(node).signature.effects.list {
                let Target::Resource { name, users } = effect.target else {
                    continue;
                };
                let (resource, changes) =
                    (self.number(name, users), effect.kind != EffectKind::Read);
                match all[first..]
                    .iter_mut()
                    .find(|(_, claim)| claim.resource == resource)
                {
                    Some((_, claim)) => claim.changes |= changes,
                    None => all.push((node.index(), Claim { resource, changes })),
                }
            }
        }
        Table::group(draft.nodes.len(), all.into_iter())
    }

    fn number(&mut self, name: &'static str, users: Option<u32>) -> usize {
        let index = self
            .names
            .iter()
            .position(|&known| known == name)
            .unwrap_or_else(|| {
                self.names.push(name);
                self.users.push(None);
                self.names.len() - 1
            });
        self.users[index] = self.users[index].into_iter().chain(users).min();
        index
    }
}
