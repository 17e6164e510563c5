//! Where a subcommand's text goes.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Args, ValueHint};
use ddq_core::raw::{check_writable, write_whole};

use super::{Status, fail};

#[derive(Args)]
pub(super) struct Output {
    /// Write to FILE instead of standard output
    #[arg(short, long, value_name = "FILE", value_parser = output_file(), value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
}

/// Refuses at once a file that would fail after a long run, or a script that took the file's place.
pub(super) fn output_file() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| {
        if path.extension().is_some_and(|extension| extension == "ddq") {
            return Err(io::Error::other(
                "this option takes the file to write, and that is a script",
            ));
        }
        check_writable(&path).map(|()| path)
    })
}

/// Writes to standard output.
pub(super) fn print(text: impl Display) -> Result<(), Status> {
    Output { output: None }.write(text)
}

impl Output {
    pub(super) fn write(&self, text: impl Display) -> Result<(), Status> {
        let written = match &self.output {
            Some(path) => write_whole(path, text),
            None => {
                let mut out = BufWriter::new(io::stdout().lock());
                (write!(out, "{text}").and_then(|()| out.flush())).map_err(|cause| {
                    io::Error::new(cause.kind(), format!("cannot write the output: {cause}"))
                })
            }
        };
        match written {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(fail(error)),
            _ => Ok(()),
        }
    }
}
