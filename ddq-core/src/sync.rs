//! Locking for data that is valid between any two statements.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No user code runs under our locks, so poison has nothing to tell.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
