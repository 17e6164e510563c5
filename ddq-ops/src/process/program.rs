//! Starts a program, passes on its output, and sees it to its end.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use ddq_core::{Context, Many};

use super::system::{self, Process};
use crate::budget::{Budget, Permit};
use crate::reader::BLOCK;
use crate::wait::{self, PATIENCE};

/// How long the output may stay open after the program has ended, as it does for `tee >(wc)`.
const LINGER: Duration = Duration::from_millis(250);

/// A process with one of these is a rank of an MPI job.
const RANK_VARIABLES: [&str; 3] = ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"];

/// Takes a program's output as it comes.
pub(super) type Sink<'a> = &'a mut dyn FnMut(&[u8]) -> io::Result<()>;

pub(super) struct Program<'a> {
    pub name: &'a str,
    pub arguments: Many<'a, String>,
}

impl<'a> Program<'a> {
    pub fn new(name: &'a str, arguments: Many<'a, String>) -> Self {
        Self { name, arguments }
    }

    /// The error for a status that is not wanted.
    pub fn failure(&self, status: ExitStatus) -> io::Error {
        let Self { name, arguments } = self;
        // A program that prints to the run's own output may be the first to find that closed.
        let kind = match system::is_broken_pipe(status) {
            true => ErrorKind::BrokenPipe,
            false => ErrorKind::Other,
        };
        io::Error::new(
            kind,
            format!("{name:?} with the arguments {arguments:?} ended with {status}"),
        )
    }

    /// Runs it as `set_up` says. Without a `sink`, its output is the run's.
    pub fn run(
        &self,
        set_up: impl Fn(&mut Command) -> io::Result<()>,
        sink: Option<Sink>,
        context: &Context,
    ) -> io::Result<ExitStatus> {
        let _permit = wait_for_descriptors(context)?;
        let mut process = self.start(&set_up, sink.is_some())?;
        let mut output = Output(process.take_output().zip(sink));
        let status = loop {
            let has_come = process.wait_with(output.pipe());
            if has_come {
                output.pass_on()?;
            }
            if let Some(status) = process.status()? {
                break status;
            }
            if context.is_ending() {
                return Err(wait::given_up());
            }
            if !has_come && process.wants_terminal() {
                return Err(io::Error::other(format!(
                    "{:?} asked for the terminal, which programs do not get; give it a password or an answer in another way",
                    self.name
                )));
            }
        };
        // What it left in the background may live on, unless that holds the output open.
        if output.drain()? {
            process.release();
        }
        Ok(status)
    }

    fn start(
        &self,
        set_up: &dyn Fn(&mut Command) -> io::Result<()>,
        pipes: bool,
    ) -> io::Result<Process> {
        let command = |words: &[&str]| {
            let mut command = Command::new(words[0]);
            command
                .args(&words[1..])
                .args(self.arguments)
                .stdin(Stdio::null());
            if pipes {
                command.stdout(Stdio::piped());
            }
            leave_mpi_job(&mut command);
            set_up(&mut command).map(|()| command)
        };
        let started = match Process::start(command(&[self.name])?) {
            // As `execvp` does, this leaves a script with no `#!` line to the shell.
            Err(error) if system::is_not_a_binary(&error) => Process::start(command(&[
                "/bin/sh",
                "-c",
                "exec \"$0\" \"$@\"",
                self.name,
            ])?),
            started => started,
        };
        started.map_err(|error| {
            let hint = match error.kind() {
                ErrorKind::NotFound if self.name.contains(' ') => {
                    "; give each argument as an input of its own"
                }
                _ => "",
            };
            io::Error::new(
                error.kind(),
                format!("cannot run {:?}: {error}{hint}", self.name),
            )
        })
    }
}

/// A program's output and where it goes, until it ends.
struct Output<'a>(Option<(File, Sink<'a>)>);

impl Output<'_> {
    fn pipe(&self) -> Option<&File> {
        self.0.as_ref().map(|(pipe, _)| pipe)
    }

    /// Reads once.
    fn pass_on(&mut self) -> io::Result<()> {
        let (Some((pipe, sink)), mut bytes) = (&mut self.0, [0; BLOCK]) else {
            return Ok(());
        };
        match pipe.read(&mut bytes)? {
            0 => self.0 = None,
            size => sink(&bytes[..size])?,
        }
        Ok(())
    }

    /// Reads what a program that has ended has left, and says whether the output ends there.
    fn drain(&mut self) -> io::Result<bool> {
        // A pipe holds at most 1 MiB, and that much is read however long it takes.
        let (start, mut owed) = (Instant::now(), (1 << 20) / BLOCK + 1);
        while let Some(pipe) = self.pipe() {
            let is_late = start.elapsed() > LINGER;
            let [has_come] = wait::for_input([Some(pipe)], PATIENCE);
            if is_late && (!has_come || owed == 0) {
                return Ok(false);
            }
            if has_come {
                self.pass_on()?;
                owed = owed.saturating_sub(1);
            }
        }
        Ok(true)
    }
}

fn wait_for_descriptors(context: &Context) -> io::Result<Permit> {
    static RUNNING: Budget = Budget::new();
    loop {
        if let Some(permit) = RUNNING.take(system::most_processes()) {
            return Ok(permit);
        }
        if !context.sleep(PATIENCE) {
            return Err(wait::given_up());
        }
    }
}

/// With a rank's variables, a program that uses MPI would try to join the job as that rank.
pub fn leave_mpi_job(command: &mut Command) {
    if RANK_VARIABLES
        .iter()
        .any(|name| std::env::var_os(name).is_some())
    {
        for (name, _) in std::env::vars_os() {
            let has_prefix = |prefix: &str| name.as_encoded_bytes().starts_with(prefix.as_bytes());
            if ["PMI_", "PMIX_", "OMPI_"].into_iter().any(has_prefix) {
                command.env_remove(name);
            }
        }
    }
}
