//! Counts the lines, words and bytes of a file, or of standard input, in flat memory.
//!
//! ```text
//! cargo run --release --example word_count -- FILE
//! ```
//!
//! A word is a run of bytes that are not ASCII white space.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::process::ExitCode;

use ddq_core::{Graph, ddq, ddq_op};

const BLOCK: usize = 256 << 10;

type Input = Box<dyn Read + Send>;

/// The counts of a stretch of text, and what it takes to join them to those of its neighbours.
#[derive(Clone, Copy, Default)]
struct Counts {
    lines: usize,
    words: usize,
    bytes: usize,
    starts_in_word: bool,
    ends_in_word: bool,
}

/// The last block is short, and may be empty, so there is always one.
#[ddq_op]
fn blocks(mut input: Input) -> impl Iterator<Item = io::Result<Vec<u8>>> {
    let mut is_over = false;
    std::iter::from_fn(move || {
        if is_over {
            return None;
        }
        let mut block = Vec::with_capacity(BLOCK);
        let read = (&mut input).take(BLOCK as u64).read_to_end(&mut block);
        is_over = block.len() < BLOCK;
        Some(read.map(|_| block))
    })
}

#[ddq_op(pure)]
fn count(block: &[u8]) -> Counts {
    let in_word = |byte: &u8| !matches!(byte, b' ' | b'\t'..=b'\r');
    let starts_in_word = block.first().is_some_and(in_word);
    let pairs = block.iter().zip(block.iter().skip(1));
    let later_words = pairs.filter(|(a, b)| !in_word(a) & in_word(b)).count();
    Counts {
        lines: block.iter().filter(|&&byte| byte == b'\n').count(),
        words: usize::from(starts_in_word) + later_words,
        bytes: block.len(),
        starts_in_word,
        ends_in_word: block.last().is_some_and(in_word),
    }
}

#[ddq_op]
fn add_up(next: Counts, #[state] total: &mut Counts) -> Counts {
    total.lines += next.lines;
    total.words += next.words - usize::from(total.ends_in_word && next.starts_in_word);
    total.bytes += next.bytes;
    total.ends_in_word = next.ends_in_word;
    *total
}

fn word_count() -> Graph<Input, Counts> {
    ddq! {
        [total] < newop < [input]
        [total] < add_up < [counts] < count < [block] < blocks < [input]
    }
}

fn run(path: Option<PathBuf>) -> Result<Counts, Box<dyn std::error::Error>> {
    let input: Input = match path {
        Some(path) => Box::new(File::open(&path).map_err(|e| format!("{}: {e}", path.display()))?),
        None => Box::new(io::stdin()),
    };
    Ok(word_count().run(input)?)
}

fn main() -> ExitCode {
    match run(std::env::args_os().nth(1).map(PathBuf::from)) {
        Ok(total) => {
            println!("{} {} {}", total.lines, total.words, total.bytes);
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("word_count: {error}");
            ExitCode::FAILURE
        }
    }
}

#[test]
fn words_that_straddle_blocks_count_once() {
    for repeats in [0, 1, BLOCK / 8, BLOCK] {
        let text = "one  three\tx\r\n".repeat(repeats) + &"y".repeat(2 * repeats);
        let expected = (repeats, text.split_whitespace().count(), text.len());
        let input: Input = Box::new(io::Cursor::new(text));
        let total = word_count().run(input).unwrap();
        assert_eq!((total.lines, total.words, total.bytes), expected);
    }
}
