//! Runs scripts on all ranks of the job that this process is in.

use super::{RunFlags, Scripts, Status, refuse, run, signals};
use ddq_core::ErrorKind;
use ddq_mpi::raw::Work;

use crate::{Error, Loader, Ranks, Script, render};

pub(super) fn run(scripts: &Scripts, loader: &Loader, flags: &RunFlags) -> Result<(), Status> {
    let mut ranks = Ranks::join().map_err(report)?;
    // What all ranks would say, rank 0 says for them.
    render::mute(ranks.rank() != 0);
    let load = || scripts.load(loader, Script::require_arguments);
    let loaded = load();
    let count = loaded.as_ref().map_or(0, |scripts| scripts.len() as u64);
    let counts = ranks.gather(count).map_err(report)?;
    if let Some(rank) = counts.iter().position(|&count| count == 0) {
        if rank != 0 && rank == ranks.rank() {
            render::mute(false);
            refuse(format!("rank {rank} cannot load what rank 0 could"));
            drop(load());
        }
        return Err(Status::Refused);
    }
    if let Some(rank) = counts.iter().position(|&count| count != counts[0]) {
        return Err(refuse(format!("rank {rank} has other scripts than rank 0")));
    }

    let scripts = loaded?;
    for script in &scripts[1..] {
        ranks.check(script).map_err(report)?;
    }
    let unobserved = RunFlags {
        observe: Default::default(),
        ..*flags
    };
    let flags = if ranks.rank() == 0 {
        flags
    } else {
        &unobserved
    };
    run::run(&scripts, flags, &mut |script, options| {
        render::mute(ranks.rank() != 0 && !script.runs_on_each_rank());
        ranks.run(script, options).inspect_err(|error| {
            // Whoever stops this process knows why it ends, but a signal to another rank is news.
            let was_stopped = signals::received().is_some() || signals::has_broken_a_pipe();
            if error.kind() == ErrorKind::Cancelled && ranks.count() > 1 && !was_stopped {
                render::report(&error.sources, &error.diagnostics);
            }
        })
    })
}

fn report(error: impl Into<Error>) -> Status {
    let error = error.into();
    render::report(&error.sources, &error.diagnostics);
    Status::Refused
}
