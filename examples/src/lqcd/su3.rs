//! Colour vectors and SU(3) matrices.

use std::array::from_fn;

use num_complex::Complex64 as C;

pub(super) type Colour = [C; 3];

/// By rows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "mpi", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Su3(pub [Colour; 3]);

impl Su3 {
    /// The third row is the conjugate of the cross product of the first two.
    pub fn from_two_rows(a: Colour, b: Colour) -> Self {
        let cross = |i: usize| a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
        Self([a, b, from_fn(|i| cross(i).conj())])
    }

    /// The identity plus noise of this amplitude, made special unitary again.
    pub fn random(roughness: f64, rng: &mut fastrand::Rng) -> Self {
        let mut noise = || roughness * (2.0 * rng.f64() - 1.0);
        let [a, b]: [Colour; 2] =
            from_fn(|i| from_fn(|j| C::new(f64::from(i == j) + noise(), noise())));
        let a = normalised(a);
        let overlap: C = (0..3).map(|i| a[i].conj() * b[i]).sum();
        Self::from_two_rows(a, normalised(from_fn(|i| b[i] - overlap * a[i])))
    }

    #[inline(always)]
    pub fn adjoint(&self) -> Self {
        let u = &self.0;
        Self([
            [u[0][0].conj(), u[1][0].conj(), u[2][0].conj()],
            [u[0][1].conj(), u[1][1].conj(), u[2][1].conj()],
            [u[0][2].conj(), u[1][2].conj(), u[2][2].conj()],
        ])
    }

    #[inline(always)]
    pub fn apply(&self, v: &Colour) -> Colour {
        let row = |r: &Colour| r[0] * v[0] + r[1] * v[1] + r[2] * v[2];
        [row(&self.0[0]), row(&self.0[1]), row(&self.0[2])]
    }

    pub fn times(&self, other: &Self) -> Self {
        let entry = |i: usize, j: usize| (0..3).map(|k| self.0[i][k] * other.0[k][j]).sum();
        Self(from_fn(|i| from_fn(|j| entry(i, j))))
    }

    /// The real part of the trace, over 3.
    pub fn mean_trace(&self) -> f64 {
        (0..3).map(|i| self.0[i][i].re).sum::<f64>() / 3.0
    }
}

fn normalised(v: Colour) -> Colour {
    let norm = v.iter().map(C::norm_sqr).sum::<f64>().sqrt();
    v.map(|x| x / norm)
}
