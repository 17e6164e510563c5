#![allow(unused)]

use ddq_core::*;

#[ddq_op(puer)]
fn misspelt(x: i32) {}

#[ddq_op(pure, pure)]
fn twice(x: i32) {}

#[ddq_op(path = "../blur")]
fn bad_path(x: i32) {}

#[ddq_op(outputs(x, y))]
fn names(x: i32) -> i32 {
    x
}

#[ddq_op(selects)]
fn not_a_filter(x: i32) -> Option<i32> {
    None
}

#[ddq_op(at_end = || None)]
fn nothing_kept(x: i32) -> Option<i32> {
    None
}

#[ddq_op(writes_once)]
fn no_end(x: i32) {}

fn main() {}
