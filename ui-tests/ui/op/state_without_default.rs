#![allow(unused)]

use ddq_core::*;

struct Model;

#[ddq_op]
fn train(x: f32, #[state] model: &mut Model) {}

fn main() {}
