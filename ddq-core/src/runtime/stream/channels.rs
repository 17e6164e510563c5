//! How values enter, are read from and leave the objects of a frame.
//!
//! An object's values are numbered from 0, and each read has the number of the next that it will
//! claim. A chunk leaves its queue when every live read has passed it.

use std::collections::VecDeque;

use super::agenda::{Agenda, Item};
use super::chunk::{Chunk, Cursor, Panics};
use super::storages::Storage;
use crate::graph::draft::{Holder, NodeId, ObjectId};
use crate::plan::stream::Plan;

#[derive(Default)]
pub(super) struct Channels {
    pub(super) objects: Vec<Channel>,
    pub(super) reads: Vec<Reader>,
    /// By node.
    pub(super) inputs: Vec<Inputs>,
    pub(super) storages: Vec<Storage>,
    pub(super) agenda: Agenda,
    pub(super) panics: Panics,
}

#[derive(Default)]
pub(super) struct Channel {
    queue: VecDeque<Entry>,
    /// How many chunks have left the queue.
    left: u64,
    pub(super) written: u64,
    /// How many values the reader that is furthest has read.
    pub(super) most_read: u64,
    /// These count live ports.
    pub(super) readers: u32,
    pub(super) leaders: u32,
    pub(super) writers: u32,
    /// For a constant, the leaders that have yet to read it once.
    pub(super) leaders_to_come: u32,
    /// The chunk with a result's latest value.
    pub(super) latest: Option<Chunk>,
    /// Spent values for a writer that reuses them.
    pub(super) spare: Vec<Chunk>,
    /// The writes that wait for their turn.
    pub(super) line: VecDeque<u32>,
    /// A sweep writes it, so nothing else may.
    pub(super) is_swept: bool,
}

pub(super) struct Entry {
    pub(super) chunk: Chunk,
    pub(super) first: u64,
    pub(super) end: u64,
    /// The live reads that have not passed it.
    unread: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Reader {
    /// For a constant it is 1 once that has been read.
    pub(super) next: u64,
    /// The number of the chunk that has that value.
    chunk: u64,
    pub(super) is_closed: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Inputs {
    /// Reads that have no value.
    pub(super) missing: u32,
    /// One of those that has no live writer either.
    pub(super) starved: Option<ObjectId>,
    /// The one that was the last to get a value.
    pub(super) latest: Option<ObjectId>,
}

impl Channel {
    /// The values from the first of the oldest chunk on.
    #[inline]
    pub(super) fn queued(&self) -> u64 {
        self.queue.front().map_or(0, |it| self.written - it.first)
    }
}

impl Channels {
    pub(super) fn new(plan: &Plan) -> Self {
        let channel = |id| Channel {
            readers: plan.readers(id).len() as u32,
            leaders: plan.object(id).leaders,
            leaders_to_come: plan.object(id).leaders,
            writers: plan.writers(id).len() as u32,
            ..Channel::default()
        };
        let inputs = |node: &crate::plan::stream::Node| Inputs {
            missing: node.reads().len() as u32,
            ..Inputs::default()
        };
        Self {
            objects: plan.draft.object_ids().map(channel).collect(),
            reads: vec![Reader::default(); plan.reads.len()],
            inputs: plan.nodes.iter().map(inputs).collect(),
            storages: (plan.storages.iter().map(|it| Storage::new(plan, it))).collect(),
            agenda: Agenda::new(plan.nodes.len()),
            panics: Panics::default(),
        }
    }

    /// How many values a live read has yet to claim. A constant always counts as one.
    #[inline]
    pub(super) fn unread(&self, plan: &Plan, read: usize) -> u64 {
        let (object, reader) = (plan.reads[read].object, &self.reads[read]);
        let written = self.objects[object.index()].written;
        match (reader.is_closed, plan.object(object).constant) {
            (true, _) => 0,
            (false, true) => written.min(1),
            (false, false) => written - reader.next,
        }
    }

    /// The chunks from the one that has a read's next value on.
    #[inline]
    pub(super) fn ahead(&self, plan: &Plan, read: usize) -> impl Iterator<Item = &Entry> {
        let channel = &self.objects[plan.reads[read].object.index()];
        (channel.queue).range((self.reads[read].chunk - channel.left) as usize..)
    }

    /// The value that a read will get after `skipped` others, if it has come.
    pub(super) fn value(&self, plan: &Plan, read: usize, skipped: u64) -> Option<*mut u8> {
        let number = match plan.object(plan.reads[read].object).constant {
            true => 0,
            false => self.reads[read].next + skipped,
        };
        let entry = self.ahead(plan, read).find(|entry| number < entry.end)?;
        Some(entry.chunk.at((number - entry.first) as usize))
    }

    /// A cursor over a read's next `count` values. Those that it takes are its own from now on.
    pub(super) fn open(&mut self, plan: &Plan, index: usize, count: usize) -> Cursor {
        let read = &plan.reads[index];
        let facts = plan.object(read.object);
        if !read.holds || (facts.constant && !read.moves) {
            let value = self.value(plan, index, 0).filter(|_| read.holds);
            return Cursor::new(read.object, &facts.ty, false, value.unwrap_or_default());
        }
        let mut cursor = Cursor::new(read.object, &facts.ty, read.moves, std::ptr::null_mut());
        let storage = facts.storage.map(|it| &self.storages[it as usize].cell);
        let mut numbers = match facts.constant {
            true => 0..1,
            false => self.reads[index].next..self.reads[index].next + count as u64,
        };
        for entry in self.ahead(plan, index) {
            let first = (numbers.start - entry.first) as usize;
            let end = (numbers.end.min(entry.end) - entry.first) as usize;
            if read.moves {
                let owner = storage.unwrap_or(&entry.chunk);
                cursor.is_first_taken |= owner.taken() > first;
                owner.give_up(end);
            }
            // SAFETY: the chunk has these values, and has just given up those that are taken.
            unsafe { cursor.push(&entry.chunk, first, end - first) };
            numbers.start = entry.end;
            if numbers.is_empty() {
                break;
            }
        }
        cursor
    }

    /// Counts a read's next values as read.
    #[inline]
    pub(super) fn consume(&mut self, plan: &Plan, index: usize, count: u64) {
        let read = &plan.reads[index];
        let channel = &mut self.objects[read.object.index()];
        if plan.object(read.object).constant {
            if std::mem::replace(&mut self.reads[index].next, 1) == 0 {
                channel.most_read = 1;
                channel.leaders_to_come -= u32::from(!read.follows);
                // A follower of a constant waits for all the leaders, so only the last one tells it.
                if channel.leaders_to_come == 0 {
                    self.notify(plan, read.object);
                }
            }
        } else if count > 0 {
            self.reads[index].next += count;
            let next = self.reads[index].next;
            channel.most_read = channel.most_read.max(next);
            if next == channel.written {
                let inputs = &mut self.inputs[read.node.index()];
                inputs.missing += 1;
                inputs.starved = inputs
                    .starved
                    .or((channel.writers == 0).then_some(read.object));
            }
            self.pass_chunks(plan, index, next);
            self.notify(plan, read.object);
        }
    }

    /// Has a read pass the chunks that end by this number.
    #[inline]
    fn pass_chunks(&mut self, plan: &Plan, index: usize, number: u64) {
        let (object, reader) = (plan.reads[index].object, &mut self.reads[index]);
        let channel = &mut self.objects[object.index()];
        let ahead = (channel.queue).range_mut((reader.chunk - channel.left) as usize..);
        for entry in ahead.take_while(|entry| entry.end <= number) {
            entry.unread -= 1;
            reader.chunk += 1;
        }
        loop {
            let channel = &mut self.objects[object.index()];
            let Some(entry) = channel.queue.pop_front_if(|entry| entry.unread == 0) else {
                return;
            };
            channel.left += 1;
            if let (true, Some(storage)) = (channel.queue.is_empty(), plan.object(object).storage) {
                self.storages[storage as usize].occupied -= 1;
            }
            self.dispose(plan, object, entry.chunk);
        }
    }

    /// Makes a chunk's values the object's next. One for a storage must be there already.
    pub(super) fn publish(&mut self, plan: &Plan, object: ObjectId, chunk: Chunk) {
        let (facts, channel) = (plan.object(object), &mut self.objects[object.index()]);
        let (first, unread) = (channel.written, channel.readers);
        channel.written += chunk.len() as u64;
        let (end, was_empty) = (channel.written, channel.queue.is_empty());
        if let Some(old) = facts
            .result
            .then(|| channel.latest.replace(chunk.clone()))
            .flatten()
        {
            self.dispose(plan, object, old);
        }
        if unread == 0 {
            return self.dispose(plan, object, chunk);
        }
        (self.objects[object.index()].queue).push_back(Entry {
            chunk,
            first,
            end,
            unread,
        });
        if let (true, Some(storage)) = (was_empty, facts.storage) {
            self.storages[storage as usize].occupied += 1;
        }
        for read in plan.readers(object).filter(|&it| !self.reads[it].is_closed) {
            let node = plan.reads[read].node;
            let inputs = &mut self.inputs[node.index()];
            if self.reads[read].next == first {
                (inputs.missing, inputs.latest) = (inputs.missing - 1, Some(object));
            }
            if inputs.missing == 0 {
                self.agenda.wake(node);
            }
        }
    }

    /// Publishes a new value, which takes the place of the one in the object's storage if it has one.
    pub(super) fn publish_new(&mut self, plan: &Plan, object: ObjectId, chunk: Chunk) {
        let facts = plan.object(object);
        let Some(storage) = facts.storage else {
            return self.publish(plan, object, chunk);
        };
        let cell = &self.storages[storage as usize].cell;
        // SAFETY: the writer has the storage to itself. The value moves there, and its chunk goes
        // without dropping it.
        unsafe {
            self.panics.note(Holder::Object(object), cell.clear(1));
            facts.ty.copy_bytes(chunk.at(0), cell.at(0));
            cell.set_values(0..1);
        }
        self.publish(plan, object, Chunk::lent(cell.at(0)));
    }

    /// Lets go of a chunk, or keeps its value for a writer that reuses it.
    #[inline]
    pub(super) fn dispose(&mut self, plan: &Plan, object: ObjectId, mut chunk: Chunk) {
        const MOST_SPARE: usize = 256;
        let channel = &mut self.objects[object.index()];
        let is_wanted = plan.object(object).recycled && channel.writers > 0;
        if is_wanted && channel.spare.len() < MOST_SPARE && chunk.is_unique() && chunk.is_full() {
            return channel.spare.push(chunk);
        }
        self.panics.note(Holder::Object(object), chunk.release());
    }

    /// Wakes whoever may have waited for a value of this object to be read.
    #[inline]
    pub(super) fn notify(&mut self, plan: &Plan, object: ObjectId) {
        // Those in line go first, or a writer that feeds itself would never let them in.
        if !self.objects[object.index()].line.is_empty() {
            self.agenda.items.push_back(Item::Turn(object));
        }
        (plan.watchers(object).iter()).for_each(|&watcher| self.agenda.wake(watcher));
        if let Some(storage) = plan.object(object).storage {
            self.notify_storage(storage);
        }
    }

    pub(super) fn stop_reading(&mut self, plan: &Plan, index: usize) {
        let (read, reader) = (&plan.reads[index], &mut self.reads[index]);
        let channel = &mut self.objects[read.object.index()];
        reader.is_closed = true;
        channel.readers -= 1;
        channel.leaders -= u32::from(!read.follows);
        if plan.object(read.object).constant && reader.next == 0 {
            channel.leaders_to_come -= u32::from(!read.follows);
        }
        if channel.readers == 0 {
            (plan.writer_nodes(read.object)).for_each(|writer| self.agenda.wake(writer));
        }
        self.pass_chunks(plan, index, u64::MAX);
        self.notify(plan, read.object);
    }

    /// With the last writer, it starves the readers that have no value.
    pub(super) fn stop_writing(&mut self, plan: &Plan, object: ObjectId) {
        let channel = &mut self.objects[object.index()];
        channel.writers -= 1;
        if channel.writers > 0 {
            return;
        }
        (std::mem::take(&mut channel.spare).into_iter())
            .for_each(|it| self.dispose(plan, object, it));
        for read in plan.readers(object) {
            if !self.reads[read].is_closed && self.unread(plan, read) == 0 {
                let reader = plan.reads[read].node;
                self.inputs[reader.index()].starved.get_or_insert(object);
                self.agenda.wake(reader);
            }
        }
    }

    /// The most values that a reader of `object` has yet to read, apart from what `node` is about to.
    pub(super) fn unread_by_others(&self, plan: &Plan, object: ObjectId, node: NodeId) -> u64 {
        let unread = |read: usize| match (plan.reads[read].node == node, self.unread(plan, read)) {
            // One that keeps its inputs could otherwise fill its own input without end.
            (true, unread) if plan.node(node).signature.can_keep_inputs() => {
                unread.saturating_sub(1)
            }
            (true, _) => 0,
            (false, unread) => unread,
        };
        plan.readers(object).map(unread).max().unwrap_or(0)
    }

    /// The chunk whose last value is a result's, unless that was never written or an operator took it.
    pub(super) fn last_value(&self, plan: &Plan, result: ObjectId) -> Option<&Chunk> {
        let latest = self.objects[result.index()].latest.as_ref()?;
        let storage = plan.object(result).storage;
        Some(storage.map_or(latest, |it| &self.storages[it as usize].cell))
            .filter(|it| it.is_full())
    }

    /// Drops every value that nothing else holds.
    pub(super) fn clear(&mut self, plan: &Plan) {
        for (id, channel) in plan
            .draft
            .object_ids()
            .zip(std::mem::take(&mut self.objects))
        {
            let queued = channel.queue.into_iter().map(|entry| entry.chunk);
            for chunk in queued.chain(channel.latest).chain(channel.spare) {
                self.panics.note(Holder::Object(id), chunk.release());
            }
        }
        for (facts, storage) in plan.storages.iter().zip(std::mem::take(&mut self.storages)) {
            (self.panics).note(Holder::Object(facts.first_member), storage.cell.release());
        }
    }
}
