//! What runs write their figures into.

use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use super::excerpt::Excerpt;
use super::recording::{Recorded, RecordedGraph, Recording, Tally, Traffic};
use super::sketch::Sketch;
use super::timeline::{Lane, Lanes, Span, Timeline};
use crate::base::sync::lock;
use crate::graph::check::Checked;
use crate::graph::draft::{Draft, ObjectId};
use crate::runtime::observer::{End, Observer, Place, Track, Wait};

/// A recorder takes on no further graph once it has this many, or this many operators.
const PROGRAMS: usize = 1000;
const OPERATORS: usize = 1 << 21;

/// Counts and times the firings of every run that gets it through [`Options::record`](crate::Options::record).
///
/// Its clones are the same recorder. Its memory does not grow with the length of a run.
///
/// ```
/// use ddq_core::observe::Recorder;
/// use ddq_core::{Options, ddq, ddq_op};
///
/// #[ddq_op]
/// fn double(x: i64) -> i64 { 2 * x }
///
/// let graph = ddq! { [y] < newop < [x]  [y] < double < [x] };
/// let recorder = Recorder::new();
/// graph.run_with(21, &Options::new().record(&recorder))?;
/// println!("{}", recorder.recording());
/// # Ok::<(), ddq_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Recorder(Arc<Shared>);

struct Shared {
    origin: Instant,
    lanes: Arc<Lanes>,
    ledgers: Mutex<Vec<Arc<Ledger>>>,
    unrecorded: AtomicU64,
    excerpts: Mutex<Vec<Excerpt>>,
}

/// The figures of one main graph and those that it calls, over all its runs.
struct Ledger {
    origin: Instant,
    lanes: Arc<Lanes>,
    /// Which graph it is for, and whether as written. It keeps none of the graph's values alive.
    key: (Weak<Draft>, bool),
    sketches: Arc<[Sketch]>,
    graphs: Vec<Page>,
    threads: AtomicUsize,
    /// When each run that is under way began, and how long the others took.
    runs: Mutex<(Vec<u64>, u64)>,
}

struct Page {
    /// The number of its first operator in the timeline.
    first: usize,
    frames: AtomicU64,
    operators: Vec<Mutex<Tally>>,
    objects: Mutex<Vec<Traffic>>,
}

/// One run that is being recorded, until this is dropped.
pub(crate) struct Session {
    ledger: Arc<Ledger>,
    start: u64,
}

impl Recorder {
    /// A recorder that has seen nothing. Its timeline starts now.
    pub fn new() -> Self {
        Self(Arc::new(Shared {
            origin: Instant::now(),
            lanes: Arc::default(),
            ledgers: Mutex::default(),
            unrecorded: AtomicU64::new(0),
            excerpts: Mutex::default(),
        }))
    }

    /// What it has seen so far. Runs may still be under way.
    pub fn recording(&self) -> Recording {
        // The tracks come first, so that each operator in them is in a ledger.
        let tracks = self.0.lanes.tracks(nanoseconds(self.0.origin));
        let ledgers = lock(&self.0.ledgers).clone();
        let sketches = ledgers.iter().flat_map(|ledger| &*ledger.sketches);
        let operators = sketches.flat_map(|sketch| &sketch.operators);
        Recording {
            timeline: Timeline {
                operators: operators
                    .map(|operator| [operator.name().to_owned(), operator.origin.to_string()])
                    .collect(),
                tracks,
            },
            programs: ledgers.iter().map(|ledger| ledger.read()).collect(),
            unrecorded: self.0.unrecorded.load(Ordering::Relaxed),
            excerpts: lock(&self.0.excerpts).clone(),
        }
    }

    /// Its time, in nanoseconds.
    #[doc(hidden)]
    pub fn now(&self) -> u64 {
        nanoseconds(self.0.origin)
    }

    /// Adds what [`Recording::excerpt`] gave on another rank.
    #[doc(hidden)]
    pub fn add_excerpt(&self, excerpt: &str) {
        let mut excerpts = lock(&self.0.excerpts);
        match excerpts.len() < PROGRAMS {
            true => excerpts.extend(Excerpt::parse(excerpt)),
            false => _ = self.0.unrecorded.fetch_add(1, Ordering::Relaxed),
        }
    }

    /// Starts to record a run, unless the recorder is full.
    #[cold]
    pub(crate) fn begin(
        &self,
        graphs: &[Checked],
        as_written: bool,
        threads: usize,
    ) -> Option<Session> {
        let key = (Arc::downgrade(&graphs[0].draft), as_written);
        let mut ledgers = lock(&self.0.ledgers);
        let known =
            (ledgers.iter()).find(|ledger| ledger.key.0.ptr_eq(&key.0) && ledger.key.1 == key.1);
        let ledger = match known {
            Some(ledger) => ledger.clone(),
            None => {
                let last = ledgers.last().and_then(|ledger| ledger.graphs.last());
                let first = last.map_or(0, |page| page.first + page.operators.len());
                if ledgers.len() == PROGRAMS || first >= OPERATORS {
                    self.0.unrecorded.fetch_add(1, Ordering::Relaxed);
                    return None;
                }
                let ledger = Arc::new(Ledger::new(&self.0, key, Sketch::all(graphs), first));
                ledgers.push(ledger.clone());
                ledger
            }
        };
        ledger.threads.fetch_max(threads, Ordering::Relaxed);
        let start = ledger.now();
        lock(&ledger.runs).0.push(start);
        Some(Session { ledger, start })
    }

    /// How many firings have ended, and the name of the operator that has been firing for longest.
    pub(super) fn glance(&self) -> (u64, Option<String>) {
        let (firings, operator) = self.0.lanes.glance();
        let name = operator.and_then(|number| {
            let ledgers = lock(&self.0.ledgers);
            let mut pages =
                (ledgers.iter()).flat_map(|ledger| ledger.graphs.iter().zip(&*ledger.sketches));
            pages.find_map(|(page, sketch)| {
                let index = (number as usize).checked_sub(page.first)?;
                Some(sketch.operators.get(index)?.name().to_owned())
            })
        });
        (firings, name)
    }
}

impl Default for Recorder {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").finish_non_exhaustive()
    }
}

fn nanoseconds(since: Instant) -> u64 {
    since.elapsed().as_nanos() as u64
}

impl Ledger {
    fn new(
        shared: &Shared,
        key: (Weak<Draft>, bool),
        sketches: Vec<Sketch>,
        mut next: usize,
    ) -> Self {
        let page = |sketch: &Sketch| {
            let first = next;
            next += sketch.operators.len();
            Page {
                first,
                frames: AtomicU64::new(0),
                operators: sketch.operators.iter().map(|_| Mutex::default()).collect(),
                objects: Mutex::new(vec![Traffic::default(); sketch.objects.len()]),
            }
        };
        Self {
            origin: shared.origin,
            lanes: shared.lanes.clone(),
            key,
            graphs: sketches.iter().map(page).collect(),
            sketches: sketches.into(),
            threads: AtomicUsize::new(1),
            runs: Mutex::default(),
        }
    }

    /// Changes an operator's figures.
    fn tally(&self, (graph, node): Place, change: impl FnOnce(&mut Tally)) {
        change(&mut lock(&self.graphs[graph].operators[node.index()]));
    }

    /// An operator's number in the timeline.
    fn number(&self, (graph, node): Place) -> u32 {
        (self.graphs[graph].first + node.index()) as u32
    }

    fn read(&self) -> Recorded {
        let graph = |page: &Page| RecordedGraph {
            first: page.first,
            frames: page.frames.load(Ordering::Relaxed),
            operators: page.operators.iter().map(|it| lock(it).clone()).collect(),
            objects: lock(&page.objects).clone(),
        };
        let (under_way, ended) = lock(&self.runs).clone();
        let now = self.now();
        Recorded {
            sketches: self.sketches.clone(),
            graphs: self.graphs.iter().map(graph).collect(),
            threads: self.threads.load(Ordering::Relaxed),
            elapsed: ended + under_way.iter().map(|start| now - start).sum::<u64>(),
        }
    }
}

impl Observer for Ledger {
    fn now(&self) -> u64 {
        nanoseconds(self.origin)
    }

    fn track(self: Arc<Self>, outside: bool) -> Box<dyn Track> {
        Box::new((self.lanes.take(outside), self))
    }

    fn began_frame(&self, graph: usize) {
        self.graphs[graph].frames.fetch_add(1, Ordering::Relaxed);
    }

    fn fired(&self, place: Place, time: u64) {
        self.tally(place, |tally| tally.fired(1, time));
    }

    fn waited(&self, place: Place, wait: Wait, time: u64) {
        self.tally(place, |tally| tally.waited(wait, time));
    }

    fn ended(&self, place: Place, end: End) {
        self.tally(place, |tally| tally.ended(end));
    }

    fn carried(&self, graph: usize, object: ObjectId, written: u64, unread: u64) {
        let traffic = &mut lock(&self.graphs[graph].objects)[object.index()];
        traffic.written += written;
        traffic.unread += unread;
    }
}

impl Track for (Lane, Arc<Ledger>) {
    fn begin(&self, place: Place) -> u64 {
        let now = self.1.now();
        self.0.begin(self.1.number(place), now);
        now
    }

    fn end(&self, place: Place, time: Range<u64>, firings: u64) {
        let span = Span::new(self.1.number(place), time.start, time.end, firings);
        self.0.end(span);
        self.1.tally(place, |tally| tally.fired(firings, span.busy));
    }
}

impl Session {
    pub(crate) fn observer(&self) -> Arc<dyn Observer> {
        self.ledger.clone()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let (under_way, ended) = &mut *lock(&self.ledger.runs);
        if let Some(index) = under_way.iter().position(|&start| start == self.start) {
            under_way.swap_remove(index);
        }
        *ended += self.ledger.now() - self.start;
    }
}
