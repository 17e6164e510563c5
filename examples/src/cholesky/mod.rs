//! Tiled Cholesky factorisation, `A = L Lᵀ`, in place.

pub mod kernels;
mod tiled;

use std::vec::IntoIter;

use ddq_core::{Graph, ddq, ddq_op};

use kernels::{factor, solve, update, update_diagonal};
pub use tiled::{Tile, Tiled};

/// Replaces a matrix that has `tiles` tiles along each side by its factor `L`.
///
/// `a(i, j, k)` is the tile `(i, j)` after `k` steps. Each kernel's `&mut` port hands its tile on, so none is copied.
pub fn cholesky(tiles: usize) -> Graph<Tiled, Tiled> {
    ddq! {
        [l] < newop < [matrix]
        n = { tiles }
        for k in 0..n {
            [a(k, k, k + 1)] < factor < [a(k, k, k)]
            for i in k + 1..n {
                [a(i, k, k + 1)] < solve < [a(i, k, k) a(k, k, k + 1)]
                [a(i, i, k + 1)] < update_diagonal < [a(i, i, k) a(i, k, k + 1)]
                for j in k + 1..i {
                    [a(i, j, k + 1)] < update < [a(i, j, k) a(i, k, k + 1) a(j, k, k + 1)]
                }
            }
        }

        // The tiles leave the matrix row by row, and make up the factor when they are done.
        [rest(0) done(0)] < open < [matrix n]
        for i in 0..n {
            for j in 0..i + 1 {
                [rest(i * (i + 1) / 2 + j + 1) a(i, j, 0)] < pop < [rest(i * (i + 1) / 2 + j)]
                [done(i * (i + 1) / 2 + j + 1)] < push < [done(i * (i + 1) / 2 + j) a(i, j, j + 1)]
            }
        }
        [l] < close < [done(n * (n + 1) / 2)]
    }
}

/// The matrix's tiles, and room for those of the factor.
#[ddq_op]
fn open(matrix: Tiled, n: usize) -> Result<(IntoIter<Tile>, Vec<Tile>), String> {
    match matrix.tiles() {
        tiles if tiles == n => Ok((matrix.0.into_iter(), Vec::new())),
        tiles => Err(format!(
            "the graph is for {n} tiles a side, and the matrix has {tiles}"
        )),
    }
}

#[ddq_op]
fn pop(rest: &mut IntoIter<Tile>) -> Result<Tile, &'static str> {
    rest.next().ok_or("no tile is left")
}

#[ddq_op]
fn push(done: &mut Vec<Tile>, tile: Tile) {
    done.push(tile);
}

#[ddq_op]
fn close(done: Vec<Tile>) -> Tiled {
    Tiled(done)
}
