//! The command line.

mod inspect;
mod observe;
mod ops;
mod output;
#[cfg_attr(not(feature = "mpi"), path = "cli/alone.rs")]
mod ranks;
mod run;
mod scripts;
#[cfg_attr(not(unix), path = "cli/portable.rs")]
mod signals;

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::{Loader, Script, render};
use scripts::Scripts;

/// Runs DDQ dataflow scripts on all cores.
#[derive(Parser)]
#[command(name = "ddq-script", version, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    scripts: Scripts,
    #[command(flatten)]
    run: RunFlags,
}

const AFTER_HELP: &str = "\
Environment:
  DDQ_PATH     Directories to search after those of -L
  DDQ_THREADS  The default for --threads
  DDQ_STATS, DDQ_PROGRESS, DDQ_TRACE, DDQ_REPORT
               As the flags of those names, for any program that uses DDQ

Exit status:
  0 finished, 1 run failure or deadlock, 2 bad script or usage.
  A signal such as Ctrl-C stops the run, and then ends the process";

#[derive(Subcommand)]
enum Command {
    /// Load and check scripts without running them
    Check(Scripts),
    /// List the CUDA and OpenCL devices
    Devices,
    /// Write a script's graph in DOT or Mermaid
    Graph(inspect::GraphArgs),
    /// Find a script's critical path, its latency and throughput bounds, and what to change
    Analyze(inspect::AnalyzeArgs),
    /// Write the script that lets a shell complete this program's arguments
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
    /// List the registered operators with their ports and types
    Ops {
        /// Show only the operators whose path contains this text, with their full documentation
        filter: Option<String>,
    },
}

#[derive(Args, Default)]
struct RunFlags {
    /// Fire on at most N threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = thread_count)]
    threads: Option<NonZeroU16>,
    /// Run the graph as written, without optimisation
    #[arg(long)]
    no_opt: bool,
    #[command(flatten)]
    observe: observe::ObserveFlags,
}

/// How the program ends.
#[derive(Clone, Copy, PartialEq)]
enum Status {
    Finished = 0,
    Failed = 1,
    Refused = 2,
    Interrupted = 130,
}

/// The whole `ddq-script` program, with every operator that is linked into this one.
///
/// It loads no native code. For that, give [`main_with`] a loader that allows it.
pub fn main() -> ExitCode {
    main_with(Loader::new())
}

/// The same, with the directories, processors and permissions of `loader`.
pub fn main_with(mut loader: Loader) -> ExitCode {
    let cli = Cli::parse();
    signals::prepare();
    let outcome = match cli.command {
        None => cli
            .scripts
            .refuse_late_subcommand()
            .and_then(|()| ranks::run(&cli.scripts, &loader, &cli.run)),
        Some(Command::Check(scripts)) => {
            loader.is_check = true;
            let warn = |script: &Script| {
                render::report(&script.sources, &script.hazards());
                Ok(())
            };
            scripts.load(&loader, warn).map(drop)
        }
        Some(Command::Devices) => devices(),
        Some(Command::Graph(args)) => inspect::graph(&args, loader),
        Some(Command::Analyze(args)) => inspect::analyze(&args, loader),
        Some(Command::Completions { shell }) => completions(shell),
        Some(Command::Ops { filter }) => ops::list(filter.as_deref()),
    };
    ExitCode::from(outcome.err().unwrap_or(Status::Finished) as u8)
}

fn devices() -> Result<(), Status> {
    let devices = match (ddq_devices::cuda_devices(), ddq_devices::opencl_devices()) {
        (Err(cuda), Err(opencl)) => {
            return Err(fail(std::io::Error::other(format!("{cuda}\n{opencl}"))));
        }
        (cuda, opencl) => [cuda.unwrap_or_default(), opencl.unwrap_or_default()].concat(),
    };
    output::print(String::from_iter(
        devices.iter().map(|device| format!("{device}\n")),
    ))
}

fn completions(shell: clap_complete::Shell) -> Result<(), Status> {
    // A program that embeds this command line has a name of its own.
    let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let is_plain = |name: &&str| {
        name.chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    let name = program.file_stem().and_then(|name| name.to_str());
    let name = name.filter(is_plain).unwrap_or("ddq-script");
    let mut text = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), name, &mut text);
    output::print(String::from_utf8_lossy(&text))
}

fn thread_count(text: &str) -> Result<NonZeroU16, String> {
    let refusal = |_| format!("it must be a whole number from 1 to {}", u16::MAX);
    text.parse().map_err(refusal)
}

/// Reports a fault in the command line.
fn refuse(message: String) -> Status {
    render::report(
        &Default::default(),
        &[ddq_syntax::Diagnostic::error(message)],
    );
    Status::Refused
}

/// Reports a fault that is not the command line's.
fn fail(cause: std::io::Error) -> Status {
    refuse(cause.to_string());
    Status::Failed
}
