//! The firing rule: whether a node may start a task, and how large a one.

use super::agenda::Item;
use super::pace::{COSTLY, chunk_capacity};
use super::speculate::WORTH_GUESSING;
use super::state::{State, Status};
use crate::graph::draft::{NodeId, ObjectId};
use crate::plan::stream::{Node, Plan};
use crate::runtime::observer::Wait;

/// How much may wait behind a slow task for its turn: tasks for each lane if their values own
/// memory, and otherwise items.
const TASKS_BEHIND: usize = 64;
const ITEMS_BEHIND: u64 = 1 << 20;

/// A node that may start, and how.
#[derive(Clone, Copy)]
pub(super) enum Start {
    /// On new inputs, of which it has this many sets.
    Fire(u64),
    /// With the rest that waits in the slot of this index.
    Resume(usize),
    Emit,
}

/// How many tasks of a node may be under way.
#[inline]
pub(super) fn lanes(node: &Node, threads: usize) -> u32 {
    let wanted = match node.remote() {
        _ if !node.freedom.parallel => 1,
        Some(remote) => remote.lanes(),
        None if node.freedom.batched || threads == 1 => threads as u32,
        // These may spend their time waiting.
        None => 2 * threads as u32,
    };
    node.capacity.max(wanted)
}

impl State {
    /// The next node on the agenda, and whether its turn among the writers of an object has come.
    #[inline]
    pub(super) fn next_on_agenda(&mut self, plan: &Plan) -> Option<(NodeId, bool)> {
        loop {
            match self.channels.agenda.pop()? {
                Item::Node(node) => return Some((node, false)),
                Item::Turn(object) => {
                    let channel = &mut self.channels.objects[object.index()];
                    let has_room =
                        channel.queued() < plan.object(object).depth.into() && !channel.is_swept;
                    if let Some(write) = channel.line.pop_front_if(|_| has_room) {
                        self.writes[write as usize].is_in_line = false;
                        // If this writer does not fill the room, the next one may.
                        self.channels.agenda.items.push_back(Item::Turn(object));
                        return Some((plan.writes[write as usize].node, true));
                    }
                }
                Item::Waiters(storage) => {
                    if let Some(node) = self.channels.next_waiter(storage) {
                        self.nodes[node.index()]
                            .waits_on
                            .take_if(|on| *on == storage);
                        return Some((node, false));
                    }
                }
            }
        }
    }

    /// What a node with tasks under way could start beside them, if the rest of the rule allows.
    pub(super) fn overlap(&self, plan: &Plan, id: NodeId, threads: usize) -> Option<Start> {
        let (node, state) = (plan.node(id), &self.nodes[id.index()]);
        let lanes = lanes(node, threads);
        if state.is_swept || state.running >= lanes {
            return None;
        }
        let is_near = |index, position| self.is_near(plan, id, (index, position), threads);
        if state.waiting > 0 {
            let index =
                (state.slots.iter()).position(|it| matches!(it.status, Status::Waiting(_)))?;
            return is_near(index, state.slots[index].position).then_some(Start::Resume(index));
        }
        // The run of a fold that an earlier task has begun is that one's until it ends.
        let is_mid_run = node
            .runs
            .is_some_and(|runs| runs.start(state.claimed) != state.claimed)
            && (state.slots.back()).is_some_and(|it| matches!(it.status, Status::Running));
        // Whether it is abandoned depends on its latest firing, which must end first.
        let may = self.ending(id).is_none()
            && self.channels.inputs[id.index()].missing == 0
            && !(is_mid_run || self.has_lost_readers(plan, id))
            && is_near(state.slots.len(), state.claimed);
        may.then_some(Start::Fire(0))
    }

    /// Whether a task in the slot of this index, from this set of inputs on, would be near enough to
    /// the oldest, which all that it writes must wait for.
    fn is_near(
        &self,
        plan: &Plan,
        id: NodeId,
        (index, position): (usize, u64),
        threads: usize,
    ) -> bool {
        let (node, state) = (plan.node(id), &self.nodes[id.index()]);
        let outputs = || plan.writes_of(id).iter().map(|write| write.object);
        if !node.ordered {
            return true;
        } else if outputs().all(|output| plan.object(output).ty.drop.is_none()) {
            return position - state.slots[0].position < ITEMS_BEHIND
                && index < ITEMS_BEHIND as usize >> 6;
        }
        // Getting far ahead is of no use before a reader that is much slower.
        let is_slower = |reader: NodeId| {
            let cost =
                self.nodes[reader.index()].pace.cost / u64::from(lanes(plan.node(reader), threads));
            cost >= (8 * state.pace.cost).max(COSTLY)
        };
        let is_in_vain = outputs()
            .flat_map(|it| plan.reader_nodes(it))
            .any(is_slower);
        let lanes = lanes(node, threads) as usize;
        // A cheap operator reaches any limit at once, so a higher one would only cost memory.
        let limit = match state.pace.cost {
            _ if is_in_vain => 2 * lanes,
            ..COSTLY => 2 * lanes + TASKS_BEHIND,
            _ => lanes * TASKS_BEHIND,
        };
        index < limit
    }

    /// The rest of the rule, for a node that has a value at each input or needs none. It gives the
    /// start with its sets counted. If the node must wait, it will be woken when that may have changed.
    #[inline]
    pub(super) fn permit(
        &mut self,
        plan: &Plan,
        (id, has_turn): (NodeId, bool),
        mut start: Start,
        threads: usize,
    ) -> Result<Start, Wait> {
        if let Start::Fire(sets) = &mut start {
            *sets = u64::MAX;
            for read in plan.node(id).reads() {
                let object = plan.reads[read].object;
                *sets = self.available(plan, read).min(*sets);
                if *sets == 0 {
                    (plan.object(object).storage).inspect(|&it| self.wait_for_storage(it, id));
                    return Err(Wait::OtherReaders(object.index()));
                }
            }
        }
        for write in plan.node(id).writes() {
            if !self.has_room_in_turn(plan, write, has_turn, threads) {
                return Err(Wait::Room(plan.writes[write].object.index()));
            }
        }
        if !plan.touches(id).is_empty()
            && let Some(storage) = self.busy_storage(plan, id)
        {
            self.wait_for_storage(storage, id);
            return Err(Wait::Storage);
        }
        Ok(start)
    }

    fn wait_for_storage(&mut self, storage: u32, node: NodeId) {
        if self.nodes[node.index()].waits_on.replace(storage) != Some(storage) {
            self.channels.wait_for_storage(storage, node);
        }
    }

    fn busy_storage(&mut self, plan: &Plan, id: NodeId) -> Option<u32> {
        if let Some(touch) = plan
            .touches(id)
            .iter()
            .find(|&&it| !self.channels.is_free(it))
        {
            return Some(touch.storage);
        }
        plan.node(id).writes().find_map(|index| {
            let (object, write) = (plan.writes[index].object, &mut self.writes[index]);
            write.blocker = self
                .channels
                .unread_in_place(plan, object, id, write.blocker);
            write.blocker.and(plan.object(object).storage)
        })
    }

    /// How many firings a read that has a value can serve now. One that takes or changes a value
    /// comes after those that only read it.
    #[inline]
    pub(super) fn available(&mut self, plan: &Plan, index: usize) -> u64 {
        let read = &plan.reads[index];
        let channel = &self.channels.objects[read.object.index()];
        if plan.object(read.object).constant {
            let for_good = read.moves || plan.node(read.node).once;
            let leaders = if for_good {
                channel.leaders
            } else {
                channel.leaders_to_come
            };
            return if read.follows && leaders > 0 {
                0
            } else {
                u64::MAX
            };
        }
        let (next, mut end) = (self.channels.reads[index].next, channel.written);
        if read.follows && channel.leaders > 0 {
            let (readers, first) = (
                plan.readers(read.object),
                self.nodes[read.node.index()].follows,
            );
            let count = readers.len();
            // The reader that it last waited for is the likeliest to keep it waiting.
            for (nth, other) in
                (readers.clone().enumerate().skip(first)).chain(readers.enumerate().take(first))
            {
                if !plan.reads[other].follows && !self.channels.reads[other].is_closed {
                    end = end.min(self.passed(plan, other, read.moves));
                }
                if end <= next {
                    self.nodes[read.node.index()].follows = nth % count;
                    return 0;
                }
            }
        }
        end - next
    }

    /// How many values a read has claimed, or with `wholly`, has finished with.
    fn passed(&self, plan: &Plan, index: usize, wholly: bool) -> u64 {
        let node = &self.nodes[plan.reads[index].node.index()];
        let oldest = node
            .slots
            .front()
            .filter(|_| wholly && plan.reads[index].holds);
        let unfinished = oldest.map_or(0, |slot| node.claimed - slot.position);
        self.channels.reads[index].next - unfinished
    }

    #[inline]
    fn has_room_in_turn(
        &mut self,
        plan: &Plan,
        index: usize,
        has_turn: bool,
        threads: usize,
    ) -> bool {
        let (write, room) = (&plan.writes[index], self.has_room(plan, index, threads));
        if write.own_input || plan.writers(write.object).len() == 1 {
            return room;
        }
        let line = &mut self.channels.objects[write.object.index()].line;
        let may = room && (line.is_empty() || has_turn || plan.node(write.node).capacity > 1);
        if !may && !std::mem::replace(&mut self.writes[index].is_in_line, true) {
            line.push_back(index as u32);
        }
        may
    }

    /// Whether the other live readers of an output have read enough of it.
    #[inline]
    pub(super) fn has_room(&self, plan: &Plan, index: usize, threads: usize) -> bool {
        let write = &plan.writes[index];
        let (facts, channel) = (
            plan.object(write.object),
            &self.channels.objects[write.object.index()],
        );
        if facts.constant || channel.is_swept {
            return facts.constant;
        }
        let unread = match write.own_input {
            true => self
                .channels
                .unread_by_others(plan, write.object, write.node),
            false => channel.queued(),
        };
        // All the values of a storage are in one place, so a writer's capacity adds no room there.
        let own_room = facts
            .storage
            .map_or(plan.node(write.node).capacity - 1, |_| 0);
        let under_way = if facts.elastic {
            0
        } else {
            self.nodes[write.node.index()].slots.len()
        };
        unread + (under_way as u64) < u64::from(facts.depth + own_room)
            || (under_way == 0 && unread < self.window(plan, write.object, threads))
    }

    /// How many values an object may queue, if that is beyond its depth.
    pub(super) fn window(&self, plan: &Plan, object: ObjectId, threads: usize) -> u64 {
        let facts = plan.object(object);
        let live = || {
            plan.readers(object)
                .filter(|&it| !self.channels.reads[it].is_closed)
        };
        let readers = || live().map(|read| plan.reads[read].node);
        if !facts.elastic {
            let guesses = |it: NodeId| {
                plan.node(it).freedom.speculative
                    && self.nodes[it.index()].pace.cost >= WORTH_GUESSING
            };
            let is_wanted = facts.foreseeable && threads > 1 && readers().any(guesses);
            return if is_wanted { threads as u64 } else { 0 };
        }
        let writer = plan.writer_nodes(object).next().expect("it has a writer");
        let window = |reader: NodeId| {
            let (node, state) = (plan.node(reader), &self.nodes[reader.index()]);
            let lanes = lanes(node, threads);
            let run = node
                .runs
                .filter(|_| lanes > 1)
                .map(|it| it.length(state.claimed));
            let demand = state.pace.demand.max(run.unwrap_or(0)) * (u64::from(lanes) + 1);
            // Where streams meet, one must wait for as long as a slow item holds up the other.
            let is_join = plan.streams_of(reader).nth(1).is_some();
            let demand = demand.max(u64::from(is_join) * (TASKS_BEHIND * 16) as u64);
            (self.nodes[writer.index()].pace).window(&facts.ty, demand, run.map(|_| threads))
        };
        readers().map(window).max().unwrap_or(u64::MAX)
    }

    /// The most firings in a node's next task, were it to have the inputs.
    pub(super) fn task_size(&self, plan: &Plan, id: NodeId, threads: usize) -> u64 {
        let (node, mut window, mut room) = (plan.node(id), u64::MAX, u64::MAX);
        for write in plan.writes_of(id).iter().filter(|_| node.runs.is_none()) {
            let facts = plan.object(write.object);
            room = room.min(chunk_capacity(&facts.ty));
            if facts.elastic {
                window = window.min(self.window(plan, write.object, threads));
            }
        }
        self.nodes[id.index()].pace.firings(window).min(room)
    }
}
