//! What all the frames and workers of one run share, and its heartbeat.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use super::blocking;
use super::executor::{Executor, Key, Summons};
use super::observer::Observer;
use super::pool::Pool;
use super::resources::Semaphores;
use super::shake::Shake;
use super::suspended::Suspended;
use super::worker::{self, Job, Worker};
use crate::base::sync::lock;
use crate::base::timer;
use crate::operator::backlog::Backlogs;
use crate::operator::cancel::Cancel;
use crate::operator::error::{Error, ErrorKind, catch};
use crate::operator::kernel::Outcome;
use crate::operator::remote::Idle;
use crate::operator::signal::{Listening, OnEnding, Signal};
use crate::operator::signature::Placement;
use crate::plan::{Claim, Plans};

/// How long work can be costlier than it was thought to be before the scheduler notices.
const HEARTBEAT: Duration = Duration::from_millis(1);
/// Each beat takes a few microseconds from a worker, if there is no core to spare for the timer.
const SLOW_HEARTBEAT: Duration = Duration::from_millis(4);

/// After a run of this many nanoseconds in all, and for each operator, the next spreads from its start.
const LONG_RUN: u64 = 50_000;
const LONG_FIRING: u64 = 2_000;

pub(crate) type WhileIdle = Arc<dyn Fn() -> Idle + Send + Sync>;

/// How one run is set up.
pub(crate) struct Settings {
    pub(crate) timeout: Option<Duration>,
    pub(crate) cancels: [Option<Cancel>; 2],
    pub(crate) on_ending: Option<OnEnding>,
    pub(crate) call_depth: u32,
    pub(crate) shake: Option<Arc<Shake>>,
    pub(crate) observer: Option<Arc<dyn Observer>>,
    pub(crate) while_idle: Option<WhileIdle>,
}

/// Something that the heartbeat looks in on.
pub(super) trait Watched: Send + Sync {
    /// Returns whether it wants further beats.
    fn beat(&self, run: &Arc<Run>) -> bool;
}

pub(super) struct Run {
    plans: *const Plans,
    pub(super) signal: Arc<Signal>,
    pub(super) pool: Pool,
    pub(super) executor: Executor<Job>,
    pub(super) resources: Semaphores<(Placement, Job)>,
    /// A run that an operator has started ends with that operator's.
    _outer: Option<Listening>,
    pub(super) call_depth: u32,
    pub(super) shake: Option<Arc<Shake>>,
    pub(super) observer: Option<Arc<dyn Observer>>,
    pub(super) while_idle: Option<WhileIdle>,
    /// Begins a frame of the graph of this index.
    pub(super) begin: fn(&mut Worker, usize, Suspended),
    start: Instant,
    /// How many more beats come unless more are asked for.
    beats_due: AtomicU8,
    /// Whoever asked last is content with slow ones.
    beats_slowly: AtomicBool,
    watched: Mutex<Vec<Weak<dyn Watched>>>,
    is_long: AtomicBool,
    has_results: AtomicBool,
}

// SAFETY: `plans` stands for a `&Plans`, which is `Send` and `Sync`.
unsafe impl Send for Run {}
// SAFETY: as above.
unsafe impl Sync for Run {}

impl Run {
    /// # Safety
    /// `plans` stays where it is until the run is over.
    pub(super) unsafe fn new(
        plans: &Plans,
        pool: Pool,
        settings: Settings,
        begin: fn(&mut Worker, usize, Suspended),
        has_caller: bool,
    ) -> Arc<Self> {
        let signal = Signal::new(pool.threads, settings.on_ending);
        (settings.cancels.iter().flatten()).for_each(|cancel| cancel.watch(&signal));
        (settings.timeout.iter()).for_each(|&timeout| signal.end_after(timeout));
        let (outer, inner) = (
            worker::current_signal().filter(|_| has_caller),
            signal.clone(),
        );
        let outer = outer.map(|outer| outer.on_end(move |error| inner.end(error.clone())));
        // A thread that serves other ranks must not wait for kernels when it sends a buffer.
        if settings.while_idle.is_none() {
            signal.backlogs.get_or_init(Backlogs::default);
        }
        Arc::new(Self {
            plans,
            signal,
            executor: Executor::new(pool.threads, has_caller),
            resources: Semaphores::new(&plans.resources),
            _outer: outer,
            call_depth: settings.call_depth,
            shake: settings.shake,
            observer: settings.observer,
            while_idle: settings.while_idle,
            begin,
            start: Instant::now(),
            beats_due: AtomicU8::new(0),
            beats_slowly: AtomicBool::new(false),
            watched: Mutex::default(),
            is_long: AtomicBool::new(plans.was_long.load(Relaxed)),
            has_results: AtomicBool::new(false),
            pool,
        })
    }

    /// Helpers and jobs can outlive the plans.
    ///
    /// # Safety
    /// The result is used only while the user keeps a frame of this run from ending.
    #[inline]
    pub(super) unsafe fn plans<'a>(&self) -> &'a Plans {
        // SAFETY: they stay until the run is over, which it is not while it has a frame.
        unsafe { &*self.plans }
    }

    /// Nanoseconds into the run. In a model, which must repeat exactly, everything has taken long.
    #[inline]
    pub(super) fn now(&self) -> u64 {
        match cfg!(ddq_loom) {
            true => 1 << 30,
            false => self.start.elapsed().as_nanos() as u64,
        }
    }

    /// Whether work of unknown cost is worth waking a helper for.
    pub(super) fn is_long(&self) -> bool {
        self.is_long.load(Relaxed) || cfg!(ddq_loom)
    }

    /// Queues a job for any worker.
    pub(super) fn push(self: &Arc<Self>, job: Job, urgent: bool) {
        self.obey(self.executor.push(None, job, urgent));
    }

    /// Queues a job that only brings a worker to a frame, which withdraws it at its end.
    pub(super) fn offer(self: &Arc<Self>, frame: Key, job: Job, urgent: bool) {
        self.obey(self.executor.push(Some(frame), job, urgent));
    }

    /// Sends a job to a thread of this kind.
    pub(super) fn post(self: &Arc<Self>, placement: Placement, job: Job) {
        match placement {
            Placement::Pool => self.obey(self.executor.post(job)),
            Placement::Home | Placement::Async => self.obey(self.executor.push_home(job)),
            Placement::Blocking => self.post_outside(job),
        }
    }

    /// If no thread can be had, it ends the run. The job then fires nothing, so any worker can do it.
    fn post_outside(self: &Arc<Self>, job: Job) {
        let spawned = blocking::spawn(self.pool.stack, (self.clone(), job), |(run, job)| {
            Worker::serve_outside(&run, job);
            ControlFlow::Continue(())
        });
        if let Err(((_, job), cause)) = spawned {
            let message =
                format!("no thread could be started for an operator that blocks: {cause}");
            self.signal.end(Error::plain(ErrorKind::Limit, message));
            self.push(job, true);
        }
    }

    /// Sends a job to a thread of this kind once it has its resources.
    pub(super) fn post_with(self: &Arc<Self>, claims: &[Claim], placement: Placement, job: Job) {
        if let Some(job) = self.resources.acquire(claims, job, |job| (placement, job)) {
            self.post(placement, job);
        }
    }

    /// Gives back a firing's resources.
    #[inline]
    pub(super) fn release(self: &Arc<Self>, claims: &[Claim]) {
        if !claims.is_empty() {
            (self.resources.release(claims).into_iter()).for_each(|(at, job)| self.post(at, job));
        }
    }

    #[inline]
    pub(super) fn obey(self: &Arc<Self>, Summons(summoned): Summons) {
        if summoned {
            let run = self.clone();
            if !self.pool.spawn(move || Worker::serve_as_helper(&run)) {
                self.executor.decline();
            }
        }
    }

    /// Has the heart beat at least twice more. It stops by itself, so an idle run costs nothing.
    #[inline]
    pub(super) fn want_beat(self: &Arc<Self>) {
        self.keep_beating(false);
    }

    /// The same, for work that only a new job could interrupt, since no other thread could share it.
    pub(super) fn want_slow_beat(self: &Arc<Self>) {
        self.keep_beating(true);
    }

    #[inline]
    fn keep_beating(self: &Arc<Self>, slowly: bool) {
        if self.beats_slowly.load(Relaxed) != slowly {
            self.beats_slowly.store(slowly, Relaxed);
        }
        if self.beats_due.load(Relaxed) < 2 && self.beats_due.swap(2, Relaxed) == 0 {
            // Without a timer, work is only placed less promptly.
            let _ = timer::set(Instant::now() + HEARTBEAT, self, |run| run.beat());
        }
    }

    /// Has the heartbeat look in on something for as long as that lives.
    pub(super) fn watch(&self, watched: Weak<dyn Watched>) {
        let mut all = lock(&self.watched);
        all.retain(|other| other.strong_count() > 0);
        all.push(watched);
    }

    fn beat(self: Arc<Self>) -> Option<Duration> {
        if self.executor.is_over() {
            return None;
        }
        self.is_long.store(true, Relaxed);
        self.signal.beat();
        self.obey(self.executor.hurry());
        let watched: Vec<_> = (lock(&self.watched).iter().filter_map(Weak::upgrade)).collect();
        if watched.iter().filter(|it| it.beat(&self)).count() > 0 {
            // A worker may be in one operator for hours, so the beat slows down.
            return Some(HEARTBEAT * (self.now() / 16_000_000).clamp(1, 4) as u32);
        }
        let period = match self.beats_slowly.load(Relaxed) {
            true => SLOW_HEARTBEAT,
            false => HEARTBEAT,
        };
        (self.beats_due.fetch_sub(1, Relaxed) > 1).then_some(period)
    }

    /// Counts for a test that shakes the scheduler.
    #[inline]
    pub(super) fn count(&self, counter: fn(&Shake) -> &AtomicU64, amount: impl Into<u64>) {
        if let Some(shake) = &self.shake {
            counter(shake).fetch_add(amount.into(), Relaxed);
        }
    }

    /// Ends the run, whose first frame has ended so.
    pub(super) fn finish(&self, outcome: Option<Outcome>) {
        (self.has_results).store(outcome.is_some_and(|it| !it.failed()), Relaxed);
        self.executor.finish();
    }

    /// Waits for the devices, and says how the run ended.
    ///
    /// # Safety
    /// It is over, its plans are still there, and `ports` are those that it was given.
    pub(super) unsafe fn conclude(&self, ports: &[*mut u8]) -> Result<(), Error> {
        // SAFETY: the caller says so.
        let plans = unsafe { &*self.plans };
        let draft = plans.draft(0);
        let is_long = self.now() >= LONG_RUN.max(LONG_FIRING * draft.nodes.len() as u64);
        plans.was_long.store(is_long && !cfg!(ddq_loom), Relaxed);
        let waited = (self.signal.backlogs.get()).is_some_and(|all| all.finish(&self.signal));
        if self.has_results.load(Relaxed) {
            if !(waited && self.signal.is_ending()) {
                return Ok(());
            }
            for (&result, &value) in draft.results.iter().zip(&ports[draft.parameters.len()..]) {
                // SAFETY: the run has written its results, and gives none to its caller.
                let _ = catch(|| unsafe { draft.type_of(result).drop_in_place(value) });
            }
        }
        Err(self.signal.error().expect("a run that fails has an error"))
    }
}
