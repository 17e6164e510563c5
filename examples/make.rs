//! Builds a file and all that it needs, on all cores.
//!
//! ```text
//! cargo run --release --example make -- app
//! ```

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

/// Brings a file up to date. Its recipe is the shell script TARGET.do, which writes it to standard
/// output, and names the files that it needs in a line such as `# needs a.o b.o`.
#[derive(Parser)]
struct Cli {
    /// The file to build
    target: PathBuf,
}

fn main() -> ExitCode {
    let outcome = examples::make::build().run(Cli::parse().target);
    examples::exit("make", outcome.map(drop).map_err(Into::into))
}
