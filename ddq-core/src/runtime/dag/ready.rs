//! Deals out the steps of a frame that several workers share. It knows nothing of threads.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::plan::dag::Dependencies;

/// Set in a step's count of waits once it is in a block.
const TAKEN: u32 = 1 << 31;

/// A block of this many nanoseconds makes the cost of taking it negligible.
const GRAIN: u64 = 20_000;

/// The least time over which the pace is measured.
const WINDOW: u64 = 50_000;

/// Where steps end less than this many nanoseconds apart, sharing them may cost more than it gains.
const FINE: u64 = 2_000;

/// Sharing ends after this many windows in a row without a gain. A helper takes one or two to arrive.
const PATIENCE: u32 = 3;

const LONGEST_PAUSE: u64 = 100_000_000;

/// What every block changes comes first, and fits one cache line.
#[repr(C, align(64))]
pub(super) struct ReadySet {
    /// Each ready step is here, or directly behind a ready one that is as urgent. Some are stale.
    queue: Queue,
    ready: u32,
    /// Steps that are in blocks.
    under_way: u32,
    /// Steps that have not ended.
    left: u32,
    /// Blocks that may end before the clock is read again.
    unwatched: u32,
    /// All steps before this one are taken.
    first: u32,
    threads: u32,
    /// Steps that may wait for long. While there are some, the others go on spreading.
    suspended: u32,
    mode: Mode,
    abandoned: bool,
    pace: Pace,
    /// By step, how many of those that it comes after have not ended.
    waits: Vec<u32>,
}

/// A step and its urgency.
type Entry = (u32, Reverse<u32>);

/// A heap that keeps its top apart. Mostly there is no more, and then no other memory is touched.
#[derive(Default)]
struct Queue {
    top: Option<Entry>,
    rest: BinaryHeap<Entry>,
}

impl Queue {
    #[inline]
    fn push(&mut self, entry: Entry) {
        match self.top.replace(entry) {
            Some(old) if old != entry => {
                self.top = Some(old.max(entry));
                self.rest.push(old.min(entry));
            }
            _ => {}
        }
    }

    #[inline]
    fn pop(&mut self) -> Option<Entry> {
        std::mem::replace(&mut self.top, self.rest.pop())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Spread,
    /// Workers leave as their blocks end.
    Gathering,
    /// The last one takes blocks as long as can be.
    Alone,
}

/// Times are in nanoseconds.
#[derive(Default)]
struct Pace {
    /// The most steps in a block.
    longest: u32,
    /// When the window began, and how many steps were left.
    window: (u64, u32),
    /// What a step took on one thread, or 0.
    alone: u64,
    losses: u32,
    /// How far apart steps ended when sharing lost. Unless one thread proves slower than that,
    /// sharing is not tried again before a pause, which grows with each loss.
    lost_at: u64,
    not_before: u64,
    pause: u64,
}

impl ReadySet {
    /// For a frame whose steps are all in one block.
    pub(super) fn new(dependencies: &Dependencies, threads: usize) -> Self {
        let waits: Vec<_> = dependencies
            .waits
            .iter()
            .map(|waits| waits | TAKEN)
            .collect();
        let count = waits.len() as u32;
        Self {
            waits,
            queue: Queue::default(),
            ready: 0,
            under_way: count,
            left: count,
            first: count,
            threads: threads as u32,
            suspended: 0,
            mode: Mode::Alone,
            abandoned: false,
            unwatched: 0,
            pace: Pace::default(),
        }
    }

    /// Whether sharing lost too recently to be tried again on steps of this cost.
    pub(super) fn is_wary(&self, cost: u64, now: u64) -> bool {
        now < self.pace.not_before && cost < self.pace.lost_at + self.pace.lost_at / 4
    }

    /// Takes back steps that have not started, and spreads from now on. `cost` is a step's.
    pub(super) fn give_back(
        &mut self,
        order: &Dependencies,
        steps: Range<u32>,
        cost: Option<u64>,
        now: u64,
    ) {
        self.under_way -= steps.len() as u32;
        self.first = self.first.min(steps.start);
        for step in steps {
            self.waits[step as usize] &= !TAKEN;
            if self.waits[step as usize] == 0 {
                self.add_ready(order, step);
            }
        }
        (self.mode, self.unwatched) = (Mode::Spread, 0);
        self.pace = Pace {
            longest: cost.map_or(1, steps_in_grain),
            window: (now, self.left),
            alone: cost.unwrap_or(0),
            losses: 0,
            ..self.pace
        };
    }

    pub(super) fn count_suspended(&mut self, change: i32) {
        self.suspended = self.suspended.wrapping_add_signed(change);
        if change > 0 {
            self.mode = Mode::Spread;
        }
    }

    pub(super) fn is_spread(&self) -> bool {
        self.mode == Mode::Spread && self.threads > 1
    }

    #[inline]
    pub(super) fn end(&mut self, order: &Dependencies, steps: Range<u32>) {
        self.under_way -= steps.len() as u32;
        self.left -= steps.len() as u32;
        if self.left == 0 {
            return;
        }
        for step in steps {
            for &next in order.successors(step) {
                self.waits[next as usize] -= 1;
                if self.waits[next as usize] == 0 {
                    self.add_ready(order, next);
                }
            }
        }
    }

    /// For a run that is ending: nothing more will be taken.
    pub(super) fn abandon(&mut self, steps: Range<u32>) {
        self.under_way -= steps.len() as u32;
        self.left = self.under_way;
        self.abandoned = true;
    }

    pub(super) fn is_idle(&self) -> bool {
        self.under_way == 0
    }

    pub(super) fn is_finished(&self) -> bool {
        self.left == 0
    }

    /// Whether [`take`](Self::take) would give something. That is so if nothing is under way,
    /// unless the frame is finished.
    #[inline]
    pub(super) fn has_work(&self) -> bool {
        self.ready > 0 && !self.abandoned && (self.mode == Mode::Spread || self.under_way == 0)
    }

    /// The next block, if there [is work](Self::has_work).
    #[inline]
    pub(super) fn take(&mut self, order: &Dependencies) -> Range<u32> {
        let steps = match self.mode {
            Mode::Spread => self.fair_share(order),
            Mode::Gathering | Mode::Alone => self.all_in_order(),
        };
        for waits in &mut self.waits[steps.start as usize..steps.end as usize] {
            self.ready -= u32::from(*waits == 0);
            *waits |= TAKEN;
        }
        self.under_way += steps.len() as u32;
        if self.waits.get(steps.end as usize) == Some(&0) {
            self.enqueue(order, steps.end);
        }
        steps
    }

    /// The most urgent step, with ready ones behind it and those that only continue them.
    #[inline]
    fn fair_share(&mut self, order: &Dependencies) -> Range<u32> {
        let mut queued = std::iter::from_fn(|| self.queue.pop()).map(|(_, Reverse(step))| step);
        let start = (queued.find(|&step| self.waits[step as usize] == 0)).expect("a step is ready");
        let mut share = (self.ready + self.under_way).div_ceil(self.threads) - 1;
        let mut end = start + 1;
        while end - start < self.pace.longest {
            match self.waits.get(end as usize) {
                Some(0) if share > 0 => share -= 1,
                Some(1) if order.successors(end - 1).first() == Some(&end) => {}
                _ => break,
            }
            end += 1;
        }
        start..end
    }

    /// With nothing under way, the first steps that are left can simply be run in order.
    fn all_in_order(&mut self) -> Range<u32> {
        let run = |from: u32, bit: u32| {
            let rest = self.waits[from as usize..].iter();
            from + rest.take_while(|&&waits| waits & TAKEN == bit).count() as u32
        };
        let start = run(self.first, TAKEN);
        self.first = run(start, 0);
        self.mode = Mode::Alone;
        start..self.first
    }

    #[inline]
    fn add_ready(&mut self, order: &Dependencies, step: u32) {
        self.ready += 1;
        let covered = step.checked_sub(1).is_some_and(|before| {
            self.waits[before as usize] == 0
                && self.urgency(order, before) >= self.urgency(order, step)
        });
        if !covered {
            self.enqueue(order, step);
        }
    }

    #[inline]
    fn enqueue(&mut self, order: &Dependencies, step: u32) {
        self.queue.push((self.urgency(order, step), Reverse(step)));
    }

    /// The order as written keeps few values alive. A step overtakes it if the path that starts
    /// there would otherwise be left to run alone at the end.
    #[inline]
    fn urgency(&self, order: &Dependencies, step: u32) -> u32 {
        let path = order.heights[step as usize].saturating_mul(2 * self.threads);
        path.max(self.waits.len() as u32 - step)
    }

    /// Adapts to the pace at which steps have ended.
    #[inline]
    pub(super) fn review(&mut self, now: impl FnOnce() -> u64) {
        match self.unwatched.checked_sub(1) {
            Some(unwatched) => self.unwatched = unwatched,
            None if self.mode == Mode::Spread => self.measure(now()),
            None => {}
        }
    }

    fn measure(&mut self, now: u64) {
        let pace = &mut self.pace;
        self.unwatched = pace.longest.min(32) - 1;
        let elapsed = now.saturating_sub(pace.window.0);
        if elapsed < WINDOW {
            return;
        }
        let apart = elapsed / u64::from(pace.window.1 - self.left).max(1);
        let cost = apart * u64::from(self.threads);
        pace.window = (now, self.left);
        pace.longest = steps_in_grain(cost);
        // A gain too good to be true means that the steps have become cheap.
        if apart >= FINE || (apart < pace.alone && pace.alone <= 2 * cost) {
            (pace.losses, pace.pause) = (0, pace.pause / 2);
            return;
        }
        pace.losses += 1;
        if pace.losses >= PATIENCE && self.suspended == 0 {
            pace.pause = (4 * pace.pause).clamp(20 * WINDOW, LONGEST_PAUSE);
            (pace.lost_at, pace.not_before) = (apart, now + pace.pause);
            self.mode = Mode::Gathering;
        }
    }
}

fn steps_in_grain(cost: u64) -> u32 {
    (GRAIN / cost.max(1)).max(1) as u32
}
