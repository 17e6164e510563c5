//! What a recorder has seen, as plain data.

use std::sync::Arc;

use super::sketch::Sketch;
use super::timeline::Timeline;

/// What a [`Recorder`](super::Recorder) had seen at one moment.
///
/// It displays as a table of each operator's firings and time, why it retired, and the values left unread.
pub struct Recording {
    pub(crate) programs: Vec<Recorded>,
    pub(super) timeline: Timeline,
    /// Runs of graphs for which the recorder had no room.
    pub(super) unrecorded: u64,
}

/// All runs of one main graph. Times are in nanoseconds.
pub(crate) struct Recorded {
    pub(crate) sketches: Arc<[Sketch]>,
    pub(crate) graphs: Vec<RecordedGraph>,
    pub(crate) elapsed: u64,
}

pub(crate) struct RecordedGraph {
    /// The number of its first operator in the timeline.
    pub(super) first: usize,
    /// How often it was run or called.
    pub(crate) frames: u64,
    pub(crate) operators: Vec<Tally>,
    pub(super) objects: Vec<Traffic>,
}

#[derive(Clone, Default)]
pub(crate) struct Tally {
    pub(crate) firings: u64,
    /// A call has none of its own.
    pub(crate) time: u64,
    pub(super) waits: Vec<(Wait, u64)>,
    /// In how many frames it ended each way.
    pub(super) ends: Vec<(End, u64)>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Traffic {
    pub(super) written: u64,
    /// By the reader that read fewest.
    pub(super) unread: u64,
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
    Starved(usize),
    Abandoned,
    LoopEnded,
    /// The run failed or was stopped first.
    Live,
}

fn add<K: PartialEq>(sums: &mut Vec<(K, u64)>, key: K, amount: u64) {
    match sums.iter_mut().find(|(known, _)| *known == key) {
        Some((_, sum)) => *sum += amount,
        None => sums.push((key, amount)),
    }
}

impl Tally {
    pub(crate) fn fired(&mut self, firings: u64, time: u64) {
        self.firings += firings;
        self.time += time;
    }

    pub(crate) fn waited(&mut self, wait: Wait, time: u64) {
        add(&mut self.waits, wait, time);
    }

    pub(crate) fn ended(&mut self, end: End) {
        add(&mut self.ends, end, 1);
    }
}
