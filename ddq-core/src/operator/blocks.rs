//! Generators that can give their items in blocks, so that other workers take the blocks apart.

use std::sync::Arc;

use super::kernel::{Context, Kernel, Outcome};
use super::signature::Signature;
use super::value::ValueType;

/// Makes the pure generator that gives the items of a block. A block has the type of an item.
#[derive(Clone, Copy, Debug)]
pub struct Splitter(pub(crate) fn() -> (&'static Signature, Arc<dyn Kernel>));

impl Splitter {
    /// # Safety
    /// The kernel keeps to the signature, on one input and one output of the type that the
    /// generator writes.
    pub const unsafe fn new(make: fn() -> (&'static Signature, Arc<dyn Kernel>)) -> Self {
        Self(make)
    }
}

impl PartialEq for Splitter {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::fn_addr_eq(self.0, other.0)
    }
}

impl Eq for Splitter {}

impl std::hash::Hash for Splitter {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

/// A generator that is told to give blocks.
pub(crate) struct InBlocks(pub(crate) Arc<dyn Kernel>);

// SAFETY: everything goes to the inner kernel, which is a generator with no last emission.
unsafe impl Kernel for InBlocks {
    unsafe fn fire(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        context.wants_blocks = true;
        // SAFETY: the contract is the same.
        let outcome = context.guard(|it| unsafe { self.0.fire(state, ports, it) });
        context.wants_blocks = false;
        outcome
    }

    fn state_type(&self) -> Option<ValueType> {
        self.0.state_type()
    }

    unsafe fn init_state(&self, state: *mut u8) {
        // SAFETY: the contract is the same.
        unsafe { self.0.init_state(state) }
    }
}
