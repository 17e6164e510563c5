//! `ddq-script` with the operators of the tests, for those that start it with `mpirun`.

use ddq_trials as _;

fn main() -> std::process::ExitCode {
    // SAFETY: the tests give it only their own libraries.
    ddq_script::main_with(unsafe { ddq_script::Loader::new().allow_native() })
}
