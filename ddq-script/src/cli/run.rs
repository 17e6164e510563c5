//! Runs scripts, and ends the program when a run fails or is stopped.

use std::io;
use std::sync::{Arc, Once, OnceLock};
use std::time::Duration;

use ddq_core::{Cancel, ErrorKind, Options};

use super::observe::Observer;
use super::{RunFlags, Status, fail, signals};
use crate::{Error, Script, launcher, render};

/// How long firings that are under way get to finish once a run is ending.
const GRACE: Duration = Duration::from_secs(2);

/// Runs one script, in this process or on all ranks.
type Runner<'a> = &'a mut dyn FnMut(&Script, &Options) -> Result<(), Error>;

pub(super) fn run(scripts: &[Script], flags: &RunFlags, runner: Runner) -> Result<(), Status> {
    if let Some(warning) = launcher::warning() {
        render::report(&Default::default(), &[warning]);
    }
    let threads = flags.threads.map_or(0, |threads| threads.get().into());
    let observer = Arc::new(Observer::new(&flags.observe));
    let options = Options::new()
        .threads(threads)
        .optimize(!flags.no_opt)
        .cancel_with(&cancel_on_signal(&observer));
    let options = observer.apply(options);
    let outcome = scripts
        .iter()
        .try_for_each(|script| run_one(script, options.clone(), &observer, runner));
    signals::flush_c_streams();
    finish(outcome, &observer)
}

fn run_one(
    script: &Script,
    options: Options,
    observer: &Arc<Observer>,
    runner: Runner,
) -> Result<(), Status> {
    let verdict = Arc::new(Verdict::new());
    let (sources, early, observer) = (script.sources.clone(), verdict.clone(), observer.clone());
    let options = options.on_ending(move |error| {
        let mut error = Error::from_core(sources.clone(), error.clone());
        early.status(&error);
        if let Some(first) = error.diagnostics.first_mut() {
            (first.notes).push("an operator was still firing, and was not waited for".to_owned());
        }
        let verdict = early.clone();
        after_grace(&observer, move || verdict.report(&error));
    });
    runner(script, &options).map_err(|error| verdict.report(&error))
}

/// How a run's error ends the program. It is decided when the error happens, and reported once.
struct Verdict {
    status: OnceLock<Status>,
    reported: Once,
}

impl Verdict {
    fn new() -> Self {
        Self {
            status: OnceLock::new(),
            reported: Once::new(),
        }
    }

    fn status(&self, error: &Error) -> Status {
        *self.status.get_or_init(|| {
            let cause = error.operator_error().and_then(|it| it.downcast_ref());
            let is_broken_pipe = signals::has_broken_a_pipe()
                || cause.is_some_and(|it: &io::Error| it.kind() == io::ErrorKind::BrokenPipe);
            match error.kind() {
                // The signal may have reached a producer or a child too, which then seems to fail.
                _ if signals::received().is_some() => Status::Interrupted,
                // Whoever read the output has had enough, as with `| head`.
                _ if is_broken_pipe && signals::is_output_closed() => Status::Finished,
                ErrorKind::Cancelled => Status::Interrupted,
                ErrorKind::Load => Status::Refused,
                _ => Status::Failed,
            }
        })
    }

    fn report(&self, error: &Error) -> Status {
        let status = self.status(error);
        let is_news = match status {
            Status::Failed | Status::Refused => true,
            _ => signals::is_file_too_large() && error.kind() == ErrorKind::Operator,
        };
        if is_news {
            (self.reported).call_once(|| render::report(&error.sources, &error.diagnostics));
        }
        status
    }
}

/// The first failure gives the status, and what was asked for is written in any case.
fn finish(outcome: Result<(), Status>, observer: &Observer) -> Result<(), Status> {
    let written = observer.finish();
    if signals::is_file_too_large() {
        let message = "a file has reached the limit on size that `ulimit -f` sets";
        return Err(fail(io::Error::other(message)));
    }
    outcome.and(written)
}

/// Ends the program after [`GRACE`], if it has not ended by itself.
fn after_grace(observer: &Arc<Observer>, status: impl FnOnce() -> Status + Send + 'static) {
    let observer = observer.clone();
    // Without a thread, the program merely waits for its operators.
    let _ = std::thread::Builder::new().spawn(move || {
        std::thread::sleep(GRACE);
        let status = finish(Err(status()), &observer).err();
        std::process::exit(status.unwrap_or(Status::Failed) as i32)
    });
}

fn cancel_on_signal(observer: &Arc<Observer>) -> Cancel {
    let cancel = Cancel::new();
    let (handle, observer) = (cancel.clone(), observer.clone());
    signals::watch(move || {
        handle.cancel();
        if signals::received().is_some() {
            after_grace(&observer, || Status::Interrupted);
        }
    });
    cancel
}
