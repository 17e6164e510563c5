#![allow(unused)]

use ddq_core::*;

// Aliases hide these borrows from the macro. The compiler must still refuse them.

type Many<T> = ddq_core::Many<'static, T>;

#[ddq_op]
fn keep(all: Many<i32>) {}

type Text<'a> = &'a str;

#[ddq_op]
fn trim(text: &str) -> Text {
    text.trim()
}

fn main() {}
