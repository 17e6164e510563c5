//! Keeps apart the firings of a run that conflict on a named resource.

use std::collections::VecDeque;
use std::sync::Mutex;

use crate::base::sync::lock;
use crate::plan::{Claim, Resources};

/// Admits firings, and keeps the `T` of those that must wait.
pub(super) struct Gate<T>(Mutex<Lobby<T>>);

struct Lobby<T> {
    resources: Vec<Usage>,
    waiting: VecDeque<T>,
}

struct Usage {
    limit: Option<u32>,
    users: u32,
    changers: u32,
}

impl<T> Gate<T> {
    pub(super) fn new(resources: &Resources) -> Self {
        let unused = |&limit| Usage {
            limit,
            users: 0,
            changers: 0,
        };
        Self(Mutex::new(Lobby {
            resources: resources.users.iter().map(unused).collect(),
            waiting: VecDeque::new(),
        }))
    }

    /// Admits a firing now and gives it back, or keeps it until [`leave`](Self::leave) admits it.
    pub(super) fn enter(&self, claims: &[Claim], firing: T) -> Option<T> {
        let mut lobby = lock(&self.0);
        if admit(&mut lobby.resources, claims) {
            return Some(firing);
        }
        lobby.waiting.push_back(firing);
        None
    }

    /// Ends a firing's claims, and moves those that can then enter to `admitted`, oldest first.
    pub(super) fn leave<'a>(
        &self,
        claims: &[Claim],
        claims_of: impl Fn(&T) -> &'a [Claim],
        admitted: &mut Vec<T>,
    ) {
        let Lobby { resources, waiting } = &mut *lock(&self.0);
        for claim in claims {
            resources[claim.resource].users -= 1;
            resources[claim.resource].changers -= u32::from(claim.changes);
        }
        // Only what was freed can let anyone in, so the search ends when that is full again.
        let mut index = 0;
        while index < waiting.len()
            && claims
                .iter()
                .any(|claim| resources[claim.resource].admits(false))
        {
            if admit(resources, claims_of(&waiting[index])) {
                admitted.extend(waiting.remove(index));
            } else {
                index += 1;
            }
        }
    }
}

impl Usage {
    fn admits(&self, changes: bool) -> bool {
        match self.limit {
            Some(limit) => self.users < limit.max(1),
            None if changes => self.users == 0,
            None => self.changers == 0,
        }
    }
}

/// All claims or none, so that firings cannot hold resources against one another.
fn admit(resources: &mut [Usage], claims: &[Claim]) -> bool {
    let free = claims
        .iter()
        .all(|claim| resources[claim.resource].admits(claim.changes));
    for claim in claims.iter().filter(|_| free) {
        resources[claim.resource].users += 1;
        resources[claim.resource].changers += u32::from(claim.changes);
    }
    free
}
