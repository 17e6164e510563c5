//! Checks of a propagator, straight from the definitions. They use none of the solver's kernels.

use std::array::from_fn;
use std::f64::consts::PI;

use ddq_core::ddq_op;
use num_complex::Complex64 as C;

use super::dirac::GAMMA;
use super::fermion::Spinor;
use super::lattice::TIME;
use super::{Fermion, Gauge, Lattice, Propagator, Source};

/// The true residual `|b - Dψ| / |b|` of the worst column, on the whole lattice.
#[ddq_op(pure)]
pub fn residual(p: &Propagator, source: &Source, conf: &Gauge, mass: f64) -> f64 {
    worst(p.0.iter().enumerate().map(|(column, psi)| {
        let on_site = |site| {
            let mut error = wilson(psi, conf, mass, site);
            error[column / 3][column % 3] -= f64::from(site == source.site);
            error.as_flattened().iter().map(C::norm_sqr).sum::<f64>()
        };
        (0..conf.lattice.volume()).map(on_site).sum::<f64>().sqrt()
    }))
}

/// The largest difference of an entry from the free propagator of a point source at the origin.
///
/// That is the Fourier transform of `(M - iΣ γ_μ sin p_μ) / (M² + Σ sin² p_μ)`, where `M = m + Σ (1 - cos p_μ)`.
#[ddq_op(pure)]
pub fn distance_from_free(p: &Propagator, mass: f64) -> f64 {
    let lattice = p.0[0].lattice;
    let modes = Vec::from_iter((0..lattice.volume()).map(|mode| Mode::new(lattice, mode, mass)));
    worst((0..lattice.volume()).flat_map(|site| {
        let x = lattice.coordinates(site);
        let (mut scalar, mut vector) = (C::ZERO, [C::ZERO; 4]);
        for mode in &modes {
            let angle = (0..4).map(|mu| mode.momentum[mu] * x[mu] as f64).sum();
            let wave = C::cis(angle) / modes.len() as f64;
            scalar += wave * mode.scalar;
            vector = from_fn(|mu| vector[mu] - C::I * wave * mode.vector[mu]);
        }
        (0..144).map(move |entry| {
            let (row, column) = (entry / 12, entry % 12);
            let spin = (0..4).map(|mu| vector[mu] * gamma(mu, row / 3, column / 3));
            let free = scalar * f64::from(row == column)
                + spin.sum::<C>() * f64::from(row % 3 == column % 3);
            (p.0[column].at(site)[row / 3][row % 3] - free).norm()
        })
    }))
}

/// The largest difference between the entries of two fields on one lattice.
pub fn distance(a: &Fermion, b: &Fermion) -> f64 {
    worst((0..a.lattice.volume()).flat_map(|site| {
        let pairs = a
            .at(site)
            .as_flattened()
            .iter()
            .zip(b.at(site).as_flattened());
        pairs.map(|(a, b)| (a - b).norm())
    }))
}

/// Passes on an error that is below the bound, and otherwise fails.
#[ddq_op]
pub fn below(error: f64, bound: f64) -> Result<f64, String> {
    if error < bound {
        return Ok(error);
    }
    Err(format!("the error {error:.1e} is not below {bound:.1e}"))
}

/// The free propagator at one momentum.
struct Mode {
    momentum: [f64; 4],
    scalar: f64,
    vector: [f64; 4],
}

impl Mode {
    fn new(lattice: Lattice, index: usize, mass: f64) -> Self {
        let (n, extents) = (lattice.coordinates(index), lattice.extents());
        let momentum: [f64; 4] =
            from_fn(|mu| PI * (2 * n[mu] + usize::from(mu == TIME)) as f64 / extents[mu] as f64);
        let m = mass + momentum.iter().map(|p| 1.0 - p.cos()).sum::<f64>();
        let denominator = m * m + momentum.iter().map(|p| p.sin().powi(2)).sum::<f64>();
        Self {
            momentum,
            scalar: m / denominator,
            vector: momentum.map(|p| p.sin() / denominator),
        }
    }
}

/// `Dψ` on one site.
fn wilson(psi: &Fermion, conf: &Gauge, mass: f64, site: usize) -> Spinor {
    let lattice = conf.lattice;
    let mut sum = psi.at(site).map(|colour| colour.map(|z| (4.0 + mass) * z));
    for mu in 0..4 {
        let (ahead, behind) = (lattice.ahead(site, mu), lattice.behind(site, mu));
        for (neighbour, link, sign, flips) in [
            (ahead, conf.links[site][mu], -1.0, lattice.flips(site, mu)),
            (
                behind,
                conf.links[behind][mu].adjoint(),
                1.0,
                lattice.flips(behind, mu),
            ),
        ] {
            let moved = psi.at(neighbour).map(|colour| link.apply(&colour));
            let weight = if flips { 0.5 } else { -0.5 };
            for (row, column) in (0..16).map(|entry| (entry / 4, entry % 4)) {
                let projector = f64::from(row == column) + sign * gamma(mu, row, column);
                sum[row] = from_fn(|c| sum[row][c] + weight * projector * moved[column][c]);
            }
        }
    }
    sum
}

fn gamma(mu: usize, row: usize, column: usize) -> C {
    let (nonzero, power) = GAMMA[mu][row];
    C::I.powu(power) * f64::from(column == nonzero)
}

/// The maximum of magnitudes, or NaN if there is one.
fn worst(errors: impl Iterator<Item = f64>) -> f64 {
    errors.map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0)
}
