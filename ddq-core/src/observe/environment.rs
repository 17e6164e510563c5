//! Observing a program that did not ask for it, through environment variables.
//!
//! All its runs go into one recorder, which is written out when the program exits. A signal ends a
//! program without warning, so the files are also renewed now and then.

use std::io::Write;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use super::Recorder;
use crate::base::file::check_writable;
use crate::base::sync::lock;

/// Renewals are at least this far apart, and take at most one part in `RENEWAL_SHARE` of the time.
const RENEWAL: Duration = Duration::from_secs(1);
const RENEWAL_SHARE: u32 = 20;

static WISHES: LazyLock<Option<Wishes>> = LazyLock::new(Wishes::read);

struct Wishes {
    recorder: Recorder,
    stats: bool,
    progress: bool,
    trace: Option<PathBuf>,
    report: Option<PathBuf>,
    /// A forked child inherits the exit handler, and must not run it.
    process: u32,
    /// Whether the program is exiting. It is held while files are written.
    exiting: Mutex<bool>,
}

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
}

/// The recorder of the runs that have none of their own.
#[inline]
pub(crate) fn environment_recorder<'a>() -> Option<&'a Recorder> {
    Some(&WISHES.as_ref()?.recorder)
}

#[inline]
pub(super) fn wants_progress() -> bool {
    WISHES.as_ref().is_some_and(|wishes| wishes.progress)
}

fn complain(error: &std::io::Error) {
    let _ = writeln!(std::io::stderr(), "ddq: {error}");
}

impl Wishes {
    fn read() -> Option<Self> {
        let text = |name| std::env::var_os(name).filter(|text| !text.is_empty());
        let is_on = |name| text(name).is_some_and(|text| text != "0");
        let file = |name| {
            let path = std::path::absolute(text(name)?)
                .inspect_err(complain)
                .ok()?;
            check_writable(&path).inspect_err(complain).ok()?;
            Some(path)
        };
        let (stats, progress) = (is_on("DDQ_STATS"), is_on("DDQ_PROGRESS"));
        let (trace, report) = (file("DDQ_TRACE"), file("DDQ_REPORT"));
        let files = trace.is_some() || report.is_some();
        if !(files || stats || progress) {
            return None;
        }
        if files {
            // Without a thread, they are written only at the exit.
            let _ = (std::thread::Builder::new().name("ddq-observer".into())).spawn(renew);
        }
        atexit(at_exit);
        Some(Self {
            recorder: Recorder::new(),
            stats,
            progress,
            trace,
            report,
            process: std::process::id(),
            exiting: Mutex::new(false),
        })
    }

    fn write(&self, at_exit: bool) {
        let mut exiting = lock(&self.exiting);
        if std::mem::replace(&mut *exiting, at_exit) {
            *exiting = true;
            return;
        }
        let recording = self.recorder.recording();
        // A device or a pipe cannot take back what it was given.
        let is_due = |path: &&PathBuf| at_exit || path.is_file() || !path.exists();
        let trace = (self.trace.iter().filter(is_due)).map(|path| recording.write_trace(path));
        let report = (self.report.iter().filter(is_due)).map(|path| recording.write_report(path));
        for written in trace.chain(report) {
            if let (Err(error), true) = (written, at_exit) {
                complain(&error);
            }
        }
        if self.stats && at_exit {
            let _ = std::io::stderr().write_all(recording.to_string().as_bytes());
        }
    }
}

extern "C" fn at_exit() {
    if let Some(wishes) = WISHES
        .as_ref()
        .filter(|it| it.process == std::process::id())
    {
        wishes.write(true);
    }
}

fn renew() {
    let Some(wishes) = &*WISHES else { return };
    let (mut pause, mut written) = (RENEWAL, None);
    loop {
        std::thread::sleep(pause);
        let (start, state) = (Instant::now(), Some(wishes.recorder.glance()));
        if state != written {
            wishes.write(false);
            (pause, written) = (RENEWAL.max(start.elapsed() * RENEWAL_SHARE), state);
        }
    }
}
