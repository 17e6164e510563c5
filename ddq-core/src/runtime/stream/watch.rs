//! Tells a recorder what the nodes of a frame wait for, and how they end.

use std::sync::Arc;

use super::state::State;
use crate::graph::draft::{NodeId, ObjectId};
use crate::plan::stream::{Body, Plan};
use crate::runtime::observer::{End, Observer, Wait};

pub(super) struct Watch {
    observer: Arc<dyn Observer>,
    /// By node, what it was last seen to wait for, and when.
    waiting: Vec<(Waiting, u64)>,
    /// By object, the values that went from writer to reader inside a sweep, and so have no numbers.
    pub(super) unnumbered: Vec<u64>,
}

#[derive(Clone, Copy)]
enum Waiting {
    No,
    /// Which one is known only when the last has come.
    ForValues,
    For(Wait),
}

impl State {
    #[cold]
    pub(super) fn begin_watch(&mut self, plan: &Plan, observer: &Arc<dyn Observer>) {
        observer.began_frame(plan.index);
        // A first value is not waited for.
        (self.channels.inputs.iter_mut()).for_each(|inputs| inputs.latest = None);
        self.watch = Some(Box::new(Watch {
            observer: observer.clone(),
            waiting: vec![(Waiting::ForValues, observer.now()); plan.nodes.len()],
            unnumbered: vec![0; plan.objects.len()],
        }));
    }

    /// Charges the time since a node was last examined to what it waited for.
    #[cold]
    pub(super) fn watch_examined(&mut self, plan: &Plan, id: NodeId, obstacle: Option<Wait>) {
        let (inputs, state) = (self.channels.inputs[id.index()], &self.nodes[id.index()]);
        let lacked = plan
            .node(id)
            .reads()
            .find(|&read| self.channels.unread(plan, read) == 0);
        let lacked = lacked
            .filter(|_| !state.retired)
            .map(|read| plan.reads[read].object);
        let next = match obstacle {
            _ if state.retired || state.is_busy() => Waiting::No,
            Some(wait) => Waiting::For(wait),
            None if inputs.missing > 0 => Waiting::ForValues,
            None => Waiting::No,
        };
        let Some(watch) = &mut self.watch else { return };
        let now = watch.observer.now();
        let (waiting, since) = std::mem::replace(&mut watch.waiting[id.index()], (next, now));
        let wait = match waiting {
            Waiting::No => None,
            Waiting::ForValues => {
                (inputs.starved.or(lacked).or(inputs.latest)).map(|it| Wait::Value(it.index()))
            }
            Waiting::For(wait) => Some(wait),
        };
        (wait.iter()).for_each(|&wait| watch.observer.waited((plan.index, id), wait, now - since));
    }

    /// Records how each node ended, and what became of the values.
    #[cold]
    pub(super) fn end_watch(&mut self, plan: &Plan) {
        for &id in &plan.order {
            self.watch_examined(plan, id, None);
        }
        let Some(watch) = self.watch.take() else {
            return;
        };
        for &id in &plan.order {
            let state = &self.nodes[id.index()];
            let end = state.ending.filter(|_| state.retired).unwrap_or(End::Live);
            watch.observer.ended((plan.index, id), end);
            let Body::Pipeline(pipeline) = &plan.node(id).body else {
                continue;
            };
            for stage in &pipeline.stages[1..] {
                let stream = plan.streams_of(stage.node).next().filter(|_| state.retired);
                let end =
                    stream.map_or(End::Live, |it| End::Starved(plan.reads[it].object.index()));
                watch.observer.ended((plan.index, stage.node), end);
            }
        }
        for id in plan.draft.object_ids() {
            let (written, unread) = self.traffic(plan, id);
            (watch.observer).carried(
                plan.index,
                id,
                written + watch.unnumbered[id.index()],
                unread,
            );
        }
    }

    /// How many values an object had, and how many were left unread. A constant that was given does
    /// not count, and nor does a result's last value.
    fn traffic(&self, plan: &Plan, id: ObjectId) -> (u64, u64) {
        let (facts, written) = (plan.object(id), self.channels.objects[id.index()].written);
        let reads = plan.readers(id).map(|read| self.channels.reads[read].next);
        // A constant is there for whoever needs it.
        let read = if facts.constant {
            reads.max()
        } else {
            reads.min()
        };
        let given = facts.constant && plan.writers(id).len() == 0;
        let unread = written.saturating_sub(read.unwrap_or(0));
        (
            written,
            unread.saturating_sub((given || facts.result).into()),
        )
    }
}
