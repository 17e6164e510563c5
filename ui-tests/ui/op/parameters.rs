#![allow(unused)]

use ddq_core::*;

#[ddq_op]
fn total(x: i64, #[state] sum: i64) {}

#[ddq_op]
fn both(#[state] #[out] y: &mut i64) {}

#[ddq_op]
fn join(parts: Many<String>, gap: char) {}

#[ddq_op]
fn wait(context: &mut Context) {}

#[ddq_op]
fn show(#[state] x: &mut dyn std::fmt::Debug) {}

fn main() {}
