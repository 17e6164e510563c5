//! The flags that watch a run.

use std::io::Write;
use std::path::PathBuf;
use std::sync::OnceLock;

use clap::{Args, ValueHint};
use ddq_core::Options;
use ddq_core::observe::Recorder;

use super::output::output_file;
use super::{Status, fail};

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Observing")]
pub(super) struct ObserveFlags {
    /// Afterwards, list each operator's firings and time, why it retired, and the values left unread
    #[arg(long)]
    stats: bool,
    /// Write every firing to FILE, as JSON that Perfetto opens
    #[arg(long, value_name = "FILE", value_parser = output_file(), value_hint = ValueHint::FilePath)]
    trace: Option<PathBuf>,
    /// Write an HTML page with the graph, a timeline, each operator's time and waits, and the critical path
    #[arg(long, value_name = "FILE", value_parser = output_file(), value_hint = ValueHint::FilePath)]
    report: Option<PathBuf>,
    /// Add the count of firings to the time that a long run shows on a terminal
    #[arg(long, conflicts_with = "no_progress")]
    progress: bool,
    /// Show nothing on the terminal during a long run
    #[arg(long)]
    no_progress: bool,
}

/// What is owed to the user however the runs end.
pub(super) struct Observer {
    flags: ObserveFlags,
    recorder: Option<Recorder>,
    written: OnceLock<Result<(), Status>>,
}

impl Observer {
    pub(super) fn new(flags: &ObserveFlags) -> Self {
        let records =
            flags.stats || flags.progress || flags.trace.is_some() || flags.report.is_some();
        Self {
            flags: flags.clone(),
            recorder: records.then(Recorder::new),
            written: OnceLock::new(),
        }
    }

    pub(super) fn apply(&self, options: Options) -> Options {
        let options = options.progress(!self.flags.no_progress);
        self.recorder.iter().fold(options, Options::record)
    }

    /// Writes what was asked for, once. A second caller waits until that is done.
    pub(super) fn finish(&self) -> Result<(), Status> {
        *self.written.get_or_init(|| {
            let Some(recording) = self.recorder.as_ref().map(Recorder::recording) else {
                return Ok(());
            };
            let trace = (self.flags.trace.as_ref()).map(|path| recording.write_trace(path));
            let report = (self.flags.report.as_ref()).map(|path| recording.write_report(path));
            if self.flags.stats {
                let _ = std::io::stderr().write_all(recording.to_string().as_bytes());
            }
            let mut status = Ok(());
            for error in trace.into_iter().chain(report).filter_map(Result::err) {
                status = Err(fail(error));
            }
            status
        })
    }
}
