//! Who may use a storage, and how the others wait for it.

use super::frame::{Item, State};
use crate::graph::draft::{NodeId, ObjectId};
use crate::plan::Plan;

impl State {
    pub(super) fn has_storages_or_waits(&mut self, plan: &Plan, node: NodeId) -> bool {
        let busy = self.busy_storage(plan, node);
        busy.inspect(|&storage| self.wait_on(storage, node))
            .is_none()
    }

    /// A storage that keeps a node from firing.
    pub(super) fn busy_storage(&mut self, plan: &Plan, node: NodeId) -> Option<u32> {
        let overlap = plan.touches(node).iter().find(|touch| {
            let storage = &self.storages[touch.storage as usize];
            match touch.writes {
                Some(part) => storage.reading > 0 || storage.writing.overlaps(part),
                None => !storage.writing.is_empty(),
            }
        });
        overlap.map(|touch| touch.storage).or_else(|| {
            let mut outputs = plan.writes_of(node).iter().map(|write| write.object);
            let blocked =
                outputs.find(|&output| self.unread_in_place(plan, output, node).is_some())?;
            plan.object(blocked).storage
        })
    }

    /// An object that was made from `object` in place, and must be read before `node` writes that again.
    pub(super) fn unread_in_place(
        &mut self,
        plan: &Plan,
        object: ObjectId,
        node: NodeId,
    ) -> Option<ObjectId> {
        let storage = &self.storages[plan.object(object).storage? as usize];
        if self.objects[object.index()].written == 0 || storage.occupied == 0 {
            return None;
        }
        let (mut at, mut from, mut found) = (0, Some(object), None);
        while let Some(source) = from.filter(|_| found.is_none()) {
            for &made in plan.made_in_place(source) {
                if made != object
                    && !std::mem::replace(&mut self.objects[made.index()].visited, true)
                {
                    self.visited.push(made);
                    found =
                        found.or((self.unread_by_others_ever(plan, made, node)).then_some(made));
                }
            }
            from = self.visited.get(at).copied();
            at += 1;
        }
        for visited in self.visited.drain(..) {
            self.objects[visited.index()].visited = false;
        }
        found
    }

    /// Whether a reader other than `node` has yet to read the object, or if it is constant, to retire.
    fn unread_by_others_ever(&self, plan: &Plan, object: ObjectId, node: NodeId) -> bool {
        (plan.readers(object).iter()).any(|&read| {
            plan.reads[read as usize].node != node && self.reads[read as usize].cursor.is_some()
        })
    }

    /// For a node that must let other readers go first. Outside a shared storage, it is a watcher.
    #[inline(never)]
    pub(super) fn wait_to_follow(&mut self, plan: &Plan, node: NodeId) {
        let read = (plan.node(node).reads()).find(|&read| !self.may_follow(plan, read));
        if let Some(storage) = read.and_then(|read| plan.object(plan.reads[read].object).storage) {
            self.wait_on(storage, node);
        }
    }

    fn wait_on(&mut self, storage: u32, node: NodeId) {
        if self.nodes[node.index()].waits_on.replace(storage) != Some(storage) {
            self.storages[storage as usize].waiters.push_back(node);
        }
    }

    /// Has all that wait for a storage look again, in turn.
    pub(super) fn notify_storage(&mut self, storage: u32) {
        let state = &mut self.storages[storage as usize];
        if std::mem::replace(&mut state.due, state.waiters.len()) == 0 && state.due > 0 {
            self.agenda.push_back(Item::Waiters(storage));
        }
    }

    /// The waiter whose turn it is. Once one writes the whole storage, the rest wait for its end.
    pub(super) fn next_waiter(&mut self, storage: u32) -> Option<NodeId> {
        let state = &mut self.storages[storage as usize];
        if state.writing.is_whole() {
            state.due = 0;
            return None;
        }
        let waiter = state.waiters.pop_front().expect("a waiter is due");
        state.due -= 1;
        if state.due > 0 {
            self.agenda.push_front(Item::Waiters(storage));
        }
        self.nodes[waiter.index()]
            .waits_on
            .take_if(|on| *on == storage);
        Some(waiter)
    }
}
