//! Gauge fields.

use std::array::from_fn;

use ddq_core::ddq_op;
use tempfile::TempPath;

use super::su3::Su3;
use super::{Lattice, nersc};

/// An SU(3) matrix on each link of a lattice.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "mpi", derive(serde::Serialize, serde::Deserialize))]
pub struct Gauge {
    pub(super) lattice: Lattice,
    /// For each site, the links that leave it along x, y, z and t.
    pub(super) links: Vec<[Su3; 4]>,
    /// The even sites and the odd ones, in order.
    pub(super) stars: [Vec<Star>; 2],
}

/// A site and its neighbours.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "mpi", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Star {
    pub site: u32,
    pub ahead: [u32; 4],
    pub behind: [u32; 4],
}

impl Gauge {
    pub(super) fn new(lattice: Lattice, links: Vec<[Su3; 4]>) -> Self {
        let star = |site| Star {
            site: site as u32,
            ahead: from_fn(|mu| lattice.ahead(site, mu) as u32),
            behind: from_fn(|mu| lattice.behind(site, mu) as u32),
        };
        let stars = from_fn(|parity| {
            let sites = (0..lattice.volume()).filter(|&site| lattice.parity(site) == parity);
            sites.map(star).collect()
        });
        Self {
            lattice,
            links,
            stars,
        }
    }

    /// Every link is the identity.
    pub fn unit(lattice: Lattice) -> Self {
        Self::random(lattice, 0.0, 0)
    }

    /// Independent links around the identity. A roughness of 0.4 gives a plaquette near that of a real ensemble.
    pub fn random(lattice: Lattice, roughness: f64, seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let links = (0..lattice.volume()).map(|_| from_fn(|_| Su3::random(roughness, &mut rng)));
        Self::new(lattice, links.collect())
    }

    /// The same field in a random other gauge, which no physical quantity can tell apart.
    pub fn transformed(&self, seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let turns = Vec::from_iter(self.links.iter().map(|_| Su3::random(10.0, &mut rng)));
        let link = |site: usize, mu: usize| {
            let back = turns[self.lattice.ahead(site, mu)].adjoint();
            turns[site].times(&self.links[site][mu]).times(&back)
        };
        let links = (0..self.links.len()).map(|site| from_fn(|mu| link(site, mu)));
        Self::new(self.lattice, links.collect())
    }

    /// Its lattice.
    pub fn lattice(&self) -> Lattice {
        self.lattice
    }

    /// The mean real trace around the smallest squares, over 3. It is 1 on a unit field.
    pub fn plaquette(&self) -> f64 {
        let path = |site: usize, mu: usize, nu: usize| {
            self.links[site][mu].times(&self.links[self.lattice.ahead(site, mu)][nu])
        };
        let mut sum = 0.0;
        for site in 0..self.links.len() {
            for (mu, nu) in [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)] {
                sum += path(site, mu, nu)
                    .times(&path(site, nu, mu).adjoint())
                    .mean_trace();
            }
        }
        sum / (6 * self.links.len()) as f64
    }

    /// The mean real trace of the links, over 3.
    pub fn link_trace(&self) -> f64 {
        let traces = self.links.as_flattened().iter().map(Su3::mean_trace);
        traces.sum::<f64>() / (4 * self.links.len()) as f64
    }
}

/// A random field on `size`⁴ sites. A roughness of 0 gives the unit field.
#[ddq_op(pure)]
pub fn random(size: usize, roughness: f64, seed: u64) -> Result<Gauge, String> {
    Ok(Gauge::random(Lattice::new([size; 4])?, roughness, seed))
}

/// Writes a field to a temporary NERSC file, which lasts as long as `file` does.
#[ddq_op(blocking, outputs(path, file))]
pub fn save_temporary(conf: &Gauge) -> std::io::Result<(String, TempPath)> {
    let mut file = tempfile::NamedTempFile::with_suffix(".nersc")?;
    nersc::write(conf, &mut file)?;
    Ok((file.path().display().to_string(), file.into_temp_path()))
}

/// Removes the file that `save_temporary` made.
#[ddq_op]
pub fn remove(file: TempPath) -> std::io::Result<()> {
    file.close()
}
