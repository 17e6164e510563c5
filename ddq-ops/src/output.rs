//! Writing to standard output.

use std::fmt::Display;
use std::io::{self, Write};

/// Writes one whole line. Unlike `println!`, it returns the error of a closed pipe.
pub(crate) fn line(value: impl Display) -> io::Result<()> {
    writeln!(io::stdout().lock(), "{value}")
}
