//! Chooses the firings that are worth a guess.

use super::speculate::WORTH_GUESSING;
use super::state::State;
use crate::graph::draft::NodeId;
use crate::plan::stream::Plan;
use crate::runtime::run::Run;

impl State {
    /// While a costly firing is under way, guesses at the node's next ones, and at those behind a
    /// branch whose condition it computes.
    #[cold]
    pub(super) fn speculate(&mut self, plan: &Plan, run: &Run, id: NodeId) {
        let (node, channels) = (plan.node(id), &self.channels);
        if node.freedom.speculative
            && !node.freedom.parallel
            && plan.streams_of(id).next().is_some()
        {
            for skipped in 0..run.pool.threads as u64 - 1 {
                let values = node.reads().map(|read| channels.value(plan, read, skipped));
                // SAFETY: these are values of its inputs.
                unsafe { self.guesses.make(plan, run, id, values) };
            }
        }
        let conditions = plan
            .writes_of(id)
            .iter()
            .flat_map(|it| plan.readers(it.object));
        for condition in conditions {
            let branch = plan.reads[condition].node;
            let (facts, state) = (plan.node(branch), &self.nodes[branch.index()]);
            // A branch is steady if it has gone one way for all but one of its last eight firings.
            let side = match state.false_history.count_ones() {
                0..=1 => 0,
                7.. => 1,
                _ => continue,
            };
            let is_open = facts.signature.selects
                && facts.reads().start == condition
                && plan.touches(branch).is_empty()
                && !state.retired
                && channels.unread(plan, condition) == 0;
            let Some(taken) = plan
                .writes_of(branch)
                .get(side)
                .filter(|_| is_open && facts.inputs > 1)
            else {
                continue;
            };
            let same_type = plan.object(plan.reads[condition + 1].object).ty.id()
                == plan.object(taken.object).ty.id();
            for reader in plan.reader_nodes(taken.object).filter(|_| same_type) {
                let state = &self.nodes[reader.index()];
                if plan.node(reader).freedom.speculative
                    && state.pace.cost >= WORTH_GUESSING
                    && !state.retired
                {
                    let source = |read: usize| {
                        if plan.reads[read].object == taken.object {
                            condition + 1
                        } else {
                            read
                        }
                    };
                    let values = plan
                        .node(reader)
                        .reads()
                        .map(|it| channels.value(plan, source(it), 0));
                    // SAFETY: these are values of its inputs, or of an object of the same type.
                    unsafe { self.guesses.make(plan, run, reader, values) };
                }
            }
        }
    }
}
