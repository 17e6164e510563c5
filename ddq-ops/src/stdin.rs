//! `std/stdin`

use std::io;

use ddq_core::ddq_op;

use crate::reader::Reader;

/// Generates each line of standard input as soon as it has come, without its ending.
#[ddq_op(
    path = "std/stdin/lines",
    outputs(line),
    blocking,
    read("stdin"),
    sole_reader("standard input")
)]
pub fn lines() -> io::Result<impl Iterator<Item = io::Result<Option<String>>>> {
    reader()
}

pub(crate) fn reader() -> io::Result<Reader> {
    const NAME: &str = "standard input";
    let file = crate::wait::standard_input().map_err(|it| crate::file::unreadable(NAME, it))?;
    Ok(Reader::new(NAME.into(), file))
}
