//! A biased lock: its owner holds it for nothing, and others can get it while the owner is away.
//!
//! The owner, coming back, clears `away` and then looks at `wanted`. A visitor sets `wanted` and
//! then looks at `away`. With a barrier between the two steps on each side, at least one sees the
//! other: the visitor stays out, or the owner waits at the mutex until it has left.

use std::ops::{Deref, DerefMut};

use super::barrier::Barrier;
use super::sync::modelled::atomic::{AtomicBool, Ordering};
use super::sync::modelled::{Mutex, UnsafeCell, lock};

#[repr(align(128))]
pub(crate) struct Biased<T> {
    away: AtomicBool,
    wanted: AtomicBool,
    barrier: Barrier,
    value: UnsafeCell<T>,
    /// A visitor holds it throughout, and the owner while it clears `wanted`.
    visit: Mutex<()>,
    owned: AtomicBool,
}

// SAFETY: one thread at a time reaches the value, as the module explains.
unsafe impl<T: Send> Sync for Biased<T> {}

/// The owner's hold on the lock.
pub(crate) struct Owner<'a, T>(&'a Biased<T>);

impl<T> Biased<T> {
    /// Without `contended`, nobody may visit.
    pub(crate) fn new(value: T, contended: bool) -> Self {
        Self {
            away: AtomicBool::new(false),
            wanted: AtomicBool::new(false),
            barrier: Barrier::new(contended),
            value: UnsafeCell::new(value),
            visit: Mutex::new(()),
            owned: AtomicBool::new(false),
        }
    }

    /// Becomes the owner. There must be none.
    pub(crate) fn own(&self) -> Owner<'_, T> {
        assert!(!self.owned.swap(true, Ordering::Acquire));
        Owner(self)
    }

    pub(crate) fn is_owned(&self) -> bool {
        self.owned.load(Ordering::Relaxed)
    }

    /// Interrupts the owner, and says whether it has yet to notice an earlier interrupt.
    pub(crate) fn interrupt(&self) -> bool {
        self.wanted.swap(true, Ordering::Relaxed)
    }

    /// Gives the value to `visitor` if the owner is away.
    pub(crate) fn visit(&self, visitor: impl FnOnce(&mut T)) {
        if !self.away.load(Ordering::Relaxed) {
            return;
        }
        let _visit = lock(&self.visit);
        self.wanted.store(true, Ordering::Relaxed);
        if self.barrier.heavy() && self.away.load(Ordering::Acquire) {
            // SAFETY: the owner is away, and will see `wanted` and wait for the mutex.
            self.value.with_mut(|value| visitor(unsafe { &mut *value }));
        }
    }
}

impl<T> Owner<'_, T> {
    /// Lets visitors in during `work`, which must not unwind. Also says whether it was interrupted.
    #[inline(always)]
    pub(crate) fn away<R>(&mut self, work: impl FnOnce() -> R) -> (R, bool) {
        let lock = self.0;
        lock.away.store(true, Ordering::Release);
        let result = work();
        lock.away.store(false, Ordering::Relaxed);
        lock.barrier.light();
        let wanted = lock.wanted.load(Ordering::Relaxed);
        if wanted {
            self.wait_for_visitor();
        }
        (result, wanted)
    }

    #[cold]
    fn wait_for_visitor(&mut self) {
        let _visit = lock(&self.0.visit);
        self.0.wanted.store(false, Ordering::Relaxed);
    }
}

impl<T> Deref for Owner<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the owner is not away, since `away` borrows it.
        self.0.value.with(|value| unsafe { &*value })
    }
}

impl<T> DerefMut for Owner<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as above.
        self.0.value.with_mut(|value| unsafe { &mut *value })
    }
}

impl<T> Drop for Owner<'_, T> {
    fn drop(&mut self) {
        self.0.owned.store(false, Ordering::Release);
    }
}
