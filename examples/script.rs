//! `ddq-script` with the operators of the examples.
//!
//! ```text
//! cargo run --release --example script -- examples/lqcd/demo.ddq
//! ```

use examples as _;

fn main() -> std::process::ExitCode {
    ddq_script::main()
}
