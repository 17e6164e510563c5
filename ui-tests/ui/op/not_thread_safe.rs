#![allow(unused)]

use ddq_core::*;

#[ddq_op]
fn count(x: std::rc::Rc<i32>) {}

#[ddq_op]
fn peek(x: &std::cell::Cell<i32>) {}

#[ddq_op]
fn open(x: i32) -> Result<(), Box<dyn std::error::Error>> {
    Ok(())
}

fn main() {}
