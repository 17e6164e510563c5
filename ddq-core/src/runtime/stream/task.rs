//! Some firings of one node, with all that they need to run while their frame is unlocked.

use super::chunk::{Chunk, Cursor, Panics};
use super::pace::Sample;
use super::speculate::Guess;
use crate::graph::draft::{Holder, NodeId};
use crate::operator::batch::{Batch, Column};
use crate::operator::error::{Cause, catch};
use crate::operator::kernel::{Context, Kernel, Outcome};
use crate::operator::remote::take_promptness;
use crate::operator::signal::Pulse;
use crate::operator::signature::{Fill, Placement};
use crate::plan::stream::{Body, Plan};
use crate::runtime::worker::Worker;

/// An operator's failure, and which operator of a pipeline it is.
pub(super) type Failure = (NodeId, Cause);

#[derive(Default)]
pub(super) struct Task {
    pub(super) node: NodeId,
    /// That of its slot.
    pub(super) id: u64,
    /// It is the node's last emission.
    pub(super) emits: bool,
    /// Any thread fires it, until a firing would have to wait.
    pub(super) is_poll: bool,
    /// How many sets of inputs the node had before those that are left here, and how many those are.
    pub(super) position: u64,
    pub(super) sets: usize,
    /// How many more firings its outputs have room for.
    pub(super) room: usize,
    pub(super) inputs: Vec<Cursor>,
    pub(super) outputs: Vec<Output>,
    /// The node's state, if the task has none of its own.
    pub(super) state: Pointer,
    /// By stage, the states of a node that works on several tasks at once.
    pub(super) own_states: Vec<Option<Chunk>>,
    pub(super) part: Part,
    pub(super) guess: Option<Guess>,
    /// Inputs whose values go back to their writer.
    pub(super) recycled: Vec<(usize, Chunk)>,
    /// The region in which it counts as a cheap firing.
    pub(super) region: Option<usize>,
    /// Nanoseconds that it is thought to take, and that it has taken in all.
    pub(super) estimate: Option<u64>,
    pub(super) age: u64,
    /// In a recorded run, when it was started.
    pub(super) since: u64,
    pub(super) sample: Sample,
    /// That of its latest firing.
    pub(super) outcome: Option<Outcome>,
    pub(super) panics: Panics,
    pub(super) columns: Vec<Column>,
}

/// Which stages of a pipeline that starts with a generator a task fires.
#[derive(Default)]
pub(super) enum Part {
    #[default]
    Whole,
    /// Only the generator, whose items will make a task of their own.
    Head,
    /// The same when it has ended, with those items and their number.
    Items(Vec<Cursor>, usize),
    /// All but the generator. The items are the last of the inputs.
    Tail,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Pointer(pub(super) *mut u8);

pub(super) struct Output {
    pub(super) chunk: Chunk,
    /// Where the next value goes. It stays where it is for a value that is reused.
    pub(super) column: Column,
}

// SAFETY: its pointers are to states and values that are `Send`, and `Sync` where they are borrowed.
// The firing rules keep everyone else away from those that it changes.
unsafe impl Send for Task {}

impl Task {
    /// Fires until all is done, the heart beats or the run ends.
    pub(super) fn run(&mut self, plan: &Plan, worker: &mut Worker) -> Result<(), Failure> {
        let (run, node) = (worker.run, plan.node(self.node));
        let pulse = run.signal.pulse();
        if run.signal.is_ending() {
            return Ok(());
        }
        if self.room > 1 {
            run.want_beat();
        }
        if run.shake.as_ref().is_some_and(|shake| shake.beats()) {
            run.signal.beat();
        }
        let start = if node.once { 0 } else { run.now() };
        let result = match &node.body {
            Body::Kernel(kernel) => {
                let place = (plan.index, self.node);
                let began = worker.track.as_ref().map(|track| track.begin(place));
                let result = self.fire(plan, &**kernel, pulse, worker);
                if let (Some(began), Some(track), Some(observer)) =
                    (began, &worker.track, &run.observer)
                {
                    let firings = self.sample.firings + u64::from(result.is_err());
                    track.end(place, began..observer.now(), firings);
                }
                result.map_err(|cause| (self.node, cause))
            }
            Body::Pipeline(pipeline) => super::pipeline::run(self, plan, pipeline, pulse, worker),
            Body::Call(_) | Body::Absorbed => unreachable!("only kernels are fired"),
        };
        let time = if node.once { 0 } else { run.now() - start };
        self.sample.time = self.sample.time.max(time);
        worker.busy += time;
        result
    }

    fn fire<'a>(
        &mut self,
        plan: &Plan,
        kernel: &dyn Kernel,
        mut pulse: Pulse<'a>,
        worker: &mut Worker<'a>,
    ) -> Result<(), Cause> {
        let node = plan.node(self.node);
        if self.emits {
            let ports = self.ports();
            // SAFETY: the frame has set up the outputs, and no other firing is under way.
            let emit =
                |context: &mut Context| unsafe { kernel.emit(self.state.0, &ports, context) };
            let outcome = worker.context.guard(emit);
            self.complete(plan, outcome);
            return outcome
                .failed()
                .then(|| worker.context.take_cause())
                .map_or(Ok(()), Err);
        }
        if let Some(guess) = self.guess.take()
            && let Some((outcome, time)) = guess.adopt(plan, self)
        {
            worker.run.count(|it| &it.adopted, 1_u32);
            self.sample.time = time;
            self.complete(plan, outcome);
            return Ok(());
        }
        let state = match node.freedom.parallel && node.runs.is_none() {
            true => self.own_state(0, kernel)?,
            false => self.state.0,
        };
        // What it has written must not wait behind a firing that blocks.
        let is_wary = node.signature.placement == Placement::Blocking
            && !(self.outputs.is_empty() || node.signature.writes_once || self.is_poll);
        loop {
            self.columns.clear();
            let sets = self.open_inputs(self.inputs.len());
            (self.columns).extend(self.outputs.iter().map(|output| output.column));
            take_promptness();
            let firings = if is_wary { 1 } else { self.room };
            let outcome =
                self.fire_batch(kernel, state, (sets, firings), pulse, &mut worker.context);
            for (output, column) in self
                .outputs
                .iter_mut()
                .zip(&self.columns[self.inputs.len()..])
            {
                output.column = *column;
            }
            if self.is_poll && outcome == Outcome::WOULD_WAIT {
                self.outcome = (self.sample.firings > 0).then_some(Outcome::OK);
                return Ok(());
            } else if outcome.failed() {
                self.keep_moved_values(plan, outcome);
                return Err(worker.context.take_cause());
            }
            if self.sets == 0 || self.room == 0 || outcome.done() || (is_wary && !take_promptness())
            {
                return Ok(());
            }
            if pulse.has_beaten() {
                // A run of a fold cannot be shared, so nothing is gained by stopping.
                pulse = worker.run.signal.pulse();
                if !(node.runs.is_some() && node.freedom.parallel) || worker.context.is_ending() {
                    return Ok(());
                }
            }
        }
    }

    /// Adds a column for each of the first `count` inputs, and returns how many sets lie side by side.
    #[inline]
    pub(super) fn open_inputs(&mut self, count: usize) -> usize {
        let mut sets = self.sets;
        for (column, len) in self.inputs[..count].iter().map(Cursor::peek) {
            self.columns.push(column);
            sets = sets.min(len);
        }
        sets
    }

    /// Fires on `columns`, which start with all the inputs, and moves those on.
    #[inline]
    pub(super) fn fire_batch(
        &mut self,
        kernel: &dyn Kernel,
        state: *mut u8,
        (sets, firings): (usize, usize),
        pulse: Pulse,
        context: &mut Context,
    ) -> Outcome {
        let mut batch = Batch {
            ports: &mut self.columns,
            inputs: self.inputs.len(),
            sets,
            firings,
            position: self.position,
            pulse,
        };
        // SAFETY: the inputs have these sets, the outputs this room, and the state is the task's to use.
        let outcome = context.guard(|it| unsafe { kernel.fire_batch(state, &mut batch, it) });
        let (consumed, fired) = (sets - batch.sets, firings - batch.firings);
        self.account(consumed, fired, outcome);
        outcome
    }

    #[inline]
    pub(super) fn account(&mut self, consumed: usize, fired: usize, outcome: Outcome) {
        (self.sets, self.room) = (self.sets - consumed, self.room - fired);
        self.position += consumed as u64;
        self.sample.inputs += consumed as u64;
        self.sample.firings += fired as u64;
        self.outcome = Some(outcome);
        for input in &mut self.inputs {
            input.advance(consumed, &mut self.panics);
            input.is_first_taken |= outcome.kept() != outcome.failed();
        }
    }

    /// A value that is updated in place has moved to its output even if the firing fails.
    fn keep_moved_values(&mut self, plan: &Plan, outcome: Outcome) {
        for (output, write) in self.outputs.iter_mut().zip(plan.writes_of(self.node)) {
            if write.fill == Fill::InPlace && !(self.emits || outcome.kept()) {
                output.column.at = output.column.at.wrapping_add(output.column.stride);
            }
        }
    }

    /// The pointers of a task that is one firing.
    pub(super) fn ports(&self) -> Vec<*mut u8> {
        let inputs = self.inputs.iter().map(|input| input.peek().0.at);
        (inputs.chain(self.outputs.iter().map(|output| output.column.at))).collect()
    }

    /// Accounts for one firing that has taken place on [`ports`](Self::ports).
    pub(super) fn complete(&mut self, plan: &Plan, outcome: Outcome) {
        if outcome.failed() {
            self.keep_moved_values(plan, outcome);
            return self.account(0, 0, outcome);
        }
        for (port, Output { column, .. }) in self.outputs.iter_mut().enumerate() {
            column.at = column
                .at
                .wrapping_add(usize::from(outcome.wrote(port)) * column.stride);
        }
        self.account(usize::from(!outcome.kept()), 1, outcome);
    }

    /// The state of a stage that this task has to itself.
    pub(super) fn own_state(
        &mut self,
        stage: usize,
        kernel: &dyn Kernel,
    ) -> Result<*mut u8, Cause> {
        if self.own_states.len() <= stage {
            self.own_states.resize_with(stage + 1, || None);
        }
        if self.own_states[stage].is_none() {
            self.own_states[stage] = make_state(kernel)?;
        }
        Ok((self.own_states[stage].as_ref()).map_or(std::ptr::null_mut(), |state| state.at(0)))
    }

    /// Has each output's chunk own what was written there. Unless it is to go on, it drops what it
    /// has not got to.
    pub(super) fn close(&mut self, plan: &Plan, stops: bool) {
        let is_spent = self.sets == 0 && !matches!(self.part, Part::Items(..));
        // A polled source that left a rest would seem busy, though it may have nothing to emit for long.
        if stops
            || is_spent
            || (self.is_poll && self.inputs.is_empty())
            || plan.node(self.node).peeks()
            || self.outcome.is_some_and(Outcome::done)
        {
            self.discard_inputs();
        }
        for Output { chunk, column } in self.outputs.iter().filter(|it| it.column.stride > 0) {
            let len = chunk.index_of(column.at);
            // SAFETY: a column moves on past each value that is written, and only this task has the chunk.
            unsafe { chunk.set_values(0..len) };
            self.sample.outputs = self.sample.outputs.max(len as u64);
        }
    }

    /// Drops the inputs that it has not got to, and its own states.
    pub(super) fn discard_inputs(&mut self) {
        let items = match std::mem::take(&mut self.part) {
            Part::Items(items, _) => items,
            _ => Vec::new(),
        };
        // A generator may borrow from its inputs, so it goes first.
        for state in self.own_states.drain(..).flatten() {
            self.panics.note(Holder::State(self.node), state.release());
        }
        for mut input in self.inputs.drain(..).chain(items) {
            input.skip(usize::MAX, &mut self.panics);
        }
        self.sets = 0;
    }
}

/// An instance's first state, if its kernel keeps one.
pub(super) fn make_state(kernel: &dyn Kernel) -> Result<Option<Chunk>, Cause> {
    let make = |ty| {
        let state = Chunk::new(&ty, 1);
        // SAFETY: it is empty room for the state, and is full if `init_state` returns.
        unsafe {
            catch(|| kernel.init_state(state.at(0)))?;
            state.set_values(0..1);
        }
        Ok(state)
    };
    kernel.state_type().map(make).transpose()
}
