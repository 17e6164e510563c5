//! The kernel that stands for an operator in rank 0's engine, and how its firings become requests.

use std::sync::Arc;

use ddq_core::Context;
use ddq_core::raw::{Access, Cause, Fill, Kernel, Outcome, Remote, Trip, ValueType, catch};

use super::conductor::Conductor;
use super::execute::{Fault, Fired, first_state};
use super::handle::Handle;
use super::layout::Operator;
use super::message::{Argument, Bytes, Fate, Key, PerPort, Rank, Source, ValueId};
use super::station::Station;

pub(super) struct Proxy {
    pub conductor: Arc<Conductor>,
    pub operator: u32,
}

/// What the engine holds in place of an operator's state.
struct State {
    handle: Handle,
    /// What the operator said after its latest firing.
    holds: Option<bool>,
    /// A generator has taken its inputs and has more items for them.
    is_midway: bool,
}

impl Proxy {
    fn operator(&self) -> &Operator {
        &self.conductor.station.layout.operators[self.operator as usize]
    }
}

// SAFETY: `Firing::complete` does to the ports what the operator's own kernel did to their copies.
unsafe impl Kernel for Proxy {
    unsafe fn fire(&self, _: *mut u8, _: &[*mut u8], _: &mut Context) -> Outcome {
        unreachable!("a proxy fires by trips")
    }

    fn state_type(&self) -> Option<ValueType> {
        (self.operator().state_type()).map(|_| ValueType::of::<State>())
    }

    unsafe fn init_state(&self, state: *mut u8) {
        let first = State {
            handle: Handle::Recipe(Key::FirstState),
            holds: None,
            is_midway: false,
        };
        // SAFETY: it is room for a `State`.
        unsafe { state.cast::<State>().write(first) }
    }

    unsafe fn prepare(&self, output: usize, room: *mut u8) -> Result<(), Cause> {
        let operator = self.operator();
        let kernel = operator.kernel().ok_or("a call reuses nothing")?;
        let key = Key::Prepared {
            operator: self.operator,
            output: output as u32,
        };
        // SAFETY: it is room for a handle if the port is held, and otherwise for the kernel's own type.
        unsafe {
            match operator.ports[operator.inputs + output].held {
                true => room.cast::<Handle>().write(Handle::Recipe(key)),
                false => kernel.prepare(output, room)?,
            }
        }
        Ok(())
    }

    unsafe fn holds(&self, state: *mut u8) -> bool {
        let operator = self.operator();
        let Some(kernel) = operator.kernel() else {
            return false;
        };
        // SAFETY: the state is this proxy's, or null if the kernel has none.
        unsafe {
            let Some(state) = state.cast::<State>().as_mut() else {
                return kernel.holds(state);
            };
            // Before the first firing, a first state made here is as good as the one there.
            *state.holds.get_or_insert_with(|| {
                first_state(operator).map_or(true, |first| kernel.holds(first.place()))
            })
        }
    }

    fn remote(&self) -> Option<&dyn Remote> {
        Some(self)
    }
}

impl Remote for Proxy {
    fn lanes(&self) -> u32 {
        self.conductor.lanes(self.operator().rank)
    }

    unsafe fn depart(&self, trip: Trip) {
        self.conductor.depart(self.operator, trip);
    }
}

/// Says what each port of a trip points to, and sends held values on their way to `rank`.
pub(super) fn arguments(
    station: &Station,
    operator: &Operator,
    trip: &Trip,
    rank: Rank,
) -> Result<PerPort<Argument>, String> {
    let (layout, pointers) = (&station.layout, trip.ports());
    // SAFETY: the state is the proxy's, and may be read until the trip arrives.
    let state = unsafe { trip.state().cast::<State>().as_ref() };
    let is_midway = state.is_some_and(|state| state.is_midway);
    let mut arguments = PerPort::<Argument>::new();
    let mut handles = Vec::new();
    for (index, (port, &pointer)) in operator.ports.iter().zip(pointers).enumerate() {
        let is_copy = layout.kind(port.kind).ty.is_copy();
        let (need, mut fate) = need(operator, trip, index, is_copy, is_midway);
        let shares = |&earlier: &usize| {
            pointers[earlier] == pointer
                && layout.kind(operator.ports[earlier].kind).ty.id()
                    == layout.kind(port.kind).ty.id()
                && matches!(
                    arguments[earlier].source,
                    Source::Bytes(_) | Source::Held(_)
                )
        };
        let source = match need {
            _ if rank == station.rank && !port.held => Source::Cell,
            Need::Nothing => Source::Nothing,
            Need::Room => Source::Room,
            Need::Value => match (0..index).find(shares) {
                Some(first) => {
                    // One place gets one new value, however many outputs are in it.
                    let is_changed = |earlier: usize| {
                        pointers[earlier] == pointer && arguments[earlier].fate == Fate::Changed
                    };
                    if (first..index).any(is_changed) {
                        fate = Fate::Stays;
                    }
                    Source::Same(first as u32)
                }
                None if port.held => {
                    // SAFETY: a held port points to a handle.
                    let handle = unsafe { &*pointer.cast::<Handle>() };
                    handles.push((handle, port.kind));
                    Source::Held(handle.key())
                }
                // SAFETY: the port points to a value of this kind, whose bytes are copied at once.
                None => catch(|| unsafe { layout.codec(port.kind).encode(pointer) })
                    .flatten()
                    .map(|bytes| Source::Bytes(Bytes::new(&bytes)))
                    .map_err(|cause| layout.travel_fault(port.kind, &cause))?,
            },
        };
        arguments.push(Argument { source, fate });
    }
    // Values set out only now that the request is sure to follow, and to wait for them.
    for (handle, kind) in handles {
        handle.bring(rank, kind);
    }
    arguments.extend(state.map(|state| Argument {
        source: Source::Held(state.handle.key()),
        fate: Fate::Changed,
    }));
    Ok(arguments)
}

enum Need {
    Nothing,
    Room,
    Value,
}

/// The table of [`Kernel`], for one port.
fn need(
    operator: &Operator,
    trip: &Trip,
    port: usize,
    is_copy: bool,
    is_midway: bool,
) -> (Need, Fate) {
    let (signature, (inputs, outputs)) =
        (operator.signature, trip.ports().split_at(operator.inputs));
    let Some(output) = port.checked_sub(inputs.len()) else {
        return match signature.access(port) {
            _ if trip.emits() => (Need::Nothing, Fate::Stays),
            None | Some(Access::Wait) => (Need::Nothing, Fate::Stays),
            Some(Access::Take) if is_midway && !is_copy => (Need::Nothing, Fate::Stays),
            Some(Access::Take) if !is_copy => (Need::Value, Fate::Taken),
            Some(Access::InPlace(output)) if !is_copy && outputs[output] != inputs[port] => {
                (Need::Value, Fate::Taken)
            }
            Some(_) => (Need::Value, Fate::Stays),
        };
    };
    let stays_put = |input: usize| {
        signature.access(input) == Some(Access::InPlace(output)) && inputs[input] == outputs[output]
    };
    match signature.fill(output) {
        None | Some(Fill::Fresh) => (Need::Room, Fate::Written),
        Some(Fill::InPlace) if trip.emits() => (Need::Room, Fate::Stays),
        Some(Fill::InPlace) if !(0..inputs.len()).any(stays_put) => (Need::Room, Fate::Changed),
        Some(Fill::InPlace | Fill::Reuse) => (Need::Value, Fate::Changed),
    }
}

/// A firing that has been asked for.
pub(super) struct Firing {
    pub operator: u32,
    pub ticket: ValueId,
    pub rank: Rank,
    /// For each argument its fate, and whether it was a value.
    pub fates: PerPort<(Fate, bool)>,
}

impl Firing {
    pub fn fates(arguments: &[Argument]) -> PerPort<(Fate, bool)> {
        let fate = |argument: &Argument| (argument.fate, !matches!(argument.source, Source::Room));
        arguments.iter().map(fate).collect()
    }

    /// Does to the engine's cells what the firing did to their values.
    ///
    /// # Safety
    /// `state` and `ports` are those of the trip that this firing was made from, which has arrived.
    pub unsafe fn complete(
        self,
        station: &Arc<Station>,
        mut fired: Fired,
        state: *mut u8,
        ports: &[*mut u8],
        context: &mut Context,
    ) -> Option<Outcome> {
        let (layout, rank) = (&station.layout, self.rank);
        let operator = &layout.operators[self.operator as usize];
        if let Some(Fault::Worded(error)) = &fired.fault {
            context.end_run(error.clone());
        }
        let outcome = fired.outcome?;
        let new_handle = |port: usize| Handle::made(self.ticket + port as u64, rank, station);
        let mut values = fired.values.into_iter();
        for (index, (port, &pointer)) in operator.ports.iter().zip(ports).enumerate() {
            let (fate, was_value) = self.fates[index];
            let is_filled = fate.fills(operator, index, outcome);
            if port.held {
                // SAFETY: the port points to a handle if it was a value, and otherwise to room for one.
                unsafe {
                    if fate == Fate::Taken || (is_filled && was_value) {
                        pointer.cast::<Handle>().read().spend(rank);
                    }
                    if is_filled {
                        let handle = new_handle(index);
                        if port.goes_home
                            && !outcome.failed()
                            && outcome.wrote(index - operator.inputs)
                        {
                            handle.bring(station.rank, port.kind);
                        }
                        pointer.cast::<Handle>().write(handle);
                    }
                }
            } else if is_filled && rank != station.rank && fired.fault.is_none() {
                let bytes = values
                    .next()
                    .expect("each value that is not held is sent back");
                // SAFETY: the port is of this kind, which is `Copy`, so an old value needs no drop.
                // After a fault the run ends, and nothing reads the port.
                let decoded =
                    catch(|| unsafe { layout.codec(port.kind).decode(&bytes.0, pointer) });
                if let Err(cause) = decoded.flatten() {
                    fired.fault = Some(Fault::Cause(layout.travel_fault(port.kind, &cause).into()));
                }
            }
        }
        // SAFETY: the state is the proxy's, or null.
        if let Some(state) = unsafe { state.cast::<State>().as_mut() } {
            std::mem::replace(&mut state.handle, new_handle(ports.len())).spend(rank);
            state.holds = Some(fired.holds);
            state.is_midway = operator.signature.generator && outcome.kept();
        }
        match fired.fault {
            None => return Some(outcome),
            Some(Fault::Worded(_)) => context.fail("the run has its error already"),
            Some(Fault::Cause(cause)) if rank == station.rank => context.fail(cause),
            Some(Fault::Cause(cause)) => context.fail(format!("{cause} (on rank {rank})")),
        };
        // A firing that went well but could not be reported has written handles, which must be dropped.
        Some(outcome | Outcome::FAILED)
    }
}
