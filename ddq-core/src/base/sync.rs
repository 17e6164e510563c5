//! Locking for data that is valid between any two statements.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No user code runs under our locks, so poison has nothing to tell.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What the scheduler's protocols are made of. With `--cfg ddq_loom`, loom explores all their schedules.
pub(crate) mod modelled {
    use std::sync::PoisonError;
    #[cfg(not(ddq_loom))]
    pub(crate) use std::{
        cell::Cell,
        sync::{Condvar, Mutex, MutexGuard, atomic},
        thread::yield_now,
        time::Instant,
    };

    #[cfg(ddq_loom)]
    pub(crate) use loom::{
        cell::{Cell, UnsafeCell},
        sync::{Condvar, Mutex, MutexGuard, atomic},
        thread::yield_now,
    };

    /// The standard one, with the methods through which loom sees each use.
    #[cfg(not(ddq_loom))]
    pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

    #[cfg(not(ddq_loom))]
    impl<T> UnsafeCell<T> {
        pub(crate) fn new(value: T) -> Self {
            Self(value.into())
        }

        #[inline(always)]
        pub(crate) fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
            read(self.0.get())
        }

        #[inline(always)]
        pub(crate) fn with_mut<R>(&self, change: impl FnOnce(*mut T) -> R) -> R {
            change(self.0.get())
        }
    }

    pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
        mutex.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes a lock that is held for a moment. A waiter that sleeps costs the holder a system call.
    #[inline]
    pub(crate) fn lock_briefly<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
        for _ in 0..if cfg!(ddq_loom) { 0 } else { 256 } {
            if let Ok(guard) = mutex.try_lock() {
                return guard;
            }
            (0..2).for_each(|_| std::hint::spin_loop());
        }
        lock(mutex)
    }

    /// Spins until `ready` or for about `patience`, and says which. A model looks only once.
    #[inline]
    pub(crate) fn spin_until(patience: std::time::Duration, ready: impl Fn() -> bool) -> bool {
        if cfg!(ddq_loom) || patience.is_zero() {
            return ready();
        }
        let mut start = None;
        loop {
            for _ in 0..32 {
                if ready() {
                    return true;
                }
                std::hint::spin_loop();
            }
            match start.get_or_insert_with(Instant::now).elapsed() {
                waited if waited > patience => return false,
                // Whoever has the work may be waiting for this very core.
                waited if waited.as_micros() > 2 => yield_now(),
                _ => {}
            }
        }
    }

    /// A model must repeat exactly, so in it everything takes long.
    #[cfg(ddq_loom)]
    #[derive(Clone, Copy)]
    pub(crate) struct Instant;

    #[cfg(ddq_loom)]
    impl Instant {
        pub(crate) fn now() -> Self {
            Self
        }

        pub(crate) fn elapsed(&self) -> std::time::Duration {
            std::time::Duration::from_secs(1)
        }
    }
}
