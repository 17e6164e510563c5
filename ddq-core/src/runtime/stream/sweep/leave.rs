//! Turns the bits that a sweep left into the state that the same firings would have left one by one.

use super::{Lent, Sweeper};
use crate::graph::draft::{Holder, ObjectId};
use crate::plan::stream::Plan;
use crate::runtime::run::Run;
use crate::runtime::stream::chunk::Chunk;
use crate::runtime::stream::pace::Sample;
use crate::runtime::stream::state::State;

impl State {
    pub(super) fn leave(&mut self, plan: &Plan, run: &Run, sweeper: &mut Sweeper) {
        let region = &plan.regions().all[sweeper.region];
        self.heat.current = sweeper.region;
        self.channels.panics.absorb(&mut sweeper.panics);
        for (group, own) in region.groups.iter().zip(&sweeper.groups) {
            // The bits of a shared field are up to date already, and this group's copy may not be.
            let private = group.fields.iter().filter(|it| {
                it.width > 0 && own.shared.iter().all(|other| other.index != it.index)
            });
            private
                .for_each(|it| sweeper.objects[it.index].bits = (own.word & it.mask()) >> it.shift);
        }
        for (&object, lent) in region
            .objects
            .iter()
            .zip(std::mem::take(&mut sweeper.objects))
        {
            self.take_back(plan, object, lent);
        }
        (sweeper.storages.iter()).for_each(|&touch| self.channels.unlock_storage(touch));

        let is_slower = sweeper.is_slower(region, sweeper.time) && run.shake.is_none();
        for (id, step, _) in sweeper.steps(region) {
            let (node, state) = (plan.node(id), &mut self.nodes[id.index()]);
            state.is_swept = false;
            (node.in_loop).inspect(|&it| self.loops[it as usize].running -= 1);
            if step.firings == 0 || run.signal.is_ending() {
                continue;
            }
            state.claimed += step.firings;
            // To its neighbours, each operator is as slow as the whole sweep.
            let (cost, firings) = (state.pace.cost, step.firings);
            let (time, inputs, outputs) = (sweeper.time, firings, firings);
            state.pace.learn(
                Sample {
                    time,
                    firings,
                    inputs,
                    outputs,
                },
                0,
            );
            state.pace.demand = state.pace.batch;
            // If some have turned costly, all are measured again to find which.
            state.pace.cost = if is_slower { 0 } else { cost };
            for (port, write) in node.writes().enumerate() {
                let object = plan.writes[write].object.index();
                let written = self.channels.objects[object].written;
                self.writes[write].wrote = u64::from(step.outcome.wrote(port)) * written;
            }
            if let Some(watch) = &mut self.watch {
                let first =
                    |read: &usize| plan.readers(plan.reads[*read].object).next() == Some(*read);
                for read in plan
                    .streams_of(id)
                    .filter(first)
                    .filter(|_| !node.signature.can_keep_inputs())
                {
                    let object = plan.reads[read].object;
                    let is_inside = plan
                        .writer_nodes(object)
                        .any(|it| plan.regions().of(it) == Some(sweeper.region));
                    watch.unnumbered[object.index()] += u64::from(is_inside) * (firings - 1);
                }
            }
            self.conclude(plan, id, step.outcome);
        }
    }

    fn take_back(&mut self, plan: &Plan, id: ObjectId, lent: Lent) {
        let (facts, Some(cell)) = (plan.object(id), lent.cell) else {
            return;
        };
        let inside: Vec<_> = self
            .reads_on(plan, id, true)
            .filter(|_| !facts.constant)
            .collect();
        let collected = lent
            .collected
            .map(|(chunk, _)| chunk)
            .filter(|it| it.len() > 0);
        let is_new = lent.is_written && !lent.is_blocked && lent.bits & lent.outside != 0;
        self.channels.objects[id.index()].is_swept &= !lent.is_written;

        // Where a reader stands that is done with the value in the place.
        let mut end = lent.feed.as_ref().map(|feed| feed.first + feed.next as u64);
        let has_newer = is_new || collected.is_some();
        if let Some(feed) = lent.feed {
            if !(has_newer || facts.ty.copy) && facts.storage.is_none() && cell.is_full() {
                // SAFETY: the value goes back to the room that it came from.
                unsafe {
                    facts
                        .ty
                        .copy_bytes(cell.at(0), feed.chunk.at(feed.next - 1));
                    feed.chunk.set_values(feed.next - 1..feed.chunk.len());
                }
                cell.give_up(1);
            }
            self.channels.dispose(plan, id, feed.chunk);
        }
        if let Some(chunk) = collected {
            self.channels.publish(plan, id, chunk.shrunk(&facts.ty));
        }
        match (is_new, facts.storage) {
            (true, Some(_)) => self.channels.publish(plan, id, Chunk::lent(cell.at(0))),
            (true, None) => {
                let taken = usize::from(!(facts.ty.copy || cell.is_full()));
                // SAFETY: a value was written. It is still there, unless it is marked as gone.
                unsafe { cell.set_values(taken..1) };
                self.channels.publish(plan, id, cell);
            }
            (false, _) => self
                .channels
                .panics
                .note(Holder::Object(id), cell.release()),
        }
        if has_newer {
            end = Some(self.channels.objects[id.index()].written);
        }
        for (bit, read) in inside {
            let next = self.channels.reads[read].next;
            let reached = end
                .unwrap_or(next)
                .saturating_sub((lent.bits & bit != 0).into());
            self.channels
                .consume(plan, read, reached.saturating_sub(next));
        }
        self.channels.notify(plan, id);
    }
}
