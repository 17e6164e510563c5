//! The sites of a four-dimensional torus.

/// The direction of time.
pub(super) const TIME: usize = 3;

/// Sites are numbered with x fastest and t slowest. Among those of its parity, a site is number `site / 2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "mpi", derive(serde::Serialize, serde::Deserialize))]
pub struct Lattice([usize; 4]);

impl Lattice {
    /// The extents along x, y, z and t. They are even, so that neighbours differ in parity.
    pub fn new(extents: [usize; 4]) -> Result<Self, String> {
        if extents.iter().any(|&n| n == 0 || n % 2 == 1) {
            return Err(format!(
                "the extents {extents:?} are not all even and positive"
            ));
        }
        match extents.into_iter().try_fold(1, usize::checked_mul) {
            Some(volume) if u32::try_from(volume).is_ok() => Ok(Self(extents)),
            _ => Err(format!("the extents {extents:?} give too many sites")),
        }
    }

    /// The extents along x, y, z and t.
    pub fn extents(self) -> [usize; 4] {
        self.0
    }

    /// The number of sites.
    pub fn volume(self) -> usize {
        self.0.iter().product()
    }

    pub(super) fn coordinates(self, site: usize) -> [usize; 4] {
        std::array::from_fn(|mu| site / self.stride(mu) % self.0[mu])
    }

    pub(super) fn parity(self, site: usize) -> usize {
        self.coordinates(site).iter().sum::<usize>() % 2
    }

    pub(super) fn ahead(self, site: usize, mu: usize) -> usize {
        self.shift(site, mu, 1)
    }

    pub(super) fn behind(self, site: usize, mu: usize) -> usize {
        self.shift(site, mu, self.0[mu] - 1)
    }

    /// Whether a quark changes sign on the link that leaves `site` along `mu`: time is antiperiodic.
    pub(super) fn flips(self, site: usize, mu: usize) -> bool {
        mu == TIME && site >= self.volume() - self.0[0] * self.0[1] * self.0[2]
    }

    fn shift(self, site: usize, mu: usize, steps: usize) -> usize {
        let (stride, extent) = (self.stride(mu), self.0[mu]);
        let at = site / stride % extent;
        site - at * stride + (at + steps) % extent * stride
    }

    fn stride(self, mu: usize) -> usize {
        self.0[..mu].iter().product()
    }
}
