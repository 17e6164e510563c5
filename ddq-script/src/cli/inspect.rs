//! `ddq-script graph` and `ddq-script analyze`

use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum, ValueHint};
use ddq_core::Options;
use ddq_core::analysis::{Analysis, Machine};
use ddq_core::observe::Recorder;

use super::output::Output;
use super::{RunFlags, Scripts, Status, refuse, run, thread_count};
use crate::{Error, Loader, Script, render};

#[derive(Args)]
pub(super) struct GraphArgs {
    #[command(flatten)]
    scripts: Scripts,
    /// The language to write the graph in
    #[arg(long, value_enum, default_value = "dot")]
    format: Format,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Dot,
    Mermaid,
}

#[derive(Args)]
pub(super) struct AnalyzeArgs {
    #[command(flatten)]
    scripts: Scripts,
    /// Take functional units from FILE, and the costs that the script does not give
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    machine: Option<PathBuf>,
    /// Run the script, and take each operator's cost from that run
    #[arg(long, conflicts_with = "machine")]
    measure: bool,
    /// Predict for N threads, which may be more than this computer has [default: as for a run]
    #[arg(long, value_name = "N", requires = "measure", value_parser = thread_count)]
    threads: Option<NonZeroU16>,
    /// Write one line of JSON instead of text
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    output: Output,
}

/// Loads the one script of a subcommand. Only one that `runs` needs its arguments and its code.
fn load_one(scripts: &Scripts, mut loader: Loader, runs: bool) -> Result<Script, Status> {
    if scripts.files(&loader)?.len() > 1 {
        return Err(refuse("this subcommand takes one script".into()));
    }
    loader.is_check = !runs;
    let check = |script: &Script| {
        if runs {
            script.require_arguments()
        } else {
            Ok(())
        }
    };
    Ok(scripts.load(&loader, check)?.remove(0))
}

pub(super) fn graph(args: &GraphArgs, loader: Loader) -> Result<(), Status> {
    let diagram = load_one(&args.scripts, loader, false)?.diagram();
    match args.format {
        Format::Dot => args.output.write(diagram.dot()),
        Format::Mermaid => args.output.write(diagram.mermaid()),
    }
}

pub(super) fn analyze(args: &AnalyzeArgs, loader: Loader) -> Result<(), Status> {
    let machine = args.machine.as_deref().map(machine).transpose()?;
    let script = load_one(&args.scripts, loader, args.measure)?;
    let analysis = match args.measure {
        true => measure(&script, args.threads)?,
        false => script.analyze(&machine.unwrap_or_default()),
    };
    match args.json {
        true => args.output.write(analysis.to_json() + "\n"),
        false => args.output.write(analysis),
    }
}

fn machine(path: &Path) -> Result<Machine, Status> {
    let name = path.display().to_string();
    let bytes = ddq_syntax::read_file(path)
        .map_err(|cause| refuse(format!("cannot read {name}: {cause}")))?;
    if bytes.len() as u64 > ddq_syntax::limits::FILE_SIZE {
        return Err(refuse(format!("{name} is too large for a machine file")));
    }
    Machine::parse(&name, &String::from_utf8_lossy(&bytes)).map_err(|error| {
        let error = Error::from_core(Default::default(), error);
        render::report(&error.sources, &error.diagnostics);
        Status::Refused
    })
}

fn measure(script: &Script, threads: Option<NonZeroU16>) -> Result<Analysis, Status> {
    // Threads that share a core would be charged for one another's time.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let flags = RunFlags {
        threads: threads.filter(|threads| usize::from(threads.get()) <= cores),
        ..RunFlags::default()
    };
    let recorder = Recorder::new();
    let runner =
        &mut |script: &Script, options: &Options| script.run(&options.clone().record(&recorder));
    run::run(std::slice::from_ref(script), &flags, runner)?;
    let threads = threads.map_or(0, |threads| threads.get().into());
    let analysis = recorder.recording().analyze(threads);
    Ok(analysis
        .ok_or(Status::Failed)?
        .with_notes(script.program.optimizer_notes()))
}
