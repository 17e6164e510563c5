#![allow(unused)]

use ddq_core::*;

#[ddq_op(pure, write("stdout"))]
fn print(x: i32) {}

#[ddq_op(read(sorce))]
fn sum(source: &[f32]) {}

#[ddq_op(speculatable(unless divisor in [0]))]
fn div(a: i32, b: i32) {}

#[ddq_op(speculatable, write("log"))]
fn note(x: i32) {}

#[ddq_op(pure, may_not_terminate)]
fn search(x: i32) {}

#[ddq_op(read(x, full, partial))]
fn half(x: &[f32]) {}

#[ddq_op(read(x, users = 2), read("db", users = 2), write("db", users = 3))]
fn query(x: &str) {}

#[ddq_op(free(handle), read(handle, stage = 1))]
fn close(handle: u32) {}

fn main() {}
