//! Stands for an operator that fires on another rank. Each firing sends copies of the inputs there,
//! and brings back what was written or changed.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ddq_core::Context;
use ddq_core::raw::{
    Access, Cause, Input, Kernel, Outcome, Placement, Remote, Signature, Trip, ValueType, intern,
};

use super::fires_by_trips;
use crate::message::{Act, Argument, Fired, Message, Payload, Request};
use crate::plan::{Away, Code, Port, Way};
use crate::station::{State, Station};
use crate::stored::Stored;

/// Tells the instances and the requests of this process apart.
fn fresh_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

#[derive(Clone)]
pub(crate) struct Proxy {
    pub station: Arc<Station>,
    pub away: Arc<Away>,
}

/// What is known here of a state that lies on the other rank.
struct Instance {
    proxy: Proxy,
    number: u64,
    has_fired: bool,
    holds: bool,
    /// A generator has taken its inputs, and is not done with them.
    has_inputs: bool,
}

impl Drop for Instance {
    fn drop(&mut self) {
        let Proxy { station, away } = &self.proxy;
        if let Some(rank) = away.rank.filter(|_| self.has_fired) {
            let request = Request {
                operator: away.id,
                ticket: 0,
                instance: self.number,
                act: Act::Retire,
                arguments: Vec::new(),
                payload: Payload::default(),
            };
            station.lock().post.tell(rank, Message::Request(request));
        }
    }
}

impl Proxy {
    /// The operator's own, but that it waits.
    pub fn signature(&self) -> &'static Signature {
        let own = self.away.signature;
        let input = |index: usize| Input {
            name: own.inputs.get(index).map_or("", |input| input.name),
            access: match self.away.ports[index].access {
                // Only a whole value can be encoded, but one that stays may be a lent slice.
                Access::View if self.away.ports[index].way != Way::Constant => Access::Borrow,
                access => access,
            },
        };
        intern(Signature {
            inputs: intern(Vec::from_iter((0..self.away.inputs).map(input))).as_slice(),
            more_inputs: None,
            optional_inputs: 0,
            placement: Placement::Blocking,
            can_fail: true,
            combines: false,
            selects: false,
            foldable: false,
            divisible: 0,
            requirements: &[],
            ..*own
        })
    }

    /// # Safety
    /// These are the ports of a trip.
    unsafe fn arguments(
        &self,
        ports: &[*mut u8],
        has_inputs: bool,
        payload: &mut Payload,
    ) -> Result<Vec<Argument>, Cause> {
        let all = &self.away.ports;
        // The value of a port that works in place is at its input, which an emission does not have.
        let place = |port: usize| match all[port].way {
            Way::InPlace(input) => ports[input],
            _ => ports[port],
        };
        let argument = |port: usize| {
            let own = &all[port];
            let is_needed = match own.way {
                Way::Unused | Way::Constant | Way::Written => false,
                Way::Copied => !(has_inputs && own.access == Access::Take),
                Way::Reused | Way::InPlace(_) => true,
            };
            if !is_needed || place(port).is_null() {
                return Ok(Argument::None);
            }
            // Whatever shares its place with an output does so on the other rank too.
            let is_same = |&other: &usize| {
                all[other].way.is_changed()
                    && place(other) == place(port)
                    && all[other].ty.id() == own.ty.id()
            };
            Ok(match (self.away.inputs..all.len()).find(is_same) {
                Some(other) if other != port => Argument::Same(other),
                // SAFETY: the port has a value of this kind.
                _ => Argument::Value(payload.push(&unsafe { own.kind().encode(place(port)) }?)),
            })
        };
        (0..all.len()).map(argument).collect()
    }
}

/// Does to the ports what the firing did to its copies.
///
/// # Safety
/// These are the ports of the trip that asked for it, which has `new_inputs` unless it is an emission
/// or a generator's later firing.
unsafe fn complete(
    away: &Away,
    reply: Result<Fired, Cause>,
    ports: &[*mut u8],
    new_inputs: bool,
) -> Result<(Outcome, bool), Cause> {
    let outputs = || away.ports.iter().zip(ports).skip(away.inputs);
    // SAFETY: each value has its port's type. Inputs are taken and moved first, as even a firing
    // that fails must. Nothing is written until all are decoded, and what they replace is dropped last.
    unsafe {
        let is_taken = |port: &Port| port.access == Access::Take && !port.ty.is_copy();
        let taken = (away.ports.iter().zip(ports)).filter(|it| new_inputs && is_taken(it.0));
        let taken = Vec::from_iter(taken.map(|(port, &value)| Stored::take(port.ty, value)));
        for (port, &room) in outputs() {
            if let Way::InPlace(input) = port.way
                && !ports[input].is_null()
                && ports[input] != room
            {
                port.ty.copy_bytes(ports[input], room);
            }
        }
        drop(taken);
        let fired = reply?;
        let decoded = outputs()
            .zip(&fired.values)
            .filter_map(|((port, &room), span)| {
                let value = port.kind().store(fired.payload.get(span.as_ref()?));
                Some(value.map(|value| (port, room, value)))
            });
        for (port, room, value) in decoded.collect::<Result<Vec<_>, _>>()? {
            let old = port.way.is_changed().then(|| Stored::take(port.ty, room));
            value.move_to(room);
            drop(old);
        }
        Ok((Outcome::from_bits(fired.outcome), fired.holds))
    }
}

// SAFETY: the outcome is that of the operator's own kernel, whose writes `complete` repeats.
unsafe impl Kernel for Proxy {
    fires_by_trips!();

    fn state_type(&self) -> Option<ValueType> {
        self.away.keeps_state().then(ValueType::of::<Instance>)
    }

    unsafe fn init_state(&self, state: *mut u8) {
        if self.away.keeps_state() {
            let instance = Instance {
                proxy: self.clone(),
                number: fresh_number(),
                has_fired: false,
                holds: self.away.holds_at_first(),
                has_inputs: false,
            };
            // SAFETY: it is empty room for one.
            unsafe { state.cast::<Instance>().write(instance) }
        }
    }

    unsafe fn prepare(&self, output: usize, room: *mut u8) -> Result<(), Cause> {
        match &self.away.code {
            // SAFETY: the promise is the same.
            Code::Kernel(kernel) => unsafe { kernel.prepare(output, room) },
            Code::Call(_) => unreachable!("a call reuses nothing"),
        }
    }

    unsafe fn holds(&self, state: *mut u8) -> bool {
        // SAFETY: that is the state, if there is one.
        self.away.keeps_state() && unsafe { (*state.cast::<Instance>()).holds }
    }
}

impl Remote for Proxy {
    /// Twice what can fire at once, so that the next firing is there when one ends.
    fn lanes(&self) -> u32 {
        let threads = &self.station.lock().requests.threads;
        2 * match self.away.rank {
            Some(rank) => threads[rank as usize],
            None => threads.iter().map(|threads| threads + 1).sum(),
        }
    }

    unsafe fn depart(&self, trip: Trip) {
        let (away, ticket) = (self.away.clone(), fresh_number());
        // SAFETY: the state is an `Instance` if there is one, and the ports are the trip's.
        unsafe {
            let instance = away
                .keeps_state()
                .then(|| &*trip.state().cast::<Instance>());
            let (has_inputs, mut payload) =
                (instance.is_some_and(|it| it.has_inputs), Payload::default());
            let new_inputs = !(has_inputs || trip.emits());
            let arguments = match self.arguments(trip.ports(), has_inputs, &mut payload) {
                Ok(arguments) => arguments,
                Err(cause) => {
                    return self.station.turn_back(trip, move |ports, context| {
                        let failed = complete(&away, Err(cause), ports, new_inputs).err();
                        context.fail(failed.expect("it was given a failure"))
                    });
                }
            };
            let request = Request {
                operator: away.id,
                ticket,
                instance: instance.map_or(0, |it| it.number),
                act: if trip.emits() { Act::Emit } else { Act::Fire },
                arguments,
                payload,
            };
            let ask = |state: &mut State, trip| {
                (state.requests).ask(&mut state.post, self.away.rank, request, trip)
            };
            self.station
                .wait(trip, ask, move |station, state, ports, context| {
                    let reply = station.lock().requests.take_reply(ticket);
                    let (outcome, holds) =
                        match complete(&away, reply.map_err(Cause::from), ports, new_inputs) {
                            Ok(fired) => fired,
                            Err(cause) => return context.fail(cause),
                        };
                    if away.keeps_state() {
                        let instance = &mut *state.cast::<Instance>();
                        (instance.has_fired, instance.holds) = (true, holds);
                        instance.has_inputs = away.signature.generator && outcome.kept();
                    }
                    outcome
                })
        }
    }
}
