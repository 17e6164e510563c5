//! The start of a channel: a reader that stands for the readers on another rank.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, PoisonError};

use ddq_core::Context;
use ddq_core::raw::{
    Access, Frame, Input, Kernel, Outcome, Placement, Remote, Signature, Trip, intern,
};

use super::fires_by_trips;
use crate::codec::Kind;
use crate::message::ChannelId;
use crate::plan::Flow;
use crate::station::{State, Station};

pub(crate) struct Send {
    pub station: Arc<Station>,
    pub channel: ChannelId,
    /// `None` if the readers only wait for the value.
    pub kind: Option<Kind>,
    /// If it is in a loop that can be abandoned, the readers of that loop here that may be live.
    pub exits: Mutex<Vec<usize>>,
}

impl Send {
    /// In lockstep it is a generator of nothing, since a generator reads its input only when it ends.
    pub fn signature(&self, flow: Flow) -> &'static Signature {
        let access = if self.kind.is_some() {
            Access::Borrow
        } else {
            Access::Wait
        };
        intern(Signature {
            name: "send",
            inputs: intern([Input {
                name: "value",
                access,
            }]),
            placement: Placement::Blocking,
            generator: flow == Flow::Lockstep,
            can_finish: flow == Flow::Lockstep,
            can_fail: true,
            emits_at_end: true,
            ..Signature::PLAIN
        })
    }
}

// SAFETY: it only looks at its input, which it keeps only in lockstep.
unsafe impl Kernel for Send {
    fires_by_trips!();

    /// Its last emission closes the channel. A failed run has none, so no reader takes that for the end.
    unsafe fn holds(&self, _: *mut u8) -> bool {
        self.station.lock().outlet(self.channel).0.is_open()
    }
}

impl Remote for Send {
    fn lanes(&self) -> u32 {
        1
    }

    /// A loop must not race on while the waves find out whether it is abandoned. So when its last
    /// reader here has retired, the channel pauses until they have.
    fn inspect(&self, frame: &mut dyn Frame) {
        let mut exits = self.exits.lock().unwrap_or_else(PoisonError::into_inner);
        while exits.pop_if(|exit| frame.has_retired(*exit)).is_some() {
            if exits.is_empty() {
                self.station.lock().outlet(self.channel).0.pause();
            }
        }
    }

    unsafe fn depart(&self, trip: Trip) {
        let (station, id) = (&self.station, self.channel);
        // SAFETY: the input has the kind's type, and stays until the trip arrives.
        unsafe {
            if trip.emits() {
                let close = |state: &mut State, trip| {
                    let (outlet, post) = state.outlet(id);
                    outlet.close(post, trip)
                };
                return station.wait(trip, close, |_, _, _, _| Outcome::OK);
            }
            let nothing = Ok(Cow::Borrowed(&[][..]));
            match (self.kind.as_ref()).map_or(nothing, |kind| kind.encode(trip.ports()[0])) {
                Ok(bytes) => {
                    let send = |state: &mut State, trip| {
                        let (outlet, post) = state.outlet(id);
                        if outlet.send(post, bytes, trip) {
                            state.transferring.push(id);
                        }
                    };
                    station.wait(trip, send, move |it, _, _, _| {
                        it.lock().outlet(id).0.outcome()
                    })
                }
                Err(cause) => station.fail_trip(trip, cause),
            }
        }
    }
}
