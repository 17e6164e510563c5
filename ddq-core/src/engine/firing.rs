//! When an operator may fire, and what its start and its end change.

use super::cells::CellId;
use super::frame::{Item, State};
use super::retirement::Reason;
use super::task::Task;
use crate::graph::draft::{NodeId, ObjectId};
use crate::operator::error::{Cause, catch};
use crate::operator::kernel::Outcome;
use crate::operator::signature::Fill;
use crate::plan::Plan;

impl State {
    /// The next node on the agenda.
    #[inline]
    pub(super) fn next_on_agenda(&mut self, plan: &Plan) -> Option<NodeId> {
        self.has_turn = None;
        loop {
            let item = self.agenda.pop_front()?;
            if let Item::Node(node) = item {
                self.nodes[node.index()].on_agenda = false;
                return Some(node);
            } else if let Some(node) = self.next_in_turn(plan, item) {
                return Some(node);
            }
        }
    }

    /// The first of those that wait in a line, if it may now look.
    #[inline(never)]
    fn next_in_turn(&mut self, plan: &Plan, line: Item) -> Option<NodeId> {
        match line {
            Item::Turn(object)
                if self.objects[object.index()].queued < plan.object(object).depth =>
            {
                let write = self.leave_line(object)?;
                // If this writer does not fill the room, the next one may.
                self.agenda.push_back(Item::Turn(object));
                self.has_turn = Some(plan.writes[write].node);
                self.has_turn
            }
            Item::Waiters(storage) => self.next_waiter(storage),
            _ => None,
        }
    }

    /// The firing rule, for a node that has a value at each input or only has its last emission left.
    /// If it must wait, it will be woken when that may have changed.
    #[inline]
    pub(super) fn may_start(&mut self, plan: &Plan, node: NodeId) -> bool {
        let emits = self.nodes[node.index()].ending.is_some();
        if !emits && !(plan.node(node).reads()).all(|read| self.may_follow(plan, read)) {
            self.wait_to_follow(plan, node);
            return false;
        }
        (plan.node(node).writes()).all(|write| self.has_room_or_waits(plan, write))
            && (plan.touches(node).is_empty() || self.has_storages_or_waits(plan, node))
    }

    /// A reader that takes or changes a value comes after those that only read it.
    #[inline]
    pub(super) fn may_follow(&self, plan: &Plan, index: usize) -> bool {
        let read = &plan.reads[index];
        let Some(cell) = self.reads[index].cursor.filter(|_| read.follows) else {
            return true;
        };
        let for_good = read.moves || plan.node(read.node).once;
        let leaders = match plan.object(read.object).constant && for_good {
            true => self.objects[read.object.index()].leaders,
            false => self.cells[cell].leaders,
        };
        // A storage knows better who may be looking at it, since parts can be changed together.
        leaders == 0 && (!read.moves || self.cells[cell].holds == 0)
    }

    #[inline]
    fn has_room_or_waits(&mut self, plan: &Plan, index: usize) -> bool {
        let write = &plan.writes[index];
        let room = self.has_room(plan, index);
        if write.own_input || plan.writers(write.object).len() == 1 {
            return room;
        }
        let is_next = self.objects[write.object.index()].in_line.is_none()
            || self.has_turn == Some(write.node)
            || plan.node(write.node).capacity > 1;
        if !(room && is_next) {
            self.join_line(write.object, index);
        }
        room && is_next
    }

    /// Whether the other live readers of an output have read enough of it.
    #[inline]
    pub(super) fn has_room(&self, plan: &Plan, index: usize) -> bool {
        let write = &plan.writes[index];
        let (facts, object, node) = (
            plan.object(write.object),
            &self.objects[write.object.index()],
            plan.node(write.node),
        );
        if facts.constant {
            return true;
        }
        let unread = if write.own_input {
            self.unread_by_others(plan, write.object, write.node)
        } else {
            object.queued
        };
        if node.ahead.queued && unread < object.window {
            return true;
        }
        // All the values of a storage are in one place, so a writer's capacity adds no room there.
        let own_room = facts.storage.map_or(node.capacity - 1, |_| 0);
        unread + self.nodes[write.node.index()].running() < facts.depth + own_room
    }

    /// The most values that a reader of `object` has yet to read, apart from the one that `node` is about to.
    fn unread_by_others(&self, plan: &Plan, object: ObjectId, node: NodeId) -> u32 {
        let state = &self.objects[object.index()];
        if state.queued == 0 {
            return 0;
        }
        let unread = plan.readers(object).iter().map(|&read| {
            let (reader, read) = (plan.reads[read as usize].node, &self.reads[read as usize]);
            let unread = read
                .cursor
                .map_or(0, |_| (state.written - read.count) as u32);
            match reader == node {
                // One that keeps its inputs could otherwise fill its own input without end.
                true if plan.node(node).signature.can_keep_inputs() => unread.saturating_sub(1),
                true => 0,
                false => unread,
            }
        });
        unread.max().unwrap_or(0)
    }

    /// How many firings in a row a node has the inputs for.
    pub(super) fn available(&self, plan: &Plan, node: NodeId) -> u64 {
        let streams = plan
            .node(node)
            .reads()
            .filter(|&read| !plan.object(plan.reads[read].object).constant);
        let unread = streams.map(|read| {
            self.objects[plan.reads[read].object.index()].written - self.reads[read].count
        });
        unread
            .min()
            .filter(|_| !plan.node(node).signature.generator)
            .unwrap_or(u64::MAX)
    }

    /// Starts `count` firings of a node that may start. A value counts as read from now, unless the
    /// operator may keep it. After an error the task must still be finished, and the run must end.
    #[inline]
    pub(super) fn start(
        &mut self,
        plan: &Plan,
        id: NodeId,
        count: usize,
        task: &mut Task,
    ) -> Result<(), Cause> {
        let (node, state) = (plan.node(id), &mut self.nodes[id.index()]);
        let emits = state.ending.is_some();
        let place = state
            .state
            .map_or(std::ptr::null_mut(), |cell| self.cells.place(cell));
        task.begin(self.plan, id, state.started, place, emits);
        state.started = state.started.wrapping_add(1);
        self.running += 1;
        if let Some(index) = node.in_loop {
            self.loops[index as usize].running += 1;
        }
        for touch in plan.touches(id) {
            let storage = &mut self.storages[touch.storage as usize];
            match touch.writes {
                Some(part) => storage.writing.insert(part),
                None => storage.reading += 1,
            }
        }

        // Port by port, so that what is the same for a whole batch is done once.
        let inputs = node.inputs as usize;
        let width = inputs + node.writes().len();
        task.make_room(count * width);
        let consumes = !emits && !node.signature.can_keep_inputs();
        for (port, index) in node.reads().enumerate() {
            let read = &plan.reads[index];
            let (holds, constant) = (read.holds && !emits, plan.object(read.object).constant);
            for firing in 0..count {
                if let Some(cell) = self.reads[index].cursor.filter(|_| holds) {
                    self.cells[cell].holds += 1;
                    task.set_port(firing * width + port, cell, &self.cells);
                }
                if consumes && !constant {
                    self.pass(plan, index);
                }
            }
            if consumes {
                self.count_as_read(plan, index, count as u64);
            }
        }
        for (port, index) in node.writes().enumerate() {
            for firing in 0..count {
                let cell = self.output_cell(plan, index)?;
                task.set_port(firing * width + inputs + port, cell, &self.cells);
            }
        }
        task.count = count;
        Ok(())
    }

    /// Where a firing writes an output.
    #[inline]
    fn output_cell(&mut self, plan: &Plan, index: usize) -> Result<CellId, Cause> {
        let write = &plan.writes[index];
        let facts = plan.object(write.object);
        let cell = self.writes[index]
            .unfinished
            .take()
            .unwrap_or_else(|| self.free_cell(plan, write.object));
        if write.fill == Fill::Reuse {
            if let Some(storage) = facts.storage {
                self.cells
                    .stand_for(cell, self.storages[storage as usize].cell);
            }
            self.prepare(plan, index, cell)?;
        } else if facts.recycled {
            self.cells.clear(cell);
        }
        Ok(cell)
    }

    /// Gives a reused output a value if it has none.
    #[inline]
    pub(super) fn prepare(&mut self, plan: &Plan, index: usize, cell: CellId) -> Result<(), Cause> {
        if !self.cells.is_full(cell) {
            let node = plan.node(plan.writes[index].node);
            let kernel = node.kernel().expect("a call reuses nothing");
            // SAFETY: the cell is empty room for this output, and is full if `prepare` succeeds.
            unsafe {
                catch(|| kernel.prepare(index - node.writes().start, self.cells.place(cell)))??;
                self.cells.mark_full(cell);
            }
        }
        Ok(())
    }

    /// Applies a finished task, once those that its node started before it have been applied.
    #[inline]
    pub(super) fn finish(&mut self, plan: &Plan, task: Box<Task>, ending: bool) {
        task.account(plan, &mut self.cells);
        if let Some(watch) = &mut self.watch {
            watch.finished(plan, &task);
        }
        if ending {
            self.running -= 1;
            return self.spare_tasks.push(task);
        }
        if task.guess {
            return self.finish_guess(plan, task);
        }
        let node = task.node;
        self.early.push(task);
        while let Some(next) = (self.early.iter())
            .rposition(|task| task.node == node && task.number == self.nodes[node.index()].applied)
        {
            let mut task = self.early.swap_remove(next);
            let cause = task.cause.take();
            self.apply(plan, &task, cause);
            self.spare_tasks.push(task);
        }
    }

    #[inline]
    fn apply(&mut self, plan: &Plan, task: &Task, mut cause: Option<Cause>) {
        let (id, node) = (task.node, plan.node(task.node));
        self.nodes[id.index()].prompt = task.prompt;
        if !self.guesses.is_empty() {
            let foreseen = task
                .outcomes
                .first()
                .filter(|_| node.signature.selects || task.adopted);
            self.settle_guesses(plan, id, foreseen.copied().unwrap_or(Outcome::SKIP_ALL));
        }
        let failed = task.outcomes.last().is_some_and(|outcome| outcome.failed());
        let mut outcomes = &task.outcomes[..];
        if failed || self.nodes[id.index()].stalled {
            outcomes = &outcomes[..if self.nodes[id.index()].stalled {
                0
            } else {
                outcomes.len() - 1
            }];
            (outcomes.len()..task.count).for_each(|_| self.lose_firing(id, cause.take()));
        }
        if node.signature.can_keep_inputs()
            && !task.emits
            && outcomes.last().is_some_and(|outcome| !outcome.kept())
        {
            node.reads().for_each(|read| self.consume(plan, read));
        }
        let inputs = node.inputs as usize;
        for (port, read) in plan.reads_of(id)[..inputs].iter().enumerate() {
            for cell in task.column(node, port).flatten() {
                self.release(plan, read.object, cell);
            }
        }
        for (port, index) in node.writes().enumerate() {
            for (firing, cell) in task.column(node, inputs + port).enumerate() {
                let wrote = outcomes.get(firing).map(|outcome| outcome.wrote(port));
                self.settle_output(plan, index, cell.expect("an output has a cell"), wrote);
            }
        }
        for touch in plan.touches(id) {
            let storage = &mut self.storages[touch.storage as usize];
            match touch.writes {
                Some(part) => storage.writing.remove(part),
                None => storage.reading -= 1,
            }
            self.notify_storage(touch.storage);
        }
        if let Some(index) = node.in_loop {
            self.loops[index as usize].running -= 1;
        }
        self.running -= 1;
        self.nodes[id.index()].applied = task.number.wrapping_add(1);
        match (task.emits, task.outcomes.last()) {
            _ if self.nodes[id.index()].stalled => self.wake(id),
            (false, Some(&outcome)) => self.conclude(plan, id, outcome),
            _ => self.retire(plan, id),
        }
    }

    /// Publishes an output or takes its cell back. `wrote` is `None` for a firing that was not needed.
    #[inline]
    fn settle_output(&mut self, plan: &Plan, index: usize, cell: CellId, wrote: Option<bool>) {
        let write = &plan.writes[index];
        if wrote == Some(true) {
            self.writes[index].wrote = self.publish(plan, write.object, cell);
            return;
        }
        let state = &mut self.writes[index];
        if wrote.is_some() {
            state.wrote = 0;
        }
        if write.fill == Fill::Reuse
            && plan.object(write.object).recycled
            && state.unfinished.is_none()
        {
            state.unfinished = Some(cell);
        } else {
            self.dispose(plan, write.object, cell);
        }
    }

    /// What a node's latest firing means for its life.
    #[inline]
    pub(super) fn conclude(&mut self, plan: &Plan, id: NodeId, outcome: Outcome) {
        let (node, state) = (plan.node(id), &mut self.nodes[id.index()]);
        let mut outputs = plan.writes_of(id).iter().enumerate();
        let did_nothing = node.signature.foreign && outcome == Outcome::KEEP | Outcome::SKIP_ALL;
        state.fired |= !did_nothing;
        state.false_history = state.false_history << 1 | u8::from(!outcome.wrote(0));
        if outcome.done() || (node.one_set && !outcome.kept()) {
            state.ending = Some(Reason::Done);
        } else if outputs
            .any(|(port, write)| plan.object(write.object).constant && outcome.wrote(port))
        {
            state.ending = Some(Reason::WroteConstant);
        } else if node.once && !did_nothing {
            state.ending = Some(Reason::FiredOnce);
        }
        self.wake(id);
    }
}
