//! `std/process`: other programs, started with a list of arguments and never through a shell.

use std::io;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use ddq_core::{Context, Many, ddq_op};

use crate::reader::Reader;
use crate::wait::PATIENCE;

/// Runs `program`, and gives its output without the last line ending. Any status but 0 fails the run.
#[ddq_op(
    path = "std/process/run",
    outputs(output),
    blocking,
    may_not_terminate,
    write("programs", users = 256)
)]
pub fn run(program: &str, arguments: Many<String>, context: &Context) -> io::Result<String> {
    let (output, status) = execute(program, arguments, context)?;
    match status.success() {
        true => Ok(output),
        false => Err(failure(program, arguments, status)),
    }
}

/// Runs `program`, and gives its output and its exit status. It fails if a signal ends the program.
#[ddq_op(
    path = "std/process/status",
    outputs(output, status),
    blocking,
    may_not_terminate,
    write("programs", users = 256)
)]
pub fn status(
    program: &str,
    arguments: Many<String>,
    context: &Context,
) -> io::Result<(String, i32)> {
    let (output, status) = execute(program, arguments, context)?;
    let code = (status.code()).ok_or_else(|| failure(program, arguments, status))?;
    Ok((output, code))
}

fn failure(program: &str, arguments: Many<String>, status: ExitStatus) -> io::Error {
    io::Error::other(format!(
        "{program:?} with the arguments {arguments:?} ended with {status}"
    ))
}

fn execute(
    program: &str,
    arguments: Many<String>,
    context: &Context,
) -> io::Result<(String, ExitStatus)> {
    let (pipe, writer) = io::pipe()?;
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).stdout(writer);
    #[cfg(unix)]
    set_apart(&mut command);
    let mut child = Watched(
        command.spawn().map_err(|error| {
            let hint = match error.kind() {
                io::ErrorKind::NotFound if program.contains(' ') => {
                    "; give each argument as an input of its own"
                }
                _ => "",
            };
            io::Error::new(
                error.kind(),
                format!("cannot run {program:?}: {error}{hint}"),
            )
        })?,
        false,
    );
    // It holds the other end of the pipe.
    drop(command);

    #[cfg(unix)]
    let pipe = std::os::fd::OwnedFd::from(pipe);
    #[cfg(windows)]
    let pipe = std::os::windows::io::OwnedHandle::from(pipe);
    let stopped = || io::Error::other(format!("{program:?} was stopped, as the run is ending"));
    let reader = Reader::new(format!("the output of {program:?}"), pipe.into());
    let output = (reader.read_all(|| context.is_ending())?).ok_or_else(stopped)?;
    let mut nap = Duration::from_micros(50);
    loop {
        if let Some(status) = child.0.try_wait()? {
            child.1 = true;
            return Ok((output, status));
        }
        if !context.sleep(nap) {
            return Err(stopped());
        }
        nap = PATIENCE.min(nap * 2);
    }
}

/// Gives a program a process group, so that what it starts can be killed with it. Ctrl-C then
/// reaches only this process, and cannot show as the program's failure.
#[cfg(unix)]
fn set_apart(command: &mut Command) {
    use std::os::unix::process::CommandExt;
    command.process_group(0);
    // The signal comes when this thread ends, which is before the program only if this process dies.
    #[cfg(target_os = "linux")]
    // SAFETY: `prctl` is a plain system call, which may follow a fork.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            Ok(())
        })
    };
}

/// A program that is killed when this is dropped, and whether it has been seen to end. From then
/// on its number may be another's.
struct Watched(Child, bool);

impl Drop for Watched {
    fn drop(&mut self) {
        let Self(child, false) = self else { return };
        #[cfg(unix)]
        // SAFETY: it touches no memory.
        unsafe {
            libc::killpg(child.id() as libc::pid_t, libc::SIGKILL)
        };
        let _ = child.kill();
        let _ = child.wait();
    }
}
