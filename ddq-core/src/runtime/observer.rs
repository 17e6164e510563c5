//! What a run tells whoever watches it. Being watched changes no decision of the scheduler's.

use std::ops::Range;

use crate::graph::draft::{NodeId, ObjectId};

/// An operator of a program: the index of its graph, and its node there.
pub(crate) type Place = (usize, NodeId);

/// Times are in nanoseconds, by [`now`](Self::now).
pub(crate) trait Observer: Send + Sync {
    fn now(&self) -> u64;
    /// A track for one thread, which is in the pool or `outside` it.
    fn track(self: std::sync::Arc<Self>, outside: bool) -> Box<dyn Track>;
    fn began_frame(&self, graph: usize);
    /// A firing has ended that was on no track: a call, or a future that took this long.
    fn fired(&self, place: Place, time: u64);
    fn waited(&self, place: Place, wait: Wait, time: u64);
    fn ended(&self, place: Place, end: End);
    /// How many values an object had in one frame, and how many of them were left unread.
    fn carried(&self, graph: usize, object: ObjectId, written: u64, unread: u64);
}

/// The firings of one thread.
pub(crate) trait Track {
    /// An operator starts to fire. Returns the time.
    fn begin(&self, place: Place) -> u64;
    fn end(&self, place: Place, time: Range<u64>, firings: u64);
}

/// What keeps an operator from firing. The numbers are those of objects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wait {
    Value(usize),
    Room(usize),
    OtherReaders(usize),
    Storage,
    Worker,
    /// A named resource, and then a worker.
    Resource,
}

/// How an operator's life in a frame ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    Done,
    WroteConstant,
    FiredOnce,
    /// This object has no value for it and no live writer.
    Starved(usize),
    Abandoned,
    /// It belongs to a set that starves itself.
    LoopEnded,
    /// The run failed or was stopped first.
    Live,
}
