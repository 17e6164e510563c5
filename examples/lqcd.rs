//! Computes a Wilson quark propagator, checks it and prints the pion correlator.
//!
//! ```text
//! cargo run --release --example lqcd -- [--device cuda] [FILE]
//! ```

use std::error::Error;
use std::io::{Write, stdout};
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use examples::lqcd::device::{Links, cuda, opencl};
use examples::lqcd::inverter::wilson::{MASS, TOLERANCE};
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
    /// Where the solver keeps its fields and runs its kernels
    #[arg(long, default_value = "cpu")]
    device: Device,
}

#[derive(Clone, Copy, ValueEnum)]
enum Device {
    Cpu,
    Cuda,
    Opencl,
}

fn invert(path: &str, device: Device) -> Result<Propagator, Box<dyn Error>> {
    let (conf, mut out) = (guage::load(path)?, stdout());
    let (extents, plaquette) = (conf.lattice().extents(), conf.plaquette());
    writeln!(
        out,
        "lattice {extents:?}, plaquette {plaquette:.6}, mass {MASS}"
    )?;

    let on_device = match device {
        Device::Cpu => None,
        Device::Cuda => Some(cuda::invert()),
        Device::Opencl => Some(opencl::invert()),
    };
    let p = match on_device {
        Some(graph) => graph.run((
            Source::default(),
            &Links::new(conf.clone())?,
            MASS,
            TOLERANCE,
        ))?,
        None => lqcd::propagator().run(path.to_owned())?,
    };
    let residual = check::residual(&p, &Source::default(), &conf, MASS);
    writeln!(out, "true residual {:.1e}", check::below(residual, BOUND)?)?;
    for (t, correlator) in fermion::pion(&p).enumerate() {
        writeln!(out, "pion {t:>3} {correlator:.9e}")?;
    }
    Ok(p)
}

fn invert_saved(conf: &Gauge, device: Device) -> Result<Propagator, Box<dyn Error>> {
    let (path, _file) = gauge::save_temporary(conf)?;
    invert(&path, device)
}

fn run(cli: Cli) -> Result<(), Box<dyn Error>> {
    if let Some(path) = cli.file {
        return invert(&path, cli.device).map(drop);
    }
    let free = invert_saved(&gauge::random(cli.size, 0.0, 0)?, cli.device)?;
    let distance = check::below(check::distance_from_free(&free, MASS), BOUND)?;
    writeln!(
        stdout(),
        "distance from the analytic propagator {distance:.1e}\n"
    )?;
    invert_saved(&gauge::random(cli.size, 0.4, 1)?, cli.device).map(drop)
}

fn main() -> ExitCode {
    examples::exit("lqcd", run(Cli::parse()))
}
