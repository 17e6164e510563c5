#![allow(unused)]

use ddq_core::*;

#[ddq_op]
fn remember(x: i32, #[state] seen: &mut std::rc::Rc<i32>) {}

fn main() {}
