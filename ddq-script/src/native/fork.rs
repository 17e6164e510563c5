//! The "fork" processor: each instance has a helper process, which lives as long as it does.
//!
//! A process with threads cannot fork safely, so the helper is this program started afresh. It
//! serves before `main` is reached, so a host program needs to do nothing for it.

mod serve;
mod wire;

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};
use std::time::Duration;

use ddq_core::Context;

use super::kernel::{CKernel, Finish, publishes};
use super::port::Reuse;
use wire::{Reply, Request, Setup};

/// Set for a helper, whose standard input is then a socket.
const VARIABLE: &str = "DDQ_FORK_HELPER";

pub(super) struct Helper {
    process: Child,
    socket: UnixStream,
    _program: File,
}

impl Helper {
    /// Calls the kernel's function in `helper`, which is started if need be. Without `inputs`,
    /// it calls the function that finishes.
    ///
    /// # Safety
    /// The pointers are values of the kernel's ports.
    pub unsafe fn call(
        helper: &mut Option<Helper>,
        kernel: &CKernel,
        inputs: Option<&[*mut c_void]>,
        outputs: &mut [*mut c_void],
        context: &Context,
    ) -> Result<c_int, String> {
        let helper = match helper {
            Some(helper) => helper,
            None => helper.insert(
                Helper::start(kernel)
                    .map_err(|error| format!("cannot start its process: {error}"))?,
            ),
        };
        let mut values = Vec::new();
        for (port, &value) in kernel.inputs.iter().zip(inputs.unwrap_or_default()) {
            let output = outputs
                .iter()
                .position(|&output| output == value && !value.is_null());
            // SAFETY: the caller says so.
            values.push((output, unsafe { port.ty.encode(value) }?.into()));
        }
        // Other operators write a shared output too, so it travels there as well.
        for (index, (port, &value)) in kernel.outputs.iter().zip(&*outputs).enumerate() {
            if port.reuse == Reuse::Shared
                && !value.is_null()
                && inputs.is_some_and(|it| !it.contains(&value))
            {
                // SAFETY: the caller says so.
                values.push((Some(index), unsafe { port.ty.encode(value) }?.into()));
            }
        }
        let request: Request = inputs.map(|_| values);
        let reply = wire::send(&helper.socket, &request).and_then(|()| {
            let socket = &helper.socket;
            wire::receive::<Reply>(Patient { socket, context })
        });
        let (code, values) = reply.map_err(|_| helper.epitaph())??;
        if publishes(code) {
            for ((port, value), bytes) in kernel.outputs.iter().zip(outputs).zip(values) {
                // SAFETY: the caller says so.
                unsafe { port.ty.decode(&bytes, value) }?;
            }
        }
        Ok(code)
    }

    fn start(kernel: &CKernel) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(Duration::from_millis(50)))?;
        // An open file is the running program even after its path has been given to another.
        let program = File::open("/proc/self/exe")?;
        let mut command = Command::new(crate::dylib::library::path_of(&program)?);
        ddq_ops::process::leave_mpi_job(&mut command);
        let process = command
            .arg0(std::env::args_os().next().unwrap_or_default())
            .env(VARIABLE, "1")
            .stdin(OwnedFd::from(theirs))
            .spawn()?;
        let helper = Helper {
            process,
            socket,
            _program: program,
        };
        let setup = Setup {
            function: kernel.function,
            finish: match kernel.finish {
                Finish::Call { function, .. } => Some(function),
                Finish::Drop { .. } => None,
            },
            ports: [&kernel.inputs, &kernel.outputs]
                .map(|ports| ports.iter().map(|port| (*port.ty.ty, port.nodel)).collect()),
        };
        wire::send(&helper.socket, &setup)?;
        Ok(helper)
    }

    /// Ends a process that no longer answers, and says how it ended.
    fn epitaph(&mut self) -> String {
        // One that has closed its socket by dying keeps the status that it died with. If this
        // program ignores SIGCHLD, it is gone altogether, and its number may be another's.
        if let Ok(None) = self.process.try_wait() {
            let _ = self.process.kill();
        }
        match self.process.wait() {
            Ok(status) => {
                if status.signal() == Some(libc::SIGPIPE) {
                    // SAFETY: it touches no memory. The pipe may be the output that both processes share.
                    unsafe { libc::raise(libc::SIGPIPE) };
                }
                format!("its process ended with {status}")
            }
            Err(_) => "its process ended, and left no status because SIGCHLD is ignored".to_owned(),
        }
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(std::net::Shutdown::Both);
        let _ = self.process.wait();
    }
}

/// Waits for the helper, but no longer than the run lasts.
struct Patient<'a> {
    socket: &'a UnixStream,
    context: &'a Context,
}

impl Read for Patient<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.socket.read(buffer) {
                Err(error)
                    if error.kind() == ErrorKind::WouldBlock && !self.context.is_ending() => {}
                other => return other,
            }
        }
    }
}
