#![allow(unused)]

use ddq_core::*;

#[ddq_op]
fn keep(x: &'static String) {}

#[ddq_op]
fn trim(text: &str) -> &str {
    text.trim()
}

#[ddq_op]
fn remember<'a>(x: &'a i32, #[state] seen: &mut Vec<&'a i32>) {}

#[ddq_op]
fn letters(text: &str) -> impl Iterator<Item = char> {
    text.chars()
}

fn main() {}
