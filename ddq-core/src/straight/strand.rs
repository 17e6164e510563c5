//! The steps that one worker holds, and when it should give some of them up.

use std::collections::VecDeque;

use super::frame::Frame;

/// From this many nanoseconds a step on, sharing is worth a try.
const COSTLY: u64 = 50;

/// Less work than this, in nanoseconds, is over before a helper arrives.
const WORTH_SHARING: u64 = 20_000;

/// About what a board costs to set up, in nanoseconds a step.
const SET_UP: u64 = 2;

/// How many of the oldest calls are considered at a time.
const MOST_CONSIDERED: usize = 16;

/// The sole right to run the steps `at..end` of a frame, having run `start..at`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Stretch {
    pub(super) frame: Frame,
    pub(super) at: u32,
    pub(super) end: u32,
    pub(super) start: u32,
    /// Where it stood at `seen_when`, in nanoseconds into the run, unless that is 0.
    seen_at: u32,
    seen_when: u64,
}

/// A worker's stretch, and those that wait beneath it for calls to return.
#[derive(Default)]
pub(super) struct Strand {
    pub(super) top: Option<Stretch>,
    /// Frames on the way to `top` whose callers may hold steps that others could run, oldest first.
    pub(super) calls: VecDeque<Frame>,
}

/// Why a strand is asked for steps.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Plea {
    /// Only if they have been costly, up to this time.
    IfCostly(u64),
    Regardless,
}

impl Stretch {
    #[inline]
    pub(super) fn new(frame: Frame, start: u32, end: u32) -> Self {
        Self {
            frame,
            start,
            at: start,
            end,
            seen_at: start,
            seen_when: 0,
        }
    }

    /// A copy that does not read the fields just written, which would stall the processor.
    #[inline(always)]
    pub(super) fn copy_standing_at(&self, frame: Frame, at: u32) -> Self {
        Self { frame, at, ..*self }
    }

    /// Starts to measure its steps.
    pub(super) fn watch(&mut self, now: u64) {
        (self.seen_at, self.seen_when) = (self.at, now.max(1));
    }

    /// What a step has cost lately, if that makes the rest worth sharing.
    fn cost(&mut self, now: u64) -> Option<u64> {
        let (elapsed, left) = (
            now.saturating_sub(self.seen_when),
            u64::from(self.end - self.at),
        );
        if self.seen_when != 0 && elapsed < WORTH_SHARING / 2 + SET_UP * left {
            return None;
        }
        let cost =
            (self.seen_when != 0).then(|| elapsed / u64::from(self.at - self.seen_at).max(1));
        self.watch(now);
        cost.filter(|&cost| cost >= COSTLY && cost.saturating_mul(left) >= WORTH_SHARING)
    }

    /// Whether others might find work if it kept only the step that it stands at.
    fn holds_back_work(&self) -> bool {
        let frame = self.frame;
        self.at < self.end
            && (frame.header().board.get().is_some()
                || frame.plan().dependencies().forks[self.at as usize])
    }
}

impl Strand {
    #[inline(always)]
    pub(super) fn stand_at(&mut self, step: u32) {
        if let Some(top) = &mut self.top {
            top.at = step;
        }
    }

    /// Offers its oldest stretches, which hide the most work, to `share`, with the cost of a
    /// step if it is known.
    ///
    /// No stretch is shared while an older one holds work back: its worker may leave the strand
    /// to whoever ends the shared frame, and that work would then be out of everyone's reach.
    pub(super) fn offer(&mut self, plea: Plea, mut share: impl FnMut(&mut Stretch, Option<u64>)) {
        let (mut passed_over, mut shared) = (0, 0);
        while passed_over < self.calls.len() {
            let callee = self.calls[passed_over];
            let (wanted, cost) = with_caller(callee, |caller| plea.judge(caller));
            passed_over += 1;
            if wanted {
                shared += self.settle(std::mem::take(&mut passed_over), cost, &mut share);
            }
            if passed_over + shared >= MOST_CONSIDERED || (shared > 0 && plea != Plea::Regardless) {
                return;
            }
        }
        let Some(mut top) = self.top else { return };
        if let (true, cost) = plea.judge(&mut top)
            && top.holds_back_work()
        {
            self.settle(passed_over, None, &mut share);
            share(&mut top, cost);
        }
        self.top = Some(top);
    }

    /// Shares what the oldest `count` calls hold back, and returns how many held anything.
    /// `cost` is that of the last.
    fn settle(
        &mut self,
        count: usize,
        cost: Option<u64>,
        share: &mut impl FnMut(&mut Stretch, Option<u64>),
    ) -> usize {
        let shared = (self.calls.drain(..count).zip(1..)).filter(|&(callee, nth)| {
            with_caller(callee, |caller| {
                let holds = caller.holds_back_work();
                holds.then(|| share(caller, cost.filter(|_| nth == count)));
                holds
            })
        });
        shared.count()
    }
}

fn with_caller<T>(callee: Frame, visit: impl FnOnce(&mut Stretch) -> T) -> T {
    let cell = &callee.header().caller;
    let mut caller = cell.get().expect("a call has a caller");
    let result = visit(&mut caller);
    cell.set(Some(caller));
    result
}

impl Plea {
    /// Whether it applies to a stretch, and what a step there costs.
    fn judge(self, stretch: &mut Stretch) -> (bool, Option<u64>) {
        match self {
            Self::IfCostly(now) => {
                let cost = stretch.cost(now);
                (cost.is_some(), cost)
            }
            Self::Regardless => (true, None),
        }
    }
}
