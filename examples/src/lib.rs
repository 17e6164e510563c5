//! The operators and graphs of the larger examples, for their programs, tests and benchmarks.
//!
//! They are there to be read and copied. Any item may change in any release.

#![doc(hidden)]

#[cfg(feature = "faer")]
pub mod cholesky;
pub mod gzip;
pub mod lqcd;
pub mod make;
pub mod search;

use std::error::Error;
use std::io;
use std::process::ExitCode;

/// How an example ends: a failure is reported, unless the reader of the output merely closed the pipe.
pub fn exit(program: &str, outcome: Result<(), Box<dyn Error>>) -> ExitCode {
    match outcome {
        Err(error) if !is_closed_pipe(&*error) => {
            eprintln!("{program}: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn is_closed_pipe(error: &(dyn Error + 'static)) -> bool {
    match error.downcast_ref::<ddq_core::Error>() {
        Some(error) => error
            .operator_error()
            .is_some_and(|cause| is_closed_pipe(cause)),
        None => error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe),
    }
}
