//! What all the workers of one run share, and how they join and leave it.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use super::barrier::Barrier;
use super::crew::{Crew, Summons};
use super::desk::Desk;
use super::frame::Memory;
use super::plan::Plans;
use super::strand::{Plea, Strand, Stretch};
use super::worker::Worker;
use crate::base::sync::lock;
use crate::base::sync::modelled::{atomic::AtomicBool, yield_now};
use crate::base::timer;
use crate::operator::error::Error;
use crate::operator::signal::{Signal, TICK};
use crate::options::Options;
use crate::pool::{self, Pool};
use crate::shake::Shake;

/// After a run of this many nanoseconds in all, and for each step, the next is shared from its start.
const COSTLY_RUN: u64 = 50_000;
const COSTLY_STEP: u64 = 2_000;

/// The clock looks at a run after one [`TICK`], and as the run goes on, at least every so many.
const MOST_TICKS: u32 = 4;

/// How long a thread of the caller's own pool leaves that pool's other jobs alone.
const NAP: Duration = Duration::from_micros(500);

pub(super) struct Run {
    plans: NonNull<Plans>,
    results: NonNull<[*mut u8]>,
    pub(super) signal: Arc<Signal>,
    pub(super) crew: Crew,
    pub(super) call_depth: u32,
    pub(super) pool: Pool,
    /// For tests: shares at random, whatever steps cost.
    pub(super) shake: Option<Arc<Shake>>,
    /// Whether the results were written.
    pub(super) succeeded: AtomicBool,
    desks: Box<[Desk<Strand>]>,
    ticks: AtomicU32,
}

// SAFETY: `plans` stands for a `&Plans`, which is `Sync`, and `results` is room for `Send` values.
unsafe impl Send for Run {}
// SAFETY: as above.
unsafe impl Sync for Run {}

/// Runs the first of `plans` to its end.
///
/// # Safety
/// As for [`Program::run`](crate::program::Program::run).
pub(crate) unsafe fn run(
    plans: &Plans,
    ports: &[*mut u8],
    pool: Pool,
    options: &Options,
) -> Result<(), Error> {
    let root = &plans.graphs[0];
    let (arguments, results) = ports.split_at(root.parameters.len());
    let barrier = Barrier::new(pool.threads > 1);
    let run = Arc::new(Run {
        plans: plans.into(),
        results: results.into(),
        signal: Signal::new(options, pool.threads),
        crew: Crew::new(pool.threads),
        call_depth: options.call_depth_or_default(),
        shake: options.shake.clone(),
        succeeded: AtomicBool::new(false),
        desks: (0..pool.threads)
            .map(|_| Desk::new(Strand::default(), barrier))
            .collect(),
        ticks: AtomicU32::new(0),
        pool,
    });
    (run.shake.iter()).for_each(|shake| Shake::count(&shake.straight, 1_u32));
    let memory = lock(&plans.spare)
        .take()
        .unwrap_or_else(|| Memory::new(root));
    // SAFETY: the memory is the root's, and the caller vouches for the arguments.
    let frame = unsafe { memory.begin(root, arguments, None) };
    // SAFETY: it has just begun.
    if let Err(error) = unsafe { frame.remake_literals() } {
        run.signal.end(error);
    }
    let mut whole = Stretch::new(frame, 0, root.len());
    if run.pool.threads > 1 {
        whole.watch(run.crew.now());
        run.serve_with_help(whole, plans.was_costly.load(Ordering::Relaxed));
        let costly = run.crew.now() >= COSTLY_RUN.max(COSTLY_STEP * u64::from(root.len()));
        plans.was_costly.store(costly, Ordering::Relaxed);
    } else {
        run.work(whole, true, false);
    }
    match run.succeeded.load(Ordering::Relaxed) {
        true => Ok(()),
        false => Err(run.signal.error().expect("a run that fails has an error")),
    }
}

impl Run {
    /// # Safety
    /// The result is used only while the user holds a frame, since the run cannot end until then.
    #[inline]
    pub(super) unsafe fn lent<'a>(&self) -> (&'a Plans, &'a [*mut u8]) {
        // SAFETY: `run` borrows both until the run has ended.
        unsafe { (self.plans.as_ref(), self.results.as_ref()) }
    }

    fn serve_with_help(self: &Arc<Self>, whole: Stretch, share_at_once: bool) {
        // Without a clock, work is only placed less promptly.
        let _ = timer::set(Instant::now() + TICK, self, |run| run.tick());
        if self.pool.includes_caller() {
            self.post_lookout();
        }
        let serves_pool = self.pool.includes_caller() && !pool::is_working();
        self.work(whole, true, share_at_once);
        let mut limit = Duration::ZERO;
        loop {
            if !self.crew.sleep(limit) {
                limit = match serves_pool {
                    true if rayon::yield_now() == Some(rayon::Yield::Executed) => Duration::ZERO,
                    true => 4 * NAP,
                    false => Duration::from_secs(3600),
                };
            } else if self.crew.is_over() {
                return;
            } else if let Some(stretch) = self.search(true) {
                self.work(stretch, true, false);
            }
        }
    }

    /// Works until stretches run out, and then returns the thread to rayon.
    fn help(self: Arc<Self>) {
        if pool::is_working() {
            // An operator waits beneath this job. The clock will send for another helper.
            return self.crew.decline();
        }
        if let Some(stretch) = self.search(false) {
            (self.shake.iter()).for_each(|shake| Shake::count(&shake.helped, 1_u32));
            self.work(stretch, false, false);
        }
    }

    /// Works until a search finds nothing, or the run is over.
    fn work(self: &Arc<Self>, first: Stretch, is_caller: bool, share_at_once: bool) {
        // A helper that has just been counted out may still be getting up from its desk.
        let mut desk = loop {
            match self.desks.iter().find_map(Desk::sit) {
                Some(desk) => break desk,
                None => yield_now(),
            }
        };
        desk.top = Some(first);
        if share_at_once {
            self.share(&mut desk, Plea::Regardless);
        }
        pool::set_working(true, || Worker::serve(self, desk, is_caller));
    }

    pub(super) fn search(self: &Arc<Self>, is_caller: bool) -> Option<Stretch> {
        let (found, summons) = self.crew.search(is_caller);
        self.obey(summons);
        found
    }

    #[inline]
    pub(super) fn obey(self: &Arc<Self>, Summons(summoned): Summons) {
        if summoned && self.pool.is_reachable() {
            let run = self.clone();
            self.pool.spawn(move || run.help());
        } else if summoned {
            self.crew.decline();
        }
    }

    pub(super) fn share(self: &Arc<Self>, strand: &mut Strand, plea: Plea) {
        strand.offer(plea, |stretch, cost| {
            let made_up = self.shake.as_ref().map(|shake| {
                Shake::count(&shake.shared, 1_u32);
                shake.cost(stretch.at as usize).as_nanos() as u64
            });
            self.obey(self.crew.share(stretch, made_up.or(cost)))
        });
    }

    /// Has each worker look up, and takes steps from those that have not since the last tick.
    fn tick(self: Arc<Self>) -> Option<Duration> {
        if self.crew.is_over() {
            return None;
        }
        self.obey(self.crew.stir());
        for desk in &self.desks {
            if desk.knock() && self.crew.is_hungry() {
                desk.intrude(|strand| self.share(strand, Plea::Regardless));
            }
        }
        let ticks = self.ticks.fetch_add(1, Ordering::Relaxed);
        Some(TICK * (ticks / 16).clamp(1, MOST_TICKS))
    }

    /// The clock cannot start a job in the caller's own pool, so one keeps coming back to look.
    fn post_lookout(self: &Arc<Self>) {
        let run = self.clone();
        self.pool.spawn(move || {
            if run.crew.is_over() {
                return;
            }
            run.obey(run.crew.summon());
            if rayon::yield_now() != Some(rayon::Yield::Executed) {
                std::thread::sleep(NAP);
            }
            run.post_lookout();
        });
    }
}
