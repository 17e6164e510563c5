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
        sync::{Condvar, Mutex, MutexGuard, atomic},
        time::Instant,
    };

    #[cfg(ddq_loom)]
    pub(crate) use loom::sync::{Condvar, Mutex, MutexGuard, atomic};

    pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
        mutex.lock().unwrap_or_else(PoisonError::into_inner)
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
