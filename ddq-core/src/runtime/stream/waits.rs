//! What each live node waits for: for the report of a deadlock, and for a kernel that inspects its frame.

use super::state::State;
use crate::graph::draft::{NodeId, ObjectId};
use crate::operator::remote::{Frame, Waiting};
use crate::plan::stream::{Body, Plan};
use crate::runtime::observer::End;

/// A frame whose lock is held. The stages of a pipeline wait and retire as one.
pub(super) struct Locked<'a>(pub(super) &'a Plan, pub(super) &'a mut State);

impl Frame for Locked<'_> {
    fn live(&mut self) -> Vec<Waiting> {
        let (Self(plan, state), mut live) = (self, Vec::new());
        for &id in &plan.order {
            if state.nodes[id.index()].retired {
                continue;
            }
            let waiting = state.waiting(plan, id);
            match &plan.node(id).body {
                Body::Pipeline(pipeline) => {
                    live.extend(pipeline.stages.iter().map(|stage| Waiting {
                        node: stage.node.index(),
                        ..waiting.clone()
                    }))
                }
                _ => live.push(waiting),
            }
        }
        live
    }

    fn has_retired(&self, node: usize) -> bool {
        let is_head = |head: &&NodeId| match &self.0.node(**head).body {
            Body::Pipeline(pipeline) => pipeline.stages.iter().any(|it| it.node.index() == node),
            _ => false,
        };
        let head = match self.0.nodes[node].body {
            Body::Absorbed => self.0.order.iter().find(is_head),
            _ => None,
        };
        self.1.nodes[head.map_or(node, |it| it.index())].retired
    }

    fn abandon(&mut self, node: usize) {
        self.1.nodes[node].ending.get_or_insert(End::Abandoned);
        self.1.channels.agenda.wake(NodeId(node as u32));
    }
}

impl State {
    /// Shows the frame to a node that is about to fire, if that is remote.
    #[inline]
    pub(super) fn let_inspect(&mut self, plan: &Plan, id: NodeId) {
        if let Some(remote) = plan.node(id).remote() {
            remote.inspect(&mut Locked(plan, self));
        }
    }

    fn waiting(&mut self, plan: &Plan, id: NodeId) -> Waiting {
        let (node, state) = (plan.node(id), &self.nodes[id.index()]);
        let is_firing = state.is_swept || state.running > 0;
        // The rest of a task has its inputs, whether it waits for room or for the firing under way.
        let has_rest = state.waiting > 0
            || (state.slots.front()).is_some_and(|slot| state.claimed > slot.position + 1);
        // One that is starved cannot retire during its firing, which may itself be a wait.
        let needs_inputs = (is_firing || self.ending(id).is_none()) && !has_rest;
        // A firing that may keep its inputs has not read them yet.
        let lacks = node.reads().filter(|&read| {
            let is_held =
                is_firing && node.peeks() && !plan.object(plan.reads[read].object).constant;
            needs_inputs && self.channels.unread(plan, read) <= is_held.into()
        });
        let lacks: Vec<_> = lacks.map(|read| plan.reads[read].object.index()).collect();
        let blocked =
            (lacks.is_empty() && !is_firing).then(|| self.blocker(plan, id, needs_inputs));
        Waiting {
            node: id.index(),
            is_busy: is_firing || self.channels.agenda.has(id),
            holds: !is_firing && !node.signature.closes && self.holds_something(plan, id),
            lacks,
            blocked: blocked
                .flatten()
                .map(|(reader, object)| (reader.index(), object.index())),
        }
    }

    /// The reader that is furthest behind, on the first object that holds up a node.
    fn blocker(
        &mut self,
        plan: &Plan,
        node: NodeId,
        needs_inputs: bool,
    ) -> Option<(NodeId, ObjectId)> {
        let (mut reads, mut writes) = (plan.node(node).reads(), plan.node(node).writes());
        let follows = reads.find(|&read| needs_inputs && self.available(plan, read) == 0);
        let object = (follows.map(|read| plan.reads[read].object))
            .or_else(|| {
                writes
                    .find(|&it| !self.has_room(plan, it, 1))
                    .map(|it| plan.writes[it].object)
            })
            .or_else(|| {
                let mut outputs = plan.writes_of(node).iter();
                outputs.find_map(|it| self.channels.unread_in_place(plan, it.object, node, None))
            })?;
        let others = (plan.readers(object)).filter(|&read| plan.reads[read].node != node);
        let read = (others.filter(|&read| self.channels.unread(plan, read) > 0))
            .min_by_key(|&read| self.channels.reads[read].next);
        Some((read.map_or(node, |read| plan.reads[read].node), object))
    }
}
