//! Lattice QCD: the Wilson quark propagator on an SU(3) gauge field.
//!
//! The module paths are the paths that scripts load, such as `lqcd/inverter/wilson/eo_prec`.

pub mod check;
pub mod device;
pub mod dirac;
pub mod fermion;
pub mod gauge;
mod lattice;
pub mod nersc;
mod su3;

use ddq_core::{Graph, ddq};

pub use fermion::{Fermion, Propagator, Source};
pub use gauge::Gauge;
pub use lattice::Lattice;

use crate::lqcd;

#[cfg(feature = "mpi")]
ddq_script::sendable!(Gauge, Fermion, Propagator, Source);

/// Reading gauge fields, under the spelling that existing scripts use.
pub mod guage {
    use ddq_core::ddq_op;

    use super::{Gauge, nersc};

    /// Reads a gauge field from a NERSC file.
    #[ddq_op(blocking)]
    pub fn load(path: &str) -> Result<Gauge, String> {
        nersc::load(path.as_ref())
    }
}

/// Solvers of the Dirac equation.
pub mod inverter {
    pub mod convergence;
    pub mod wilson;
}

/// From the name of a gauge file to the propagator of a point source. `lqcd/propagator.ddq` has the same lines.
pub fn propagator() -> Graph<String, Propagator> {
    ddq! {
        [p] < newop < [fn]
        b = load_op(lqcd/guage/load)
        c = load_op(lqcd/fermion/makesource/point)
        d = load_op(lqcd/inverter/wilson/eo_prec)
        [g] < b < [fn]
        [s] < c
        [p] < d < [s conf:g]
    }
}
