//! The state of one run of one graph: the root's, or a call's.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::baton::Baton;
use super::cells::{CellId, Cells, Holder};
use super::doubts::Doubt;
use super::guesses::Guess;
use super::pace::UNMEASURED_WINDOW;
use super::retirement::Reason;
use super::sweeping::Heat;
use super::task::Task;
use super::watch::Watch;
use crate::graph::draft::{NodeId, ObjectId};
use crate::graph::part::Parts;
use crate::plan::Plan;

/// What all threads may see of a frame.
pub(super) struct Frame {
    pub(super) baton: Baton<Box<State>, Box<Task>>,
    /// The call that it serves, for the call chain of an error.
    pub(super) caller: Mutex<Option<CallSite>>,
}

#[derive(Clone)]
pub(super) struct CallSite {
    pub(super) frame: Arc<Frame>,
    pub(super) plan: usize,
    pub(super) node: NodeId,
}

/// A frame together with its baton.
pub(super) struct Held {
    pub(super) frame: Arc<Frame>,
    pub(super) state: Box<State>,
}

/// What only the holder of the baton sees.
#[derive(Default)]
pub(super) struct State {
    pub(super) plan: usize,
    /// How many calls lie between it and the root.
    pub(super) depth: u32,
    /// The firing that it stands for, which has its arguments and the room for its results.
    pub(super) call: Option<Box<Task>>,
    pub(super) cells: Cells,
    pub(super) nodes: Vec<NodeState>,
    pub(super) objects: Vec<ObjectState>,
    pub(super) reads: Vec<ReadState>,
    pub(super) writes: Vec<WriteState>,
    pub(super) storages: Vec<StorageState>,
    pub(super) loops: Vec<LoopState>,
    /// What may have become able to fire or retire.
    pub(super) agenda: VecDeque<Item>,
    /// The node that is being examined because its turn has come.
    pub(super) has_turn: Option<NodeId>,
    /// Costly nodes that are ready, and let the agenda go first so that their batches fill.
    pub(super) deferred: VecDeque<NodeId>,
    /// Scratch for a search through what is made in place.
    pub(super) visited: Vec<ObjectId>,
    /// Loops that may have starved themselves.
    pub(super) suspects: Vec<u32>,
    /// Tasks that finished before an earlier one of their node.
    #[expect(clippy::vec_box, reason = "tasks travel in their boxes")]
    pub(super) early: Vec<Box<Task>>,
    #[expect(clippy::vec_box, reason = "tasks travel in their boxes")]
    pub(super) spare_tasks: Vec<Box<Task>>,
    pub(super) heat: Heat,
    pub(super) doubts: Vec<Doubt>,
    pub(super) guesses: Vec<Guess>,
    /// Nodes whose next outputs may be foreseen.
    pub(super) leads: Vec<NodeId>,
    /// Only in a recorded run, which makes no sweeps.
    pub(super) watch: Option<Box<Watch>>,
    /// Nodes that have not retired.
    pub(super) live: usize,
    /// Tasks that have started and not been applied.
    pub(super) running: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Item {
    Node(NodeId),
    /// An object with several writers has room, and it is the next one's turn.
    Turn(ObjectId),
    /// Those that wait for this storage are to look again.
    Waiters(u32),
}

#[derive(Clone, Copy, Default)]
pub(super) struct NodeState {
    pub(super) state: Option<CellId>,
    /// Reads that have no value.
    pub(super) missing: u32,
    /// Tasks started and applied so far. They wrap around.
    pub(super) started: u32,
    pub(super) applied: u32,
    /// How many values it would like its objects to queue, or 0 if it is cheap.
    pub(super) wanted: u32,
    /// Why it will start no more firings, but for a last emission.
    pub(super) ending: Option<Reason>,
    /// The storage whose list of waiters it is on.
    pub(super) waits_on: Option<u32>,
    /// For a branch, a bit for each of its latest firings, set if the condition was false.
    pub(super) false_history: u8,
    /// A firing failed that may not have been needed.
    pub(super) stalled: bool,
    pub(super) retired: bool,
    pub(super) fired: bool,
    /// It blocks, but has said that its next firing will not.
    pub(super) prompt: bool,
    pub(super) on_agenda: bool,
    pub(super) deferred: bool,
    /// Scratch for the search for a set that starves itself.
    pub(super) in_set: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct ObjectState {
    /// The values that some live reader has yet to read. A constant's stays while it has readers.
    pub(super) front: Option<CellId>,
    pub(super) back: Option<CellId>,
    pub(super) queued: u32,
    /// The first and last of its unused cells. They go round in order, so a batch finds its cells side by side.
    pub(super) free: Option<(CellId, CellId)>,
    /// A result's latest value.
    pub(super) latest: Option<CellId>,
    /// Values are numbered from 1: the latest written, and the latest that anyone has read.
    pub(super) written: u64,
    pub(super) most_read: u64,
    pub(super) readers: u32,
    pub(super) leaders: u32,
    pub(super) writers: u32,
    /// How many values a writer that runs ahead may queue.
    pub(super) window: u32,
    /// The first and last of the writes that wait for their turn.
    pub(super) in_line: Option<(u32, u32)>,
    /// It is in [`State::visited`].
    pub(super) visited: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct ReadState {
    /// The next value to read.
    pub(super) cursor: Option<CellId>,
    /// The number of the latest value read.
    pub(super) count: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct WriteState {
    /// The number of the value that the latest firing wrote, or 0.
    pub(super) wrote: u64,
    /// A value that it kept back, to go on with.
    pub(super) unfinished: Option<CellId>,
    pub(super) in_line: bool,
    pub(super) next_in_line: u32,
}

pub(super) struct StorageState {
    pub(super) cell: CellId,
    pub(super) reading: u32,
    pub(super) writing: Parts,
    /// Live nodes that touch it, and one more for a result.
    pub(super) users: u32,
    /// Its objects that hold an unread value.
    pub(super) occupied: u32,
    pub(super) waiters: VecDeque<NodeId>,
    /// How many of the first waiters are to look again. If any, the agenda has an item for them.
    pub(super) due: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct LoopState {
    /// Live reads from outside.
    pub(super) exits: u32,
    /// The read that last retired from those, which must count only once.
    pub(super) last_exit: Option<usize>,
    pub(super) running: u32,
    /// For how many rounds it has been a suspect.
    pub(super) suspected: Option<u32>,
}

impl Held {
    pub(super) fn new() -> Self {
        Self {
            frame: Arc::new(Frame {
                baton: Baton::held(),
                caller: Mutex::new(None),
            }),
            state: Box::default(),
        }
    }
}

impl NodeState {
    #[inline]
    pub(super) fn running(&self) -> u32 {
        self.started.wrapping_sub(self.applied)
    }
}

fn refill<T>(vector: &mut Vec<T>, items: impl Iterator<Item = T>) {
    vector.clear();
    vector.extend(items);
}

impl State {
    /// Sets up a graph in which nothing has a value yet.
    pub(super) fn reset(&mut self, plan: &Plan) {
        let node = |node: &crate::plan::Node| NodeState {
            missing: node.reads().len() as u32,
            wanted: UNMEASURED_WINDOW,
            ..NodeState::default()
        };
        let object = |id| ObjectState {
            readers: plan.readers(id).len() as u32,
            leaders: plan.object(id).leaders,
            writers: plan.writers(id).len() as u32,
            ..ObjectState::default()
        };
        let storage = |storage: &crate::plan::Storage| StorageState {
            cell: (self.cells).make(
                &plan.object(storage.first_member).ty,
                Holder::Object(storage.first_member),
            ),
            reading: 0,
            writing: Parts::default(),
            users: storage.users,
            occupied: 0,
            waiters: VecDeque::new(),
            due: 0,
        };
        let a_loop = |a_loop: &crate::plan::Loop| LoopState {
            exits: a_loop.exits,
            suspected: Some(0),
            ..LoopState::default()
        };
        refill(&mut self.nodes, plan.nodes.iter().map(node));
        refill(&mut self.objects, plan.draft.object_ids().map(object));
        refill(
            &mut self.reads,
            plan.reads.iter().map(|_| ReadState::default()),
        );
        refill(
            &mut self.writes,
            plan.writes.iter().map(|_| WriteState::default()),
        );
        refill(&mut self.storages, plan.storages.iter().map(storage));
        refill(&mut self.loops, plan.loops.iter().map(a_loop));
        refill(&mut self.suspects, 0..plan.loops.len() as u32);
        self.agenda.clear();
        self.deferred.clear();

        self.guesses.clear();
        self.leads.clear();
        self.heat.reset();
        self.live = plan.nodes.len();
        for &node in plan
            .order
            .iter()
            .filter(|&&node| plan.reads_of(node).is_empty())
        {
            self.wake(node);
        }
    }

    /// Puts a node on the agenda.
    #[inline]
    pub(super) fn wake(&mut self, node: NodeId) {
        let state = &mut self.nodes[node.index()];
        if !state.on_agenda && !state.retired {
            state.on_agenda = true;
            self.agenda.push_back(Item::Node(node));
        }
    }
}
