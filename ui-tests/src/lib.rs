//! Operators and named graphs for the tests to use from another crate.

use ddq_core::{Graph, ddq, ddq_op};

/// `0..n`
#[ddq_op]
pub fn numbers(n: i32) -> impl Iterator<Item = i32> {
    0..n
}

/// All values so far.
#[ddq_op(at_end = everything)]
pub fn collect<T: Send + 'static>(x: T, #[state] all: &mut Vec<T>) -> Option<Vec<T>> {
    all.push(x);
    None
}

fn everything<T>(all: &mut Vec<T>) -> Option<Vec<T>> {
    Some(std::mem::take(all))
}

/// `x * x + offset`
#[ddq_op(inputs(x, offset))]
pub fn parabola() -> Graph<(i32, i32), i32> {
    ddq! {
        [y] < newop < [x offset]
        [y] < ddq_ops::int::add < [square offset]
        [square] < ddq_ops::int::mul < [x x]
    }
}

/// The nth Fibonacci number.
#[ddq_op]
pub fn fib() -> Graph<i32, i32> {
    ddq! {
        [r] < newop < [n]
        again := load_op(fib)
        [r big] < load_op(std/branch) < [small n]
        [small] < load_op(std/int/lt) < [n 2]
        [a] < again < [n1] < load_op(std/int/sub) < [big 1]
        [b] < again < [n2] < load_op(std/int/sub) < [big 2]
        [r] < load_op(std/int/add) < [a b]
    }
}

/// A graph that names an operator through `$crate`.
#[macro_export]
macro_rules! count_to {
    ($n:expr) => {
        ::ddq_core::ddq! {
            [all] < newop
            [all] < $crate::collect < [x] < $crate::numbers < [{ $n }]
        }
    };
}
