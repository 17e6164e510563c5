//! The operator through which waves see and steer a rank's scheduler. It stays until all ranks are
//! done, so that each goes on polling until then.

use std::collections::HashSet;
use std::sync::Arc;

use ddq_core::Context;
use ddq_core::raw::{
    Frame, Kernel, ObjectId, Outcome, Placement, Remote, Signature, Trip, Waiting,
};

use super::fires_by_trips;
use crate::message::{Live, Report, Role};
use crate::station::{State, Station};

pub(crate) static SIGNATURE: Signature = Signature {
    name: "waves",
    placement: Placement::Blocking,
    can_finish: true,
    ..Signature::PLAIN
};

/// An operator of this rank's part.
pub(crate) struct Member {
    pub role: Role,
    pub reads: Vec<ObjectId>,
    pub outputs: Vec<ObjectId>,
}

pub(crate) struct Watch {
    pub station: Arc<Station>,
    /// By node. It is itself the one after them.
    pub members: Vec<Member>,
}

// SAFETY: it has no ports.
unsafe impl Kernel for Watch {
    fires_by_trips!();
}

impl Remote for Watch {
    fn inspect(&self, frame: &mut dyn Frame) {
        let (wants_report, abandoned) = {
            let waves = &mut self.station.lock().waves;
            (
                std::mem::take(&mut waves.wants_report),
                std::mem::take(&mut waves.abandoned),
            )
        };
        abandoned.into_iter().for_each(|node| frame.abandon(node));
        if wants_report {
            let mut live = frame.live();
            live.retain(|it| it.node < self.members.len());
            let state = &mut *self.station.lock();
            let report = self.report(&live, state);
            state.waves.add(&mut state.post, vec![report]);
        }
    }

    unsafe fn depart(&self, trip: Trip) {
        let park = |state: &mut State, trip| state.waves.park(&mut state.post, trip);
        // SAFETY: it may report done.
        unsafe {
            self.station.wait(trip, park, |station, _, _, _| {
                match station.lock().waves.is_finished {
                    true => Outcome::DONE,
                    false => Outcome::OK,
                }
            })
        }
    }
}

impl Watch {
    /// The scheduler takes a parked trip for a firing under way, so the station says which only wait.
    fn report(&self, live: &[Waiting], state: &mut State) -> Report {
        let members = || live.iter().map(|it| (it, &self.members[it.node]));
        let read: HashSet<_> = members().flat_map(|(_, member)| &member.reads).collect();
        let describe = |(waiting, member): (&Waiting, &Member)| {
            let (is_busy, passed) = match member.role {
                Role::Send(id) => {
                    let outlet = state.outlet(id).0;
                    (
                        waiting.is_busy && !outlet.awaits_credit(),
                        Some(outlet.passed),
                    )
                }
                Role::Receive(id) => {
                    let (inlet, post) = state.inlet(id);
                    // The scheduler cannot abandon an operator while that waits for a value.
                    if inlet.is_waiting() && !read.contains(&member.outputs[0]) {
                        inlet.cancel(post);
                    }
                    let (is_waiting, passed) = (inlet.is_waiting(), inlet.handed_on());
                    // Without room it cannot fire, not even to say that it is done.
                    let must_retire = inlet.has_ended() && !waiting.is_busy;
                    state
                        .waves
                        .abandoned
                        .extend(must_retire.then_some(waiting.node));
                    (must_retire || (waiting.is_busy && !is_waiting), passed)
                }
                Role::Operator(_) => (waiting.is_busy, None),
                Role::Service => return None,
            };
            let blocked =
                (waiting.blocked).map(|(reader, object)| (self.members[reader].role, object));
            Some(Live {
                role: member.role,
                is_busy,
                holds: waiting.holds && matches!(member.role, Role::Operator(_)),
                lacks: waiting.lacks.clone(),
                blocked,
                outputs: member.outputs.iter().map(|it| it.index()).collect(),
                passed,
            })
        };
        Report {
            live: members().filter_map(describe).collect(),
            rank: self.station.rank,
            messages: state.post.messages,
        }
    }
}
