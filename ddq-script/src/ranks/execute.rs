//! Fires one job on the values that lie at a station.

use std::sync::Arc;

use ddq_core::raw::{Cause, Outcome, Problem, catch};
use ddq_core::{Context, Error, ErrorKind};
use smallvec::SmallVec;

use super::layout::{Code, Operator};
use super::message::{Bytes, Fate, Key, PerPort, Request, Source};
use super::station::{Entry, Job, Station};
use super::stored::{Stored, take_drop_fault};

/// What became of a job.
#[derive(Default)]
pub(super) struct Fired {
    /// `None` if it did not take place.
    pub outcome: Option<Outcome>,
    pub holds: bool,
    /// The small `Copy` values that it wrote, in order.
    pub values: SmallVec<[Bytes; 1]>,
    pub fault: Option<Fault>,
}

pub(super) enum Fault {
    /// The operator's own, for the engine to word.
    Cause(Cause),
    Worded(Error),
}

/// What a port points to.
enum Place {
    Elsewhere(*mut u8),
    Shared(Arc<Stored>),
    Own(Stored),
}

impl Place {
    fn pointer(&self) -> *mut u8 {
        match self {
            Place::Elsewhere(pointer) => *pointer,
            Place::Shared(value) => value.place(),
            Place::Own(value) => value.place(),
        }
    }
}

pub(super) fn drop_error(rank: u32, fault: &str) -> Error {
    let problem = Problem::new(format!("on rank {rank}, {fault}"));
    Error::new(ErrorKind::Operator, vec![problem], None)
}

impl Station {
    /// # Safety
    /// The request was made from a trip of its operator. If it names cells, `cells` are that trip's ports.
    pub(super) unsafe fn execute(
        &self,
        job: Job,
        cells: &[*mut u8],
        context: &mut Context,
    ) -> Fired {
        let Job { request, values } = job;
        let operator = &self.layout.operators[request.operator as usize];
        let refuse = |error| Fired {
            fault: Some(Fault::Worded(error)),
            ..Fired::default()
        };
        if context.is_ending() {
            return Fired::default();
        }
        if let Some(fault) = take_drop_fault() {
            return refuse(drop_error(self.rank, &fault));
        }
        if let Code::Call(call) = &operator.code
            && let Err(error) = call.program(operator)
        {
            return refuse(error);
        }
        let mut values = values.into_iter();
        let mut places = PerPort::new();
        for port in 0..request.arguments.len() {
            match self.place(operator, &request, port, &mut values, cells) {
                Ok(place) => places.push(place),
                Err(cause) => return refuse(operator.cannot_fire(self.rank, &cause)),
            }
        }
        let pointers: PerPort<_> = (0..places.len())
            .map(|port| places[request.first_of(port)].pointer())
            .collect();
        // SAFETY: each port points to what the trip's does, or to a copy, and so does the state.
        unsafe {
            let mut fired = self.fire(operator, request.emits, &pointers, context);
            self.settle(operator, &request, &mut places, &mut fired);
            fired
        }
    }

    fn place(
        &self,
        operator: &Operator,
        request: &Request,
        port: usize,
        values: &mut impl Iterator<Item = Entry>,
        cells: &[*mut u8],
    ) -> Result<Place, Cause> {
        let layout = &self.layout;
        let ty = || layout.kind(operator.ports[port].kind).ty;
        Ok(match request.arguments[port].source {
            Source::Nothing | Source::Same(_) => Place::Elsewhere(std::ptr::null_mut()),
            Source::Cell => Place::Elsewhere(cells[port]),
            Source::Room => Place::Own(Stored::room(ty())),
            Source::Bytes(ref bytes) => {
                Place::Own(layout.decode(operator.ports[port].kind, &bytes.0)?)
            }
            Source::Held(Key::Made(_)) => {
                let value = values.next().ok_or("a value is missing")??;
                match request.owns(port) {
                    true => Place::Own(Arc::into_inner(value).ok_or("a value is still in use")?),
                    false => Place::Shared(value),
                }
            }
            Source::Held(Key::Literal(index)) => {
                let (literal, ty) = (&layout.literals[index as usize], ty());
                if !request.owns(port) {
                    return Ok(Place::Elsewhere(literal.as_ptr().cast_mut()));
                }
                // SAFETY: the ownership rule lets a firing own only a value that can be made anew.
                Place::Own(unsafe {
                    Stored::filled_by(ty, |room| {
                        literal.make(&ty, room);
                        Ok(())
                    })
                }?)
            }
            Source::Held(Key::Prepared { operator, output }) => {
                let kernel = layout.operators[operator as usize].kernel();
                let kernel = kernel.ok_or("a call reuses nothing")?;
                // SAFETY: that output is of this port's storage, and so of its type.
                Place::Own(unsafe {
                    Stored::filled_by(ty(), |room| kernel.prepare(output as usize, room))
                }?)
            }
            Source::Held(Key::FirstState) => Place::Own(first_state(operator)?),
        })
    }

    /// # Safety
    /// `pointers` are the operator's ports, and then its state if it has one.
    unsafe fn fire(
        &self,
        operator: &Operator,
        emits: bool,
        pointers: &[*mut u8],
        context: &mut Context,
    ) -> Fired {
        let (ports, state) = pointers.split_at(operator.ports.len());
        let state = state.first().copied().unwrap_or(std::ptr::null_mut());
        let mut fired = Fired::default();
        // SAFETY: as the caller promises.
        let outcome = context.guard(|context| unsafe {
            match &operator.code {
                Code::Kernel(kernel) => {
                    let outcome = match emits {
                        true => kernel.emit(state, ports, context),
                        false => kernel.fire(state, ports, context),
                    };
                    // If asking panics, it will panic again in the emission, which reports it.
                    fired.holds = operator.signature.emits_at_end
                        && catch(|| kernel.holds(state)).unwrap_or(true);
                    outcome
                }
                Code::Call(call) => {
                    (call.run(operator, ports, &self.options)).unwrap_or_else(|error| {
                        fired.fault = Some(Fault::Worded(error));
                        context.fail("the call failed")
                    })
                }
            }
        });
        if outcome.failed() {
            fired
                .fault
                .get_or_insert(Fault::Cause(context.take_cause()));
        }
        fired.outcome = Some(outcome);
        fired
    }

    /// Forgets what the firing took, and keeps or encodes what it wrote.
    ///
    /// # Safety
    /// The firing has just taken place on `places`.
    unsafe fn settle(
        &self,
        operator: &Operator,
        request: &Request,
        places: &mut [Place],
        fired: &mut Fired,
    ) {
        let outcome = fired.outcome.unwrap_or(Outcome::SKIP_ALL);
        for (port, argument) in request.arguments.iter().enumerate() {
            let is_filled = argument.fate.fills(operator, port, outcome);
            if !is_filled && argument.fate != Fate::Taken {
                continue;
            }
            let place = &mut places[request.first_of(port)];
            let nowhere = Place::Elsewhere(std::ptr::null_mut());
            let Place::Own(mut value) = std::mem::replace(place, nowhere) else {
                continue;
            };
            // SAFETY: a kernel moves out what it takes, and fills what it does not skip.
            unsafe { value.set_full(is_filled) };
            match operator.ports.get(port) {
                _ if !is_filled => {}
                Some(&port) if !port.held => {
                    // SAFETY: the value is of this kind, and its bytes are copied at once.
                    let bytes =
                        catch(|| unsafe { self.layout.codec(port.kind).encode(value.place()) });
                    match bytes.flatten() {
                        Ok(bytes) => fired.values.push(Bytes::new(&bytes)),
                        Err(cause) => {
                            let fault = self.layout.travel_fault(port.kind, &cause);
                            fired.fault.get_or_insert(Fault::Cause(fault.into()));
                        }
                    }
                }
                _ => self.keep(request.ticket + port as u64, value),
            }
        }
    }
}

impl Fate {
    /// Whether there is a new value at this port after a firing.
    pub(super) fn fills(self, operator: &Operator, port: usize, outcome: Outcome) -> bool {
        self == Fate::Changed || (self == Fate::Written && outcome.wrote(port - operator.inputs))
    }
}

pub(super) fn first_state(operator: &Operator) -> Result<Stored, Cause> {
    let (kernel, ty) = (operator.kernel().zip(operator.state_type())).ok_or("it has no state")?;
    // SAFETY: the room is for the kernel's own state.
    unsafe {
        Stored::filled_by(ty, |room| {
            kernel.init_state(room);
            Ok(())
        })
    }
}
