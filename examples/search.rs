//! Searches a folder for a regular expression on all cores.
//!
//! ```text
//! cargo run --release --example search -- 'fn \w+' src
//! ```

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use examples::search::search;
use regex::bytes::Regex;

/// Prints each line that matches, with its file and number, in the order of the files' names.
#[derive(Parser)]
struct Cli {
    /// A regular expression
    pattern: Regex,
    /// The folder to search
    #[arg(default_value = ".")]
    folder: PathBuf,
}

fn main() -> ExitCode {
    let Cli { pattern, folder } = Cli::parse();
    let print = |found: &[u8]| io::stdout().write_all(found);
    let outcome = search(&folder, &pattern, print, &ddq::Options::new());
    examples::exit("search", outcome.map_err(Into::into))
}
