//! Runs scripts, and ends the program when a run fails or is interrupted.

use std::io;
use std::sync::{Arc, LazyLock, Once};
use std::time::Duration;

use ddq_core::{Cancel, ErrorKind, Options};

use super::observe::Observer;
use super::{RunFlags, Status};
use crate::{Error, Script, render};

/// How long firings that are under way get to finish once a run is ending.
const GRACE: Duration = Duration::from_secs(2);

/// Whether the program neither handles nor ignores Ctrl-C itself. It must be asked before a script
/// is loaded, since an OpenCL driver's compiler may set a handler that ends the process.
pub(super) static MAY_HANDLE_INTERRUPT: LazyLock<bool> = LazyLock::new(|| {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGINT, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_DFL
    }
});

/// Runs one script, in this process or on all ranks.
type Runner<'a> = &'a mut dyn FnMut(&Script, &Options) -> Result<(), Error>;

pub(super) fn run(scripts: &[Script], flags: &RunFlags, runner: Runner) -> Result<(), Status> {
    if crate::native::is_in_use() {
        // SAFETY: this sets no handler. C code that prints expects a closed pipe to end it.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    }
    let threads = flags.threads.map_or(0, |threads| threads.get().into());
    let observer = Arc::new(Observer::new(&flags.observe));
    let options = Options::new()
        .threads(threads)
        .optimize(!flags.no_opt)
        .cancel_with(&cancel_on_interrupt(&observer));
    let options = observer.apply(options);
    let outcome = scripts
        .iter()
        .try_for_each(|script| run_one(script, options.clone(), &observer, runner));
    // The first failure gives the status, and the files are written in any case.
    outcome.and(observer.finish())
}

fn run_one(
    script: &Script,
    options: Options,
    observer: &Arc<Observer>,
    runner: Runner,
) -> Result<(), Status> {
    let told = Arc::new(Once::new());
    let (sources, told_late) = (script.sources.clone(), told.clone());
    let observer = observer.clone();
    let options = options.on_ending(move |error| {
        let (error, told) = (
            Error::from_core(sources.clone(), error.clone()),
            told_late.clone(),
        );
        after_grace(&observer, move || {
            conclude(
                &with_note(
                    error,
                    "an operator was still firing, and was not waited for",
                ),
                &told,
            )
        });
    });
    runner(script, &options).map_err(|error| conclude(&error, &told))
}

fn with_note(mut error: Error, note: &str) -> Error {
    if let Some(first) = error.diagnostics.first_mut() {
        first.notes.push(note.to_owned());
    }
    error
}

/// Reports how a run ended, unless that has been done, and gives the status.
fn conclude(error: &Error, told: &Once) -> Status {
    let io_error = error
        .operator_error()
        .and_then(|cause| cause.downcast_ref::<io::Error>());
    let status = match error.kind() {
        ErrorKind::Cancelled => return Status::Interrupted,
        // Whoever read the output has had enough, as with `| head`.
        _ if io_error.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe) => {
            return Status::Finished;
        }
        ErrorKind::Load => Status::Refused,
        _ => Status::Failed,
    };
    told.call_once(|| render::report(&error.sources, &error.diagnostics));
    status
}

/// Ends the program after [`GRACE`], if it has not ended by itself.
fn after_grace(observer: &Arc<Observer>, status: impl FnOnce() -> Status + Send + 'static) {
    let observer = observer.clone();
    // Without a thread, the program merely waits for its operators.
    let _ = std::thread::Builder::new().spawn(move || {
        std::thread::sleep(GRACE);
        let status = status();
        let _ = observer.finish();
        std::process::exit(status as i32)
    });
}

fn cancel_on_interrupt(observer: &Arc<Observer>) -> Cancel {
    let cancel = Cancel::new();
    let (handle, observer) = (cancel.clone(), observer.clone());
    if *MAY_HANDLE_INTERRUPT {
        // Without a handler, Ctrl-C still ends the program.
        let _ = ctrlc::set_handler(move || {
            handle.cancel();
            after_grace(&observer, || Status::Interrupted);
        });
    }
    cancel
}
