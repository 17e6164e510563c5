//! Runs scripts in this process alone, as a program without the feature `mpi` does.

use ddq_syntax::Diagnostic;

use super::{RunFlags, Scripts, Status, run};
use crate::{Loader, Script, launcher, render};

pub(super) fn run(scripts: &Scripts, loader: &Loader, flags: &RunFlags) -> Result<(), Status> {
    if launcher::rank().is_some_and(|rank| rank == "1") {
        let warning = Diagnostic::warning("each rank runs the whole script by itself")
            .remedy("build this program with the feature `mpi`");
        render::report(&Default::default(), &[warning]);
    }
    let scripts = scripts.load(loader, Script::require_arguments)?;
    run::run(&scripts, flags, &mut Script::run)
}
