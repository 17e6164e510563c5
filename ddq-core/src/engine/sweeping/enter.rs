//! Turns the state of a region into bits, and its firing rules into masks.

use super::{ChunkState, Lent, Sweeper};
use crate::engine::cells::CellId;
use crate::engine::frame::State;
use crate::graph::draft::{NodeId, ObjectId};
use crate::plan::{Chunk, Field, Plan, Region, Write};
use crate::sweep::{HALT, Slot, Step};

impl State {
    /// Whether a node's next firings need nothing but masks, and one place for each object.
    pub(super) fn can_lend(&self, plan: &Plan, id: NodeId) -> bool {
        let state = &self.nodes[id.index()];
        let has_constant = |read: usize| {
            !plan.object(plan.reads[read].object).constant
                || (self.reads[read].cursor.is_some() && self.may_follow(plan, read))
        };
        let is_quiet = |id: ObjectId| {
            let (facts, object) = (plan.object(id), &self.objects[id.index()]);
            let unseen = |cell: Option<CellId>| cell.is_none_or(|cell| self.cells[cell].holds == 0);
            let storage_ready = facts.storage.is_none_or(|storage| {
                let storage = &self.storages[storage as usize];
                storage.writing.is_empty()
                    && (facts.constant || storage.reading == 0)
                    && (!facts.ty.copy || self.cells.is_full(storage.cell))
            });
            storage_ready && (facts.constant || (object.queued <= 1 && unseen(object.front)))
        };
        // A fixed order would always favour one of the writers that want the same room.
        let takes_turns = |write: &Write| self.objects[write.object.index()].in_line.is_some();
        state.ending.is_none()
            && self.guesses.is_empty()
            && !plan.writes_of(id).iter().any(takes_turns)
            && state.running() == 0
            && !self.has_lost_readers(plan, id)
            && plan.node(id).reads().all(has_constant)
            && plan.objects_of(id).all(is_quiet)
    }

    /// The bits of an object's live readers that pass `test`.
    fn reader_bits(&self, plan: &Plan, object: ObjectId, test: impl Fn(usize) -> bool) -> u64 {
        let reads = plan
            .readers(object)
            .iter()
            .map(|&read| read as usize)
            .enumerate();
        (reads
            .filter(|&(_, read)| !self.nodes[plan.reads[read].node.index()].retired && test(read)))
        .fold(0, |bits, (bit, _)| bits | 1 << bit)
    }

    /// Takes an object's value out of its queue, and returns the cell that is its place in the sweep.
    fn lend(&mut self, plan: &Plan, id: ObjectId, bits: &mut u64) -> CellId {
        let facts = plan.object(id);
        if facts.constant {
            return self.objects[id.index()]
                .front
                .unwrap_or_else(|| self.free_cell(plan, id));
        }
        *bits = self.reader_bits(plan, id, |read| self.reads[read].cursor.is_some());
        for &read in plan.readers(id) {
            if self.reads[read as usize].cursor.take().is_some() {
                self.nodes[plan.reads[read as usize].node.index()].missing += 1;
            }
        }
        self.dequeue(plan, id).unwrap_or_else(|| {
            let cell = self.free_cell(plan, id);
            if let Some(storage) = facts.storage {
                self.cells
                    .stand_for(cell, self.storages[storage as usize].cell);
            }
            cell
        })
    }

    /// A node's firing rule as masks. `fields` are those of its reads, then of its writes.
    fn step<'a>(
        &self,
        plan: &Plan,
        id: NodeId,
        mut fields: impl Iterator<Item = &'a Field>,
    ) -> Step {
        let node = plan.node(id);
        let mut step = Step {
            care: HALT,
            want: 0,
            consume: if node.one_set { HALT } else { 0 },
            state: self.nodes[id.index()]
                .state
                .map_or(std::ptr::null_mut(), |cell| self.cells.place(cell)),
            ..Step::DISABLED
        };
        for (index, field) in node.reads().zip(&mut fields) {
            let (read, object) = (&plan.reads[index], plan.object(field.object));
            step.tracked |=
                !object.ty.copy && (read.moves || !(object.constant || object.storage.is_some()));
            if !object.constant {
                let own =
                    self.reader_bits(plan, field.object, |other| other == index) << field.shift;
                step.care |= if read.follows {
                    self.reader_bits(plan, field.object, |_| true) << field.shift
                } else {
                    own
                };
                step.want |= own;
                step.consume |= own;
            }
        }
        for (fill, field) in step.fill.iter_mut().zip(fields) {
            let object = plan.object(field.object);
            // A reused storage that nobody takes stays full, so there is nothing to track.
            let stays_full = object
                .storage
                .is_some_and(|storage| self.cells.is_full(self.storages[storage as usize].cell))
                && plan
                    .readers(field.object)
                    .iter()
                    .all(|&read| !plan.reads[read as usize].moves);
            step.tracked |= !object.ty.copy && !stays_full;
            if object.constant {
                *fill = HALT;
            } else {
                let readers = self.reader_bits(plan, field.object, |_| true);
                let written = u64::from(object.result) << plan.readers(field.object).len();
                step.care |= readers << field.shift;
                *fill = (readers | written) << field.shift;
            }
        }
        step
    }
}

impl Sweeper {
    /// Chooses the steps that take part.
    pub(super) fn enable(
        &mut self,
        plan: &Plan,
        region: &Region,
        takes_part: impl Fn(NodeId) -> bool,
    ) {
        self.objects.clear();
        self.objects.resize(region.objects.len(), Lent::default());
        if self.chunks.len() < region.chunks.len() {
            self.chunks
                .resize_with(region.chunks.len(), ChunkState::default);
        }
        for (chunk, own) in region.chunks.iter().zip(&mut self.chunks) {
            for (planned, step) in chunk.steps.iter().zip(&mut own.steps) {
                *step = Step::DISABLED;
                if let Some(fields) = planned.fields.as_ref().filter(|_| takes_part(planned.node)) {
                    step.care = HALT;
                    for &field in &fields[plan.reads_of(planned.node).len()..] {
                        self.objects[chunk.fields[field].index].written = true;
                    }
                }
            }
        }
    }

    pub(super) fn enter(&mut self, plan: &Plan, region: &Region, state: &mut State) {
        for (chunk, own) in region.chunks.iter().zip(&mut self.chunks) {
            own.ports.clear();
            for (planned, step) in chunk
                .steps
                .iter()
                .zip(&mut own.steps)
                .filter(|(_, step)| step.is_enabled())
            {
                let fields = planned
                    .fields
                    .iter()
                    .flatten()
                    .map(|&field| &chunk.fields[field]);
                let node = plan.node(planned.node);
                let waits = node.inputs as usize..node.reads().len();
                for (port, field) in fields.clone().enumerate() {
                    let Lent { cell, bits, .. } = &mut self.objects[field.index];
                    let cell = *cell.get_or_insert_with(|| state.lend(plan, field.object, bits));
                    if !waits.contains(&port) {
                        own.ports.push(state.cells.place(cell));
                    }
                }
                *step = state.step(plan, planned.node, fields);
            }
        }
        for (chunk, own) in region.chunks.iter().zip(&mut self.chunks) {
            own.fill_slots(chunk, &self.objects, state);
            own.word = 0;
            own.import(&chunk.fields, &self.objects);
        }
    }
}

impl ChunkState {
    fn fill_slots(&mut self, chunk: &Chunk, objects: &[Lent], state: &State) {
        self.slots.clear();
        self.slots.extend(chunk.fields.iter().map(|field| {
            let lent = &objects[field.index];
            Slot {
                place: lent
                    .cell
                    .map_or(std::ptr::null_mut(), |cell| state.cells.place(cell)),
                written: lent.written,
            }
        }));
    }
}
