//! How values enter, are read from and leave an object.

use super::cells::{CellId, Holder};
use super::frame::{Item, State};
use super::retirement::Reason;
use crate::graph::draft::ObjectId;
use crate::plan::Plan;

impl State {
    /// A cell of this object that nothing uses. It is empty unless the object is recycled.
    #[inline]
    pub(super) fn free_cell(&mut self, plan: &Plan, object: ObjectId) -> CellId {
        let (first, last) = self.objects[object.index()]
            .free
            .unwrap_or_else(|| self.make_cells(plan, object));
        self.objects[object.index()].free =
            self.cells[first].next.take().map(|second| (second, last));
        first
    }

    /// A run of new cells, as long as the object's window, and the last of them.
    #[cold]
    fn make_cells(&mut self, plan: &Plan, object: ObjectId) -> (CellId, CellId) {
        let facts = plan.object(object);
        // Each cell of a recycled object would keep a value of its own.
        let count = if facts.recycled {
            1
        } else {
            self.objects[object.index()].window
        };
        let first = self.cells.make(&facts.ty, Holder::Object(object));
        let last = (1..count).fold(first, |before, _| {
            let cell = self.cells.make(&facts.ty, Holder::Object(object));
            self.cells[before].next = Some(cell);
            cell
        });
        (first, last)
    }

    /// Drops a cell's value and frees the cell, unless something still uses it.
    #[inline]
    pub(super) fn dispose(&mut self, plan: &Plan, object: ObjectId, id: CellId) {
        let (state, cell) = (&mut self.objects[object.index()], &self.cells[id]);
        if cell.queued || cell.holds > 0 || cell.lent || state.latest == Some(id) {
            return;
        }
        self.cells.stand_for(id, id);
        if !(plan.object(object).recycled && state.writers > 0) {
            self.cells.clear(id);
        }
        self.cells[id].next = None;
        match &mut state.free {
            Some((_, last)) => self.cells[std::mem::replace(last, id)].next = Some(id),
            None => state.free = Some((id, id)),
        }
    }

    /// Makes a full cell the object's next value, and returns that value's number.
    #[inline]
    pub(super) fn publish(&mut self, plan: &Plan, object: ObjectId, cell: CellId) -> u64 {
        let facts = plan.object(object);
        if let Some(storage) = facts.storage {
            self.cells
                .store(cell, self.storages[storage as usize].cell, &facts.ty);
        }
        self.objects[object.index()].written += 1;
        if facts.result {
            self.keep_as_latest(plan, object, cell);
        }
        let state = &self.objects[object.index()];
        let (number, readers, leaders) = (state.written, state.readers, state.leaders);
        if readers == 0 {
            self.dispose(plan, object, cell);
            return number;
        }
        self.enqueue(plan, object, cell, readers, leaders);
        for &read in plan.readers(object) {
            let node = plan.reads[read as usize].node;
            let (read, reader) = (
                &mut self.reads[read as usize],
                &mut self.nodes[node.index()],
            );
            if read.cursor.is_none() && !reader.retired {
                read.cursor = Some(cell);
                reader.missing -= 1;
                if reader.missing == 0 {
                    self.wake(node);
                }
            }
        }
        number
    }

    pub(super) fn keep_as_latest(&mut self, plan: &Plan, object: ObjectId, cell: CellId) {
        if let Some(old) = self.objects[object.index()]
            .latest
            .replace(cell)
            .filter(|&old| old != cell)
        {
            self.dispose(plan, object, old);
        }
    }

    #[inline]
    pub(super) fn enqueue(
        &mut self,
        plan: &Plan,
        object: ObjectId,
        id: CellId,
        unread: u32,
        leaders: u32,
    ) {
        let (state, cell) = (&mut self.objects[object.index()], &mut self.cells[id]);
        (cell.queued, cell.next, cell.unread, cell.leaders) = (true, None, unread, leaders);
        state.queued += 1;
        match state.back.replace(id) {
            Some(before) => self.cells[before].next = Some(id),
            None => {
                state.front = Some(id);
                if let Some(storage) = plan.object(object).storage {
                    self.storages[storage as usize].occupied += 1;
                }
            }
        }
    }

    /// Takes the oldest value off the queue.
    #[inline]
    pub(super) fn dequeue(&mut self, plan: &Plan, object: ObjectId) -> Option<CellId> {
        let state = &mut self.objects[object.index()];
        let id = state.front?;
        self.cells[id].queued = false;
        state.front = self.cells[id].next;
        state.queued -= 1;
        if state.front.is_none() {
            state.back = None;
            if let Some(storage) = plan.object(object).storage {
                self.storages[storage as usize].occupied -= 1;
            }
        }
        Some(id)
    }

    /// Counts the value at a read's cursor as read.
    #[inline]
    pub(super) fn consume(&mut self, plan: &Plan, index: usize) {
        if !plan.object(plan.reads[index].object).constant {
            self.pass(plan, index);
        }
        self.count_as_read(plan, index, 1);
    }

    /// The rest of [`consume`](Self::consume), for values that the cursor has passed.
    #[inline]
    pub(super) fn count_as_read(&mut self, plan: &Plan, index: usize, values: u64) {
        let read = &plan.reads[index];
        if plan.object(read.object).constant {
            return self.read_constant(plan, index);
        }
        let (own, object) = (
            &mut self.reads[index],
            &mut self.objects[read.object.index()],
        );
        own.count += values;
        object.most_read = object.most_read.max(own.count);
        if own.cursor.is_none() {
            let reader = &mut self.nodes[read.node.index()];
            reader.missing += 1;
            if object.writers == 0 {
                reader.ending.get_or_insert(Reason::Starved(read.object));
            }
        }
        self.notify(plan, read.object);
    }

    /// A constant stays, but one that is changed in place must first have been read.
    #[inline]
    pub(super) fn read_constant(&mut self, plan: &Plan, index: usize) {
        let (read, own) = (&plan.reads[index], &mut self.reads[index]);
        if let (0, Some(cell)) = (own.count, own.cursor) {
            own.count = 1;
            self.cells[cell].leaders -= u32::from(!read.follows);
            self.notify(plan, read.object);
        }
    }

    /// Moves a read's cursor past a consumable value, which leaves the queue if all have passed it.
    #[inline]
    pub(super) fn pass(&mut self, plan: &Plan, index: usize) {
        let read = &plan.reads[index];
        let id = self.reads[index].cursor.expect("a value to pass");
        let cell = &mut self.cells[id];
        self.reads[index].cursor = cell.next;
        cell.leaders -= u32::from(!read.follows);
        cell.unread -= 1;
        if cell.unread == 0 {
            self.dequeue(plan, read.object);
            self.dispose(plan, read.object, id);
        }
    }

    /// Ends a firing's look at a value.
    #[inline]
    pub(super) fn release(&mut self, plan: &Plan, object: ObjectId, id: CellId) {
        let cell = &mut self.cells[id];
        cell.holds -= 1;
        if !cell.queued {
            self.dispose(plan, object, id);
        } else if cell.holds == 0 && cell.leaders == 0 {
            self.notify(plan, object);
        }
    }

    /// Wakes whoever may have waited for a value of this object to be read.
    #[inline]
    pub(super) fn notify(&mut self, plan: &Plan, object: ObjectId) {
        // Those in line go first, or a writer that feeds itself would never let them in.
        if self.objects[object.index()].in_line.is_some() {
            self.agenda.push_back(Item::Turn(object));
        }
        for &watcher in plan.watchers(object) {
            self.wake(watcher);
        }
        if let Some(storage) = plan.object(object).storage {
            self.notify_storage(storage);
        }
    }

    /// Puts a write at the end of its object's line.
    pub(super) fn join_line(&mut self, object: ObjectId, write: usize) {
        if std::mem::replace(&mut self.writes[write].in_line, true) {
            return;
        }
        let (line, write) = (&mut self.objects[object.index()].in_line, write as u32);
        match line {
            Some((_, last)) => {
                self.writes[std::mem::replace(last, write) as usize].next_in_line = write
            }
            None => *line = Some((write, write)),
        }
    }

    /// The write whose turn it is.
    pub(super) fn leave_line(&mut self, object: ObjectId) -> Option<usize> {
        let line = &mut self.objects[object.index()].in_line;
        let (first, last) = (*line)?;
        let write = &mut self.writes[first as usize];
        write.in_line = false;
        *line = (first != last).then_some((write.next_in_line, last));
        Some(first as usize)
    }
}
