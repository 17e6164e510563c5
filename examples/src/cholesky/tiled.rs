//! The lower triangle of a matrix, stored by tiles.

use std::num::NonZeroUsize;

use faer::Mat;

/// A block of a matrix.
#[derive(Clone)]
pub struct Tile {
    /// The row and the column of its first entry.
    pub(super) top: usize,
    left: usize,
    pub(super) values: Mat<f64>,
}

/// The tiles on and below the diagonal, row by row. Those in the last row may be short.
#[derive(Clone)]
pub struct Tiled(pub(super) Vec<Tile>);

impl Tiled {
    /// `entry(row, column)` is asked only on and below the diagonal.
    pub fn from_fn(size: usize, side: NonZeroUsize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let starts = |end| (0..end).step_by(side.get());
        let extent = |start: usize| side.get().min(size - start);
        let lower = |row, column| {
            if row >= column {
                entry(row, column)
            } else {
                0.0
            }
        };
        let corners = starts(size).flat_map(|top| starts(top + 1).map(move |left| (top, left)));
        let tile = |(top, left)| Tile {
            top,
            left,
            values: Mat::from_fn(extent(top), extent(left), |i, j| lower(top + i, left + j)),
        };
        Self(corners.map(tile).collect())
    }

    /// A random symmetric matrix, positive definite and the same for every side of a tile.
    pub fn sample(size: usize, side: NonZeroUsize) -> Self {
        // The diagonal outweighs the rest of its row.
        let shift = size as f64 / 2.0 + 1.0;
        Self::from_fn(size, side, |row, column| {
            let noise = fastrand::Rng::with_seed((row * size + column) as u64).f64() - 0.5;
            noise + shift * f64::from(row == column)
        })
    }

    /// The number of rows.
    pub fn size(&self) -> usize {
        self.0
            .last()
            .map_or(0, |tile| tile.top + tile.values.nrows())
    }

    /// The number of tiles along a side.
    pub fn tiles(&self) -> usize {
        (2 * self.0.len()).isqrt()
    }

    /// The tiles of each row, up to the diagonal.
    pub fn rows_mut(&mut self) -> Vec<&mut [Tile]> {
        let mut rest = &mut self.0[..];
        (1..)
            .map_while(|length| rest.split_off_mut(..length))
            .collect()
    }

    /// An entry of the triangle, or 0 above it. Panics outside the matrix.
    pub fn get(&self, row: usize, column: usize) -> f64 {
        if column > row {
            return 0.0;
        }
        let side = self.0[0].values.nrows();
        let (i, j) = (row / side, column / side);
        self.0[i * (i + 1) / 2 + j].values[(row % side, column % side)]
    }

    /// Each entry on and below the diagonal, after its row and column.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        self.0.iter().flat_map(|tile| {
            let columns = (tile.left..).zip(0..tile.values.ncols());
            columns.flat_map(move |(column, j)| {
                let rows = (tile.top..).zip(tile.values.col_as_slice(j));
                let lower = rows.filter(move |&(row, _)| row >= column);
                lower.map(move |(row, &value)| (row, column, value))
            })
        })
    }

    /// `|A x - L Lᵀ x| / |A x|` for a random `x`, by plain loops, where this is the symmetric `A`.
    pub fn residual(&self, factor: &Self) -> f64 {
        let (size, mut rng) = (self.size(), fastrand::Rng::with_seed(2));
        let x = Vec::from_iter((0..size).map(|_| rng.f64() - 0.5));
        let (mut expected, mut half) = (vec![0.0; size], vec![0.0; size]);
        self.entries().for_each(|(row, column, a)| {
            expected[row] += a * x[column];
            expected[column] += a * x[row] * f64::from(row != column);
        });
        let mut error = expected.clone();
        (factor.entries()).for_each(|(row, column, l)| half[column] += l * x[row]);
        (factor.entries()).for_each(|(row, column, l)| error[row] -= l * half[column]);
        let norm = |vector: Vec<f64>| vector.into_iter().fold(0.0, f64::hypot);
        norm(error) / norm(expected).max(f64::MIN_POSITIVE)
    }
}
