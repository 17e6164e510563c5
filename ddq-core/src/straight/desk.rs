//! A lock that its owner holds for nothing, and that others can get while the owner is away.
//!
//! The owner, coming back, clears `away` and then looks at `knocked`. An intruder sets `knocked`
//! and then looks at `away`. With a barrier between the two steps on each side, at least one sees
//! the other: the intruder stays out, or the owner waits at the latch until it has left.

use std::ops::{Deref, DerefMut};

use super::barrier::Barrier;
use crate::base::sync::modelled::atomic::{AtomicBool, Ordering};
use crate::base::sync::modelled::{Mutex, UnsafeCell, lock};

#[repr(align(128))]
pub(super) struct Desk<T> {
    away: AtomicBool,
    knocked: AtomicBool,
    barrier: Barrier,
    papers: UnsafeCell<T>,
    /// An intruder holds it throughout, and the owner while it clears `knocked`.
    latch: Mutex<()>,
    taken: AtomicBool,
}

// SAFETY: one thread at a time reaches the papers, as the module explains.
unsafe impl<T: Send> Sync for Desk<T> {}

/// The right to the papers.
pub(super) struct Owner<'a, T>(&'a Desk<T>);

impl<T> Desk<T> {
    pub(super) fn new(papers: T, barrier: Barrier) -> Self {
        Self {
            away: AtomicBool::new(false),
            knocked: AtomicBool::new(false),
            barrier,
            papers: UnsafeCell::new(papers),
            latch: Mutex::new(()),
            taken: AtomicBool::new(false),
        }
    }

    /// Becomes the owner, unless there is one.
    pub(super) fn sit(&self) -> Option<Owner<'_, T>> {
        let sat = (self.taken).compare_exchange(false, true, Ordering::Acquire, Ordering::Relaxed);
        sat.is_ok().then(|| Owner(self))
    }

    /// Asks the owner to look up, and says whether it has yet to answer an earlier knock.
    pub(super) fn knock(&self) -> bool {
        self.knocked.swap(true, Ordering::Relaxed)
    }

    /// Visits the papers if the owner is away.
    pub(super) fn intrude(&self, visit: impl FnOnce(&mut T)) {
        if !self.away.load(Ordering::Relaxed) {
            return;
        }
        let _latch = lock(&self.latch);
        self.knocked.store(true, Ordering::Relaxed);
        if self.barrier.heavy() && self.away.load(Ordering::Acquire) {
            // SAFETY: the owner is away, and will see the knock and wait for the latch.
            self.papers
                .with_mut(|papers| visit(unsafe { &mut *papers }));
        }
    }
}

impl<T> Owner<'_, T> {
    /// Leaves the desk to run `errand`, which must not unwind. Also says whether someone knocked.
    #[inline(always)]
    pub(super) fn away<R>(&mut self, errand: impl FnOnce() -> R) -> (R, bool) {
        let desk = self.0;
        desk.away.store(true, Ordering::Release);
        let result = errand();
        desk.away.store(false, Ordering::Relaxed);
        desk.barrier.light();
        let knocked = desk.knocked.load(Ordering::Relaxed);
        if knocked {
            self.answer();
        }
        (result, knocked)
    }

    #[cold]
    fn answer(&mut self) {
        let _latch = lock(&self.0.latch);
        self.0.knocked.store(false, Ordering::Relaxed);
    }
}

impl<T> Deref for Owner<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the owner is at the desk, since `away` borrows it.
        self.0.papers.with(|papers| unsafe { &*papers })
    }
}

impl<T> DerefMut for Owner<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as above.
        self.0.papers.with_mut(|papers| unsafe { &mut *papers })
    }
}

impl<T> Drop for Owner<'_, T> {
    fn drop(&mut self) {
        self.0.taken.store(false, Ordering::Release);
    }
}
