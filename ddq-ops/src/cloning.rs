//! `std/clone`. Rust code instantiates it; a script finds the type's `Clone` in the registry.

use std::sync::Arc;

use ddq_core::raw::{Kernel, Outcome, Signature, ValueType};
use ddq_core::registry::{self, Cloner, Code, Description, Entry, Make, PortType};
use ddq_core::{Context, ddq_op};

/// Borrows `x` and publishes a clone of it.
#[ddq_op(outputs(y), pure)]
pub fn clone<T: Clone>(x: &T) -> T {
    x.clone()
}

struct Cloning(Cloner);

// SAFETY: it borrows its input and then writes its output, as the signature of `clone` says.
unsafe impl Kernel for Cloning {
    unsafe fn fire(&self, _: *mut u8, ports: &[*mut u8], _: &mut Context) -> Outcome {
        // SAFETY: both ports have the type that the cloner was found for.
        unsafe { self.0(ports[0], ports[1]) };
        Outcome::OK
    }
}

fn make(ty: ValueType) -> Option<Code> {
    // The buffer operators are generic, so the registry does not know their types.
    let mut buffers = crate::buffer::types().into_iter();
    let cloner = match buffers.find(|buffer| buffer.1.id() == ty.id()) {
        Some((.., cloner)) => cloner,
        None => registry::cloner(&ty),
    };
    Some(Code::Kernel(Arc::new(Cloning(cloner?))))
}

const DESCRIPTION: Description = Description {
    declared_path: Some("std/clone"),
    module: module_path!(),
    doc: "Borrows `x` and publishes a clone of it.\n\n\
        In a script, its type must be `Clone + Sync`, and that of a port of some registered operator.",
    signature: &Signature {
        name: "std/clone",
        ..*clone::SIGNATURE
    },
    inputs: || vec![PortType::Variable],
    outputs: || vec![PortType::Variable],
    described: Default::default,
    make: Make::Generic(make),
};

// SAFETY: a cloner is only registered for a type that is `Sync`, and both ports have that type.
ddq_core::typed::support::inventory::submit!(unsafe { Entry::new(DESCRIPTION) });
