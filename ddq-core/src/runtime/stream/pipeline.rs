//! Takes a task's items through the stages of a pipeline, a few at a time.
//!
//! In each round every stage fires on all that its inputs have, and then the values between the
//! stages are gone. So a task can stop between any two rounds, and leave the rest to others.

use super::chunk::{Chunk, Cursor, drop_values};
use super::task::{Failure, Part, Task};
use crate::graph::draft::Holder;
use crate::operator::batch::{Batch, Column};
use crate::operator::kernel::Outcome;
use crate::operator::signal::Pulse;
use crate::plan::stream::{Pipeline, Plan, Stage};
use crate::runtime::observer::Track;
use crate::runtime::worker::Worker;

/// In a recorded run, one round in this many is timed stage by stage.
const TIMED_EVERY: u64 = 32;

/// The values that one object has in a round.
#[derive(Clone, Copy)]
struct List {
    values: Column,
    len: usize,
    /// How many of the first a stage has taken.
    taken: usize,
}

struct Rounds<'a, 'w> {
    task: &'a mut Task,
    plan: &'a Plan,
    pipeline: &'a Pipeline,
    worker: &'a mut Worker<'w>,
    /// By column of the pipeline.
    lists: Vec<List>,
    /// The columns from this one on are private, and have these chunks.
    first_private: usize,
    private: Vec<Chunk>,
    /// By stage: its state, its firings, and the time of those that were timed.
    states: Vec<*mut u8>,
    tallies: Vec<(u64, u64)>,
    is_timed: bool,
    ports: Vec<Column>,
}

pub(super) fn run<'w>(
    task: &mut Task,
    plan: &Plan,
    pipeline: &Pipeline,
    pulse: Pulse<'w>,
    worker: &mut Worker<'w>,
) -> Result<(), Failure> {
    let state = |(index, stage): (usize, &Stage)| {
        (task.own_state(index, &*stage.kernel)).map_err(|cause| (stage.node, cause))
    };
    let states = pipeline
        .stages
        .iter()
        .enumerate()
        .map(state)
        .collect::<Result<_, _>>()?;
    let first_private = plan.reads_of(task.node).len() + task.outputs.len();
    let width = match task.part {
        Part::Head => task.room,
        _ => task.room.min(pipeline.width),
    };
    let private = pipeline.columns[first_private..].iter();
    let began = worker
        .track
        .as_ref()
        .map(|it| it.begin((plan.index, task.node)));
    let mut rounds = Rounds {
        lists: vec![
            List {
                values: Column::NONE,
                len: 0,
                taken: 0
            };
            pipeline.columns.len()
        ],
        private: (private.map(|&it| Chunk::new(&plan.object(it).ty, width))).collect(),
        tallies: vec![(0, 0); pipeline.stages.len()],
        is_timed: false,
        ports: Vec::new(),
        first_private,
        states,
        task,
        plan,
        pipeline,
        worker,
    };
    let result = rounds.run(width, pulse);
    if let (Some(began), Some(track)) = (began, &rounds.worker.track) {
        rounds.report(&**track, began);
    }
    result
}

impl<'w> Rounds<'_, 'w> {
    fn run(&mut self, width: usize, pulse: Pulse<'w>) -> Result<(), Failure> {
        let generates = self.plan.node(self.task.node).signature.generator;
        for round in 0_u64.. {
            self.is_timed = self.worker.track.is_some() && round.is_multiple_of(TIMED_EVERY);
            self.open();
            let width = width.min(self.task.room);
            let result = match self.task.part {
                Part::Head => return self.peel(width, pulse),
                Part::Whole if generates => {
                    (self.generate(width, pulse)).and_then(|()| self.fire_from(1))
                }
                _ => self.map(usize::from(generates), width, pulse),
            };
            self.close();
            result?;
            let task = &*self.task;
            if task.sets == 0 || task.room == 0 || pulse.has_beaten() || task.panics.0.is_some() {
                break;
            }
        }
        Ok(())
    }

    /// The column that an input of the task feeds. A generator's items come after the node's own inputs.
    fn column_of(&self, input: usize) -> usize {
        let own = self.first_private - self.task.outputs.len();
        (input.checked_sub(own)).map_or(input, |item| self.pipeline.stages[0].outputs[item].column)
    }

    /// Starts a round with empty lists, but for the constants.
    #[inline]
    fn open(&mut self) {
        let outputs = self.task.outputs.iter().map(|output| output.column);
        let rooms = outputs.chain(self.private.iter().map(|chunk| chunk.column(0)));
        let first = self.first_private - self.task.outputs.len();
        for (list, values) in self.lists[first..].iter_mut().zip(rooms) {
            *list = List {
                values,
                len: 0,
                taken: 0,
            };
        }
        for input in 0..self.task.inputs.len() {
            let ((values, len), column) = (self.task.inputs[input].peek(), self.column_of(input));
            self.lists[column] = List {
                values,
                len,
                taken: 0,
            };
        }
    }

    /// A round on the task's next inputs.
    fn map(&mut self, first: usize, width: usize, pulse: Pulse<'w>) -> Result<(), Failure> {
        let inputs = 0..self.task.inputs.len();
        let lens = inputs
            .clone()
            .map(|input| self.lists[self.column_of(input)].len);
        let mut count = lens.fold(width.min(self.task.sets), usize::min);
        // If the heart beats in the first stage, the round ends with the items that it has done.
        let mut result = self.fire(first, &mut count, Some(pulse));
        for input in inputs.clone() {
            let column = self.column_of(input);
            let list = &mut self.lists[column];
            list.len = if list.values.stride == 0 {
                list.len
            } else {
                count
            };
        }
        result = result.and_then(|()| self.fire_from(first + 1));
        for input in inputs {
            let column = self.column_of(input);
            let taken = std::mem::replace(
                &mut self.lists[column],
                List {
                    values: Column::NONE,
                    len: 0,
                    taken: 0,
                },
            )
            .taken;
            let (cursor, panics) = (&mut self.task.inputs[input], &mut self.task.panics);
            cursor.advance(taken, panics);
            cursor.skip(count.saturating_sub(taken), panics);
        }
        let task = &mut *self.task;
        (task.sets, task.room) = (task.sets - count, task.room - count);
        task.position += if first == 0 { count as u64 } else { 0 };
        task.sample.inputs += if first == 0 { count as u64 } else { 0 };
        task.sample.firings += count as u64;
        task.outcome = Some(Outcome::OK);
        result
    }

    /// Has the generator write up to `width` items.
    fn generate(&mut self, width: usize, pulse: Pulse) -> Result<(), Failure> {
        let stage = &self.pipeline.stages[0];
        let start = self.begin_timing(0);
        let streams = (stage.inputs.iter()).map(|port| self.lists[port.column].len);
        let sets = streams.fold(self.task.sets, usize::min);
        self.ports.clear();
        let ports = stage.inputs.iter().chain(&stage.outputs);
        (self.ports).extend(ports.map(|port| self.lists[port.column].values));
        let (outcome, consumed, fired) = self.fire_batch(0, (sets, width), pulse);
        self.task.account(consumed, fired, outcome);
        self.end_firing(0, outcome, fired, start)
    }

    /// Leaves the generator's items to another task, which may be split.
    fn peel(&mut self, width: usize, pulse: Pulse) -> Result<(), Failure> {
        let (result, outputs) = (
            self.generate(width, pulse),
            &self.pipeline.stages[0].outputs,
        );
        let count = outputs.iter().map(|port| self.lists[port.column].len).min();
        let is_taken = |column| {
            let mut inputs = self.pipeline.stages.iter().flat_map(|stage| &stage.inputs);
            inputs.any(|port| port.column == column && port.moves)
        };
        let mut items = Vec::new();
        for port in outputs {
            let (object, takes) = (self.pipeline.columns[port.column], is_taken(port.column));
            let ty = &self.plan.object(object).ty;
            let chunk = std::mem::replace(
                &mut self.private[port.column - self.first_private],
                Chunk::lent(std::ptr::null()),
            );
            let (mut cursor, count) = (
                Cursor::new(object, ty, takes, std::ptr::null_mut()),
                count.unwrap_or(0),
            );
            // SAFETY: the generator has written these. The cursor owns those that it will take.
            unsafe {
                chunk.set_values(if takes { count } else { 0 }..self.lists[port.column].len);
                (count > 0).then(|| cursor.push(&chunk, 0, count));
            }
            self.task
                .panics
                .note(Holder::Object(object), chunk.release());
            items.push(cursor);
        }
        self.task.part = Part::Items(items, count.unwrap_or(0));
        result
    }

    #[inline]
    fn fire_from(&mut self, first: usize) -> Result<(), Failure> {
        (first..self.pipeline.stages.len())
            .try_for_each(|stage| self.fire(stage, &mut { usize::MAX }, None))
    }

    /// Fires a stage on at most `count` items, and sets that to how many it did. Only with a `pulse`
    /// may it stop at a heartbeat.
    #[inline]
    fn fire(
        &mut self,
        index: usize,
        count: &mut usize,
        pulse: Option<Pulse<'w>>,
    ) -> Result<(), Failure> {
        let (stage, signal) = (&self.pipeline.stages[index], &*self.worker.run.signal);
        let start = self.begin_timing(index);
        self.ports.clear();
        for list in stage.inputs.iter().map(|port| &self.lists[port.column]) {
            *count = list.len.min(*count);
            self.ports.push(list.values);
        }
        (self.ports).extend(
            stage
                .outputs
                .iter()
                .map(|port| self.lists[port.column].values),
        );
        let (mut done, mut outcome) = (0, Outcome::OK);
        while done < *count && !outcome.failed() && (done == 0 || pulse.is_none()) {
            let pulse = pulse.unwrap_or_else(|| signal.pulse());
            if signal.is_ending() {
                break;
            }
            let fired;
            (outcome, _, fired) = self.fire_batch(index, (*count - done, *count - done), pulse);
            done += fired;
        }
        *count = done;
        for port in stage.inputs.iter().filter(|port| port.moves) {
            self.lists[port.column].taken = done + usize::from(outcome.failed() && !outcome.kept());
        }
        self.end_firing(index, outcome, done, start)
    }

    /// Fires on `ports`. Returns the last outcome, and the numbers of sets and of firings.
    #[inline]
    fn fire_batch(
        &mut self,
        index: usize,
        (sets, firings): (usize, usize),
        pulse: Pulse,
    ) -> (Outcome, usize, usize) {
        let stage = &self.pipeline.stages[index];
        let mut batch = Batch {
            ports: &mut self.ports,
            inputs: stage.inputs.len(),
            sets,
            firings,
            position: 0,
            pulse,
        };
        // SAFETY: each input list has these sets, and each output room for a value from each firing.
        let fire =
            |it: &mut _| unsafe { stage.kernel.fire_batch(self.states[index], &mut batch, it) };
        let outcome = self.worker.context.guard(fire);
        (outcome, sets - batch.sets, firings - batch.firings)
    }

    #[inline]
    fn begin_timing(&self, stage: usize) -> u64 {
        let track = self.worker.track.as_ref().filter(|_| self.is_timed);
        track.map_or(0, |it| {
            it.begin((self.plan.index, self.pipeline.stages[stage].node))
        })
    }

    /// Notes what a stage has written.
    #[inline]
    fn end_firing(
        &mut self,
        index: usize,
        outcome: Outcome,
        firings: usize,
        start: u64,
    ) -> Result<(), Failure> {
        let stage = &self.pipeline.stages[index];
        for (port, column) in stage.outputs.iter().zip(&self.ports[stage.inputs.len()..]) {
            let (list, bytes) = (&mut self.lists[port.column], column.at.addr());
            let bytes = bytes - list.values.at.addr();
            // Most stages write for each firing, which spares a division.
            let all = bytes == firings * column.stride;
            list.len = if all { firings } else { bytes / column.stride };
            list.len += usize::from(port.moves && outcome.failed() && !outcome.kept());
        }
        self.tallies[index].0 += firings as u64 + u64::from(outcome.failed());
        if let Some(observer) = self.worker.run.observer.as_ref().filter(|_| self.is_timed) {
            self.tallies[index].1 += observer.now() - start;
        }
        match outcome.failed() {
            true => Err((stage.node, self.worker.context.take_cause())),
            false => Ok(()),
        }
    }

    /// Ends a round: the outputs move on, and the private values are dropped.
    #[inline]
    fn close(&mut self) {
        let (shared, private) = self.lists.split_at(self.first_private);
        let written = &shared[shared.len() - self.task.outputs.len()..];
        for (output, list) in self.task.outputs.iter_mut().zip(written) {
            output.column.at = list.values.at.wrapping_add(list.len * list.values.stride);
        }
        for (list, &object) in private
            .iter()
            .zip(&self.pipeline.columns[self.first_private..])
        {
            let at = list.values.at.wrapping_add(list.taken * list.values.stride);
            let (rest, count) = (
                Column { at, ..list.values },
                list.len.saturating_sub(list.taken),
            );
            // SAFETY: these were written and not taken, and every stage has had its turn.
            let dropped = unsafe { drop_values(self.plan.object(object).ty.drop, rest, count) };
            self.task.panics.note(Holder::Object(object), dropped);
        }
    }

    /// Shares out the task's time among the stages, as they shared the rounds that were timed.
    #[cold]
    fn report(&self, track: &dyn Track, mut start: u64) {
        let now = self
            .worker
            .run
            .observer
            .as_ref()
            .map_or(start, |it| it.now());
        let timed: u64 = self.tallies.iter().map(|tally| tally.1 + 1).sum();
        let scale = (now - start) as f64 / timed as f64;
        for (stage, &(firings, time)) in self.pipeline.stages.iter().zip(&self.tallies) {
            let end = now.min(start + ((time + 1) as f64 * scale) as u64);
            track.end((self.plan.index, stage.node), start..end, firings);
            start = end;
        }
    }
}
