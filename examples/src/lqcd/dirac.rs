//! The Wilson operator `D = (4 + m)(1 - κH)`, where `κ = 1 / (8 + 2m)`, split by parity.
//!
//! `Hψ(x) = Σ (1 - γ_μ) U_μ(x) ψ(x + μ) + (1 + γ_μ) U_μ(x - μ)† ψ(x - μ)` joins only sites of
//! opposite parity, so `Dψ = b` reduces to the Schur complement `S = 1 - κ²HH` on the even sites.

use ddq_core::ddq_op;
use num_complex::Complex64 as C;

use super::fermion::{Half, Spinor, ZERO, scale_and_add};
use super::gauge::Star;
use super::su3::{Colour, Su3};
use super::{Fermion, Gauge};

const EVEN: usize = 0;
const ODD: usize = 1;

/// The DeGrand-Rossi basis. Each row of `γ_μ` has one entry: its column, and its value as a power of i.
pub(super) const GAMMA: [[(usize, u32); 4]; 4] = [
    [(3, 1), (2, 1), (1, 3), (0, 3)],
    [(3, 2), (2, 0), (1, 0), (0, 2)],
    [(2, 1), (3, 3), (0, 3), (1, 1)],
    [(2, 0), (3, 0), (0, 0), (1, 0)],
];

/// `y = S x`
#[ddq_op(pure)]
pub fn schur(x: &Half, conf: &Gauge, mass: f64, #[out] y: &mut Half, #[scratch] odd: &mut Half) {
    complement::<false>(x, conf, mass, y, odd);
}

/// `y = S† x`
#[ddq_op(pure)]
pub fn schur_adjoint(
    x: &Half,
    conf: &Gauge,
    mass: f64,
    #[out] y: &mut Half,
    #[scratch] odd: &mut Half,
) {
    complement::<true>(x, conf, mass, y, odd);
}

/// The right-hand side for `S`: `b_even + κH b_odd`.
#[ddq_op(pure)]
pub fn reduce(b: &Fermion, conf: &Gauge, mass: f64) -> Result<Half, String> {
    if b.lattice != conf.lattice {
        let (source, gauge) = (b.lattice.extents(), conf.lattice.extents());
        return Err(format!(
            "the source has the extents {source:?}, and the gauge field {gauge:?}"
        ));
    }
    Ok(source_plus_hop(b, conf, mass, EVEN, &b.halves[ODD]))
}

/// The solution of `Dψ = b`, from that of the reduced system.
#[ddq_op(pure)]
pub fn extend(even: Half, b: &Fermion, conf: &Gauge, mass: f64) -> Fermion {
    let odd = source_plus_hop(b, conf, mass, ODD, &even);
    let mut halves = [even, odd];
    for spinor in halves.iter_mut().flat_map(|half| &mut half.0) {
        spinor
            .as_flattened_mut()
            .iter_mut()
            .for_each(|z| *z /= 4.0 + mass);
    }
    Fermion {
        lattice: conf.lattice,
        halves,
    }
}

pub(super) fn kappa(mass: f64) -> f64 {
    1.0 / (8.0 + 2.0 * mass)
}

fn source_plus_hop(b: &Fermion, conf: &Gauge, mass: f64, parity: usize, other: &Half) -> Half {
    let mut sum = Half::default();
    hop::<false>(other, conf, parity, &mut sum);
    scale_and_add(&mut sum, kappa(mass), &b.halves[parity]);
    sum
}

fn complement<const ADJOINT: bool>(
    x: &Half,
    conf: &Gauge,
    mass: f64,
    y: &mut Half,
    odd: &mut Half,
) {
    hop::<ADJOINT>(x, conf, ODD, odd);
    hop::<ADJOINT>(odd, conf, EVEN, y);
    scale_and_add(y, -kappa(mass).powi(2), x);
}

/// `y = H x` or `H† x`, on the sites of this parity.
fn hop<const ADJOINT: bool>(x: &Half, conf: &Gauge, parity: usize, y: &mut Half) {
    y.0.clear();
    y.0.extend(conf.stars[parity].iter().map(|star| {
        let mut sum = ZERO;
        hop_along::<0, ADJOINT>(x, conf, star, &mut sum);
        hop_along::<1, ADJOINT>(x, conf, star, &mut sum);
        hop_along::<2, ADJOINT>(x, conf, star, &mut sum);
        hop_along::<3, ADJOINT>(x, conf, star, &mut sum);
        sum
    }));
}

#[inline(always)]
fn hop_along<const MU: usize, const ADJOINT: bool>(
    x: &Half,
    conf: &Gauge,
    star: &Star,
    sum: &mut Spinor,
) {
    let [site, ahead, behind] = [star.site, star.ahead[MU], star.behind[MU]].map(|s| s as usize);
    let flips = |site| conf.lattice.flips(site, MU);
    let (forward, backward) = (&conf.links[site][MU], conf.links[behind][MU].adjoint());
    add_projected::<MU>(!ADJOINT, flips(site), forward, &x.0[ahead / 2], sum);
    add_projected::<MU>(ADJOINT, flips(behind), &backward, &x.0[behind / 2], sum);
}

/// `sum += (1 ± γ) U ψ`. The projector has rank two, so two colour products give all four spins.
#[inline(always)]
fn add_projected<const MU: usize>(
    minus: bool,
    flip: bool,
    u: &Su3,
    psi: &Spinor,
    sum: &mut Spinor,
) {
    let sign = 2 * u32::from(minus);
    for upper in 0..2 {
        let (lower, power) = GAMMA[MU][upper];
        let mut projected = psi[upper];
        add_turned(&mut projected, power + sign, &psi[lower]);
        if flip {
            projected = projected.map(|z| -z);
        }
        let moved = u.apply(&projected);
        add_turned(&mut sum[upper], 0, &moved);
        add_turned(&mut sum[lower], GAMMA[MU][lower].1 + sign, &moved);
    }
}

/// `sum += i^power v`
#[inline(always)]
fn add_turned(sum: &mut Colour, power: u32, v: &Colour) {
    for (sum, z) in sum.iter_mut().zip(v) {
        *sum += match power % 4 {
            0 => *z,
            1 => C::new(-z.im, z.re),
            2 => -z,
            _ => C::new(z.im, -z.re),
        };
    }
}
