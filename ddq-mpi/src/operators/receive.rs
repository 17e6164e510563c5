//! The end of a channel: a source that stands for the writers on another rank.

use std::sync::Arc;

use ddq_core::Context;
use ddq_core::raw::{
    Batch, Fill, Kernel, Outcome, Output, Placement, Remote, Signature, Trip, ValueType,
};

use crate::chunk::Unpacked;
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

/// Hands on the values that have come. What it leaves of a chunk goes back to the inlet.
struct Reader<'a> {
    receive: &'a Receive,
    chunk: Option<Unpacked>,
}

impl Receive {
    fn reader(&self) -> Reader<'_> {
        Reader {
            receive: self,
            chunk: None,
        }
    }

    fn take(&self) -> Option<Parcel> {
        self.station.change(Placement::Pool, |state| {
            let (inlet, post) = state.inlet(self.channel);
            inlet.make_room(post);
            (self.station).catch_up(state, |state| !state.inlet(self.channel).0.is_empty());
            state.inlet(self.channel).0.take()
        })
    }
}

impl Reader<'_> {
    /// One firing, which would wait if nothing has come.
    ///
    /// # Safety
    /// `room` is empty room for the type that was sent.
    #[inline]
    unsafe fn next(&mut self, room: *mut u8, context: &mut Context) -> Outcome {
        let kind = &self.receive.kind;
        // SAFETY: the sender has the same kind.
        let decoded = unsafe {
            match self.chunk.as_mut().filter(|it| !it.is_empty()) {
                Some(chunk) => kind.decode(chunk.pop(), room),
                None => match self.receive.take() {
                    None => return Outcome::WOULD_WAIT,
                    Some(Parcel::Chunk(chunk)) => kind.decode(self.chunk.insert(chunk).pop(), room),
                    Some(Parcel::Bytes(bytes)) => kind.decode(&bytes, room),
                    Some(Parcel::Value(value)) => {
                        value.move_to(room);
                        Ok(())
                    }
                },
            }
        };
        decoded.map_or_else(|cause| context.fail(cause), |()| Outcome::OK)
    }
}

impl Drop for Reader<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(rest) = self.chunk.take().filter(|it| !it.is_empty()) {
            let mut state = self.receive.station.lock();
            state.inlet(self.receive.channel).0.put_back(rest);
        }
    }
}

// SAFETY: it writes a value of the kind's type, or else skips.
unsafe impl Kernel for Receive {
    unsafe fn fire(&self, _: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: that is the output.
        unsafe { self.reader().next(ports[0], context) }
    }

    unsafe fn fire_batch(&self, _: *mut u8, batch: &mut Batch, context: &mut Context) -> Outcome {
        let mut reader = self.reader();
        // SAFETY: the batch gives each firing its output.
        batch.run(context, |ports: &[_], context: &mut _| unsafe {
            reader.next(ports[0], context)
        })
    }

    fn remote(&self) -> Option<&dyn Remote> {
        Some(self)
    }

    fn state_type(&self) -> Option<ValueType> {
        Some(ValueType::of::<Receiving>())
    }

    unsafe fn init_state(&self, state: *mut u8) {
        // SAFETY: it is empty room for one.
        unsafe { state.cast::<Receiving>().write(Receiving(self.clone())) }
    }
}

impl Remote for Receive {
    fn is_polled(&self) -> bool {
        true
    }

    unsafe fn depart(&self, trip: Trip) {
        let park = |state: &mut State, trip| {
            let (inlet, post) = state.inlet(self.channel);
            inlet.park(post, trip)
        };
        // Only a trip finds that the channel has ended, since it first asks whether the run has failed.
        let finish = |_: &_, state: *mut u8, ports: &[*mut u8], context: &mut Context| {
            // SAFETY: the state is a `Receiving`, and the port is the output.
            match unsafe {
                (*state.cast::<Receiving>())
                    .0
                    .reader()
                    .next(ports[0], context)
            } {
                Outcome::WOULD_WAIT => Outcome::DONE | Outcome::SKIP_ALL,
                outcome => outcome,
            }
        };
        // SAFETY: it writes its output, or else skips.
        unsafe { self.station.wait(trip, park, finish) }
    }
}
