//! Runs `.ddq` scripts with the standard operators.

fn main() -> std::process::ExitCode {
    ddq_script::main()
}
