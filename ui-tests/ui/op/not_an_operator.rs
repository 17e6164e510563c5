#![allow(unused)]

use ddq_core::*;

#[ddq_op]
struct Blur;

#[ddq_op]
async fn fetch(page: &mut String) {}

#[ddq_op]
unsafe fn peek(address: usize) {}

#[ddq_op]
fn show(x: impl std::fmt::Display + Send) {}

#[ddq_op]
fn adder(n: i32) -> impl Fn(i32) -> i32 {
    move |x| x + n
}

fn main() {}
