//! The steps that one worker holds, and when it should give some of them up.

use std::collections::VecDeque;

use super::frame::{Block, Frame};

/// From this many nanoseconds a step on, sharing is worth a try.
const COSTLY: u64 = 50;

/// Less work than this, in nanoseconds, is over before a helper arrives.
const WORTH_SHARING: u64 = 20_000;

/// About what a ready set costs to set up, in nanoseconds a step.
const SET_UP: u64 = 2;

/// How many of the oldest calls are considered at a time.
const MOST_CONSIDERED: usize = 16;

/// A worker's block, and those that wait beneath it for calls to return.
#[derive(Default)]
pub(super) struct Stack {
    pub(super) top: Option<Block>,
    /// Frames on the way to `top` whose callers may hold steps that others could run, oldest first.
    pub(super) calls: VecDeque<Frame>,
}

/// Why a stack is asked for steps.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Plea {
    /// Only if they have been costly, up to this time.
    IfCostly(u64),
    Regardless,
    /// Every one, since its worker is about to leave.
    All,
}

impl Block {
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
            && (frame.shared().is_some() || frame.plan().dependencies().forks[self.at as usize])
    }
}

impl Stack {
    #[inline(always)]
    pub(super) fn stand_at(&mut self, step: u32) {
        if let Some(top) = &mut self.top {
            top.at = step;
        }
    }

    /// Offers its oldest blocks, which hide the most work, to `share`, with the cost of a
    /// step if it is known.
    ///
    /// No block is shared while an older one holds work back: its worker may leave the stack
    /// to whoever ends the shared frame, and that work would then be out of everyone's reach.
    pub(super) fn offer(&mut self, plea: Plea, mut share: impl FnMut(&mut Block, Option<u64>)) {
        let (mut passed_over, mut shared) = (0, 0);
        while passed_over < self.calls.len() {
            let callee = self.calls[passed_over];
            let (wanted, cost) = with_caller(callee, |caller| plea.judge(caller));
            passed_over += 1;
            if wanted {
                shared += self.settle(std::mem::take(&mut passed_over), cost, &mut share);
            }
            let has_enough = match plea {
                Plea::IfCostly(_) if shared > 0 => true,
                _ => passed_over + shared >= MOST_CONSIDERED && plea != Plea::All,
            };
            if has_enough {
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
        share: &mut impl FnMut(&mut Block, Option<u64>),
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

fn with_caller<T>(callee: Frame, visit: impl FnOnce(&mut Block) -> T) -> T {
    let cell = &callee.header().block;
    let mut caller = cell.get().expect("a call has a caller");
    let result = visit(&mut caller);
    cell.set(Some(caller));
    result
}

impl Plea {
    /// Whether it applies to a block, and what a step there costs.
    fn judge(self, block: &mut Block) -> (bool, Option<u64>) {
        match self {
            Self::IfCostly(now) => {
                let cost = block.cost(now);
                (cost.is_some(), cost)
            }
            Self::Regardless | Self::All => (true, None),
        }
    }
}
