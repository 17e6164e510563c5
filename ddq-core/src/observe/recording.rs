//! What a recorder has seen, as plain data.

use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use super::excerpt::Excerpt;
use super::sketch::Sketch;
use super::text::{count, duration};
use super::timeline::Timeline;
use super::{report, trace};
use crate::observe::analysis::Analysis;
use crate::runtime::observer::{End, Wait};

/// What a [`Recorder`](super::Recorder) had seen at one moment.
///
/// It displays as a table of each operator's firings and time, why it retired, and the values left unread.
pub struct Recording {
    pub(super) programs: Vec<Recorded>,
    pub(super) timeline: Timeline,
    /// Runs of graphs for which the recorder had no room.
    pub(super) unrecorded: u64,
    /// What other ranks have seen.
    pub(super) excerpts: Vec<Excerpt>,
}

/// All runs of one main graph. Times are in nanoseconds.
pub(crate) struct Recorded {
    pub(crate) sketches: Arc<[Sketch]>,
    pub(crate) graphs: Vec<RecordedGraph>,
    pub(super) elapsed: u64,
    /// The most that a run had.
    pub(super) threads: usize,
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

impl Recording {
    /// Writes a trace that Perfetto opens.
    ///
    /// # Errors
    /// The file cannot be written. It is then left as it was.
    pub fn write_trace(&self, path: impl AsRef<Path>) -> io::Result<()> {
        trace::write_trace(&self.timeline, &self.excerpts, path.as_ref())
    }

    /// Writes an HTML page that needs no other file.
    ///
    /// # Errors
    /// The file cannot be written. It is then left as it was.
    pub fn write_report(&self, path: impl AsRef<Path>) -> io::Result<()> {
        crate::base::file::write_whole(path.as_ref(), fmt::from_fn(|f| report::page(self, f)))
    }

    /// The bounds that the measured times set on `threads` threads, or with 0 on as many as the run had.
    /// Of several graphs, it takes the one that ran for longest. It gives `None` if nothing ran.
    pub fn analyze(&self, threads: usize) -> Option<Analysis> {
        let program = self.programs.iter().max_by_key(|program| program.elapsed)?;
        let threads = if threads == 0 {
            program.threads
        } else {
            threads
        };
        let threads = threads.min(u32::MAX as usize);
        Some(Analysis::measured(program, &self.timeline, threads))
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recording").finish_non_exhaustive()
    }
}

impl Recorded {
    pub(super) fn summary(&self) -> String {
        let tallies = || self.graphs.iter().flat_map(|graph| &graph.operators);
        format!(
            "{} in {} on {}: {}, {} in operators",
            count(self.graphs[0].frames, "run"),
            duration(self.elapsed as f64),
            count(self.threads as u64, "thread"),
            count(tallies().map(|tally| tally.firings).sum(), "firing"),
            duration(tallies().map(|tally| tally.time as f64).sum::<f64>().abs()),
        )
    }
}

impl RecordedGraph {
    /// A line for each object that had values left unread.
    pub(super) fn unread(&self, sketch: &Sketch) -> impl Iterator<Item = String> {
        let objects = self.objects.iter().zip(&sketch.objects);
        (objects.filter(|(traffic, _)| traffic.unread > 0)).map(|(traffic, object)| {
            let (unread, written) = (traffic.unread, count(traffic.written, "value"));
            format!("{unread} of {written} of `{}`", object.name)
        })
    }
}

impl Wait {
    pub(super) fn describe(self, sketch: &Sketch) -> String {
        let name = |object: usize| &sketch.objects[object].name;
        match self {
            Self::Value(object) => format!("a value of `{}`", name(object)),
            Self::Room(object) => format!("room in `{}`", name(object)),
            Self::OtherReaders(object) => format!("the other readers of `{}`", name(object)),
            Self::Storage => "a shared storage".into(),
            Self::Worker => "a worker".into(),
            Self::Resource => "a resource or a worker".into(),
        }
    }
}

impl End {
    fn describe(self, sketch: &Sketch) -> String {
        match self {
            Self::Done => "done".into(),
            Self::WroteConstant => "wrote a constant".into(),
            Self::FiredOnce => "fired once".into(),
            Self::Starved(object) => format!("starved of `{}`", sketch.objects[object].name),
            Self::Abandoned => "abandoned".into(),
            Self::LoopEnded => "its loop ended".into(),
            Self::Live => "no: the run ended first".into(),
        }
    }
}

fn add<K: PartialEq>(sums: &mut Vec<(K, u64)>, key: K, amount: u64) {
    match sums.iter_mut().find(|(known, _)| *known == key) {
        Some((_, sum)) => *sum += amount,
        None => sums.push((key, amount)),
    }
}

impl Tally {
    /// Why it retired, in the `frames` that its graph had.
    pub(super) fn retirement(&self, sketch: &Sketch, frames: u64) -> String {
        match self.ends[..] {
            [] if frames == 0 => "never called".into(),
            [] => "not yet".into(),
            [(end, _)] => end.describe(sketch),
            _ => {
                let ends =
                    (self.ends.iter()).map(|(end, n)| format!("{n}× {}", end.describe(sketch)));
                ends.collect::<Vec<_>>().join(", ")
            }
        }
    }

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
