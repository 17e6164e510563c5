#![allow(unused)]

use ddq_core::{Many, ddq_op};

// Scratch outlasts the run.
#[ddq_op]
fn stash<'a>(word: &'a str, #[scratch] words: &mut Vec<&'a str>) {}

#[ddq_op]
fn first<'a>(all: Many<'a, String>) -> &'a str {
    all[0]
}

#[derive(Debug)]
struct Invalid<'a>(&'a str);

impl std::fmt::Display for Invalid<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for Invalid<'_> {}

// The generator drops its input, and the error outlasts the run.
#[ddq_op]
fn letters(text: &str) -> Result<impl Iterator<Item = char>, Invalid<'_>> {
    Ok(text.chars())
}

fn main() {}
