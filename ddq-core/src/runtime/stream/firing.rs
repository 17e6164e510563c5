//! What the start and the end of a task change in its frame.

use super::chunk::{Chunk, Cursor};
use super::pace::chunk_capacity;
use super::rules::Start;
use super::speculate::WORTH_GUESSING;
use super::state::{Slot, State, Status, Work};
use super::task::{Output, Part, Pointer, Task};
use crate::graph::draft::{Holder, NodeId};
use crate::operator::batch::Column;
use crate::operator::error::{Cause, catch};
use crate::operator::kernel::Outcome;
use crate::operator::signature::{Fill, Placement};
use crate::plan::stream::{Body, Plan};
use crate::runtime::observer::End;
use crate::runtime::run::Run;

/// A generator in a pipeline that has been at one task for this many nanoseconds hands its items out.
const LONG_EXPANSION: u64 = 1_000_000;

impl State {
    /// Applies the rules until nothing more can start or retire.
    pub(super) fn advance(&mut self, plan: &Plan, run: &Run) {
        let threads = run.pool.threads;
        loop {
            while let Some((id, has_turn)) = self.next_on_agenda(plan) {
                let start = self.examine(plan, id, threads);
                let start = start.map(|start| self.permit(plan, (id, has_turn), start, threads));
                if self.watch.is_some() {
                    self.watch_examined(plan, id, start.and_then(Result::err));
                }
                if let Some(Ok(start)) = start
                    && !(matches!(start, Start::Fire(_)) && self.awaits_sweep(plan, id, threads))
                {
                    self.start(plan, run, id, start);
                }
                if self.failure.is_some() || self.channels.panics.0.is_some() {
                    return;
                }
            }
            self.start_sweeps(plan, run);
            self.end_starved_loops(plan);
            if self.channels.agenda.items.is_empty() {
                return;
            }
        }
    }

    fn start(&mut self, plan: &Plan, run: &Run, id: NodeId, start: Start) {
        let (node, threads) = (plan.node(id), run.pool.threads);
        self.let_inspect(plan, id);
        let size = self.task_size(plan, id, threads);
        let state = &mut self.nodes[id.index()];
        state.pace.demand = state.pace.sets(size);
        let size = if node.freedom.batched { size } else { 1 };
        let mut task = match start {
            Start::Resume(index) => self.resume(plan, id, index, size),
            Start::Fire(available) => self.claim(plan, id, available, size),
            Start::Emit => self.claim_nothing(plan, id),
        };
        let state = &mut self.nodes[id.index()];
        task.room = match node.signature.generator {
            true if !task.emits && !matches!(task.part, Part::Tail) => size as usize,
            _ if node.runs.is_some() => task.sets,
            _ => task.sets.min(size as usize),
        };
        task.state = Pointer(
            state
                .state
                .as_ref()
                .map_or(std::ptr::null_mut(), |it| it.at(0)),
        );
        task.is_poll = node.is_polled && !task.emits;
        task.estimate = match state.pace.cost {
            // What was measured of it is mostly the waiting of its trips.
            _ if task.is_poll && task.room == 1 => Some(0),
            cost => (cost > 0 && !task.emits).then(|| cost * task.room as u64),
        };
        if let (Body::Pipeline(pipeline), Part::Whole, true) =
            (&node.body, &task.part, node.signature.generator)
            && threads > 1
            && (task.room <= pipeline.width || task.age > LONG_EXPANSION)
        {
            let items = pipeline
                .columns
                .iter()
                .map(|&it| chunk_capacity(&plan.object(it).ty));
            (task.part, task.room) = (Part::Head, items.fold(size, u64::min) as usize);
        }
        run.count(|it| &it.batches, task.room > 1);
        run.count(|it| &it.overlaps, state.running > 0);
        run.count(|it| &it.pipelines, matches!(node.body, Body::Pipeline(_)));
        state.running += 1;
        self.running += 1;
        (node.in_loop).inspect(|&index| self.loops[index as usize].running += 1);
        (plan.touches(id).iter()).for_each(|&touch| self.channels.lock_storage(touch));
        for write in node.writes() {
            match self.open_output(plan, write, &task) {
                Ok(output) => task.outputs.push(output),
                Err(cause) => {
                    self.fail(Holder::State(id), cause);
                    break;
                }
            }
        }
        if !task.emits {
            task.region = self
                .heat
                .warm(plan, id, &self.nodes[id.index()].pace, threads);
            if node.freedom.speculative && task.sets == 1 {
                task.guess = self.guesses.take(plan, &task);
            }
            if threads > 1 && self.nodes[id.index()].pace.cost >= WORTH_GUESSING {
                self.speculate(plan, run, id);
            }
        }
        if node.freedom.parallel || node.capacity > 1 {
            self.channels.agenda.wake(id);
        }
        self.started.push(Work::Task(task));
    }

    /// A task on new inputs. They count as read from now, unless the operator may keep them.
    fn claim(&mut self, plan: &Plan, id: NodeId, available: u64, size: u64) -> Box<Task> {
        let (node, state) = (plan.node(id), &self.nodes[id.index()]);
        let mut sets = if node.peeks() {
            1
        } else {
            available.min(state.pace.sets(size))
        };
        if let Some(runs) = node.runs.filter(|_| node.freedom.parallel) {
            // It ends where a run does if it can, so that the next task can start at once.
            let end = runs
                .start(state.claimed + sets)
                .max(runs.end(state.claimed));
            sets = available.min(end - state.claimed);
        }
        let mut task = self.new_slot(id);
        task.sets = sets as usize;
        for (port, read) in node.reads().enumerate() {
            if port < node.inputs as usize {
                task.inputs.push(self.channels.open(plan, read, task.sets));
            }
            if plan.object(plan.reads[read].object).recycled {
                let chunks = self.channels.ahead(plan, read).take(task.sets);
                (task.recycled).extend(chunks.map(|entry| (read, entry.chunk.clone())));
            }
        }
        if !node.peeks() {
            node.reads()
                .for_each(|read| self.channels.consume(plan, read, sets));
            self.nodes[id.index()].claimed += sets;
        }
        task
    }

    fn claim_nothing(&mut self, plan: &Plan, id: NodeId) -> Box<Task> {
        let mut task = self.new_slot(id);
        let unread = |read: &crate::plan::stream::Read| {
            Cursor::new(
                read.object,
                &plan.object(read.object).ty,
                false,
                std::ptr::null_mut(),
            )
        };
        let inputs = &plan.reads_of(id)[..plan.node(id).inputs as usize];
        task.inputs.extend(inputs.iter().map(unread));
        (task.sets, task.emits) = (1, true);
        task
    }

    fn new_slot(&mut self, id: NodeId) -> Box<Task> {
        let mut task = self.new_task(id);
        let state = &mut self.nodes[id.index()];
        (task.id, task.position) = (state.next_id, state.claimed);
        state.next_id += 1;
        state.slots.push_back(Slot {
            id: task.id,
            position: task.position,
            status: Status::Running,
        });
        task
    }

    /// Puts a rest into a new slot of this index.
    fn leave_waiting(&mut self, index: usize, mut task: Box<Task>) {
        let state = &mut self.nodes[task.node.index()];
        (task.id, task.sample, task.outcome) = (state.next_id, Default::default(), None);
        (state.next_id, state.waiting) = (state.next_id + 1, state.waiting + 1);
        let (id, position, status) = (task.id, task.position, Status::Waiting(task));
        state.slots.insert(
            index,
            Slot {
                id,
                position,
                status,
            },
        );
    }

    /// Takes up a rest. If other workers can help, it takes only as much as makes a task.
    fn resume(&mut self, plan: &Plan, id: NodeId, index: usize, size: u64) -> Box<Task> {
        let state = &mut self.nodes[id.index()];
        let Status::Waiting(mut task) =
            std::mem::replace(&mut state.slots[index].status, Status::Running)
        else {
            unreachable!("only a rest is resumed")
        };
        state.waiting -= 1;
        let is_tail = matches!(task.part, Part::Tail);
        let sets = if is_tail { size } else { state.pace.sets(size) } as usize;
        if plan.node(id).freedom.parallel && task.sets > sets {
            let mut rest = self.new_task(id);
            (rest.inputs).extend(task.inputs.iter_mut().map(|input| input.split_off(sets)));
            rest.sets = std::mem::replace(&mut task.sets, sets) - sets;
            (rest.position, rest.part) = match is_tail {
                true => (task.position, Part::Tail),
                false => (task.position + sets as u64, Part::Whole),
            };
            self.leave_waiting(index + 1, rest);
        }
        task
    }

    /// Where a task writes an output.
    fn open_output(&mut self, plan: &Plan, index: usize, task: &Task) -> Result<Output, Cause> {
        let (write, node) = (&plan.writes[index], plan.node(task.node));
        let facts = plan.object(write.object);
        if write.fill != Fill::Reuse {
            // The firings of a fold write nothing, and nor does a generator whose items are handed out.
            let is_unused = (node.runs.is_some() && !task.emits) || matches!(task.part, Part::Head);
            let chunk = Chunk::new(&facts.ty, if is_unused { 1 } else { task.room });
            return Ok(Output {
                column: chunk.column(0),
                chunk,
            });
        }
        let chunk = match facts.storage {
            Some(storage) => self.channels.storages[storage as usize].cell.clone(),
            None => (self.writes[index].unfinished.take())
                .or_else(|| self.channels.objects[write.object.index()].spare.pop())
                .unwrap_or_else(|| Chunk::new(&facts.ty, 1)),
        };
        prepare(plan, index, &chunk)?;
        Ok(Output {
            column: Column::fixed(chunk.at(0)),
            chunk,
        })
    }

    /// Takes back a task. It takes effect once those that its node started before it have.
    pub(super) fn finish(&mut self, plan: &Plan, run: &Run, mut task: Box<Task>) {
        let (id, node) = (task.node, plan.node(task.node));
        self.running -= 1;
        self.nodes[id.index()].running -= 1;
        self.heat.cool(task.region.take());
        self.channels.panics.absorb(&mut task.panics);
        (node.in_loop).inspect(|&index| self.loops[index as usize].running -= 1);
        for (read, chunk) in task.recycled.drain(..) {
            self.channels.dispose(plan, plan.reads[read].object, chunk);
        }
        let slots = &self.nodes[id.index()].slots;
        let index = (slots.iter().rposition(|slot| slot.id == task.id)).expect("a task has a slot");
        if run.signal.is_ending() {
            self.nodes[id.index()].slots[index].status = Status::Finished(task);
            return;
        }
        self.measure(plan, run, &mut task);
        if task.sets > 0 || matches!(task.part, Part::Items(..)) {
            run.count(|it| &it.rests, 1_u32);
            task = self.leave_rest(plan, index, task);
        }
        if node.ordered {
            self.nodes[id.index()].slots[index].status = Status::Finished(task);
        } else {
            self.nodes[id.index()].slots.remove(index);
            self.apply(plan, task);
        }
        let has_ended = |slot: &mut Slot| matches!(slot.status, Status::Finished(_));
        while let Some(slot) = self.nodes[id.index()].slots.pop_front_if(has_ended) {
            if let Status::Finished(task) = slot.status {
                self.apply(plan, task);
            }
        }
        for read in plan
            .reads_of(id)
            .iter()
            .filter(|read| read.holds && !read.follows)
        {
            let (facts, channel) = (
                plan.object(read.object),
                &self.channels.objects[read.object.index()],
            );
            if !facts.constant && channel.leaders < channel.readers {
                self.channels.notify(plan, read.object);
            }
        }
        self.channels.agenda.wake(id);
    }

    fn measure(&mut self, plan: &Plan, run: &Run, task: &mut Task) {
        let id = task.node;
        task.age += task.sample.time;
        if task.emits || plan.node(id).once || matches!(task.part, Part::Items(..)) {
            return;
        }
        if let Some(shake) = &run.shake {
            task.sample.time = shake.cost(id.index()) * task.sample.firings;
        }
        // What an operator is given it may pass on, but a generator takes it apart.
        let inputs = plan.streams_of(id).map(|read| plan.reads[read].object);
        let owning = inputs
            .filter(|&it| plan.object(it).ty.drop.is_some() && !plan.node(id).signature.generator);
        let writers = owning.filter_map(|input| plan.writer_nodes(input).next());
        let inherited = writers
            .filter(|&it| plan.node(it).in_loop.is_none())
            .map(|it| self.nodes[it.index()].pace.effort)
            .max();
        self.nodes[id.index()]
            .pace
            .learn(task.sample, inherited.unwrap_or(0));
    }

    /// Leaves waiting what the task in the slot of this index has not done, and returns what it has.
    fn leave_rest(&mut self, plan: &Plan, index: usize, mut task: Box<Task>) -> Box<Task> {
        let (id, position) = (
            task.node,
            self.nodes[task.node.index()].slots[index].position,
        );
        let mut done = self.new_task(id);
        std::mem::swap(&mut done.outputs, &mut task.outputs);
        done.outcome = task.outcome;
        let mut tail = None;
        match std::mem::take(&mut task.part) {
            Part::Items(items, count) => {
                let tail = tail.insert(self.new_task(id));
                let constant = |(read, input): (&crate::plan::stream::Read, &Cursor)| {
                    let facts = plan.object(read.object);
                    let value = facts.constant.then(|| input.peek().0.at);
                    Cursor::new(read.object, &facts.ty, false, value.unwrap_or_default())
                };
                let constants = plan.reads_of(id).iter().zip(&task.inputs).map(constant);
                tail.inputs.extend(constants.chain(items));
                (tail.sets, tail.position, tail.part) = (count, position, Part::Tail);
            }
            part => task.part = part,
        }
        for rest in [task].into_iter().chain(tail) {
            match rest.sets {
                0 => self.discard(plan, rest),
                _ => self.leave_waiting(index + 1, rest),
            }
        }
        done
    }

    /// Publishes what a task has written.
    fn apply(&mut self, plan: &Plan, mut task: Box<Task>) {
        let (id, node) = (task.node, plan.node(task.node));
        let outcome = task.outcome.expect("a task fires unless the run is ending");
        if node.peeks() && !task.emits && !outcome.kept() {
            node.reads()
                .for_each(|read| self.channels.consume(plan, read, 1));
            self.nodes[id.index()].claimed += 1;
        }
        for (port, (index, output)) in node.writes().zip(task.outputs.drain(..)).enumerate() {
            let (object, chunk) = (plan.writes[index].object, output.chunk);
            let facts = plan.object(object);
            let is_reused = plan.writes[index].fill == Fill::Reuse;
            let is_taken = facts.constant && self.channels.objects[object.index()].written > 0;
            let wrote = !is_taken
                && if is_reused {
                    outcome.wrote(port)
                } else {
                    chunk.len() > 0
                };
            match (wrote, is_reused, facts.storage) {
                (true, true, Some(_)) => {
                    self.channels
                        .publish(plan, object, Chunk::lent(chunk.at(0)))
                }
                (true, ..) => self
                    .channels
                    .publish_new(plan, object, chunk.shrunk(&facts.ty)),
                (false, true, None) if self.writes[index].unfinished.is_none() => {
                    self.writes[index].unfinished = Some(chunk);
                }
                (false, ..) => self.channels.dispose(plan, object, chunk),
            }
            self.writes[index].wrote =
                u64::from(wrote) * self.channels.objects[object.index()].written;
        }
        (plan.touches(id).iter()).for_each(|&touch| self.channels.unlock_storage(touch));
        match task.emits {
            true => self.nodes[id.index()].has_emitted = true,
            false => self.conclude(plan, id, outcome),
        }
        self.spare_tasks.push(task);
    }

    /// What a node's latest firing means for its life.
    #[inline]
    pub(super) fn conclude(&mut self, plan: &Plan, id: NodeId, outcome: Outcome) {
        let (node, state) = (plan.node(id), &mut self.nodes[id.index()]);
        // A C function that asks to be called again has not fired, and nor has a reader that waits.
        let is_idle = outcome == Outcome::KEEP | Outcome::SKIP_ALL
            && (node.signature.foreign || node.signature.placement != Placement::Pool);
        let wrote_constant = |index: usize| {
            plan.object(plan.writes[index].object).constant && self.writes[index].wrote > 0
        };
        state.fired |= !(is_idle && node.signature.foreign);
        state.false_history = state.false_history << 1 | u8::from(!outcome.wrote(0));
        if outcome.done() || (node.one_set && !outcome.kept()) {
            state.ending = Some(End::Done);
        } else if node.writes().any(wrote_constant) {
            state.ending = Some(End::WroteConstant);
        } else if node.once && !is_idle {
            state.ending = Some(End::FiredOnce);
        }
    }
}

/// Gives a reused output a value if it has none.
pub(super) fn prepare(plan: &Plan, write: usize, cell: &Chunk) -> Result<(), Cause> {
    if !cell.is_full() {
        let node = plan.node(plan.writes[write].node);
        let kernel = node.kernel().expect("a call reuses nothing");
        // SAFETY: the cell is empty room for this output, and is full if `prepare` succeeds.
        unsafe {
            catch(|| kernel.prepare(write - node.writes().start, cell.at(0)))??;
            cell.set_values(0..1);
        }
    }
    Ok(())
}
