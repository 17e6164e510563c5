//! Compresses a file or standard input on all cores, in flat memory.
//!
//! ```text
//! cargo run --release --example gzip -- FILE > FILE.gz
//! ```

use std::error::Error;
use std::fs::File;
use std::io::{self, Cursor, IsTerminal, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use examples::gzip::{gzip, sample};
use flate2::read::GzDecoder;

/// Compresses a file or standard input to standard output, in the gzip format.
#[derive(Parser)]
struct Cli {
    /// The file to compress [default: standard input]
    file: Option<PathBuf>,
    /// From 0, which only stores, to 9, which is the slowest
    #[arg(short, long, default_value_t = 6, value_parser = 0..=9)]
    level: i64,
    /// Compress 64 MiB of made-up text instead, restore it and print the sizes
    #[arg(long, conflicts_with = "file")]
    demo: bool,
}

fn demo(level: u32) -> Result<(), Box<dyn Error>> {
    let text = sample(64 << 20);
    let packed = gzip().run((Cursor::new(text.clone()), Vec::new(), level))?;
    let mut restored = Vec::new();
    GzDecoder::new(&packed[..]).read_to_end(&mut restored)?;
    if restored != text {
        return Err("the restored text differs".into());
    }
    let (before, after) = (text.len(), packed.len());
    Ok(writeln!(
        io::stdout(),
        "{before} bytes became {after}, and were restored"
    )?)
}

fn run(cli: Cli) -> Result<(), Box<dyn Error>> {
    let level = cli.level as u32;
    if cli.demo {
        return demo(level);
    }
    if io::stdout().is_terminal() {
        return Err("the output is binary: redirect it to a file or a pipe, or try --demo".into());
    }
    let input: Box<dyn Read + Send> = match cli.file {
        Some(path) => Box::new(File::open(&path).map_err(|e| format!("{}: {e}", path.display()))?),
        None => Box::new(io::stdin()),
    };
    gzip().run((input, io::stdout(), level))?;
    Ok(())
}

fn main() -> ExitCode {
    examples::exit("gzip", run(Cli::parse()))
}
