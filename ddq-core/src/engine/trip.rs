//! Firings that wait for something outside the process, and hold no thread meanwhile.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::crew::{CALLER, Lane};
use super::run::{Job, Run};
use super::task::Task;
use super::worker::send_outside;
use crate::operator::kernel::{Context, Outcome};
use crate::operator::signature::Placement;

/// A `Blocking` kernel whose firings are [`Trip`]s, in place of calls of `fire` and `emit`.
pub trait Remote {
    /// How many firings are worth having under way, where the rules allow several.
    fn lanes(&self) -> u32;

    /// Begins a firing without waiting. The trip must arrive, or the run never ends.
    ///
    /// # Safety
    /// The trip's state and ports are as [`Kernel`](crate::operator::kernel::Kernel) describes. Until it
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

/// One firing of a [`Remote`] kernel.
pub struct Trip {
    pub(super) run: Arc<Run>,
    pub(super) task: Box<Task>,
}

impl Trip {
    /// The instance's state.
    pub fn state(&self) -> *mut u8 {
        self.task.state
    }

    /// The inputs, then the outputs.
    pub fn ports(&self) -> &[*mut u8] {
        &self.task.ports
    }

    /// Whether it is the last emission of a starved operator.
    pub fn emits(&self) -> bool {
        self.task.emits
    }

    /// Whether the run has failed or was cancelled.
    pub fn is_ending(&self) -> bool {
        self.run.signal.is_ending()
    }

    /// Whether the run is recorded, and so wants to be told of [`Elsewhere`].
    pub fn is_recorded(&self) -> bool {
        self.run.ledger.is_some()
    }

    /// Says how to complete the firing.
    ///
    /// # Safety
    /// `arrival` keeps to the kernel's signature.
    pub unsafe fn turn_back(mut self, arrival: Arrival) -> Returned {
        self.task.arrival = Some(arrival);
        Returned(self)
    }
}

/// A trip that only needs a thread.
#[must_use = "a trip must arrive"]
pub struct Returned(pub(super) Trip);

/// What the caller's thread is to do when it has no job.
pub enum Idle {
    /// Sleep for at most this long.
    Nap(Duration),
    /// Complete a trip of its run.
    Complete(Returned),
}

impl Returned {
    /// Has the firing completed on a thread of this kind.
    pub fn arrive(self, placement: Placement) {
        let Trip { run, task } = self.0;
        let unsent = match placement {
            Placement::Blocking | Placement::Async => send_outside(&run, task),
            Placement::Pool => Some(task),
            Placement::Home => {
                run.crew.push(CALLER, Lane::Home, Job::Task(task));
                run.crew.wake_caller();
                return;
            }
        };
        if let Some(task) = unsent {
            run.crew.push(CALLER, Lane::Ranked(0), Job::Task(task));
            run.call_for_help();
        }
    }
}
