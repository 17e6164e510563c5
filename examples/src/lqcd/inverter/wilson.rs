//! Inverts the even-odd preconditioned Wilson operator by conjugate gradients.

use ddq_core::{Graph, Ref, ddq, ddq_op};

use crate::lqcd::Gauge as Conf;
use crate::lqcd::dirac::{extend, reduce, schur, schur_adjoint};
use crate::lqcd::fermion::{add_scaled, column, norm2, scale_and_add, subtract_scaled, zero};

/// The bare quark mass of [`eo_prec()`].
pub const MASS: f64 = 0.1;
/// The relative residual at which [`eo_prec()`] stops.
pub const TOLERANCE: f64 = 1e-10;

/// The propagator of a source, at the mass 0.1 and to a relative residual of 1e-10.
#[ddq_op(inputs(source, conf), outputs(p))]
pub fn eo_prec() -> Graph<(Source, Ref<Conf>), Propagator> {
    ddq! {
        [p] < newop < [source &conf]
        [p] < invert < [source conf { MASS } { TOLERANCE }]
    }
}

include!("solve.rs");
