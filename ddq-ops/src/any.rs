//! Operators that pass on values of any type.

use ddq_core::{Flow, ddq_op};

/// Passes on the first `n` values of `x`, and is done with the last of them.
///
/// If `n` is not positive, it is done with the first and passes nothing on.
#[ddq_op(path = "std/take", outputs(y), any_type, pure)]
pub fn take<T>(x: T, n: i32, #[state] taken: &mut i32) -> Flow<T> {
    if *taken >= n {
        return Flow::Done;
    }
    *taken += 1;
    if *taken == n {
        Flow::Last(x)
    } else {
        Flow::Next(x)
    }
}

/// Emits the last value of `x` when `x` ends. `y` is a constant unless it has another writer.
#[ddq_op(path = "std/last", outputs(y), any_type, pure, at_end = Option::take, holds = Option::is_some, writes_once)]
pub fn last<T>(x: T, #[state] latest: &mut Option<T>) -> Option<T> {
    *latest = Some(x);
    None
}

/// Passes on `x` if `cond` is true.
#[ddq_op(path = "std/filter", outputs(y), any_type, selects, pure)]
pub fn filter<T>(cond: bool, x: T) -> Option<T> {
    cond.then_some(x)
}

/// Passes `x` to `yes` if `cond` is true, and otherwise to `no`.
#[ddq_op(path = "std/branch", outputs(yes, no), any_type, selects, pure)]
pub fn branch<T>(cond: bool, x: T) -> (Option<T>, Option<T>) {
    if cond {
        (Some(x), None)
    } else {
        (None, Some(x))
    }
}

/// Emits the number of values of `x` when `x` ends.
#[ddq_op(path = "std/count", outputs(n), any_type, pure, fold, combine = |seen, more| *seen += more)]
pub fn count<T>(x: T, #[state] seen: &mut i64) {
    drop(x);
    *seen += 1;
}
