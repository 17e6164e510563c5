#![allow(unused)]

use ddq_core::*;

type Parsed = Result<i32, std::num::ParseIntError>;

#[ddq_op]
fn parse(text: &str) -> Parsed {
    text.parse()
}

fn main() {}
