//! Firings that hold no thread while they last: calls, futures and trips.
//!
//! A frame of either kind hands over the ports, and gets them back with an outcome.

use std::ptr::NonNull;
use std::sync::Arc;

use super::failure::{self, Calls};
use super::futures;
use super::observer::Place;
use super::run::Run;
use super::worker::Worker;
use crate::graph::draft::Holder;
use crate::operator::error::Cause;
use crate::operator::kernel::{Kernel, Outcome};
use crate::operator::remote::{Arrival, Departed, Trip};
use crate::operator::signature::Placement;
use crate::plan::Plans;

/// A frame, as a link in a chain of calls.
pub(super) trait Link {
    /// The call that it serves, unless it is the run's first.
    fn caller(&self) -> Option<Site>;
}

/// An operator in a frame that has not ended.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub(super) place: Place,
    pub(super) frame: NonNull<dyn Link>,
}

// SAFETY: it stands for a shared reference to a frame, which all of a run's threads may have.
unsafe impl Send for Site {}
// SAFETY: as above.
unsafe impl Sync for Site {}

impl Site {
    /// The call that its frame serves.
    pub(super) fn caller(self) -> Option<Self> {
        // SAFETY: a site is kept only by a firing or a call of its frame, which cannot end before that.
        unsafe { self.frame.as_ref() }.caller()
    }
}

/// A call and those that led to it, innermost first.
pub(super) fn calls(plans: &Plans, call: Option<Site>) -> impl Calls<'_> {
    std::iter::successors(call, |site| site.caller())
        .map(|site| (plans.draft(site.place.0), site.place.1))
}

impl Worker<'_> {
    /// Ends the run because an operator failed.
    #[cold]
    pub(super) fn fail(&self, site: Site, cause: Cause) {
        let (plans, (graph, node)) = (self.plans(), site.place);
        let calls = calls(plans, site.caller());
        let error = failure::failed(plans.draft(graph), Holder::State(node), cause, calls);
        self.run.signal.end(error);
    }
}

/// Takes back the ports. Without an outcome the firing has not touched them, and the run is ending.
pub(super) type Then = Box<dyn FnOnce(&mut Worker, Option<Outcome>) + Send>;

pub(super) struct Suspended {
    /// `None` for the call that is the whole run.
    pub(super) site: Option<Site>,
    /// How many calls lie between its frame and the first, and one more.
    pub(super) depth: u32,
    pub(super) state: *mut u8,
    /// The inputs, then the outputs.
    pub(super) ports: Vec<*mut u8>,
    /// It is the last emission of a starved operator.
    pub(super) emits: bool,
    pub(super) then: Then,
}

// SAFETY: its pointers are to states and values that are `Send`, and `Sync` where they are borrowed.
// Its frame keeps everyone else away from those that it changes.
unsafe impl Send for Suspended {}

impl Suspended {
    pub(super) fn root(ports: &[*mut u8], then: Then) -> Self {
        Self {
            site: None,
            depth: 0,
            state: std::ptr::null_mut(),
            ports: ports.to_vec(),
            emits: false,
            then,
        }
    }

    pub(super) fn operator(&self) -> Site {
        self.site.expect("only the whole run has no site")
    }

    /// Whether firings of this kernel are futures or trips.
    pub(super) fn is_needed(kernel: &dyn Kernel, placement: Placement, emits: bool) -> bool {
        placement.waits()
            && (kernel.remote().is_some() || (placement == Placement::Async && !emits))
    }

    /// Begins a call of the graph of this index.
    pub(super) fn call(self, worker: &mut Worker, callee: usize) {
        let (run, site) = (worker.run, self.operator());
        if self.depth > run.call_depth {
            let (plans, (graph, node)) = (worker.plans(), site.place);
            let calls = calls(plans, site.caller());
            (run.signal).end(failure::too_deep(
                plans.draft(graph),
                node,
                run.call_depth,
                calls,
            ));
        }
        if run.signal.is_ending() {
            return self.resume(worker, None);
        }
        (run.observer.iter()).for_each(|observer| observer.fired(site.place, 0));
        worker.continue_with(Box::new(move |worker| {
            (worker.run.begin)(worker, callee, self)
        }));
    }

    /// Begins a firing for which [`is_needed`](Self::is_needed) holds.
    pub(super) fn launch(self, run: &Arc<Run>, kernel: &dyn Kernel) {
        let Some(remote) = kernel.remote() else {
            return futures::spawn(run, kernel, self);
        };
        let away = Away {
            run: run.clone(),
            firing: self,
        };
        // SAFETY: the frame has set up the ports, and leaves them alone until it is resumed.
        unsafe { remote.depart(Trip(Box::new(away))) }
    }

    pub(super) fn resume(self, worker: &mut Worker, outcome: Option<Outcome>) {
        let then = self.then;
        worker.continue_with(Box::new(move |worker| then(worker, outcome)));
    }
}

/// A trip.
struct Away {
    run: Arc<Run>,
    firing: Suspended,
}

impl Departed for Away {
    fn state(&self) -> *mut u8 {
        self.firing.state
    }

    fn ports(&self) -> &[*mut u8] {
        &self.firing.ports
    }

    fn emits(&self) -> bool {
        self.firing.emits
    }

    fn arrive(self: Box<Self>, arrival: Arrival, placement: Placement) {
        let Self { run, firing } = *self;
        let complete = move |worker: &mut Worker| {
            let site = firing.operator();
            let start = worker.track.as_ref().map(|track| track.begin(site.place));
            let outcome = arrival(firing.state, &firing.ports, &mut worker.context);
            if outcome.is_some_and(Outcome::failed) {
                let cause = worker.context.take_cause();
                worker.fail(site, cause);
            }

            if let (Some(start), Some(track), Some(observer)) =
                (start, &worker.track, &worker.run.observer)
            {
                track.end(site.place, start..observer.now(), outcome.is_some().into());
            }
            (firing.then)(worker, outcome);
        };
        run.post(placement, Box::new(complete));
    }
}
