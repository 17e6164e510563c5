//! Numbers the named resources of a program, and says which of them each firing needs.

use crate::graph::draft::{Draft, Operator};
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

/// By the index of an operator in its draft.
pub(super) type Claims = Vec<Vec<Claim>>;

impl Claim {
    /// Adds it to a list that has each resource once.
    pub(crate) fn add_to(self, claims: &mut Vec<Self>) {
        match claims.iter_mut().find(|it| it.resource == self.resource) {
            Some(known) => known.changes |= self.changes,
            None => claims.push(self),
        }
    }
}

impl Resources {
    pub(super) fn claims(&mut self, draft: &Draft) -> Claims {
        let claims_of = |operator: &Operator| {
            let mut claims = Vec::new();
            for effect in operator.signature.effects.list {
                if let Target::Resource { name, users } = effect.target {
                    let (resource, changes) =
                        (self.number(name, users), effect.kind != EffectKind::Read);
                    Claim { resource, changes }.add_to(&mut claims);
                }
            }
            claims
        };
        draft.operators.iter().map(claims_of).collect()
    }

    fn number(&mut self, name: &'static str, users: Option<u32>) -> usize {
        let index = (self.names.iter().position(|&known| known == name)).unwrap_or_else(|| {
            self.names.push(name);
            self.users.push(None);
            self.names.len() - 1
        });
        self.users[index] = self.users[index].into_iter().chain(users).min();
        index
    }
}
