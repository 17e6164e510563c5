//! Keeps apart the firings of a run that conflict on a named resource. It serves them in the order
//! in which they came: none overtakes one that waits for the same resource.

use std::collections::VecDeque;

use crate::base::sync::modelled::{Mutex, lock};
use crate::plan::{Claim, Resources};

/// Admits firings, and keeps a `T` for each that must wait.
pub(super) struct Semaphores<T>(Mutex<State<T>>);

struct State<T> {
    resources: Vec<Usage>,
    waiting: VecDeque<(Vec<Claim>, T)>,
}

#[derive(Default)]
struct Usage {
    limit: Option<u32>,
    users: u32,
    changers: u32,
    waiters: u32,
    /// Scratch for `release`: an earlier waiter wants it.
    reserved: bool,
}

impl Usage {
    fn admits(&self, claim: &Claim) -> bool {
        match self.limit {
            Some(limit) => self.users < limit.max(1),
            None if claim.changes => self.users == 0,
            None => self.changers == 0,
        }
    }
}

impl<T> Semaphores<T> {
    pub(super) fn new(resources: &Resources) -> Self {
        let unused = |&limit| Usage {
            limit,
            ..Usage::default()
        };
        Self(Mutex::new(State {
            resources: resources.users.iter().map(unused).collect(),
            waiting: VecDeque::new(),
        }))
    }

    /// Admits a firing now and gives `value` back, or keeps what `wait` makes of it until
    /// [`release`](Self::release) admits it. It gets all its claims or none, so firings cannot hold
    /// resources against one another.
    pub(super) fn acquire<V>(
        &self,
        claims: &[Claim],
        value: V,
        wait: impl FnOnce(V) -> T,
    ) -> Option<V> {
        if claims.is_empty() {
            return Some(value);
        }
        let State { resources, waiting } = &mut *lock(&self.0);
        if enter(resources, claims, |usage| usage.waiters == 0) {
            return Some(value);
        }
        (claims.iter()).for_each(|claim| resources[claim.resource].waiters += 1);
        waiting.push_back((claims.to_vec(), wait(value)));
        None
    }

    /// Admits a firing if it need not wait.
    pub(super) fn try_acquire(&self, claims: &[Claim]) -> bool {
        claims.is_empty() || enter(&mut lock(&self.0).resources, claims, |it| it.waiters == 0)
    }

    /// Ends a firing's claims, and returns those that it lets in.
    pub(super) fn release(&self, claims: &[Claim]) -> Vec<T> {
        let State { resources, waiting } = &mut *lock(&self.0);
        for claim in claims {
            resources[claim.resource].users -= 1;
            resources[claim.resource].changers -= u32::from(claim.changes);
        }
        let (mut admitted, mut index) = (Vec::new(), 0);
        let is_open = |usage: &Usage| usage.waiters > 0 && !usage.reserved;
        while index < waiting.len() && resources.iter().any(is_open) {
            let claims = &waiting[index].0;
            if enter(resources, claims, |usage| !usage.reserved) {
                (claims.iter()).for_each(|claim| resources[claim.resource].waiters -= 1);
                admitted.extend(waiting.remove(index).map(|(_, value)| value));
            } else {
                (claims.iter()).for_each(|claim| resources[claim.resource].reserved = true);
                index += 1;
            }
        }
        if index > 0 {
            resources.iter_mut().for_each(|it| it.reserved = false);
        }
        admitted
    }
}

fn enter(resources: &mut [Usage], claims: &[Claim], is_next: impl Fn(&Usage) -> bool) -> bool {
    let is_free =
        |it: &Claim| resources[it.resource].admits(it) && is_next(&resources[it.resource]);
    let free = claims.iter().all(is_free);
    for claim in claims.iter().filter(|_| free) {
        resources[claim.resource].users += 1;
        resources[claim.resource].changers += u32::from(claim.changes);
    }
    free
}
