//! `std/noop`. No function has its ports, which are any number of any types.

use ddq_core::raw::{Access, Effects, Fill, Kernel, Outcome, Signature};
use ddq_core::registry::{Description, Entry, Make, PortType};
use ddq_core::typed::{Anything, Body};
use ddq_core::{Context, Op};

/// Waits for its inputs, and publishes its outputs' storage as it stands.
///
/// Each output must share its storage, by `~`, with an object that has been written.
#[allow(non_camel_case_types)]
#[derive(Debug)]
#[non_exhaustive]
pub struct noop {}

impl noop {
    #[doc(hidden)]
    pub const SIGNATURE: &'static Signature = &Signature {
        name: "std/noop",
        more_inputs: Some(Access::Wait),
        more_outputs: Some(Fill::Reuse),
        effects: Effects {
            declared: true,
            ..Effects::UNDECLARED
        },
        ..Signature::PLAIN
    };

    #[doc(hidden)]
    pub const COMPOSITE: bool = false;

    /// The operator.
    pub fn op() -> Op<(Anything,), (Anything,), impl Body> {
        // SAFETY: it touches no port, so any types will do.
        unsafe { Op::new(Self::SIGNATURE, Nothing, &[], &[]) }
    }
}

#[derive(Clone, Copy)]
struct Nothing;

// SAFETY: a `Wait` input is left alone, and a `Reuse` output holds a value already.
unsafe impl Kernel for Nothing {
    #[inline]
    unsafe fn fire(&self, _: *mut u8, _: &[*mut u8], _: &mut Context) -> Outcome {
        Outcome::OK
    }
}

const DESCRIPTION: Description = Description {
    declared_path: Some(noop::SIGNATURE.name),
    module: module_path!(),
    doc: "Waits for its inputs, and publishes its outputs' storage as it stands.",
    signature: noop::SIGNATURE,
    inputs: || vec![PortType::Any],
    outputs: || vec![PortType::Any],
    described: Default::default,
    make: Make::Concrete(|| Nothing.erase()),
};

// SAFETY: as in `noop::op`.
ddq_core::typed::support::inventory::submit!(unsafe { Entry::new(DESCRIPTION) });
