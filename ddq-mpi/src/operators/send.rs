//! The start of a channel: a reader that stands for the readers on another rank.
//!
//! A value leaves at once if there is credit for it. A firing becomes a trip if there is none, or
//! if the value is so long that it is better sent from where it lies.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, PoisonError};

use ddq_core::Context;
use ddq_core::raw::{
    Access, Batch, Cause, Frame, Input, Kernel, Outcome, Placement, Remote, Signature, Trip, intern,
};

use crate::chunk::Packed;
use crate::codec::Kind;
use crate::message::ChannelId;
use crate::plan::Flow;
use crate::station::{State, Station};
use crate::wire::SHORT;

pub(crate) struct Send {
    pub station: Arc<Station>,
    pub channel: ChannelId,
    pub flow: Flow,
    /// `None` if the readers only wait for the value.
    pub kind: Option<Kind>,
    /// If it is in a loop that can be abandoned, the readers of that loop here that may be live.
    pub exits: Mutex<Vec<usize>>,
}

impl Send {
    /// In lockstep it is a generator of nothing, since a generator reads its input only when it ends.
    pub fn signature(&self) -> &'static Signature {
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
            generator: self.flow == Flow::Lockstep,
            can_finish: self.flow == Flow::Lockstep,
            can_fail: true,
            emits_at_end: true,
            ..Signature::PLAIN
        })
    }

    /// # Safety
    /// `value` is this operator's input, and stays as it is while the bytes are used.
    #[inline]
    unsafe fn encode<'a>(&self, value: *const u8) -> Result<Cow<'a, [u8]>, Cause> {
        // SAFETY: the input has the kind's type.
        (self.kind.as_ref()).map_or(Ok(Cow::Borrowed(&[])), |kind| unsafe { kind.encode(value) })
    }

    fn is_free(&self) -> bool {
        self.station.change(Placement::Pool, |state| {
            let is_free = |state: &mut State| state.outlet(self.channel).0.is_free();
            self.station.catch_up(state, is_free);
            is_free(state)
        })
    }

    fn send_now(&self, bytes: Cow<[u8]>, is_chunk: bool) -> Outcome {
        if matches!(bytes, Cow::Borrowed(bytes) if bytes.len() > SHORT) {
            return Outcome::WOULD_WAIT;
        }
        self.station.change(Placement::Pool, |state| {
            let (outlet, post) = state.outlet(self.channel);
            // SAFETY: the bytes are short, or its own.
            unsafe { outlet.send(post, bytes, is_chunk) };
            self.station.catch_up(state, |_| false);
        });
        Outcome::OK
    }

    fn flush(&self, chunk: &mut Packed) {
        if !chunk.is_empty() {
            self.send_now(chunk.bytes().into(), true);
            chunk.clear();
        }
    }
}

// SAFETY: it only looks at its input, which it keeps only in lockstep.
unsafe impl Kernel for Send {
    unsafe fn fire(&self, _: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        if !self.is_free() {
            return Outcome::WOULD_WAIT;
        }
        // SAFETY: that is the input.
        match unsafe { self.encode(ports[0]) } {
            Ok(bytes) => self.send_now(bytes, false),
            Err(cause) => context.fail(cause),
        }
    }

    /// No value waits for company, and chunks grow just when the channel is behind its writer.
    unsafe fn fire_batch(
        &self,
        state: *mut u8,
        batch: &mut Batch,
        context: &mut Context,
    ) -> Outcome {
        if batch.sets == 1 {
            // SAFETY: the batch gives the firing its ports.
            return batch.run(context, |ports: &[_], it: &mut _| unsafe {
                self.fire(state, ports, it)
            });
        }
        let mut chunk = Packed::default();
        let outcome = batch.run(context, |ports: &[*mut u8], context: &mut Context| {
            if chunk.is_empty() && !self.is_free() {
                return Outcome::WOULD_WAIT;
            }
            // SAFETY: that is the input.
            let bytes = match unsafe { self.encode(ports[0]) } {
                Ok(bytes) => bytes,
                Err(cause) => return context.fail(cause),
            };
            if !chunk.push(&bytes) {
                self.flush(&mut chunk);
                if !self.is_free() {
                    return Outcome::WOULD_WAIT;
                } else if !chunk.push(&bytes) {
                    return self.send_now(bytes, false);
                }
            }
            Outcome::OK
        });
        self.flush(&mut chunk);
        outcome
    }

    fn remote(&self) -> Option<&dyn Remote> {
        Some(self)
    }

    /// Its last emission closes the channel. A failed run has none, so no reader takes that for the end.
    unsafe fn holds(&self, _: *mut u8) -> bool {
        self.station.lock().outlet(self.channel).0.is_open()
    }
}

impl Remote for Send {
    fn is_polled(&self) -> bool {
        self.flow != Flow::Lockstep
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
            match self.encode(trip.ports()[0]) {
                Ok(bytes) => {
                    let send = |state: &mut State, trip| {
                        let (outlet, post) = state.outlet(id);
                        outlet.send(post, bytes, false);
                        if outlet.park(post, trip) {
                            state.transferring.push(id);
                        }
                    };
                    station.wait(trip, send, move |it, _, _, _| {
                        it.lock().outlet(id).0.outcome()
                    })
                }
                Err(cause) => station.turn_back(trip, |_, context| context.fail(cause)),
            }
        }
    }
}
