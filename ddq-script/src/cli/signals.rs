//! The signals that stop a run, and how the process ends after one.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use ddq_ops::STOP_SIGNAL;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGXCPU, SIGXFSZ};
use signal_hook::flag;
use signal_hook::iterator::Signals;

/// Those that stop a run, less any that the program ignores or handles itself.
static STOPPING: LazyLock<Vec<c_int>> = LazyLock::new(|| {
    let all = [SIGINT, SIGTERM, SIGHUP, SIGXCPU, SIGXFSZ].into_iter();
    all.filter(|&it| action(it) == libc::SIG_DFL).collect()
});

/// Whether a write has found some pipe closed.
static BROKEN_PIPE: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

static PROCESS: LazyLock<u32> = LazyLock::new(std::process::id);

/// To be called before a script is loaded, since an OpenCL driver's compiler sets handlers of its own.
pub(super) fn prepare() {
    LazyLock::force(&STOPPING);
    LazyLock::force(&PROCESS);
    // SAFETY: it is a plain function. It runs after the handlers that are registered later.
    unsafe { libc::atexit(at_exit) };
    // With this ignored, the system would discard the statuses of child processes.
    if action(SIGCHLD) == libc::SIG_IGN {
        reset(SIGCHLD);
    }
}

/// Has another thread call `stop` when a signal asks for that, or the reader of the output has gone.
pub(super) fn watch(stop: impl FnOnce() + Send + 'static) {
    // Without a thread or a handler, a signal still ends the program.
    let Ok(mut signals) = Signals::new([0; 0]) else {
        return;
    };
    let handle = signals.handle();
    let watcher = std::thread::Builder::new().spawn(move || {
        if signals
            .forever()
            .any(|signal| signal != SIGPIPE || is_output_closed())
        {
            stop();
        }
    });
    if watcher.is_err() {
        return;
    }
    for &signal in STOPPING.iter() {
        // A handler that was there would be called too.
        reset(signal);
        let _ = flag::register_usize(signal, STOP_SIGNAL.clone(), signal as usize);
        let _ = handle.add_signal(signal);
    }
    // C code that prints does not look for errors, so only this signal tells of a closed output.
    let _ = flag::register(SIGPIPE, BROKEN_PIPE.clone());
    let _ = handle.add_signal(SIGPIPE);
}

/// The signal that has asked the program to stop.
pub(super) fn received() -> Option<c_int> {
    Some(STOP_SIGNAL.load(SeqCst) as c_int).filter(|&signal| signal != 0)
}

pub(super) fn is_file_too_large() -> bool {
    received() == Some(SIGXFSZ)
}

pub(super) fn has_broken_a_pipe() -> bool {
    BROKEN_PIPE.load(SeqCst)
}

/// Whether standard output is a pipe or a socket that has lost its reader.
pub(super) fn is_output_closed() -> bool {
    let (fd, events, revents) = (libc::STDOUT_FILENO, libc::POLLOUT, 0);
    let mut request = libc::pollfd {
        fd,
        events,
        revents,
    };
    // SAFETY: it is one valid request.
    unsafe { libc::poll(&mut request, 1, 0) };
    request.revents & (libc::POLLERR | libc::POLLHUP) != 0
}

/// An end by a signal would lose what C code has written.
pub(super) fn flush_c_streams() {
    // SAFETY: it touches only C's own buffers.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// Removes what operators that were not waited for have left. Then the process ends by the signal
/// that it received, if any, since only that makes a shell leave its loop.
extern "C" fn at_exit() {
    // A C operator may have forked.
    if std::process::id() != *PROCESS {
        return;
    }
    ddq_core::raw::discard_unfinished_files();
    if let Some(signal) = received().filter(|&signal| signal != SIGXFSZ) {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
}

fn action(signal: c_int) -> libc::sighandler_t {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction
    }
}

fn reset(signal: c_int) {
    // SAFETY: this sets no handler.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}
