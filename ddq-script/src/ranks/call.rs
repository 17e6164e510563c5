//! Runs one `:=` call to its end on the rank that got it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use ddq_core::raw::{
    Access, Callee, Draft, Input, Kernel, Outcome, Ports, Program, Signature, ValueType, catch,
};
use ddq_core::{Context, Error, Options};

use super::layout::Operator;

pub(super) struct Call {
    callee: Callee,
    /// The callee's parameters and results.
    types: Vec<ValueType>,
    /// A graph that makes the call and collects its results, for a run gives all of them or none.
    program: OnceLock<Result<Program, Error>>,
}

/// Where the results go, and whether each has been written.
struct Rooms(Vec<(*mut u8, AtomicBool)>);

// SAFETY: each room is written by one firing, and read after the run.
unsafe impl Send for Rooms {}
// SAFETY: as above.
unsafe impl Sync for Rooms {}

/// Moves the result of this index to its room.
struct Collect(usize, ValueType);

static COLLECT: Signature = Signature {
    name: "return",
    inputs: &[
        Input {
            name: "result",
            access: Access::Take,
        },
        Input {
            name: "rooms",
            access: Access::Borrow,
        },
    ],
    ..Signature::PLAIN
};

// SAFETY: it moves its first input out and only borrows the second.
unsafe impl Kernel for Collect {
    unsafe fn fire(&self, _: *mut u8, ports: &[*mut u8], _: &mut Context) -> Outcome {
        // SAFETY: the ports have these types. It fires once, as its inputs are constants, so the room is empty.
        unsafe {
            let rooms = &*ports[1].cast::<Rooms>();
            let (room, is_written) = &rooms.0[self.0];
            self.1.copy_bytes(ports[0], *room);
            is_written.store(true, Ordering::Relaxed);
        }
        Outcome::OK
    }
}

impl Call {
    pub fn new(callee: Callee, types: Vec<ValueType>) -> Self {
        Self {
            callee,
            types,
            program: OnceLock::new(),
        }
    }

    /// Checks the graph, on first use.
    pub fn program(&self, operator: &Operator) -> Result<&Program, Error> {
        let program = self
            .program
            .get_or_init(|| Program::new(self.draft(operator)));
        program.as_ref().map_err(Error::clone)
    }

    fn draft(&self, operator: &Operator) -> Arc<Draft> {
        let (mut draft, origin) = (Draft::new(), &operator.origin);
        let types = self.types.iter().copied();
        let objects: Vec<_> = types.map(|ty| draft.object(ty, origin.clone())).collect();
        let (inputs, outputs) = objects.split_at(operator.inputs);
        for (&input, port) in inputs.iter().zip(operator.signature.inputs) {
            draft.parameter(input, port.access != Access::Take);
        }
        let rooms = draft.object(ValueType::of::<Rooms>(), origin.clone());
        draft.parameter(rooms, true);
        let ports = Ports {
            inputs,
            outputs,
            after: &[],
        };
        draft.call(self.callee.clone(), ports, origin.clone());
        for (index, &output) in outputs.iter().enumerate() {
            let ports = Ports {
                inputs: &[output, rooms],
                ..Ports::default()
            };
            let collect = Collect(index, *draft.type_of(output));
            // SAFETY: the kernel was told the type of its first port, and `Rooms` is `Sync`.
            unsafe { draft.operator(&COLLECT, collect, ports, origin.clone()) };
        }
        draft.finish()
    }

    /// Takes the arguments that the operator's signature takes. After an error no result is written.
    ///
    /// # Safety
    /// `ports` is as for a kernel of that signature.
    pub unsafe fn run(
        &self,
        operator: &Operator,
        ports: &[*mut u8],
        options: &Options,
    ) -> Result<Outcome, Error> {
        let (inputs, outputs) = ports.split_at(operator.inputs);
        let rooms = Rooms(outputs.iter().map(|&room| (room, false.into())).collect());
        let mut arguments = inputs.to_vec();
        arguments.push(std::ptr::from_ref(&rooms).cast_mut().cast());
        // SAFETY: these are the draft's parameters, and it has no results.
        let ended = unsafe { self.program(operator)?.run(&arguments, options) };
        let mut outcome = Outcome::OK;
        for (index, (room, is_written)) in rooms.0.into_iter().enumerate() {
            if !is_written.into_inner() {
                outcome = outcome | Outcome::skip(index);
            } else if ended.is_err() {
                // SAFETY: the room is full, and the caller will take it to be empty.
                let _ = catch(|| unsafe { self.types[inputs.len() + index].drop_in_place(room) });
            }
        }
        ended.map(|()| outcome)
    }
}
