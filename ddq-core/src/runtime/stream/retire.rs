//! When an operator retires, and what that sets off.

use super::chunk::Chunk;
use super::rules::Start;
use super::state::State;
use crate::graph::draft::{Holder, NodeId};
use crate::operator::error::catch;
use crate::plan::stream::{Loop, Plan};
use crate::runtime::observer::End;

/// A loop this small is searched whenever it is suspected. A larger one waits in proportion.
const MEMBERS_PER_ROUND: u32 = 8;

#[derive(Clone, Copy)]
pub(super) struct LoopState {
    /// Live reads from outside.
    exits: u32,
    /// The read that last retired from those, which must count only once.
    last_exit: Option<usize>,
    pub(super) running: u32,
    /// For how many rounds it has been a suspect.
    suspected: Option<u32>,
}

impl LoopState {
    pub(super) fn new(facts: &Loop) -> Self {
        Self {
            exits: facts.exits,
            last_exit: None,
            running: 0,
            suspected: Some(0),
        }
    }
}

impl State {
    /// Why a node will start no more firings, but for a last emission.
    #[inline]
    pub(super) fn ending(&self, id: NodeId) -> Option<End> {
        let starved = self.channels.inputs[id.index()].starved;
        (self.nodes[id.index()].ending).or(starved.map(|object| End::Starved(object.index())))
    }

    /// Retires a node if the rules say so. Otherwise says what it has to fire on, if anything.
    #[inline]
    pub(super) fn examine(&mut self, plan: &Plan, id: NodeId, threads: usize) -> Option<Start> {
        let state = &self.nodes[id.index()];
        if state.retired {
            return None;
        } else if state.is_busy() {
            return self.overlap(plan, id, threads);
        }
        let is_abandoned = self.is_abandoned(plan, id);
        let Some(end) = self.ending(id).or(is_abandoned.then_some(End::Abandoned)) else {
            let is_fed = self.channels.inputs[id.index()].missing == 0;
            if let (false, Some(index)) = (is_fed, plan.node(id).in_loop) {
                self.suspect(index);
            }
            return is_fed.then_some(Start::Fire(0));
        };
        let is_due = plan.node(id).signature.closes
            || (matches!(end, End::Starved(_) | End::FiredOnce) && !is_abandoned);
        if is_due && !state.has_emitted && self.holds_something(plan, id) {
            return Some(Start::Emit);
        }
        self.nodes[id.index()].ending = Some(end);
        self.retire(plan, id);
        None
    }

    /// Whether it can be abandoned, and every reader of its outputs has retired.
    #[inline]
    pub(super) fn has_lost_readers(&self, plan: &Plan, id: NodeId) -> bool {
        !plan.node(id).never_abandoned
            && (plan.writes_of(id).iter())
                .all(|it| self.channels.objects[it.object.index()].readers == 0)
    }

    #[inline]
    fn is_abandoned(&self, plan: &Plan, id: NodeId) -> bool {
        let in_vain = |index: usize| {
            let (wrote, object) = (self.writes[index].wrote, plan.writes[index].object);
            wrote == 0 || wrote > self.channels.objects[object.index()].most_read
        };
        self.nodes[id.index()].fired
            && self.has_lost_readers(plan, id)
            && plan.node(id).writes().all(in_vain)
    }

    /// Whether a node that is not firing may have something to emit at its end.
    pub(super) fn holds_something(&self, plan: &Plan, id: NodeId) -> bool {
        let node = plan.node(id);
        let Some(kernel) = node.kernel().filter(|_| node.signature.emits_at_end) else {
            return false;
        };
        let state =
            (self.nodes[id.index()].state.as_ref()).map_or(std::ptr::null_mut(), |it| it.at(0));
        // SAFETY: the state is this instance's, and no firing is under way.
        // If asking panics, the emission is where the operator gets to fail.
        catch(|| unsafe { kernel.holds(state) }).unwrap_or(true)
    }

    /// Retires a node that has no firing under way.
    fn retire(&mut self, plan: &Plan, id: NodeId) {
        let state = &mut self.nodes[id.index()];
        state.retired = true;
        self.live -= 1;
        let dropped = state.state.take().map_or(Ok(()), Chunk::release);
        self.channels.panics.note(Holder::State(id), dropped);
        for read in plan.node(id).reads() {
            self.channels.stop_reading(plan, read);
            if !self.loops.is_empty() {
                self.leave_loops(plan, read);
            }
        }
        for (index, write) in plan.node(id).writes().zip(plan.writes_of(id)) {
            if let Some(chunk) = self.writes[index].unfinished.take() {
                self.channels.dispose(plan, write.object, chunk);
            }
            self.channels.stop_writing(plan, write.object);
            if !self.loops.is_empty() && self.channels.objects[write.object.index()].writers > 0 {
                let loops = plan
                    .reader_nodes(write.object)
                    .filter_map(|it| plan.node(it).in_loop);
                loops.for_each(|index| self.suspect(index));
            }
        }
        for touch in plan.touches(id) {
            let storage = &mut self.channels.storages[touch.storage as usize];
            storage.users -= 1;
            if storage.users == 0 {
                let holder = Holder::Object(plan.storages[touch.storage as usize].first_member);
                // SAFETY: no live node touches it, and it is no result.
                self.channels
                    .panics
                    .note(holder, unsafe { storage.cell.clear(1) });
            }
        }
    }

    /// Abandons each loop of which this read was the last outside reader.
    fn leave_loops(&mut self, plan: &Plan, index: usize) {
        let read = &plan.reads[index];
        let loops = plan
            .writer_nodes(read.object)
            .filter_map(|it| plan.node(it).in_loop);
        for number in loops.filter(|&number| Some(number) != plan.node(read.node).in_loop) {
            let state = &mut self.loops[number as usize];
            if state.exits == 0 || state.last_exit.replace(index) == Some(index) {
                continue;
            }
            state.exits -= 1;
            if state.exits == 0 {
                for &member in &plan.loops[number as usize].members {
                    self.nodes[member.index()].ending =
                        self.ending(member).or(Some(End::Abandoned));
                    self.channels.agenda.wake(member);
                }
            }
        }
    }

    #[inline]
    pub(super) fn suspect(&mut self, index: u32) {
        let suspected = &mut self.loops[index as usize].suspected;
        if suspected.is_none() {
            *suspected = Some(0);
            self.suspects.push(index);
        }
    }

    /// Ends the sets that starve themselves in the suspected loops. The search costs as much as a
    /// loop is large, so it waits its time unless the loop has come to rest.
    pub(super) fn end_starved_loops(&mut self, plan: &Plan) {
        let mut suspects = std::mem::take(&mut self.suspects);
        suspects.retain(|&index| {
            let (members, state) = (
                &plan.loops[index as usize].members,
                &mut self.loops[index as usize],
            );
            let rounds = state.suspected.map_or(1, |rounds| rounds + 1);
            let due = state.running == 0 || rounds >= members.len() as u32 / MEMBERS_PER_ROUND;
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
            let waits = self.ending(id).is_none()
                && !self.nodes[id.index()].is_busy()
                && self.channels.inputs[id.index()].missing > 0;
            self.nodes[id.index()].in_set =
                waits && (plan.node(id).signature.closes || !self.holds_something(plan, id));
        }
        let mut shrunk = true;
        while std::mem::take(&mut shrunk) {
            for &id in members {
                let cannot_write =
                    |it: NodeId| self.nodes[it.index()].retired || self.nodes[it.index()].in_set;
                let hopeless = |read: usize| {
                    self.channels.unread(plan, read) == 0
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
                self.nodes[id.index()].ending = Some(End::LoopEnded);
                self.channels.agenda.wake(id);
            }
        }
    }
}
