//! What every rank has: the values that lie there, and the firings that wait for some.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ddq_core::raw::{Cause, catch};
use ddq_core::{Cancel, Error, Options};
use rustc_hash::FxHashMap;

use super::layout::Layout;
use super::message::{Body, Bytes, Key, Message, Rank, Request, Source, ValueId};
use super::pace::{Core, LONGEST_NAP, Lull, SHARED_NAP};
use super::stored::Stored;
use super::wire::Wire;
use super::{Traffic, lock};

/// A value of more bytes than this travels outside its message, and is not copied for that.
const INLINE: usize = 1024;

/// A value, or why it did not get here.
pub(super) type Entry = Result<Arc<Stored>, String>;

pub(super) struct Station {
    pub rank: Rank,
    pub layout: Layout,
    /// Ends the firings here.
    pub cancel: Cancel,
    /// For the calls that run here.
    pub options: Options,
    was_polled: AtomicBool,
    inner: Mutex<Inner>,
}

struct Inner {
    wire: Wire<Cargo>,
    store: FxHashMap<ValueId, Entry>,
    /// By the value that they wait for.
    waiting: FxHashMap<ValueId, Vec<Request>>,
    /// On rank 0, the values that it has asked for, and whether each is still wanted.
    ordered: FxHashMap<ValueId, bool>,
    lull: Lull,
    is_closed: bool,
}

enum Cargo {
    /// A value's own bytes are on their way out, so it must not change.
    Lent(
        ValueId,
        #[expect(dead_code, reason = "it is kept alive")] Arc<Stored>,
    ),
    Encoded(#[expect(dead_code, reason = "it is kept alive")] Vec<u8>),
    /// Bytes are coming into a plain buffer.
    Buffer(ValueId, u32, Stored, usize),
    Undecoded(ValueId, u32, Vec<u8>),
}

/// A firing whose values are here.
pub(super) struct Job {
    pub request: Request,
    /// One for each [`Key::Made`], in order. It is the only owner of those that it takes or changes.
    pub values: Vec<Entry>,
}

pub(super) enum Event {
    Ready(Job),
    /// One that is not about values.
    Message(Message),
}

impl Station {
    /// # Safety
    /// As for [`Wire::new`], and all ranks have the same layout.
    pub unsafe fn new(
        communicator: &mpi::topology::SimpleCommunicator,
        rank: Rank,
        layout: Layout,
        options: &Options,
    ) -> Self {
        let cancel = Cancel::new();
        Self {
            rank,
            layout,
            options: options.for_part().cancel_with(&cancel),
            cancel,
            was_polled: AtomicBool::new(false),
            inner: Mutex::new(Inner {
                // SAFETY: as the caller promises.
                wire: unsafe { Wire::new(communicator) },
                store: FxHashMap::default(),
                waiting: FxHashMap::default(),
                ordered: FxHashMap::default(),
                lull: Lull::default(),
                is_closed: false,
            }),
        }
    }

    /// Sends a message to another rank, or acts on it here.
    pub fn tell(&self, rank: Rank, message: Message) -> Option<Event> {
        let mut inner = lock(&self.inner);
        inner.lull = Lull::default();
        if rank == self.rank {
            return inner.handle(&self.layout, rank, message, &mut Vec::new());
        }
        if !inner.is_closed {
            inner.wire.send(rank, &message);
            if let Message::Forward { id, to, .. } = message
                && to == self.rank
            {
                inner.ordered.insert(id, true);
            }
        }
        None
    }

    /// Keeps what a firing here wrote.
    pub fn keep(&self, id: ValueId, value: Stored) {
        lock(&self.inner).store.insert(id, Ok(Arc::new(value)));
    }

    /// Moves transfers on and reads messages until there is an event. Returns how long to nap.
    pub fn poll(&self, core: Core, events: &mut Vec<Event>) -> Duration {
        self.was_polled.store(true, Ordering::Relaxed);
        let mut inner = lock(&self.inner);
        while let Some(cargo) = inner.wire.completed() {
            inner.lull = Lull::default();
            inner.unload(&self.layout, cargo, events);
        }
        while events.is_empty()
            && let Some((from, message)) = inner.wire.receive()
        {
            inner.lull = Lull::default();
            let event = inner.handle(&self.layout, from, message, events);
            events.extend(event);
        }
        if !events.is_empty() {
            return Duration::ZERO;
        }
        let is_transferring = inner.wire.is_busy();
        inner.lull.nap(core, is_transferring)
    }

    /// Polls whenever no other thread does, so that transfers overlap with work, until `is_over`.
    pub fn watch(&self, is_over: &AtomicBool, mut act: impl FnMut(Event)) {
        let (mut events, mut nap) = (Vec::new(), SHARED_NAP);
        while !is_over.load(Ordering::Acquire) {
            if self.was_polled.swap(false, Ordering::Relaxed) {
                nap = LONGEST_NAP.min(nap * 2);
            } else {
                nap = self.poll(Core::Shared, &mut events).max(SHARED_NAP);
                self.was_polled.store(false, Ordering::Relaxed);
            }
            match events.is_empty() {
                true => std::thread::park_timeout(nap),
                false => events.drain(..).for_each(&mut act),
            }
        }
    }

    /// Waits for a message that is not about values, once no firing is left.
    pub fn next_message(&self) -> Message {
        let mut events = Vec::new();
        loop {
            let nap = self.poll(Core::Idle, &mut events);
            match events.pop() {
                Some(Event::Message(message)) => return message,
                _ => std::thread::sleep(nap),
            }
        }
    }

    /// Drops the values that are left, and says what this rank has sent.
    pub fn clear(&self) -> Traffic {
        // A value that no firing waited for may still be coming, and must not reach the next run.
        while !lock(&self.inner).ordered.is_empty() {
            std::thread::sleep(self.poll(Core::Idle, &mut Vec::new()));
        }
        let mut inner = lock(&self.inner);
        while inner.wire.has_transfers() {
            inner.wire.completed();
        }
        inner.store.clear();
        inner.wire.traffic
    }

    /// Tells `ranks` how the run ended, as the last that this rank sends in it.
    pub fn conclude(&self, ranks: std::ops::Range<Rank>, error: Option<&Error>) {
        let (mut inner, verdict) = (lock(&self.inner), Message::Verdict(error.map(Into::into)));
        ranks.for_each(|rank| inner.wire.send(rank, &verdict));
        inner.is_closed = true;
        inner.wire.close();
    }
}

impl Inner {
    fn handle(
        &mut self,
        layout: &Layout,
        from: Rank,
        message: Message,
        events: &mut Vec<Event>,
    ) -> Option<Event> {
        match message {
            Message::Fire(request) => return self.gather(request).map(Event::Ready),
            Message::Forward { id, kind, to } => self.forward(layout, id, kind, to),
            Message::Value { id, kind, body } => match body {
                Body::Bytes(bytes) => {
                    self.arrive(id, layout.decode(kind, &bytes.0).map(Arc::new), events)
                }
                Body::Bulk(length) => self.expect(layout, from, id, kind, length),
                Body::Lost(cause) => self.arrive(id, Err(cause), events),
            },
            Message::Free(id) => match self.ordered.get_mut(&id) {
                Some(is_wanted) => *is_wanted = false,
                None => _ = self.store.remove(&id),
            },
            other => return Some(Event::Message(other)),
        }
        None
    }

    /// Gets a firing its values, or lets it wait for one.
    fn gather(&mut self, request: Request) -> Option<Job> {
        let needs = || {
            let arguments = request.arguments.iter().enumerate();
            arguments.filter_map(|(port, argument)| match argument.source {
                Source::Held(Key::Made(id)) => Some((id, request.owns(port))),
                _ => None,
            })
        };
        let lacking = needs().find(|(id, owns)| match self.store.get(id) {
            Some(Ok(value)) => *owns && Arc::strong_count(value) > 1,
            Some(Err(_)) => false,
            None => true,
        });
        if let Some((id, _)) = lacking {
            self.waiting.entry(id).or_default().push(request);
            return None;
        }
        let values = needs().filter_map(|(id, owns)| match owns {
            true => self.store.remove(&id),
            false => self.store.get(&id).cloned(),
        });
        Some(Job {
            values: values.collect(),
            request,
        })
    }

    fn forward(&mut self, layout: &Layout, id: ValueId, kind: u32, to: Rank) {
        let encoded = (|| -> Result<_, Cause> {
            let value = self.store.get(&id).ok_or("it is gone")?.clone()?;
            // SAFETY: the value is of this kind, and the rules let nothing change it while it has a reader.
            let bytes = catch(|| unsafe { layout.codec(kind).encode(value.place()) })??;
            Ok((value, bytes))
        })();
        let (body, bulk) = match encoded {
            Err(cause) => (Body::Lost(layout.travel_fault(kind, &cause)), None),
            Ok((_, bytes)) if bytes.len() <= INLINE => (Body::Bytes(Bytes::new(&bytes)), None),
            Ok((value, bytes)) => (Body::Bulk(bytes.len()), Some((value, bytes))),
        };
        self.wire.traffic.values += 1;
        self.wire.send(to, &Message::Value { id, kind, body });
        let (bytes, cargo) = match bulk {
            None => return,
            Some((value, Cow::Borrowed(bytes))) => (&raw const *bytes, Cargo::Lent(id, value)),
            Some((_, Cow::Owned(bytes))) => (&raw const *bytes, Cargo::Encoded(bytes)),
        };
        // SAFETY: the cargo owns the bytes, and no firing gets to own a value that is shared.
        unsafe { self.wire.send_bulk(to, bytes, cargo) }
    }

    fn expect(&mut self, layout: &Layout, from: Rank, id: ValueId, kind: u32, length: usize) {
        let mut value = Stored::room(layout.kind(kind).ty);
        // SAFETY: it is room of this kind, which is full once something is reserved. The cargo owns the bytes.
        unsafe {
            let (room, cargo) = match layout.codec(kind).reserve(value.place(), length) {
                Some(room) => {
                    value.set_full(true);
                    (room, Cargo::Buffer(id, kind, value, length))
                }
                None => {
                    let mut bytes = vec![0; length];
                    (bytes.as_mut_ptr(), Cargo::Undecoded(id, kind, bytes))
                }
            };
            self.wire.receive_bulk(from, room, length, cargo);
        }
    }

    fn unload(&mut self, layout: &Layout, cargo: Cargo, events: &mut Vec<Event>) {
        match cargo {
            Cargo::Encoded(_) => {}
            Cargo::Lent(id, ..) => {
                drop(cargo);
                self.wake(id, events);
            }
            Cargo::Buffer(id, kind, value, length) => {
                // SAFETY: the bytes that were reserved have come.
                unsafe { layout.codec(kind).commit(value.place(), length) };
                self.arrive(id, Ok(Arc::new(value)), events);
            }
            Cargo::Undecoded(id, kind, bytes) => {
                self.arrive(id, layout.decode(kind, &bytes).map(Arc::new), events)
            }
        }
    }

    fn arrive(&mut self, id: ValueId, entry: Entry, events: &mut Vec<Event>) {
        if self.ordered.remove(&id) != Some(false) {
            self.store.insert(id, entry);
            self.wake(id, events);
        }
    }

    fn wake(&mut self, id: ValueId, events: &mut Vec<Event>) {
        for request in self.waiting.remove(&id).unwrap_or_default() {
            events.extend(self.gather(request).map(Event::Ready));
        }
    }
}
