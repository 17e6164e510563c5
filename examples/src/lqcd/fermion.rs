//! Quark fields, their sources and their linear algebra.

use ddq_core::{Many, ddq_op};
use num_complex::Complex64 as C;

use super::lattice::TIME;
use super::su3::Colour;
use super::{Gauge, Lattice};

pub(super) type Spinor = [Colour; 4];
pub(super) const ZERO: Spinor = [[C::ZERO; 3]; 4];

/// Four spins times three colours.
pub const COLUMNS: usize = 12;

/// A quark field on the sites of one parity.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "mpi", derive(serde::Serialize, serde::Deserialize))]
pub struct Half(pub(super) Vec<Spinor>);

impl Half {
    fn entries(&self) -> &[C] {
        self.0.as_flattened().as_flattened()
    }

    pub(super) fn update(&mut self, other: &Self, rule: impl Fn(C, C) -> C) {
        let own = self.0.as_flattened_mut().as_flattened_mut();
        (own.iter_mut().zip(other.entries())).for_each(|(own, &other)| *own = rule(*own, other));
    }
}

/// A quark field: a spinor on each site.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "mpi", derive(serde::Serialize, serde::Deserialize))]
pub struct Fermion {
    pub(super) lattice: Lattice,
    /// The even sites and the odd ones.
    pub(super) halves: [Half; 2],
}

impl Fermion {
    /// Zero everywhere.
    pub fn zero(lattice: Lattice) -> Self {
        let half = Half(vec![ZERO; lattice.volume() / 2]);
        Self {
            lattice,
            halves: [half.clone(), half],
        }
    }

    /// The sum of its entries' squared magnitudes.
    pub fn norm2(&self) -> f64 {
        self.halves.iter().map(norm2).sum()
    }

    pub(super) fn at(&self, site: usize) -> &Spinor {
        &self.halves[self.lattice.parity(site)].0[site / 2]
    }
}

/// A source on one site, with the identity in spin and colour. It fits any lattice that has the site.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "mpi", derive(serde::Serialize, serde::Deserialize))]
pub struct Source {
    /// Its number, with x fastest and t slowest.
    pub site: usize,
}

/// The solutions for the [`COLUMNS`] components of a source, with colour fastest.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "mpi", derive(serde::Serialize, serde::Deserialize))]
pub struct Propagator(pub(super) Vec<Fermion>);

/// Sources.
pub mod makesource {
    use ddq_core::ddq_op;

    use super::Source;

    /// A point source at the origin.
    #[ddq_op(pure)]
    pub fn point() -> Source {
        Source::default()
    }
}

/// One spin and colour of a source, on the lattice of `conf`.
#[ddq_op(pure)]
pub fn column(source: &Source, conf: &Gauge, index: usize) -> Result<Fermion, String> {
    let (lattice, site) = (conf.lattice, source.site);
    if index >= COLUMNS || site >= lattice.volume() {
        return Err(format!("there is no column {index} on site {site}"));
    }
    let mut field = Fermion::zero(lattice);
    field.halves[lattice.parity(site)].0[site / 2][index / 3][index % 3] = C::ONE;
    Ok(field)
}

/// The propagator with these columns.
#[ddq_op(pure)]
pub fn assemble(columns: Many<Fermion>) -> Result<Propagator, String> {
    if columns.len() != COLUMNS || columns.iter().any(|c| c.lattice != columns[0].lattice) {
        return Err(format!("a propagator is {COLUMNS} columns on one lattice"));
    }
    Ok(Propagator(columns.iter().cloned().collect()))
}

/// The pion correlator: the squared propagator, summed over each time slice.
#[ddq_op(pure)]
pub fn pion(p: &Propagator) -> impl Iterator<Item = f64> + use<> {
    let slices = p.0[0].lattice.extents()[TIME];
    let mut sums = vec![0.0; slices];
    for half in p.0.iter().flat_map(|column| &column.halves) {
        let entries = half.entries();
        for (sum, slice) in sums.iter_mut().zip(entries.chunks(entries.len() / slices)) {
            *sum += slice.iter().map(C::norm_sqr).sum::<f64>();
        }
    }
    sums.into_iter()
}

/// Zero on half the sites of `conf`.
#[ddq_op(pure)]
pub fn zero(conf: &Gauge) -> Half {
    Half(vec![ZERO; conf.lattice.volume() / 2])
}

/// `|x|²`
#[ddq_op(pure)]
pub fn norm2(x: &Half) -> f64 {
    let on_site = |spinor: &Spinor| spinor.as_flattened().iter().map(C::norm_sqr).sum::<f64>();
    x.0.iter().map(on_site).sum()
}

/// `y += a x`
#[ddq_op(pure)]
pub fn add_scaled(y: &mut Half, a: f64, x: &Half) {
    y.update(x, |y, x| y + a * x);
}

/// `y -= a x`
#[ddq_op(pure)]
pub fn subtract_scaled(y: &mut Half, a: f64, x: &Half) {
    add_scaled(y, -a, x);
}

/// `y = a y + x`
#[ddq_op(pure)]
pub fn scale_and_add(y: &mut Half, a: f64, x: &Half) {
    y.update(x, |y, x| a * y + x);
}
