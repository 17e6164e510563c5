//! Who may use a storage, and how the others wait for it.

use std::collections::{HashSet, VecDeque};

use super::agenda::Item;
use super::channels::Channels;
use super::chunk::Chunk;
use crate::graph::draft::{NodeId, ObjectId};
use crate::operator::part::Parts;
use crate::plan::stream::{self, Plan, Touch};

pub(super) struct Storage {
    pub(super) cell: Chunk,
    reading: u32,
    writing: Parts,
    /// Live nodes that touch it, and one more for a result.
    pub(super) users: u32,
    /// Its objects that hold an unread value.
    pub(super) occupied: u32,
    waiters: VecDeque<NodeId>,
    /// How many of the first waiters are to look again. If any, the agenda has an item for them.
    due: usize,
}

impl Storage {
    pub(super) fn new(plan: &Plan, facts: &stream::Storage) -> Self {
        Self {
            cell: Chunk::new(&plan.object(facts.first_member).ty, 1),
            reading: 0,
            writing: Parts::default(),
            users: facts.users,
            occupied: 0,
            waiters: VecDeque::new(),
            due: 0,
        }
    }
}

impl Channels {
    pub(super) fn is_free(&self, touch: Touch) -> bool {
        let storage = &self.storages[touch.storage as usize];
        match touch.writes {
            Some(part) => storage.reading == 0 && !storage.writing.overlaps(part),
            None => storage.writing.is_empty(),
        }
    }

    pub(super) fn lock_storage(&mut self, touch: Touch) {
        let storage = &mut self.storages[touch.storage as usize];
        match touch.writes {
            Some(part) => storage.writing.insert(part),
            None => storage.reading += 1,
        }
    }

    pub(super) fn unlock_storage(&mut self, touch: Touch) {
        let storage = &mut self.storages[touch.storage as usize];
        match touch.writes {
            Some(part) => storage.writing.remove(part),
            None => storage.reading -= 1,
        }
        self.notify_storage(touch.storage);
    }

    /// An object that was made from `object` in place, and must be read before `node` writes that
    /// again. A value moves on along a chain, so the search starts where the last one ended, at `hint`.
    pub(super) fn unread_in_place(
        &self,
        plan: &Plan,
        object: ObjectId,
        node: NodeId,
        hint: Option<ObjectId>,
    ) -> Option<ObjectId> {
        let storage = &self.storages[plan.object(object).storage? as usize];
        if self.objects[object.index()].written == 0 || plan.made_in_place(object).is_empty() {
            return None;
        }
        let is_unread = |made: ObjectId| {
            (plan.readers(made)).any(|it| plan.reads[it].node != node && self.unread(plan, it) > 0)
        };
        let is_own = |input: ObjectId| {
            plan.object(input).storage == plan.object(object).storage
                && self.objects[input.index()].queued() > 0
                && !is_unread(input)
        };
        if storage.occupied <= u32::from(plan.reads_of(node).iter().any(|it| is_own(it.object))) {
            return None;
        }
        let mut seen = HashSet::from([object]);
        let mut pending = Vec::from_iter(plan.made_in_place(object).iter().copied().chain(hint));
        while let Some(made) = pending.pop() {
            if seen.insert(made) {
                if is_unread(made) {
                    return Some(made);
                }
                pending.extend(plan.made_in_place(made));
            }
        }
        None
    }

    pub(super) fn wait_for_storage(&mut self, storage: u32, node: NodeId) {
        self.storages[storage as usize].waiters.push_back(node);
    }

    /// Has all that wait for a storage look again, in turn.
    pub(super) fn notify_storage(&mut self, storage: u32) {
        let state = &mut self.storages[storage as usize];
        if std::mem::replace(&mut state.due, state.waiters.len()) == 0 && state.due > 0 {
            self.agenda.items.push_back(Item::Waiters(storage));
        }
    }

    /// The waiter whose turn it is. Once one writes the whole storage, the rest wait for its end.
    pub(super) fn next_waiter(&mut self, storage: u32) -> Option<NodeId> {
        let state = &mut self.storages[storage as usize];
        if state.writing.is_whole() {
            state.due = 0;
            return None;
        }
        state.due -= 1;
        if state.due > 0 {
            self.agenda.items.push_front(Item::Waiters(storage));
        }
        state.waiters.pop_front()
    }
}
