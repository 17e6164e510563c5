//! Turns the bits that a sweep left into the state that the same firings would have left one by one.

use super::{Lent, Sweeper};
use crate::engine::cells::CellId;
use crate::engine::frame::State;
use crate::graph::draft::ObjectId;
use crate::plan::{Plan, Region};

impl Sweeper {
    pub(super) fn leave(&mut self, plan: &Plan, region: &Region, state: &mut State) {
        for (chunk, own) in region.chunks.iter().zip(&self.chunks) {
            // What crosses is up to date already, and this chunk's copy of it may not be.
            let private = chunk.fields.iter().filter(|field| {
                chunk
                    .crossing
                    .iter()
                    .all(|other| other.index != field.index)
            });
            private.for_each(|field| own.export(std::slice::from_ref(field), &mut self.objects));
        }
        let Self { objects, chunks } = self;
        let fired = || {
            (region.chunks.iter().zip(&*chunks)).flat_map(|(chunk, own)| {
                let steps = chunk
                    .steps
                    .iter()
                    .zip(&own.steps)
                    .filter(|(_, step)| step.stamp > 0);
                steps.map(move |(planned, step)| {
                    let outputs = planned
                        .fields
                        .iter()
                        .flatten()
                        .skip(plan.reads_of(planned.node).len());
                    (
                        planned.node,
                        step,
                        outputs.map(|&field| chunk.fields[field].index),
                    )
                })
            })
        };

        for (_, step, outputs) in fired() {
            for (port, output) in outputs.enumerate() {
                let lent = &mut objects[output];
                lent.writer_fired = true;
                if step.outcome.wrote(port) {
                    lent.last_write = lent.last_write.max(step.stamp);
                }
            }
        }
        for (&object, lent) in region.objects.iter().zip(&*objects) {
            if let Some(cell) = lent.cell {
                state.take_back(plan, object, cell, lent);
            }
        }
        for (node, step, outputs) in fired() {
            for (port, (write, output)) in plan.node(node).writes().zip(outputs).enumerate() {
                let newest = state.objects[region.objects[output].index()].written;
                let superseded = objects[output].last_write != step.stamp;
                state.writes[write].wrote = if step.outcome.wrote(port) {
                    newest - u64::from(superseded)
                } else {
                    0
                };
            }
            state.conclude(plan, node, step.outcome);
        }
    }
}

impl State {
    fn take_back(&mut self, plan: &Plan, id: ObjectId, cell: CellId, lent: &Lent) {
        let facts = plan.object(id);
        let readers = plan.readers(id);
        let (unread, result_written) = match facts.constant {
            true => (0, lent.last_write > 0),
            false => (
                lent.bits & ((1 << readers.len()) - 1),
                lent.bits >> readers.len() != 0,
            ),
        };
        if facts.ty.copy && (unread != 0 || result_written) {
            // SAFETY: a reader's bit is set only while there is a value, and a result's when it is written.
            unsafe { self.cells.mark_full(cell) };
        }
        if facts.constant {
            if result_written {
                self.publish(plan, id, cell);
            } else if lent.written {
                self.dispose(plan, id, cell);
            }
            return;
        }

        // Only differences between the numbers of values matter: there is the newest, and those before.
        let object = &mut self.objects[id.index()];
        if lent.writer_fired {
            object.written += 2;
            object.most_read = object.written - 1;
        }
        let (newest, mut leaders) = (object.written, 0);
        for (bit, &index) in readers.iter().enumerate() {
            let read = &plan.reads[index as usize];
            if self.nodes[read.node.index()].retired {
                continue;
            }
            let has_value = unread >> bit & 1;
            self.reads[index as usize].count = newest - has_value;
            if has_value == 1 {
                self.reads[index as usize].cursor = Some(cell);
                self.nodes[read.node.index()].missing -= 1;
                leaders += u32::from(!read.follows);
            } else {
                self.objects[id.index()].most_read = newest;
            }
            self.wake(read.node);
        }
        if unread != 0 {
            self.enqueue(plan, id, cell, unread.count_ones(), leaders);
        }
        if result_written {
            self.keep_as_latest(plan, id, cell);
        }
        self.dispose(plan, id, cell);
        if self.objects[id.index()].writers == 0 {
            self.starve_readers(plan, id);
        }
        self.notify(plan, id);
    }
}
