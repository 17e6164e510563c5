//! Waiting for input, and learning that it is time to stop.

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

/// How long a wait lasts before it asks again whether the run is ending.
pub(crate) const PATIENCE: Duration = Duration::from_millis(10);

/// The signal that has asked the process to stop, or 0. A program's handler sets it at once, while
/// the run is cancelled only later, by another thread.
#[doc(hidden)]
pub static STOP_SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Whether such a signal has been sent, even if the thread that it was meant for has not run since.
pub(crate) fn is_signalled() -> bool {
    #[cfg(unix)]
    // SAFETY: both sets are valid, and the mask is put back. Unblocking a pending signal makes this
    // thread handle it before the call returns.
    unsafe {
        let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut before);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
    }
    STOP_SIGNAL.load(Ordering::SeqCst) != 0
}

pub(crate) fn given_up() -> io::Error {
    io::Error::other("the run is ending")
}

/// Waits up to `time` for one of `files`, and says of each whether a read would return at once.
#[cfg(unix)]
pub(crate) fn for_input<const N: usize>(files: [Option<&File>; N], time: Duration) -> [bool; N] {
    let mut requests = files.map(|file| libc::pollfd {
        fd: file.map_or(-1, std::os::fd::AsRawFd::as_raw_fd),
        events: libc::POLLIN,
        revents: 0,
    });
    // SAFETY: these are `N` valid requests. A failure is a signal or a passing lack of memory.
    unsafe { libc::poll(requests.as_mut_ptr(), N as _, time.as_millis() as _) };
    requests.map(|request| request.revents != 0)
}

/// Here there is no way to ask, so the read itself waits.
#[cfg(not(unix))]
pub(crate) fn for_input<const N: usize>(files: [Option<&File>; N], time: Duration) -> [bool; N] {
    if files.iter().all(Option::is_none) {
        std::thread::sleep(time);
    }
    files.map(|file| file.is_some())
}
