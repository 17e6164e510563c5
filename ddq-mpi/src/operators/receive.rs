//! The end of a channel: a source that stands for the writers on another rank.

use std::sync::Arc;

use ddq_core::Context;
use ddq_core::raw::{Fill, Kernel, Outcome, Output, Placement, Remote, Signature, Trip, ValueType};

use super::fires_by_trips;
use crate::codec::Kind;
use crate::message::ChannelId;
use crate::station::{Parcel, State, Station};

pub(crate) static SIGNATURE: Signature = Signature {
    name: "receive",
    outputs: &[Output {
        name: "value",
        fill: Fill::Fresh,
    }],
    placement: Placement::Blocking,
    stateful: true,
    can_finish: true,
    can_skip: true,
    can_fail: true,
    ..Signature::PLAIN
};

#[derive(Clone)]
pub(crate) struct Receive {
    pub station: Arc<Station>,
    pub channel: ChannelId,
    pub kind: Kind,
}

/// The state. It is dropped when the operator retires, which the sender must know.
struct Receiving(Receive);

impl Drop for Receiving {
    fn drop(&mut self) {
        let mut state = self.0.station.lock();
        let (inlet, post) = state.inlet(self.0.channel);
        inlet.cancel(post);
    }
}

// SAFETY: it writes a value of the kind's type, or else skips.
unsafe impl Kernel for Receive {
    fires_by_trips!();

    fn state_type(&self) -> Option<ValueType> {
        Some(ValueType::of::<Receiving>())
    }

    unsafe fn init_state(&self, state: *mut u8) {
        // SAFETY: it is empty room for one.
        unsafe { state.cast::<Receiving>().write(Receiving(self.clone())) }
    }
}

impl Remote for Receive {
    fn lanes(&self) -> u32 {
        1
    }

    unsafe fn depart(&self, trip: Trip) {
        let park = |state: &mut State, trip| {
            let (inlet, post) = state.inlet(self.channel);
            inlet.park(post, trip)
        };
        // SAFETY: the state is a `Receiving`, and the port is room for the type that was sent.
        unsafe {
            self.station
                .wait(trip, park, |station, state, ports, context| {
                    let Receive { channel, kind, .. } = &(*state.cast::<Receiving>()).0;
                    let parcel = station.lock().inlet(*channel).0.take();
                    match parcel {
                        None => return Outcome::DONE | Outcome::SKIP_ALL,
                        Some(Parcel::Value(value)) => value.move_to(ports[0]),
                        Some(Parcel::Bytes(bytes)) => {
                            if let Err(cause) = kind.decode(&bytes, ports[0]) {
                                return context.fail(cause);
                            }
                        }
                    }
                    Outcome::OK
                })
        }
    }
}
