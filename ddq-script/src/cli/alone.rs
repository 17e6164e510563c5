//! Runs scripts in this process alone, as a program without the feature `mpi` does.

use super::{RunFlags, Scripts, Status, run};
use crate::{Loader, Script};

pub(super) fn run(scripts: &Scripts, loader: &Loader, flags: &RunFlags) -> Result<(), Status> {
    let scripts = scripts.load(loader, Script::require_arguments)?;
    run::run(&scripts, flags, &mut Script::run)
}
