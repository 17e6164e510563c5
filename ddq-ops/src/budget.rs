//! Counts what the whole process has in use, to keep it within its limit on descriptors.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(crate) struct Budget(AtomicUsize);

/// One unit of a budget, given back when it is dropped.
pub(crate) struct Permit(&'static Budget);

impl Budget {
    pub(crate) const fn new() -> Self {
        Self(AtomicUsize::new(0))
    }

    /// One more unit, unless `most` are in use.
    pub(crate) fn take(&'static self, most: usize) -> Option<Permit> {
        let one_more = |used| (used < most).then_some(used + 1);
        (self.0.fetch_update(Relaxed, Relaxed, one_more).ok()).map(|_| Permit(self))
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, Relaxed);
    }
}
