#![allow(unused)]

use ddq_core::*;

#[ddq_op(path = "pass")]
fn pass<T>(x: T) {}

#[ddq_op(any_type)]
fn first<T>(list: Vec<T>, other: &T) {}

macro_rules! list {
    () => { Vec<T> };
}

#[ddq_op(types(i32, f64))]
fn hidden<T>(x: T, list: list!()) {}

#[ddq_op]
fn scaled(factor: i32) -> Graph<i32, i32> {
    todo!()
}

#[ddq_op(pure, inputs(a, b))]
fn double() -> Graph<i32, i32> {
    todo!()
}

fn main() {}
