//! Inverts the even-odd preconditioned Wilson operator by conjugate gradients.

use ddq_core::{Graph, Ref, ddq, ddq_op};
use ddq_ops::{branch, filter, real};

use crate::lqcd::dirac::{extend, reduce, schur, schur_adjoint};
use crate::lqcd::fermion::{
    COLUMNS, add_scaled, assemble, column, norm2, scale_and_add, subtract_scaled, zero,
};
use crate::lqcd::{Fermion, Gauge, Propagator, Source};

/// The bare quark mass of [`eo_prec()`].
pub const MASS: f64 = 0.1;
/// The relative residual at which [`eo_prec()`] stops.
pub const TOLERANCE: f64 = 1e-10;

const MAX_ITERATIONS: u32 = 20_000;

/// The propagator of a source, at the mass 0.1 and to a relative residual of 1e-10.
#[ddq_op(inputs(source, conf), outputs(p))]
pub fn eo_prec() -> Graph<(Source, Ref<Gauge>), Propagator> {
    ddq! {
        [p] < newop < [source &conf]
        [p] < invert < [source conf { MASS } { TOLERANCE }]
    }
}

/// The propagator of a source: twelve solves, side by side.
#[ddq_op(inputs(source, conf, mass, tolerance), outputs(p))]
pub fn invert() -> Graph<(Source, Ref<Gauge>, f64, f64), Propagator> {
    ddq! {
        [p] < newop < [source &conf mass tolerance]
        n = { COLUMNS }
        cg := load_op(solve)
        for i in 0..n {
            [b(i)] < column < [source conf i]
            [psi(i)] < cg < [b(i) conf mass tolerance]
        }
        [p] < assemble < [psi(0..n)]
    }
}

/// Solves `Dψ = b` until `|b - Dψ| <= tolerance |b|`, by conjugate gradients on `S†S`. It is pure; call it with `:=`.
#[ddq_op(inputs(b, conf, mass, tolerance), outputs(psi))]
pub fn solve() -> Graph<(Ref<Fermion>, Ref<Gauge>, f64, f64), Fermion> {
    ddq! {
        [psi] < newop < [&b &conf mass tolerance]

        // The first turn's solution, direction and residual.
        [x] < zero < [conf]
        [p] < zero < [conf]
        [r] < reduce < [b conf mass]
        [goal] < target < [b tolerance]
        old_zz = 1.0  old_zz.consumable = TRUE

        // One turn. The vectors are updated in place.
        [zz] < norm2 < [z] < schur_adjoint < [r conf mass]
        [beta] < quotient < [zz old_zz]
        [old_zz] < real::copy < [zz]
        [p1] < scale_and_add < [p beta z]
        [qq] < norm2 < [q] < schur < [p1 conf mass]
        [alpha] < quotient < [zz qq]
        [x1] < add_scaled < [x alpha p1]
        [rr] < norm2 < [r1] < subtract_scaled < [r alpha q]

        // Go round again, or let the loop starve.
        [again] < unconverged < [rr goal]
        [p] < filter < [again p1]
        [r] < filter < [again r1]
        [x even] < branch < [again x1]
        [psi] < extend < [even b conf mass]
    }
}

/// The squared residual to reach.
#[ddq_op(pure)]
pub fn target(b: &Fermion, tolerance: f64) -> f64 {
    tolerance * tolerance * b.norm2()
}

/// `a / b`, but 0 for `0 / 0`, which a system that is already solved gives.
#[ddq_op(pure)]
pub fn quotient(a: f64, b: f64) -> f64 {
    if a == 0.0 { 0.0 } else { a / b }
}

/// Whether the squared residual is still above its goal. Fails if there is no hope of reaching it.
#[ddq_op(pure)]
pub fn unconverged(rr: f64, goal: f64, #[state] turns: &mut u32) -> Result<bool, String> {
    *turns += 1;
    if rr <= goal {
        return Ok(false);
    }
    if rr.is_finite() && *turns < MAX_ITERATIONS {
        return Ok(true);
    }
    let (residual, goal) = (rr.sqrt(), goal.sqrt());
    Err(format!(
        "no convergence: after {turns} iterations the residual is {residual:.1e}, and the goal {goal:.1e}"
    ))
}
