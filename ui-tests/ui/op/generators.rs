#![allow(unused)]

use ddq_core::*;

#[ddq_op]
fn maybe(n: i32) -> Option<impl Iterator<Item = i32>> {
    Some(0..n)
}

#[ddq_op]
fn drain(list: &mut Vec<i32>) -> impl Iterator<Item = i32> + use<> {
    std::mem::take(list).into_iter()
}

fn main() {}
