//! `std/process`: other programs, started with a list of arguments and never through a shell.
//!
//! A program is looked up in `PATH`. Unless a job says otherwise, its standard input is empty and its
//! standard error is the run's. If the run ends first, the program and what it started get SIGTERM,
//! and SIGKILL a second later.

mod jobs;
mod program;
mod record;
#[cfg_attr(not(unix), path = "process/portable.rs")]
mod system;

use std::io;
use std::process::ExitStatus;

use ddq_core::{Context, Many, ddq_op};

use crate::decode::Decoder;
use crate::reader::{BLOCK, LONGEST_MIB, bad_line, count_endings};
pub use jobs::job;
use program::Program;
#[doc(hidden)]
pub use program::leave_mpi_job;

/// Runs `program`, and gives its output without the last line ending. Any status but 0 fails the run.
///
/// The output, of up to 256 MiB, is decoded as by `std/file/lines`.
#[ddq_op(
    path = "std/process/run",
    outputs(output),
    blocking,
    may_not_terminate,
    write("programs", users = 256)
)]
pub fn run(
    program: &str,
    #[optional] encoding: &str,
    arguments: Many<String>,
    context: &Context,
) -> io::Result<String> {
    let (program, mut decoder) = (Program::new(program, arguments), Decoder::new(encoding)?);
    let (bytes, status) = capture(&program, context)?;
    if !status.success() {
        return Err(program.failure(status));
    }
    let mut text = String::new();
    let mut pieces = bytes.chunks(BLOCK).chain([&[][..]]);
    if let Err(fault) = pieces.try_for_each(|piece| decoder.feed(piece, &mut text)) {
        let name = format!("the output of {:?}", program.name);
        return Err(bad_line(count_endings(&text) + 1, &name, &fault));
    }
    Ok(without_last_ending(text))
}

/// Runs `program`, and gives its output and its exit status.
///
/// As in the shell, the status is 128 plus the number of a signal that ended it. The output is as
/// for `std/process/run`, but bytes that are not text become U+FFFD.
#[ddq_op(
    path = "std/process/status",
    outputs(output, status),
    blocking,
    may_not_terminate,
    write("programs", users = 256)
)]
pub fn status(
    program: &str,
    #[optional] encoding: &str,
    arguments: Many<String>,
    context: &Context,
) -> io::Result<(String, i32)> {
    let decoder = Decoder::new(encoding)?;
    let (bytes, status) = capture(&Program::new(program, arguments), context)?;
    Ok((
        without_last_ending(decoder.lossy(&bytes)),
        system::code(status),
    ))
}

fn capture(program: &Program, context: &Context) -> io::Result<(Vec<u8>, ExitStatus)> {
    let mut bytes = Vec::new();
    let mut keep = |more: &[u8]| {
        if bytes.len() + more.len() > LONGEST_MIB << 20 {
            return Err(io::Error::other(format!(
                "the output of {:?} goes past the limit of {LONGEST_MIB} MiB",
                program.name
            )));
        }
        bytes.extend_from_slice(more);
        Ok(())
    };
    let status = program.run(|_| Ok(()), Some(&mut keep), context)?;
    Ok((bytes, status))
}

fn without_last_ending(mut text: String) -> String {
    text.truncate(text.strip_suffix('\n').unwrap_or(&text).len());
    text
}
