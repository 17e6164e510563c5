//! Generators that can give their items in blocks, so that other workers take the blocks apart.

use std::sync::Arc;

use super::kernel::Kernel;
use super::signature::Signature;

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
