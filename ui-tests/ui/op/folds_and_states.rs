#![allow(unused)]

use ddq_core::ddq_op;

#[ddq_op(fold)]
fn no_state(x: i32) {}

#[ddq_op(fold)]
fn returns(x: i32, #[state] sum: &mut i32) -> i32 {
    x
}

#[ddq_op(combine = |a, b| *a += b)]
fn no_fold(x: i32, #[state] sum: &mut i32) {}

#[ddq_op(fold)]
fn sized_by_input(x: usize, bins: usize, #[state(new = vec![0; bins])] counts: &mut Vec<u32>) {}

#[ddq_op]
fn misspelt(x: i32, #[state(open = 1)] sum: &mut i32) {}

// A faulty operator raises no further errors where it is used.
fn main() {
    let _graph = ddq_core::ddq! { [_] < returns < [1] };
}
