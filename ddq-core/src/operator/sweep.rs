//! Firing a region of cheap operators in a fixed order, with all of its state in one word.
//!
//! Each reader of a consumable object has a bit, set while it has a value to read. The scheduler
//! turns the firing rules into masks over that word, so the code here knows no rule, and serves the
//! interpreter and the code that `ddq!` compiles alike.

use std::mem::MaybeUninit;

use crate::operator::kernel::{Context, Kernel, Outcome};
use crate::operator::signal::Pulse;

/// Code that `ddq!` compiled for some operators. It has this shape:
///
/// ```text
/// let mut x = MaybeUninit::<X>::uninit();
/// let px = sweep.load(0, X_IS_COPY, &mut x);                    // and so on, for each object
/// sweep.run(|turn| {
///     turn.step(0, &kernel, &[px, py], OUTPUTS);                // and so on, for each operator
/// });
/// sweep.store(0, X_IS_COPY, &x);
/// ```
pub type Fused = dyn Fn(&mut Sweep) + Send + Sync;

/// Set in the word when the scheduler must take over. No step fires while it is.
pub(crate) const HALT: u64 = 1 << 63;

/// The most outputs that a swept operator can have.
pub(crate) const MAX_OUTPUTS: usize = 4;

/// The most operators in one sweep.
pub(crate) const MAX_STEPS: usize = 32;

/// The largest value that is worth keeping in a local variable.
const MAX_LOCAL: usize = 64;

/// One operator's rules as masks, and the record of its latest firing.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    /// It can fire when `word & care == want`.
    pub(crate) care: u64,
    pub(crate) want: u64,
    /// The bits that flip when it consumes its inputs.
    pub(crate) consume: u64,
    /// The bits that are set when it writes each output.
    pub(crate) fill: [u64; MAX_OUTPUTS],
    pub(crate) state: *mut u8,
    /// It touches a value that is not `Copy`, whose owner must be tracked.
    pub(crate) tracked: bool,
    /// The number of its latest firing among all of the sweep's, or 0.
    pub(crate) stamp: u64,
    pub(crate) firings: u64,
    pub(crate) outcome: Outcome,
}

impl Step {
    pub(crate) const DISABLED: Self = Self {
        care: 0,
        want: 1,
        consume: 0,
        fill: [0; MAX_OUTPUTS],
        state: std::ptr::null_mut(),
        tracked: false,
        stamp: 0,
        firings: 0,
        outcome: Outcome::OK,
    };
}

/// Where an object's value is during a sweep.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    /// Null if no enabled step touches it.
    pub(crate) place: *mut u8,
    /// An enabled step writes it, so nothing outside the sweep can see it.
    pub(crate) written: bool,
}

/// Keeps account of values that are not `Copy`, around the firings that touch them.
pub(crate) trait Tracker {
    /// Returns [`Outcome::OK`] if the firing may go ahead.
    fn before(&mut self, step: usize, context: &mut Context) -> Outcome;
    fn after(&mut self, step: usize, word: u64, outcome: Outcome);
}

/// One stretch of turns over up to 32 operators.
pub struct Sweep<'a> {
    pub(crate) steps: &'a mut [Step; MAX_STEPS],
    pub(crate) slots: &'a [Slot],
    pub(crate) tracker: &'a mut dyn Tracker,
    pub(crate) context: &'a mut Context,
    pub(crate) word: u64,
    /// Firings so far.
    pub(crate) firings: u64,
    /// It stops after the turn in which `firings` reaches this.
    pub(crate) budget: u64,
    /// It also stops at the next heartbeat.
    pub(crate) pulse: Pulse<'a>,
}

/// One pass over a sweep's operators.
pub struct Turn<'a> {
    steps: &'a mut [Step; MAX_STEPS],
    tracker: &'a mut dyn Tracker,
    context: &'a mut Context,
    word: u64,
    firings: u64,
}

impl Sweep<'_> {
    /// The place to use for an object: `local`, if the value is small and `Copy`, or else its own.
    ///
    /// # Safety
    /// `T` is the object's type, and is `Copy` if `copy` says so.
    #[inline(always)]
    pub unsafe fn load<T>(&self, object: usize, copy: bool, local: &mut MaybeUninit<T>) -> *mut u8 {
        let place = self.slots[object].place;
        if !copy || size_of::<T>() > MAX_LOCAL {
            return place;
        }
        if !place.is_null() {
            // SAFETY: the place is room for a `T` that nothing else is writing.
            *local = unsafe { place.cast::<MaybeUninit<T>>().read() };
        }
        local.as_mut_ptr().cast()
    }

    /// Puts back what [`load`](Self::load) took.
    ///
    /// # Safety
    /// The arguments are those given to `load`.
    #[inline(always)]
    pub unsafe fn store<T>(&self, object: usize, copy: bool, local: &MaybeUninit<T>) {
        let slot = self.slots[object];
        if copy && size_of::<T>() <= MAX_LOCAL && slot.written {
            // SAFETY: the place is room for a `T` that only this sweep can see.
            unsafe {
                slot.place
                    .cast::<MaybeUninit<T>>()
                    .write(std::ptr::read(local))
            };
        }
    }

    /// Takes turns until nothing fires, the budget is spent or the scheduler calls.
    #[inline(always)]
    pub fn run(&mut self, mut take_turn: impl FnMut(&mut Turn)) {
        let (budget, pulse) = (self.budget, self.pulse);
        let mut turn = Turn {
            steps: self.steps,
            tracker: self.tracker,
            context: self.context,
            word: self.word,
            firings: self.firings,
        };
        loop {
            let before = turn.firings;
            take_turn(&mut turn);
            if turn.firings == before || turn.firings >= budget || pulse.has_beaten() {
                break;
            }
        }
        (self.word, self.firings) = (turn.word, turn.firings);
    }
}

impl Turn<'_> {
    /// Fires the operator of this index if its rules allow. The last `outputs` of `ports` are its outputs.
    ///
    /// # Safety
    /// `kernel` is that operator's, and `ports` are the places of its inputs and outputs.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn step<K: Kernel + ?Sized>(
        &mut self,
        index: usize,
        kernel: &K,
        ports: &[*mut u8],
        outputs: usize,
    ) {
        let step = &mut self.steps[index];
        if self.word & step.care != step.want {
            return;
        }
        // Stamped first, so that a panic can be traced to its operator.
        self.firings += 1;
        step.stamp = self.firings;
        step.firings += 1;
        if step.tracked {
            step.outcome = self.tracker.before(index, self.context);
            if step.outcome.failed() {
                self.word |= HALT;
                return;
            }
        }
        // SAFETY: the masks say that every input holds a value and every output has room.
        let outcome = unsafe { kernel.fire(step.state, ports, self.context) };
        step.outcome = outcome;
        if !outcome.kept() {
            self.word ^= step.consume;
        }
        for output in 0..outputs.min(MAX_OUTPUTS) {
            if outcome.wrote(output) {
                self.word |= step.fill[output];
            }
        }
        if outcome.done() || outcome.failed() {
            self.word |= HALT;
        }
        if step.tracked {
            self.tracker.after(index, self.word, outcome);
        }
    }

    /// The same for a kernel that is polled. Returns whether it would have had to wait,
    /// which counts for nothing. One that has a value to pass on then halts the sweep.
    ///
    /// # Safety
    /// As for [`step`](Self::step).
    #[inline]
    pub(crate) unsafe fn poll(
        &mut self,
        index: usize,
        kernel: &dyn Kernel,
        ports: &[*mut u8],
        outputs: usize,
    ) -> bool {
        let (word, Step { stamp, outcome, .. }) = (self.word, self.steps[index]);
        // SAFETY: the promise is the same.
        unsafe { self.step(index, kernel, ports, outputs) };
        let step = &mut self.steps[index];
        if step.outcome != Outcome::WOULD_WAIT {
            return false;
        }
        (step.stamp, step.outcome) = (stamp, outcome);
        step.firings -= 1;
        self.firings -= 1;
        if ports.len() == outputs {
            self.word = word;
        }
        true
    }
}
