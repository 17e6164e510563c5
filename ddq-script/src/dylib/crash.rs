//! Names the operator when C code ends the program, by a fault or by calling `exit`.
//!
//! Nothing can be trusted after a fault, so the process still ends by its signal.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use super::blame::RUNNING;

const SIGNALS: [(c_int, &str); 5] = [
    (libc::SIGSEGV, "crashed with a segmentation fault (SIGSEGV)"),
    (libc::SIGBUS, "crashed with a bus error (SIGBUS)"),
    (libc::SIGFPE, "crashed with an arithmetic fault (SIGFPE)"),
    (libc::SIGILL, "crashed on an illegal instruction (SIGILL)"),
    (libc::SIGABRT, "aborted (SIGABRT)"),
];

/// The process that installed the handlers, and those that it had before.
static BEFORE: OnceLock<(u32, [libc::sigaction; SIGNALS.len()])> = OnceLock::new();

pub(crate) fn install() {
    // SAFETY: a zeroed `sigaction` is valid, and the handler has the type that `SA_SIGINFO` asks for.
    BEFORE.get_or_init(|| unsafe {
        #[cfg(target_env = "gnu")]
        on_exit(exiting, std::ptr::null_mut());
        let before = SIGNALS.map(|(signal, _)| {
            let [mut ours, mut before]: [libc::sigaction; 2] = std::mem::zeroed();
            ours.sa_sigaction = crashed as *const () as usize;
            ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(signal, &ours, &mut before);
            before
        });
        (std::process::id(), before)
    });
}

/// Says that the running operator did `what`, if there is one. A child that it forked is its own affair.
fn blame(what: &str) -> bool {
    let is_ours = BEFORE
        .get()
        .is_some_and(|(id, _)| *id == std::process::id());
    // SAFETY: a pointer that is not null is to the `Blame` of a call that is under way.
    let running = unsafe { RUNNING.replace(std::ptr::null()).as_ref() }.filter(|_| is_ours);
    running
        .inspect(|running| running.say("error", what))
        .is_some()
}

extern "C" fn crashed(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let index = SIGNALS.iter().position(|it| it.0 == signal).unwrap_or(0);
    let before = BEFORE
        .get()
        .map(|(_, before)| before[index])
        .filter(|_| !blame(SIGNALS[index].1));
    // SAFETY: an earlier handler has the type that its flags say.
    unsafe {
        match before.filter(|it| ![libc::SIG_DFL, libc::SIG_IGN].contains(&it.sa_sigaction)) {
            Some(before) if before.sa_flags & libc::SA_SIGINFO != 0 => {
                type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
                std::mem::transmute::<usize, Handler>(before.sa_sigaction)(signal, info, context);
            }
            Some(before) => {
                std::mem::transmute::<usize, extern "C" fn(c_int)>(before.sa_sigaction)(signal)
            }
            None => {
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
            }
        }
    }
}

#[cfg(target_env = "gnu")]
unsafe extern "C" {
    fn on_exit(function: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// Fortran's `stop` gives the status 0, which would pass an unfinished run off as a finished one.
#[cfg(target_env = "gnu")]
extern "C" fn exiting(status: c_int, _: *mut c_void) {
    if blame("ended the program before the run had finished") && status == 0 {
        // SAFETY: glibc lets a handler call `exit`. It runs the remaining ones, with the new status.
        unsafe { libc::exit(1) }
    }
}
