//! Firings that wait for something outside the process, and hold no thread meanwhile.

use std::cell::Cell;
use std::time::Duration;

use super::kernel::{Context, Outcome};
use super::signature::Placement;

/// A `Blocking` kernel whose firings are [`Trip`]s, in place of calls of `fire` and `emit`.
pub trait Remote {
    /// How many firings are worth having under way, where the rules allow several.
    fn lanes(&self) -> u32 {
        1
    }

    /// Whether `fire` is to be tried first, on any thread. Only a firing that says
    /// [`Outcome::WOULD_WAIT`] then becomes a trip, and the others can be batched and swept.
    /// Such a kernel only borrows its inputs. In a fire-once graph each firing is a trip all the same.
    fn is_polled(&self) -> bool {
        false
    }

    /// Called before each task or sweep of it starts, with the frame locked. No trip may arrive from here.
    fn inspect(&self, _frame: &mut dyn Frame) {}

    /// Begins a firing without waiting. The trip must arrive, or the run never ends.
    ///
    /// # Safety
    /// The trip's state and ports are as [`Kernel`](super::kernel::Kernel) describes. Until it
    /// arrives they may only be read.
    unsafe fn depart(&self, trip: Trip);
}

/// The run of one graph, as a [`Remote`] kernel in it sees it. Nodes and objects go by their indices.
pub trait Frame {
    /// The operators that have not retired.
    fn live(&mut self) -> Vec<Waiting>;

    /// Whether an operator has retired.
    fn has_retired(&self, node: usize) -> bool;

    /// Retires an operator as abandoned, once it has no firing under way.
    fn abandon(&mut self, node: usize);
}

/// What keeps a live operator from firing.
#[derive(Clone)]
pub struct Waiting {
    /// The operator.
    pub node: usize,
    /// It is firing, or may be about to fire or retire.
    pub is_busy: bool,
    /// It has something to emit at its end, which keeps it out of a set that starves itself.
    pub holds: bool,
    /// The inputs that have no value for its next firing.
    pub lacks: Vec<usize>,
    /// A reader that must first read this object, or if that is a constant, retire.
    pub blocked: Option<(usize, usize)>,
}

/// What completes a trip, given its state and ports: it has the rights and duties of `Kernel::fire`.
/// It is called even if the run is ending. `None` says that it has changed nothing, which it may only then.
pub type Arrival = Box<dyn FnOnce(*mut u8, &[*mut u8], &mut Context) -> Option<Outcome> + Send>;

/// The scheduler's side of a [`Trip`].
pub(crate) trait Departed: Send {
    fn state(&self) -> *mut u8;
    fn ports(&self) -> &[*mut u8];
    fn emits(&self) -> bool;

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
