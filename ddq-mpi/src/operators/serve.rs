//! Fires an operator for the proxies on other ranks, one request at a time.

use std::collections::HashMap;
use std::ptr::null_mut;
use std::sync::Arc;

use ddq_core::raw::{
    Access, Cause, Input, Kernel, Outcome, Placement, Remote, Signature, Trip, ValueType, catch,
    intern, with_sources,
};
use ddq_core::{Context, Error};

use super::fires_by_trips;
use crate::job::Rank;
use crate::message::{Act, Argument, Fired, Payload, Request, on_rank};
use crate::plan::{Away, Port, Way};
use crate::station::{State, Station};
use crate::stored::Stored;

/// Its inputs are the constants that the operator reads, which come to this rank as any others do.
#[derive(Clone)]
pub(crate) struct Serve {
    pub station: Arc<Station>,
    pub away: Arc<Away>,
    pub kernel: Arc<dyn Kernel>,
}

/// The state: the operator's states, by the rank and number of their proxies.
type Instances = HashMap<(Rank, u64), Stored>;

impl Serve {
    pub fn signature(&self) -> &'static Signature {
        let input = |(_, access)| Input {
            name: "",
            access: if access == Access::View {
                access
            } else {
                Access::Borrow
            },
        };
        intern(Signature {
            name: self.away.signature.name,
            inputs: intern(Vec::from_iter(self.away.constants().map(input))).as_slice(),
            placement: Placement::Blocking,
            stateful: true,
            can_finish: true,
            can_fail: true,
            ..Signature::PLAIN
        })
    }

    /// # Safety
    /// `constants` are this operator's ports.
    unsafe fn answer(
        &self,
        instances: &mut Instances,
        constants: &[*mut u8],
        context: &mut Context,
    ) -> Outcome {
        let Some((from, request)) = self.station.lock().requests.next(self.away.id) else {
            return Outcome::DONE;
        };
        let (key, ticket) = ((from, request.instance), request.ticket);
        if request.act == Act::Retire {
            drop(instances.remove(&key));
            return Outcome::OK;
        }
        let fired = catch(|| {
            if !instances.contains_key(&key) {
                instances.extend(Stored::first_state(&*self.kernel).map(|state| (key, state)));
            }
            let state = instances.get(&key).map_or(null_mut(), Stored::place);
            // SAFETY: the state is the kernel's, and the proxy made the request for these ports.
            unsafe { self.fire_copies(state, request, constants, context) }
        });
        let reply = match fired.flatten().map_err(|cause| cause.downcast::<Error>()) {
            Ok(fired) => Ok(fired),
            // That of a call names its operator already.
            Err(Ok(error)) => {
                context.end_run(*error);
                return Outcome::OK;
            }
            Err(Err(cause)) => Err(on_rank(&with_sources(&cause), self.station.rank)),
        };
        self.station.change(Placement::Pool, |state| {
            (state.requests).reply(&mut state.post, from, ticket, reply);
            // The next request may have come while this thread had the core.
            self.station.catch_up(state, |_| false);
        });
        Outcome::OK
    }

    unsafe fn fire_copies(
        &self,
        state: *mut u8,
        request: Request,
        constants: &[*mut u8],
        context: &mut Context,
    ) -> Result<Fired, Cause> {
        let (away, kernel) = (&*self.away, &*self.kernel);
        let mut copies = Vec::new();
        for (index, (port, argument)) in away.ports.iter().zip(&request.arguments).enumerate() {
            copies.push(match argument {
                Argument::Value(span) => {
                    // SAFETY: the proxy encoded it with the same kind.
                    Some(unsafe { port.kind().store(request.payload.get(span)) }?)
                }
                Argument::None if index >= away.inputs => Some(Stored::room(port.ty)),
                _ => None,
            });
        }
        drop(request.payload);
        let mut constants = constants.iter();
        let place = |(index, argument): (usize, &Argument)| match (away.ports[index].way, argument)
        {
            (Way::Constant, _) => *constants.next().expect("it reads each constant"),
            (_, &Argument::Same(index)) => copies[index].as_ref().map_or(null_mut(), Stored::place),
            _ => copies[index].as_ref().map_or(null_mut(), Stored::place),
        };
        let places: Vec<_> = request.arguments.iter().enumerate().map(place).collect();

        // SAFETY: each port has a copy of what the proxy's has. The kernel moves out what it takes,
        // and fills what it does not skip.
        unsafe {
            let outcome = context.guard(|context| match request.act {
                Act::Emit => kernel.emit(state, &places, context),
                _ => kernel.fire(state, &places, context),
            });
            let mut written = Vec::new();
            for (index, (port, copy)) in away.ports.iter().zip(&mut copies).enumerate() {
                let Some(copy) = copy else {
                    written.extend((index >= away.inputs).then_some(None));
                    continue;
                };
                if index >= away.inputs {
                    let was_sent = matches!(request.arguments[index], Argument::Value(_));
                    let is_new = port.way == Way::Written && outcome.wrote(index - away.inputs);
                    copy.set_full(was_sent || is_new);
                    written.push((was_sent || is_new).then_some((port, copy.place())));
                } else if port.access == Access::Take {
                    copy.set_full(false);
                }
            }
            if outcome.failed() {
                return Err(context.take_cause());
            }
            let mut payload = Payload::default();
            let mut encode = |(port, place): (&Port, *mut u8)| {
                (port.kind().encode(place)).map(|bytes| payload.push(&bytes))
            };
            Ok(Fired {
                outcome: outcome.to_bits(),
                holds: away.signature.emits_at_end && kernel.holds(state),
                values: (written
                    .into_iter()
                    .map(|it| it.map(&mut encode).transpose()))
                .collect::<Result<_, _>>()?,
                payload,
            })
        }
    }
}

// SAFETY: it lends its inputs to a kernel that only looks at them.
unsafe impl Kernel for Serve {
    fires_by_trips!();

    fn state_type(&self) -> Option<ValueType> {
        Some(ValueType::of::<Instances>())
    }

    unsafe fn init_state(&self, state: *mut u8) {
        // SAFETY: it is empty room for them.
        unsafe { state.cast::<Instances>().write(Instances::new()) }
    }
}

impl Remote for Serve {
    unsafe fn depart(&self, trip: Trip) {
        let park = |state: &mut State, trip| {
            (state.requests).park(&mut state.post, self.away.id, trip, self.away.placement())
        };
        let serve = self.clone();
        // SAFETY: the state and the ports are this operator's.
        unsafe {
            self.station
                .wait(trip, park, move |_, state, ports, context| {
                    serve.answer(&mut *state.cast(), ports, context)
                })
        }
    }
}
