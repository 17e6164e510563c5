//! The two ends of a channel.
//!
//! Each value costs credit, and the sender waits while it is owed a whole window. The receiver gives
//! the credit back when its readers have made room for the next value. In lockstep one value costs
//! the window, so the sender counts as having read a value just when the real readers have.

use std::borrow::Cow;
use std::collections::VecDeque;

use ddq_core::raw::{NodeId, Outcome, Returned};

use super::post::Post;
use crate::chunk::Unpacked;
use crate::codec::Kind;
use crate::message::{ChannelId, Message};
use crate::plan::{Channel, Flow};
use crate::stored::Stored;
use crate::wire::{Address, Envelope, SHORT, Transfer};

/// How many bytes may be on their way, and the fewest that a value counts for.
const WINDOW: usize = 256 << 10;
const LEAST_COST: usize = 4 << 10;

fn cost(flow: Flow, length: usize) -> usize {
    match flow {
        Flow::Once => 0,
        Flow::Lockstep => WINDOW,
        Flow::Buffered => length.max(LEAST_COST),
    }
}

/// The ends of one kind that a rank has.
pub(crate) struct Ends<T> {
    /// By channel, an index into `own`.
    indices: Vec<Option<u32>>,
    own: Vec<T>,
}

impl<T> Default for Ends<T> {
    fn default() -> Self {
        Self {
            indices: Vec::new(),
            own: Vec::new(),
        }
    }
}

impl<T> Ends<T> {
    pub fn insert(&mut self, id: ChannelId, end: T) {
        (self.indices).resize(self.indices.len().max(id as usize + 1), None);
        self.indices[id as usize] = Some(self.own.len() as u32);
        self.own.push(end);
    }

    #[inline]
    pub(super) fn get(&mut self, id: ChannelId) -> Option<&mut T> {
        self.own
            .get_mut((*self.indices.get(id as usize)?)? as usize)
    }

    pub(super) fn all(&mut self) -> impl Iterator<Item = &mut T> {
        self.own.iter_mut()
    }
}

pub(crate) struct Outlet {
    id: ChannelId,
    channel: Channel,
    sender: NodeId,
    owed: usize,
    pub passed: u64,
    /// Nothing reads it any more.
    is_stopped: bool,
    /// The sender must then retire, and does not just drop what it reads.
    retires: bool,
    /// For how many more waves the sender waits in any case.
    pause: u8,
    parked: Option<Returned>,
    transfer: Transfer,
}

impl Outlet {
    pub fn new(id: ChannelId, channel: Channel, sender: NodeId) -> Self {
        Self {
            id,
            channel,
            sender,
            owed: 0,
            passed: 0,
            is_stopped: false,
            retires: false,
            pause: 0,
            parked: None,
            transfer: Transfer::default(),
        }
    }

    /// Whether the sender may go on without a trip.
    pub fn is_free(&self) -> bool {
        !self.retires && self.pause == 0 && (self.owed < WINDOW || self.is_stopped)
    }

    /// Sends a value, or a chunk of them.
    ///
    /// # Safety
    /// Bytes that are borrowed and not short stay as they are until a trip that is parked next arrives.
    pub unsafe fn send(&mut self, post: &mut Post, bytes: Cow<[u8]>, is_chunk: bool) {
        self.owed = self
            .owed
            .saturating_add(cost(self.channel.flow, bytes.len()));
        if !self.is_stopped {
            self.passed += 1;
            post.values += 1;
            post.count_sent(bytes.len());
            let address = match is_chunk {
                true => Address::Chunk(self.id),
                false => Address::Value(self.id),
            };
            let to = self.channel.to;
            match bytes {
                Cow::Owned(bytes) => post.wire.send(to, address, bytes),
                Cow::Borrowed(bytes) => {
                    // SAFETY: the trip stays parked until the transfer is complete.
                    self.transfer = unsafe { post.wire.lend(to, address, bytes) }
                }
            }
        }
    }

    /// Returns what [`settle`](Self::settle) does.
    pub fn park(&mut self, post: &mut Post, trip: Returned) -> bool {
        self.parked = Some(trip);
        self.settle(post)
    }

    /// Releases the sender if it need not wait. Returns whether its value is still leaving.
    pub(super) fn settle(&mut self, post: &mut Post) -> bool {
        let has_left = self.transfer.is_complete();
        if has_left && (self.retires || self.is_free()) {
            post.release(self.parked.take());
        }
        !has_left
    }

    /// How the sender's firing ends.
    pub fn outcome(&self) -> Outcome {
        match (self.channel.flow, self.retires, self.owed) {
            (Flow::Lockstep, true, 0) => Outcome::DONE,
            (Flow::Lockstep, true, _) => Outcome::DONE | Outcome::KEEP,
            _ => Outcome::OK,
        }
    }

    /// Whether the receiver must be told when no more will come.
    pub fn is_open(&self) -> bool {
        !self.is_stopped && (self.channel.flow != Flow::Once || self.passed == 0)
    }

    pub fn close(&mut self, post: &mut Post, trip: Returned) {
        post.tell(self.channel.to, Message::Close(self.id));
        post.release(Some(trip));
    }

    pub fn awaits_credit(&mut self) -> bool {
        self.parked.is_some() && self.pause == 0 && self.transfer.is_complete()
    }

    /// One wave tells the judge, and the next brings its answer.
    pub fn pause(&mut self) {
        self.pause = 2;
    }

    pub(super) fn count_wave(&mut self, post: &mut Post) {
        self.pause = self.pause.saturating_sub(1);
        self.settle(post);
    }

    pub(super) fn credit(&mut self, post: &mut Post, amount: usize) {
        self.owed -= amount;
        self.settle(post);
    }

    /// Gives the sender if it must retire. In a loop it must not until it is cut, since a loop is
    /// abandoned only as a whole. Nor must it if the writer would go on anyway.
    pub(super) fn stop(&mut self, post: &mut Post, is_cut: bool) -> Option<NodeId> {
        let Channel { flow, in_loop, .. } = self.channel;
        self.is_stopped = true;
        self.retires |=
            is_cut || (in_loop.is_none() && matches!(flow, Flow::Once | Flow::Lockstep));
        self.settle(post);
        self.retires.then_some(self.sender)
    }
}

/// What one message has brought.
pub(crate) enum Parcel {
    Bytes(Vec<u8>),
    Chunk(Unpacked),
    /// A buffer, whose bytes went straight to their place.
    Value(Box<Stored>),
}

pub(crate) struct Inlet {
    id: ChannelId,
    channel: Channel,
    kind: Kind,
    /// Each with its cost.
    inbox: VecDeque<(Parcel, usize)>,
    /// The cost of the values that have been handed on since the latest credit.
    taken: usize,
    passed: u64,
    is_closed: bool,
    parked: Option<Returned>,
}

impl Inlet {
    pub fn new(id: ChannelId, channel: Channel, kind: Kind) -> Self {
        Self {
            id,
            channel,
            kind,
            inbox: VecDeque::new(),
            taken: 0,
            passed: 0,
            is_closed: false,
            parked: None,
        }
    }

    /// The receiver has room for the next value.
    pub fn make_room(&mut self, post: &mut Post) {
        if self.taken >= WINDOW / 2 && !self.is_closed {
            let credit = Message::Credit(self.id, std::mem::take(&mut self.taken));
            post.tell(self.channel.from, credit);
        }
    }

    /// Keeps the receiver's trip until something comes, or the channel ends.
    pub fn park(&mut self, post: &mut Post, trip: Returned) {
        match self.inbox.is_empty() && !self.is_closed {
            true => self.parked = Some(trip),
            false => post.release(Some(trip)),
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.parked.is_some()
    }

    /// How many values have passed, if all of them have been handed on.
    pub fn handed_on(&self) -> Option<u64> {
        self.inbox.is_empty().then_some(self.passed)
    }

    pub fn has_ended(&self) -> bool {
        self.is_closed && self.inbox.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.inbox.is_empty()
    }

    pub fn take(&mut self) -> Option<Parcel> {
        let (parcel, cost) = self.inbox.pop_front()?;
        self.taken += cost;
        Some(parcel)
    }

    /// Takes back the rest of a chunk.
    pub fn put_back(&mut self, rest: Unpacked) {
        self.inbox.push_front((Parcel::Chunk(rest), 0));
    }

    pub(super) fn receive(&mut self, post: &mut Post, envelope: Envelope) {
        let parcel = match envelope.address {
            Address::Chunk(_) => Parcel::Chunk(Unpacked::new(post.wire.read(envelope))),
            _ => (self.read_buffer(post, envelope))
                .map_or_else(|| Parcel::Bytes(post.wire.read(envelope)), Parcel::Value),
        };
        self.passed += 1;
        if !self.is_closed {
            self.inbox
                .push_back((parcel, cost(self.channel.flow, envelope.length)));
            self.is_closed = self.channel.flow == Flow::Once;
            post.release(self.parked.take());
        }
    }

    /// Has a long body go straight to its place, if the type is a plain buffer.
    fn read_buffer(&self, post: &mut Post, envelope: Envelope) -> Option<Box<Stored>> {
        let (codec, length) = (&self.kind.codec, envelope.length);
        let mut value = (length > SHORT).then(|| Box::new(Stored::room(self.kind.ty)))?;
        // SAFETY: the room is for the codec's type, which the sender has too. A buffer that was
        // reserved there has room for the body.
        unsafe {
            let bytes = codec.reserve(value.place(), length)?;
            post.wire.read_into(envelope, bytes);
            codec.commit(value.place(), length);
            value.set_full(true);
        }
        Some(value)
    }

    pub(super) fn close(&mut self, post: &mut Post) {
        self.is_closed = true;
        post.release(self.parked.take());
    }

    /// Its readers have retired.
    pub fn cancel(&mut self, post: &mut Post) {
        if !self.is_closed {
            post.tell(self.channel.from, Message::Cancel(self.id));
        }
        self.inbox.clear();
        self.close(post);
    }
}
