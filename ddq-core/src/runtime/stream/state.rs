//! What the lock of a frame guards, and how a frame takes its arguments and gives back its results.

use std::collections::VecDeque;

use super::channels::Channels;
use super::chunk::Chunk;
use super::pace::Pace;
use super::retire::LoopState;
use super::speculate::Guesses;
use super::sweep::{Heat, Sweeper};
use super::task::{Task, make_state};
use super::watch::Watch;
use crate::graph::draft::{Holder, NodeId, ObjectId};
use crate::operator::error::{Cause, catch};
use crate::operator::kernel::Outcome;
use crate::plan::stream::Plan;
use crate::runtime::observer::End;

#[derive(Default)]
pub(super) struct State {
    pub(super) channels: Channels,
    pub(super) nodes: Vec<NodeState>,
    pub(super) writes: Vec<WriteState>,
    pub(super) loops: Vec<LoopState>,
    /// Loops that may have starved themselves.
    pub(super) suspects: Vec<u32>,
    pub(super) heat: Heat,
    pub(super) guesses: Guesses,
    pub(super) watch: Option<Box<Watch>>,
    /// Nodes that have not retired.
    pub(super) live: usize,
    /// Work that has started and not finished.
    pub(super) running: usize,
    /// What has started since the worker that holds the lock last looked.
    pub(super) started: Vec<Work>,
    /// The user's code has failed while the lock was held.
    pub(super) failure: Option<(Holder, Cause)>,
    #[expect(clippy::vec_box, reason = "tasks travel in their boxes")]
    pub(super) spare_tasks: Vec<Box<Task>>,
}

/// What a worker does while the frame is unlocked.
pub(super) enum Work {
    Task(Box<Task>),
    Sweep(Box<Sweeper>),
}

#[derive(Default)]
pub(super) struct NodeState {
    pub(super) state: Option<Chunk>,
    /// Its tasks that have not taken effect, in the order in which they will.
    pub(super) slots: VecDeque<Slot>,
    /// How many of those are under way, and how many are rests that wait to go on.
    pub(super) running: u32,
    pub(super) waiting: u32,
    pub(super) next_id: u64,
    /// The sets of inputs that it has claimed.
    pub(super) claimed: u64,
    pub(super) pace: Pace,
    /// Why it will start no more firings, unless that is only starvation.
    pub(super) ending: Option<End>,
    /// The storage whose list of waiters it is on.
    pub(super) waits_on: Option<u32>,
    /// The reader that it last had to wait for, among those of its object.
    pub(super) follows: usize,
    /// For a branch, a bit for each of its latest firings, set if the condition was false.
    pub(super) false_history: u8,
    pub(super) is_swept: bool,
    pub(super) retired: bool,
    pub(super) fired: bool,
    pub(super) has_emitted: bool,
    /// Scratch for the search for a set that starves itself.
    pub(super) in_set: bool,
}

pub(super) struct Slot {
    pub(super) id: u64,
    /// The number of its first set of inputs.
    pub(super) position: u64,
    pub(super) status: Status,
}

pub(super) enum Status {
    Running,
    /// What a task left undone.
    Waiting(Box<Task>),
    Finished(Box<Task>),
}

#[derive(Default)]
pub(super) struct WriteState {
    /// How many values the object had after the latest firing wrote it, or 0 if that did not.
    pub(super) wrote: u64,
    /// A value that it kept back, to go on with.
    pub(super) unfinished: Option<Chunk>,
    pub(super) is_in_line: bool,
    /// What it last had to wait for, among the objects that are made from this one in place.
    pub(super) blocker: Option<ObjectId>,
}

impl NodeState {
    #[inline]
    pub(super) fn is_busy(&self) -> bool {
        self.is_swept || !self.slots.is_empty()
    }
}

impl State {
    /// Starts a graph on these arguments, which it takes over even if it then fails.
    ///
    /// # Safety
    /// Each is a value of its parameter's type that outlives the frame. One that the frame owns is
    /// `Copy` or has been given up.
    pub(super) unsafe fn new(plan: &Plan, arguments: &[*mut u8]) -> Self {
        let mut state = Self {
            channels: Channels::new(plan),
            nodes: plan.nodes.iter().map(|_| NodeState::default()).collect(),
            writes: plan.writes.iter().map(|_| WriteState::default()).collect(),
            loops: plan.loops.iter().map(LoopState::new).collect(),
            suspects: (0..plan.loops.len() as u32).collect(),
            live: plan.order.len(),
            ..Self::default()
        };
        for (parameter, &argument) in plan.parameters.iter().zip(arguments) {
            let ty = &plan.object(parameter.object).ty;
            // SAFETY: the caller says so.
            unsafe {
                let copy = |room| ty.copy_bytes(argument, room);
                state.give_first_value(
                    plan,
                    parameter.object,
                    argument,
                    parameter.owned.then_some(copy),
                );
            }
        }
        for (object, facts) in plan.draft.object_ids().zip(&plan.objects) {
            if let Some(value) = plan.draft.value_of(object) {
                // SAFETY: the value has this type and outlives the run. The ownership rule lets a
                // frame own it only if it is `Copy` or a literal.
                unsafe {
                    let make = |room| value.make(&facts.ty, room);
                    state.give_first_value(
                        plan,
                        object,
                        value.as_ptr(),
                        facts.owns_value.then_some(make),
                    );
                }
            }
        }
        for &node in &plan.order {
            match plan.node(node).kernel().map_or(Ok(None), make_state) {
                Ok(first) => state.nodes[node.index()].state = first,
                Err(cause) => state.fail(Holder::State(node), cause),
            }
            if plan.reads_of(node).is_empty() {
                state.channels.agenda.wake(node);
            }
        }
        state
    }

    pub(super) fn fail(&mut self, holder: Holder, cause: Cause) {
        match self.failure {
            Some(_) => crate::operator::error::discard(cause),
            None => self.failure = Some((holder, cause)),
        }
    }

    /// # Safety
    /// `value` has the object's type and outlives the frame, and `make` writes such a value.
    unsafe fn give_first_value(
        &mut self,
        plan: &Plan,
        object: ObjectId,
        value: *const u8,
        make: Option<impl FnOnce(*mut u8)>,
    ) {
        let Some(make) = make else {
            return self.channels.publish(plan, object, Chunk::lent(value));
        };
        let chunk = Chunk::new(&plan.object(object).ty, 1);
        if let Err(cause) = catch(|| make(chunk.at(0))) {
            return self.fail(Holder::Object(object), cause);
        }
        // SAFETY: `make` has just filled it.
        unsafe { chunk.set_values(0..1) };
        self.channels.publish_new(plan, object, chunk);
    }

    /// Drops all that a frame holds in which nothing is under way, but for the results that have a
    /// value. It returns the chunks that end with those.
    pub(super) fn clear(&mut self, plan: &Plan) -> Vec<Option<Chunk>> {
        let last_value = |&result| self.channels.last_value(plan, result).cloned();
        let results: Vec<_> = plan.draft.results.iter().map(last_value).collect();
        for (id, node) in plan.draft.node_ids().zip(std::mem::take(&mut self.nodes)) {
            for slot in node.slots {
                if let Status::Waiting(task) | Status::Finished(task) = slot.status {
                    self.discard(plan, task);
                }
            }
            let dropped = node.state.map_or(Ok(()), Chunk::release);
            self.channels.panics.note(Holder::State(id), dropped);
        }
        for (write, state) in plan.writes.iter().zip(std::mem::take(&mut self.writes)) {
            let dropped = state.unfinished.map_or(Ok(()), Chunk::release);
            self.channels
                .panics
                .note(Holder::Object(write.object), dropped);
        }
        self.channels.clear(plan);
        self.guesses = Guesses::default();
        for (&result, chunk) in plan.draft.results.iter().zip(&results) {
            // SAFETY: nothing is under way, and only the last value is returned.
            let earlier = chunk
                .as_ref()
                .map_or(Ok(()), |it| unsafe { it.clear(it.len() - 1) });
            self.channels.panics.note(Holder::Object(result), earlier);
        }
        results
    }

    /// Drops all that a task holds, and keeps its memory.
    pub(super) fn discard(&mut self, plan: &Plan, mut task: Box<Task>) {
        task.discard_inputs();
        for (output, write) in task.outputs.drain(..).zip(plan.writes_of(task.node)) {
            (task.panics).note(Holder::Object(write.object), output.chunk.release());
        }
        self.channels.panics.absorb(&mut task.panics);
        self.spare_tasks.push(task);
    }

    /// A task that is like a new one, but for its memory.
    pub(super) fn new_task(&mut self, node: NodeId) -> Box<Task> {
        let mut task = self.spare_tasks.pop().unwrap_or_default();
        (task.node, task.emits, task.guess, task.region) = (node, false, None, None);
        (task.sample, task.outcome, task.age) = Default::default();
        task
    }
}

/// Moves the results that have a value to their rooms.
///
/// # Safety
/// `results` are what [`State::clear`] gave, and `rooms` has empty room for each.
pub(super) unsafe fn return_results(
    plan: &Plan,
    results: Vec<Option<Chunk>>,
    rooms: &[*mut u8],
) -> Outcome {
    let mut outcome = Outcome::OK;
    for (port, (chunk, &room)) in results.into_iter().zip(rooms).enumerate() {
        let ty = &plan.object(plan.draft.results[port]).ty;
        match chunk {
            // SAFETY: the value moves, since its chunk goes without dropping it. One that is
            // returned twice is `Copy`.
            Some(chunk) => unsafe { ty.copy_bytes(chunk.at(chunk.len() - 1), room) },
            None => outcome = outcome | Outcome::skip(port),
        }
    }
    outcome
}
