//! A kernel as an operator of `ddq!`, which embeds its file in the program.

use std::sync::Arc;

use ddq_core::raw::{Draft, Kernel, Outcome, Ports, Problem, Signature, Turn, Whence};
use ddq_core::registry::Code;
use ddq_core::typed::{Body, Placed};
use ddq_core::{Context, Op};
use ddq_ops::Buffer;
use ddq_syntax::launch::{Launch, Property, Target};

use crate::launcher::{Given, Launcher};
use crate::runner::{Few, File};
use crate::with_type;

/// The body of a kernel. One that did not load is a load error of its graph.
#[derive(Clone)]
pub struct Embedded(Arc<Result<Launcher, String>>);

impl Embedded {
    /// # Safety
    /// `signature`, `I` and `O` have the ports of the declaration. See also [`Launcher::load`].
    pub unsafe fn op<I, O>(
        signature: &'static Signature,
        (loader, path, properties): (&str, &str, &[Property]),
        file: File,
    ) -> Op<I, O, Self> {
        let launch = Target::of(loader)
            .and_then(|target| Launch::new(target, path, properties).ok())
            .expect("the macro has read this declaration");
        // SAFETY: the caller vouches for the kernel and for the ports.
        unsafe {
            Op::new(
                signature,
                Self(Arc::new(Launcher::load(launch, file))),
                &[],
                &[],
            )
        }
    }
}

/// Does nothing, but a `ddq!` with a GPU kernel calls it, and so must stand in `unsafe`.
///
/// # Safety
/// As for [`Launcher::load`].
pub unsafe fn trust_native_kernel() {}

impl Body for Embedded {
    type Keeps = ();

    unsafe fn place(
        &self,
        signature: &'static Signature,
        _: bool,
        draft: &mut Draft,
        ports: Ports,
        origin: impl Whence,
    ) -> Placed {
        // SAFETY: the contract is the same.
        let node = unsafe { draft.operator(signature, self.clone(), ports, origin) };
        if let Err(message) = &*self.0 {
            draft.fault(Problem::new(message).at(draft.node_origin(node), "this kernel"));
        }
        Placed::Basic(node)
    }

    unsafe fn step(&self, turn: &mut Turn, index: usize, ports: &[*mut u8], outputs: usize) {
        // SAFETY: the contract is the same.
        unsafe { turn.step(index, self, ports, outputs) }
    }

    fn erase(&self) -> Code {
        Code::Kernel(Arc::new(self.clone()))
    }
}

// SAFETY: it takes scalars, borrows the buffers that have no output, and changes the others in place.
unsafe impl Kernel for Embedded {
    unsafe fn fire(&self, _: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        let launcher = (*self.0).as_ref().expect("a draft with a fault never runs");
        let (inputs, outputs) = ports.split_at(launcher.inputs().len());
        let mut given = Few::new();
        for (port, &input) in launcher.inputs().iter().zip(inputs) {
            // SAFETY: each port has its declared type, and an in-place output is the place of its
            // input or else empty room.
            given.push(unsafe {
                with_type!(port.scalar, T => match port.output {
                    Some(output) => {
                        let buffer = outputs[output].cast::<Buffer<T>>();
                        buffer.copy_from(input.cast(), 1);
                        Given::Write(&mut *buffer)
                    }
                    None if port.buffer => Given::Read(&*input.cast::<Buffer<T>>()),
                    None => Given::scalar(&input.cast::<T>().read().to_ne_bytes()),
                })
            });
        }
        match launcher.run(&mut given, context) {
            Ok(()) => Outcome::OK,
            Err(cause) => context.fail(cause),
        }
    }
}
