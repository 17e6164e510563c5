//! Waiting for input, but never for long.

use std::fs::File;
use std::io;
use std::time::Duration;

/// How long a source waits before it skips a firing. That lets the scheduler end the run, or
/// abandon the source if its readers have retired.
pub(crate) const PATIENCE: Duration = Duration::from_millis(10);

/// Whether a read would return at once, after waiting for that up to [`PATIENCE`].
#[cfg(unix)]
pub(crate) fn is_readable(file: &File) -> bool {
    let mut request = libc::pollfd {
        fd: std::os::fd::AsRawFd::as_raw_fd(file),
        events: libc::POLLIN,
        revents: 0,
    };
    // SAFETY: it is one valid request. A failure is a signal or a passing lack of memory.
    unsafe { libc::poll(&mut request, 1, PATIENCE.as_millis() as libc::c_int) > 0 }
}

/// Here there is no way to ask, so the read itself waits.
#[cfg(not(unix))]
pub(crate) fn is_readable(_: &File) -> bool {
    true
}

/// Opens a file to read, without waiting for the writer of a named pipe.
pub(crate) fn open(path: &str) -> io::Result<File> {
    let mut options = File::options();
    // Other systems report the end of a pipe that has had no writer yet.
    #[cfg(target_os = "linux")]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    options.read(true).open(path)
}

/// Standard input, without the buffer that would hide input from [`is_readable`].
pub(crate) fn standard_input() -> io::Result<File> {
    #[cfg(unix)]
    let copy = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned();
    #[cfg(windows)]
    let copy = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned();
    copy.map(File::from)
}
