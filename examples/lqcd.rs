//! Computes a Wilson quark propagator, checks it and prints the pion correlator.
//!
//! ```text
//! cargo run --release --example lqcd -- [FILE]
//! ```

use std::error::Error;
use std::io::{Write, stdout};
use std::process::ExitCode;

use clap::Parser;
use examples::lqcd::inverter::wilson::MASS;
use examples::lqcd::{self, Gauge, Propagator, Source, check, fermion, gauge, guage};

const BOUND: f64 = 1e-8;

/// Computes a Wilson quark propagator, checks it and prints the pion correlator.
#[derive(Parser)]
struct Cli {
    /// A gauge field in the NERSC format [default: a unit field, and then a random one]
    file: Option<String>,
    /// The extent of the fields that are made when there is no file
    #[arg(long, default_value_t = 8, conflicts_with = "file")]
    size: usize,
}

fn invert(path: &str) -> Result<Propagator, Box<dyn Error>> {
    let (conf, mut out) = (guage::load(path)?, stdout());
    let (extents, plaquette) = (conf.lattice().extents(), conf.plaquette());
    writeln!(
        out,
        "lattice {extents:?}, plaquette {plaquette:.6}, mass {MASS}"
    )?;

    let p = lqcd::propagator().run(path.to_owned())?;
    let residual = check::residual(&p, &Source::default(), &conf, MASS);
    writeln!(out, "true residual {:.1e}", check::below(residual, BOUND)?)?;
    for (t, correlator) in fermion::pion(&p).enumerate() {
        writeln!(out, "pion {t:>3} {correlator:.9e}")?;
    }
    Ok(p)
}

fn invert_saved(conf: &Gauge) -> Result<Propagator, Box<dyn Error>> {
    let (path, _file) = gauge::save_temporary(conf)?;
    invert(&path)
}

fn run(cli: Cli) -> Result<(), Box<dyn Error>> {
    if let Some(path) = cli.file {
        return invert(&path).map(drop);
    }
    let free = invert_saved(&gauge::random(cli.size, 0.0, 0)?)?;
    let distance = check::below(check::distance_from_free(&free, MASS), BOUND)?;
    writeln!(
        stdout(),
        "distance from the analytic propagator {distance:.1e}\n"
    )?;
    invert_saved(&gauge::random(cli.size, 0.4, 1)?).map(drop)
}

fn main() -> ExitCode {
    examples::exit("lqcd", run(Cli::parse()))
}
