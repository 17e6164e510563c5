//! The same as `signals`, where the only signal is Ctrl-C.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use ddq_ops::STOP_SIGNAL;
use signal_hook::consts::SIGINT;

pub(super) fn prepare() {}

pub(super) fn watch(stop: impl FnOnce() + Send + 'static) {
    let watcher = std::thread::Builder::new().spawn(move || {
        while received().is_none() {
            std::thread::sleep(Duration::from_millis(50));
        }
        stop();
    });
    if watcher.is_ok() {
        let _ = signal_hook::flag::register_usize(SIGINT, STOP_SIGNAL.clone(), SIGINT as usize);
    }
}

pub(super) fn received() -> Option<i32> {
    (STOP_SIGNAL.load(SeqCst) != 0).then_some(SIGINT)
}

pub(super) fn is_file_too_large() -> bool {
    false
}

pub(super) fn has_broken_a_pipe() -> bool {
    false
}

/// There is no way to ask, so any closed pipe counts as the output.
pub(super) fn is_output_closed() -> bool {
    true
}

pub(super) fn flush_c_streams() {}
