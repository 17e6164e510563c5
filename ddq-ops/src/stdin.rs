//! `std/stdin`

use std::io;

use ddq_core::raw::next_firing_is_prompt;
use ddq_core::{Context, ddq_op};

use crate::reader::Blocks;

/// Generates each line of standard input as soon as it has come, without its ending.
///
/// The text is decoded as by `std/file/lines`.
#[ddq_op(
    path = "std/stdin/lines",
    outputs(line),
    blocking,
    read("stdin"),
    sole_reader("standard input")
)]
pub fn lines(
    #[optional] encoding: &str,
    context: &Context,
) -> io::Result<impl Iterator<Item = io::Result<Option<String>>> + use<>> {
    let blocks = Blocks::open("-", encoding, context)?;
    let mut lines = blocks.lines(false).skipping_from_the_start();
    Ok(std::iter::from_fn(move || {
        let line = lines.next();
        if lines.has_one_ready() {
            next_firing_is_prompt();
        }
        line
    }))
}
