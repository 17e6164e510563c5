//! Runs `.ddq` scripts with the standard operators and any libraries that they name.

fn main() -> std::process::ExitCode {
    // SAFETY: whoever starts the program vouches for the scripts that they give it.
    ddq_script::main_with(unsafe { ddq_script::Loader::new().allow_native() })
}
