//! The two things that a message can cause: more messages, and trips that arrive.

use std::collections::BTreeMap;

use ddq_core::raw::{Placement, Returned};

use crate::job::{Job, Rank, children};
use crate::message::Message;
use crate::pace::Lull;
use crate::wire::{Address, Envelope, Wire};

pub(crate) struct Post {
    pub rank: Rank,
    pub count: Rank,
    pub wire: Wire,
    /// The run is over here, so nothing more is sent.
    pub is_closed: bool,
    /// How many were sent and received, apart from those of waves.
    pub messages: [u64; 2],
    /// What those that were sent held.
    pub values: u64,
    pub bytes: u64,
    /// On rank 0, what the others have recorded.
    pub excerpts: BTreeMap<Rank, String>,
    pub(super) lull: Lull,
    pub(super) ready: Vec<Ready>,
}

pub(super) struct Ready {
    pub trip: Returned,
    /// The kind of thread that it needs, if it matters.
    pub placement: Option<Placement>,
}

pub(super) fn is_of_wave(message: &Message) -> bool {
    matches!(
        message,
        Message::Probe(_) | Message::Reports(_) | Message::Finish
    )
}

impl Post {
    /// # Safety
    /// As for [`Wire::new`].
    pub unsafe fn new(job: &Job) -> Self {
        Self {
            rank: job.rank,
            count: job.count,
            // SAFETY: the promise is the same.
            wire: unsafe { Wire::new(job) },
            is_closed: false,
            messages: [0; 2],
            values: 0,
            bytes: 0,
            excerpts: BTreeMap::new(),
            lull: Lull::default(),
            ready: Vec::new(),
        }
    }

    pub fn tell(&mut self, rank: Rank, message: Message) {
        if self.is_closed {
            return;
        }
        let (is_of_wave, body) = (is_of_wave(&message), message.into_bytes());
        if !is_of_wave {
            self.count_sent(body.len());
        }
        self.wire.send(rank, Address::Message, body);
    }

    pub fn send_excerpt(&mut self, excerpt: String) {
        self.wire.send(0, Address::Excerpt, excerpt.into_bytes());
    }

    /// The next value or message, if one has come.
    #[inline]
    pub(super) fn receive(&mut self) -> Option<Envelope> {
        loop {
            let envelope = self.wire.receive()?;
            if envelope.address != Address::Excerpt {
                return Some(envelope);
            }
            let excerpt = String::from_utf8_lossy(&self.wire.read(envelope)).into_owned();
            self.excerpts.insert(envelope.from, excerpt);
        }
    }

    /// Drops the values and messages that have come.
    pub fn drain(&mut self) {
        while let Some(envelope) = self.receive() {
            self.wire.read(envelope);
        }
    }

    pub(super) fn tell_children(&mut self, message: impl Fn() -> Message) {
        children(self.rank, self.count).for_each(|child| self.tell(child, message()));
    }

    pub(super) fn count_sent(&mut self, length: usize) {
        self.messages[0] += 1;
        self.bytes += length as u64;
        self.lull = Lull::default();
    }

    pub(super) fn count_received(&mut self) {
        self.messages[1] += 1;
        self.lull = Lull::default();
    }

    /// Lets a trip arrive, if there is one.
    pub(super) fn release(&mut self, trip: Option<Returned>) {
        let placement = None;
        self.ready
            .extend(trip.map(|trip| Ready { trip, placement }));
    }
}
