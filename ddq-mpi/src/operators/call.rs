//! A `:=` call as a kernel, which runs it to its end on the rank that got it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ddq_core::raw::{
    Access, Edit, Input, Kernel, Outcome, Ports, Program, Signature, Survey, ValueType, catch,
};
use ddq_core::{Context, Error, Options};

use crate::plan::Away;

pub(crate) struct Call {
    /// It makes the call and collects each result, for a run gives all of them or none.
    program: Program,
    options: Options,
    results: Vec<ValueType>,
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
            is_written.store(true, Relaxed);
        }
        Outcome::OK
    }
}

impl Call {
    /// `callee` is an index among `graphs`.
    pub fn new(
        away: &Away,
        graphs: &[Survey],
        callee: usize,
        options: &Options,
    ) -> Result<Self, Error> {
        let (mut main, origin) = (Edit::default(), &away.origin);
        let objects =
            Vec::from_iter((away.ports.iter()).map(|port| main.object(port.ty, origin.clone())));
        let (inputs, outputs) = objects.split_at(away.inputs);
        for (&input, port) in inputs.iter().zip(&away.ports) {
            main.parameter(input, port.access != Access::Take);
        }
        let rooms = main.object(ValueType::of::<Rooms>(), origin.clone());
        main.parameter(rooms, true);
        let ports = Ports {
            inputs,
            outputs,
            after: &[],
        };
        let call = main.call(
            graphs[callee].as_callee(away.signature.name),
            ports,
            origin.clone(),
        );
        main.set_callee(call, callee);
        for (index, &output) in outputs.iter().enumerate() {
            let ports = Ports {
                inputs: &[output, rooms],
                ..Ports::default()
            };
            let collect = Collect(index, *main.type_of(output));
            // SAFETY: the kernel was told the type of its first port, and `Rooms` is `Sync`.
            unsafe { main.operator(&COLLECT, collect, ports, origin.clone()) };
        }
        Ok(Self {
            program: Program::assemble(main, |index| graphs[index].edit())?,
            options: options.clone(),
            results: away.ports[away.inputs..]
                .iter()
                .map(|port| port.ty)
                .collect(),
        })
    }
}

// SAFETY: the run takes the arguments that the callee takes. After an error no result is written.
unsafe impl Kernel for Call {
    unsafe fn fire(&self, _: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        let (inputs, outputs) = ports.split_at(ports.len() - self.results.len());
        let rooms = Rooms(outputs.iter().map(|&room| (room, false.into())).collect());
        let mut arguments = inputs.to_vec();
        arguments.push(std::ptr::from_ref(&rooms).cast_mut().cast());
        // SAFETY: these are the program's parameters, and it has no results.
        let ended = unsafe { self.program.run(&arguments, &self.options) };
        let mut outcome = Outcome::OK;
        for (index, (room, is_written)) in rooms.0.into_iter().enumerate() {
            if !is_written.into_inner() {
                outcome = outcome | Outcome::skip(index);
            } else if ended.is_err() {
                // SAFETY: the room is full, and the caller will take it to be empty.
                let _ = catch(|| unsafe { self.results[index].drop_in_place(room) });
            }
        }
        ended.map_or_else(|error| context.fail(error), |()| outcome)
    }
}
