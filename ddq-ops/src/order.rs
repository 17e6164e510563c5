//! The least and the greatest value of a stream, and its values in order.

use std::cmp::Ordering;

use ddq_core::{Graph, ddq, ddq_op};

/// Whether `x` is a NaN, or like one in having no place in its type's order.
#[inline]
fn is_unordered<T: PartialOrd>(x: &T) -> bool {
    x.partial_cmp(x).is_none()
}

#[inline]
pub(crate) fn keep_less<T: PartialOrd>(kept: &mut T, x: T) {
    if x < *kept || is_unordered(&x) {
        *kept = x;
    }
}

#[inline]
pub(crate) fn keep_greater<T: PartialOrd>(kept: &mut T, x: T) {
    if x > *kept || is_unordered(&x) {
        *kept = x;
    }
}

#[inline]
fn offer<T>(kept: &mut Option<T>, x: Option<T>, keep: impl Fn(&mut T, T)) {
    match (kept, x) {
        (Some(kept), Some(x)) => keep(kept, x),
        (kept @ None, x) => *kept = x,
        (_, None) => {}
    }
}

/// Emits the least number or text of `x` when `x` ends: NaN if there was one, and nothing if `x` was empty.
#[ddq_op(
    path = "std/minimum", outputs(y), types(i32, i64, f64, String), pure,
    fold, combine = |kept, x| offer(kept, x, keep_less), at_end = |kept| -> Option<T> { kept.take() }
)]
#[inline]
pub fn minimum<T: PartialOrd>(x: T, #[state] least: &mut Option<T>) {
    offer(least, Some(x), keep_less);
}

/// Emits the greatest number or text of `x` when `x` ends: NaN if there was one, and nothing if `x` was empty.
#[ddq_op(
    path = "std/maximum", outputs(y), types(i32, i64, f64, String), pure,
    fold, combine = |kept, x| offer(kept, x, keep_greater), at_end = |kept| -> Option<T> { kept.take() }
)]
#[inline]
pub fn maximum<T: PartialOrd>(x: T, #[state] greatest: &mut Option<T>) {
    offer(greatest, Some(x), keep_greater);
}

/// Emits the numbers or texts of `x` in ascending order when `x` ends. A NaN comes last.
///
/// Texts are ordered by code point. All values are held in memory.
#[ddq_op(path = "std/sort", inputs(x), outputs(y), types(i32, i64, f64, String))]
pub fn sort<T: PartialOrd + Send + 'static>() -> Graph<T, T> {
    ddq! {
        [y] < newop < [x]
        [y] < in_order < [all] < gather < [x]
    }
}

/// Emits the values of `x` in ascending order of their `key`, when they end. Ties keep their order.
#[ddq_op(inputs(key, x), outputs(y))]
pub fn sort_by<K: PartialOrd + Send + 'static, T: Send + 'static>() -> Graph<(K, T), T> {
    ddq! {
        [y] < newop < [key x]
        [y] < in_order_of_keys < [all] < gather_pairs < [key x]
    }
}

/// Emits the texts of `x` in ascending order of their `key`, a number or a text, when they end.
///
/// Ties keep their order. For a descending order, negate the key. In Rust, `x` has any type.
#[ddq_op(
    path = "std/sort_by",
    inputs(key, x),
    outputs(y),
    types(i32, i64, f64, String)
)]
fn sort_texts_by<K: PartialOrd + Send + 'static>() -> Graph<(K, String), String> {
    sort_by()
}

fn ascending<T: PartialOrd>(a: &T, b: &T) -> Ordering {
    (a.partial_cmp(b)).unwrap_or_else(|| is_unordered(a).cmp(&is_unordered(b)))
}

/// The first step of `std/sort`.
#[ddq_op(pure, fold, combine = Vec::extend)]
fn gather<T>(x: T, #[state] all: &mut Vec<T>) {
    all.push(x);
}

/// The second step of `std/sort`.
#[ddq_op(pure)]
fn in_order<T: PartialOrd>(mut all: Vec<T>) -> impl Iterator<Item = T> {
    all.sort_by(ascending);
    all.into_iter()
}

/// The first step of `std/sort_by`.
#[ddq_op(pure, fold, combine = Vec::extend)]
fn gather_pairs<K, T>(key: K, x: T, #[state] all: &mut Vec<(K, T)>) {
    all.push((key, x));
}

/// The second step of `std/sort_by`.
#[ddq_op(pure)]
fn in_order_of_keys<K: PartialOrd + Send, T>(mut all: Vec<(K, T)>) -> impl Iterator<Item = T> {
    all.sort_by(|a, b| ascending(&a.0, &b.0));
    all.into_iter().map(|(_, x)| x)
}
