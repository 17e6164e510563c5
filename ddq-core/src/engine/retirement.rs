//! When an operator retires, and what that sets off.

use super::frame::State;
use crate::graph::draft::{NodeId, ObjectId};
use crate::operator::error::catch;
use crate::plan::Plan;

/// A loop this small is searched whenever it is suspected. A larger one waits in proportion.
const MEMBERS_PER_ROUND: u32 = 64;

/// Why an operator retires.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reason {
    Done,
    WroteConstant,
    FiredOnce,
    /// This input has no value for it and no live writer.
    Starved(ObjectId),
    Abandoned,
    /// It belongs to a set that starves itself.
    LoopEnded,
}

impl State {
    /// Retires a node if the rules say so. Otherwise says whether it has something to fire on.
    #[inline]
    pub(super) fn examine(&mut self, plan: &Plan, id: NodeId) -> bool {
        let state = self.nodes[id.index()];
        if state.retired {
            return false;
        }
        if state.stalled {
            if state.running() == 0 && self.has_lost_readers(plan, id) {
                self.nodes[id.index()].ending = Some(Reason::Abandoned);
                self.retire(plan, id);
            }
            return false;
        }
        if state.running() > 0 {
            // Whether it is abandoned depends on its latest firing, which must end first.
            return state.ending.is_none()
                && state.missing == 0
                && !self.has_lost_readers(plan, id);
        }
        let ending = state
            .ending
            .or_else(|| self.is_abandoned(plan, id).then_some(Reason::Abandoned));
        let Some(reason) = ending else {
            if let (1.., Some(index)) = (state.missing, plan.node(id).in_loop) {
                self.suspect(index);
            }
            return state.missing == 0;
        };
        let emits = matches!(reason, Reason::Starved(_) | Reason::FiredOnce)
            && self.holds_something(plan, id)
            && !self.is_abandoned(plan, id);
        if !emits {
            self.nodes[id.index()].ending = ending;
            self.retire(plan, id);
        }
        emits
    }

    /// Whether it can be abandoned, and every reader of its outputs has retired.
    #[inline]
    pub(super) fn has_lost_readers(&self, plan: &Plan, id: NodeId) -> bool {
        !plan.node(id).never_abandoned
            && plan
                .writes_of(id)
                .iter()
                .all(|write| self.objects[write.object.index()].readers == 0)
    }

    #[inline]
    fn is_abandoned(&self, plan: &Plan, id: NodeId) -> bool {
        let in_vain = |index: usize| {
            let wrote = self.writes[index].wrote;
            wrote == 0 || wrote > self.objects[plan.writes[index].object.index()].most_read
        };
        self.nodes[id.index()].fired
            && self.has_lost_readers(plan, id)
            && plan.node(id).writes().all(in_vain)
    }

    /// Whether a node that is not firing may have something to emit at its end.
    fn holds_something(&self, plan: &Plan, id: NodeId) -> bool {
        let node = plan.node(id);
        let Some(kernel) = node.kernel().filter(|_| node.signature.emits_at_end) else {
            return false;
        };
        let state = self.nodes[id.index()]
            .state
            .map_or(std::ptr::null_mut(), |cell| self.cells.place(cell));
        // SAFETY: the state is this instance's, and no firing is under way.
        // If asking panics, the emission is where the operator gets to fail.
        catch(|| unsafe { kernel.holds(state) }).unwrap_or(true)
    }

    /// Retires a node that has no firing under way.
    pub(super) fn retire(&mut self, plan: &Plan, id: NodeId) {
        let state = &mut self.nodes[id.index()];
        state.retired = true;
        self.live -= 1;
        if let Some(cell) = state.state {
            self.cells.clear(cell);
        }
        if !self.guesses.is_empty() {
            self.abandon_guesses(plan, id);
        }
        plan.node(id)
            .reads()
            .for_each(|read| self.stop_reading(plan, read));
        plan.node(id)
            .writes()
            .for_each(|write| self.stop_writing(plan, write));
        for touch in plan.touches(id) {
            let storage = &mut self.storages[touch.storage as usize];
            storage.users -= 1;
            if storage.users == 0 {
                self.cells.clear(storage.cell);
            }
        }
    }

    fn stop_reading(&mut self, plan: &Plan, index: usize) {
        let read = &plan.reads[index];
        let object = read.object;
        let state = &mut self.objects[object.index()];
        state.readers -= 1;
        state.leaders -= u32::from(!read.follows);
        let unread_for_good = state.readers == 0;
        if plan.object(object).constant {
            self.read_constant(plan, index);
            self.reads[index].cursor = None;
            if unread_for_good && let Some(cell) = self.dequeue(plan, object) {
                self.dispose(plan, object, cell);
            }
        }
        while self.reads[index].cursor.is_some() {
            self.pass(plan, index);
        }
        self.notify(plan, object);
        if unread_for_good {
            plan.writer_nodes(object)
                .for_each(|writer| self.wake(writer));
        }
        if !self.loops.is_empty() {
            self.leave_loops(plan, index);
        }
    }

    /// Abandons each loop of which this read was the last outside reader.
    fn leave_loops(&mut self, plan: &Plan, index: usize) {
        let read = &plan.reads[index];
        let loops = plan
            .writer_nodes(read.object)
            .filter_map(|writer| plan.node(writer).in_loop);
        for number in loops.filter(|&number| Some(number) != plan.node(read.node).in_loop) {
            let state = &mut self.loops[number as usize];
            if state.exits == 0 || state.last_exit.replace(index) == Some(index) {
                continue;
            }
            state.exits -= 1;
            if state.exits == 0 {
                for &member in &plan.loops[number as usize].members {
                    self.nodes[member.index()]
                        .ending
                        .get_or_insert(Reason::Abandoned);
                    self.wake(member);
                }
            }
        }
    }

    fn stop_writing(&mut self, plan: &Plan, index: usize) {
        let object = plan.writes[index].object;
        self.objects[object.index()].writers -= 1;
        if let Some(cell) = self.writes[index].unfinished.take() {
            self.dispose(plan, object, cell);
        }
        if self.objects[object.index()].writers > 0 {
            if !self.loops.is_empty() {
                (plan
                    .reader_nodes(object)
                    .filter_map(|reader| plan.node(reader).in_loop))
                .for_each(|index| self.suspect(index));
            }
            return;
        }
        let mut spent = self.objects[object.index()]
            .free
            .map(|(first, _)| first)
            .filter(|_| plan.object(object).recycled);
        while let Some(cell) = spent {
            self.cells.clear(cell);
            spent = self.cells[cell].next;
        }
        self.starve_readers(plan, object);
    }

    /// Starves the readers that have no value from an object that has no live writer.
    pub(super) fn starve_readers(&mut self, plan: &Plan, object: ObjectId) {
        for &read in plan.readers(object) {
            if self.reads[read as usize].cursor.is_none() {
                let reader = plan.reads[read as usize].node;
                self.nodes[reader.index()]
                    .ending
                    .get_or_insert(Reason::Starved(object));
                self.wake(reader);
            }
        }
    }

    #[inline]
    fn suspect(&mut self, index: u32) {
        let suspected = &mut self.loops[index as usize].suspected;
        if suspected.is_none() {
            *suspected = Some(0);
            self.suspects.push(index);
        }
    }

    /// Ends the sets that starve themselves in the suspected loops. The search costs as much as a
    /// loop is large, so it waits its time unless the agenda is empty and the loop has come to rest.
    pub(super) fn end_starved_loops(&mut self, plan: &Plan) {
        let idle = self.agenda.is_empty();
        let mut suspects = std::mem::take(&mut self.suspects);
        suspects.retain(|&index| {
            let (members, state) = (
                &plan.loops[index as usize].members,
                &mut self.loops[index as usize],
            );
            let rounds = state.suspected.map_or(1, |rounds| rounds + 1);
            let due =
                (idle && state.running == 0) || rounds >= members.len() as u32 / MEMBERS_PER_ROUND;
            state.suspected = (!due).then_some(rounds);
            if due {
                self.end_starving_set(plan, members);
            }
            !due
        });
        self.suspects = suspects;
    }

    /// Finds the largest set in which each member lacks an input that only retired nodes or members write.
    fn end_starving_set(&mut self, plan: &Plan, members: &[NodeId]) {
        for &id in members {
            let state = self.nodes[id.index()];
            let waits = state.ending.is_none() && state.running() == 0 && state.missing > 0;
            self.nodes[id.index()].in_set = waits && !self.holds_something(plan, id);
        }
        let mut shrunk = true;
        while std::mem::take(&mut shrunk) {
            for &id in members {
                let cannot_write = |writer: NodeId| {
                    self.nodes[writer.index()].retired || self.nodes[writer.index()].in_set
                };
                let hopeless = |read: usize| {
                    self.reads[read].cursor.is_none()
                        && plan.writer_nodes(plan.reads[read].object).all(cannot_write)
                };
                if self.nodes[id.index()].in_set && !plan.node(id).reads().any(hopeless) {
                    self.nodes[id.index()].in_set = false;
                    shrunk = true;
                }
            }
        }
        for &id in members {
            if std::mem::take(&mut self.nodes[id.index()].in_set) {
                self.nodes[id.index()].ending = Some(Reason::LoopEnded);
                self.wake(id);
            }
        }
    }
}
