//! `std/noop`

use ddq_core::Context;
use ddq_core::raw::{Access, Effects, Fill, Kernel, Outcome, Signature};
use ddq_core::typed::Anything;

use crate::by_hand::by_hand;

// SAFETY: it touches no port, so any types will do.
by_hand! {
    /// Waits for its inputs, and publishes its outputs' storage as it stands.
    ///
    /// Each output must share its storage, by `~`, with an object that has been written.
    unsafe noop: [Anything = PortType::Any] < [Anything = PortType::Any],
    signature: Signature {
        name: "std/noop",
        more_inputs: Some(Access::Wait),
        more_outputs: Some(Fill::Reuse),
        effects: Effects {
            declared: true,
            ..Effects::UNDECLARED
        },
        ..Signature::PLAIN
    },
    composite: false,
    body: Nothing,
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
