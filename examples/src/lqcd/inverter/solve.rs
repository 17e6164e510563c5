// The solver's graphs. The CPU's module and those of the devices include this file, and each
// supplies `Conf` and the operators on fields.

use ddq_ops::{branch, filter, real};

use crate::lqcd::fermion::{COLUMNS, assemble};
use crate::lqcd::inverter::convergence::{quotient, target, unconverged};
use crate::lqcd::{Fermion, Propagator, Source};

/// The propagator of a source: twelve solves, side by side.
#[ddq_op(inputs(source, conf, mass, tolerance), outputs(p))]
pub fn invert() -> Graph<(Source, Ref<Conf>, f64, f64), Propagator> {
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

/// Solves `Dψ = b` until `|b - Dψ| <= tolerance |b|`, by conjugate gradients on `S†S`. Call it with `:=`.
#[ddq_op(inputs(b, conf, mass, tolerance), outputs(psi))]
pub fn solve() -> Graph<(Ref<Fermion>, Ref<Conf>, f64, f64), Fermion> {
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
