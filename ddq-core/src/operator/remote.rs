//! Firings that wait for something outside the process, and hold no thread meanwhile.

use std::cell::Cell;
use std::time::{Duration, SystemTime};

use super::kernel::{Context, Outcome};
use super::signature::Placement;

/// A `Blocking` kernel whose firings are [`Trip`]s, in place of calls of `fire` and `emit`.
pub trait Remote {
    /// How many firings are worth having under way, where the rules allow several.
    fn lanes(&self) -> u32;

    /// Begins a firing without waiting. The trip must arrive, or the run never ends.
    ///
    /// # Safety
    /// The trip's state and ports are as [`Kernel`](super::kernel::Kernel) describes. Until it
    /// arrives they may only be read.
    unsafe fn depart(&self, trip: Trip);
}

/// What completes a trip, given its state and ports: it has the rights and duties of `Kernel::fire`.
/// It is called even if the run is ending. `None` says that it has changed nothing, which it may only then.
pub type Arrival = Box<dyn FnOnce(*mut u8, &[*mut u8], &mut Context) -> Option<Outcome> + Send>;

/// When a firing took place on another rank, by the clock there.
#[derive(Clone, Copy, Debug)]
pub struct Elsewhere {
    /// The rank that fired.
    pub rank: u32,
    /// When the firing began.
    pub start: SystemTime,
    /// How long it took.
    pub length: Duration,
}

/// The scheduler's side of a [`Trip`].
pub(crate) trait Departed: Send {
    fn state(&self) -> *mut u8;
    fn ports(&self) -> &[*mut u8];
    fn emits(&self) -> bool;
    fn is_ending(&self) -> bool;
    fn is_recorded(&self) -> bool;
    fn arrive(self: Box<Self>, arrival: Arrival, placement: Placement);
}

/// One firing of a [`Remote`] kernel.
pub struct Trip(pub(crate) Box<dyn Departed>);

impl Trip {
    /// The instance's state.
    pub fn state(&self) -> *mut u8 {
        self.0.state()
    }

    /// The inputs, then the outputs.
    pub fn ports(&self) -> &[*mut u8] {
        self.0.ports()
    }

    /// Whether it is the last emission of a starved operator.
    pub fn emits(&self) -> bool {
        self.0.emits()
    }

    /// Whether the run has failed or was cancelled.
    pub fn is_ending(&self) -> bool {
        self.0.is_ending()
    }

    /// Whether the run is recorded, and so wants to be told of [`Elsewhere`].
    pub fn is_recorded(&self) -> bool {
        self.0.is_recorded()
    }

    /// Says how to complete the firing.
    ///
    /// # Safety
    /// `arrival` keeps to the kernel's signature.
    pub unsafe fn turn_back(self, arrival: Arrival) -> Returned {
        Returned(self, arrival)
    }
}

/// A trip that only needs a thread.
#[must_use = "a trip must arrive"]
pub struct Returned(Trip, Arrival);

impl Returned {
    /// Has the firing completed on a thread of this kind.
    pub fn arrive(self, placement: Placement) {
        self.0.0.arrive(self.1, placement);
    }
}

/// What the caller's thread is to do when it has no job.
pub enum Idle {
    /// Sleep for at most this long.
    Nap(Duration),
    /// Complete a trip of its run.
    Complete(Returned),
}

thread_local!(static PROMPT: Cell<bool> = const { Cell::new(false) });

/// Called within a firing of a blocking operator, says that its next firing will be quick, as when
/// it has the next line in a buffer. What this one writes may then be published together with that.
#[inline]
pub fn next_firing_is_prompt() {
    PROMPT.set(true);
}

/// Whether that has been said on this thread since the last call.
#[inline]
pub(crate) fn take_promptness() -> bool {
    PROMPT.replace(false)
}
