//! Tiled Cholesky.

use std::num::NonZeroUsize;

use examples::cholesky::{Tiled, cholesky};

use crate::schedules;

fn side(side: usize) -> NonZeroUsize {
    side.try_into().unwrap()
}

#[test]
fn a_known_factor_is_found_for_every_tiling() {
    // min(i, j) + 1 is the square of a triangle of ones.
    for (size, tile) in [(0, 1), (1, 1), (5, 8), (8, 1), (12, 4), (23, 5)] {
        let graph = cholesky(usize::div_ceil(size, tile));
        for options in schedules() {
            let a = Tiled::from_fn(size, side(tile), |_, column| column as f64 + 1.0);
            let l = graph.run_with(a, &options).unwrap();
            assert_eq!(l.entries().count(), size * (size + 1) / 2);
            assert!(l.entries().all(|(i, j, x)| x == 1.0 && l.get(i, j) == x));
        }
    }
}

#[test]
fn every_schedule_gives_one_factor_with_a_small_residual() {
    let a = Tiled::sample(100, side(16));
    let [l, others @ ..] = schedules().map(|o| cholesky(7).run_with(a.clone(), &o).unwrap());
    assert!(others.iter().all(|other| other.entries().eq(l.entries())));
    assert!(a.residual(&l) < 1e-14);
    let off = |i, j| l.get(i, j) + 1e-6 * f64::from((i, j) == (70, 20));
    assert!(a.residual(&Tiled::from_fn(100, side(16), off)) > 1e-10);
}

#[test]
fn a_matrix_that_does_not_suit_is_an_error() {
    let failure = |tiles, a| cholesky(tiles).run(a).err().unwrap().to_string();
    for (size, tile, row) in [(10, 4, 6), (300, 300, 217)] {
        let entry = |i, j| f64::from(i == j) * if i == row { -1.0 } else { 1.0 };
        let a = Tiled::from_fn(size, side(tile), entry);
        let error = failure(a.tiles(), a);
        assert!(
            error.contains(&format!("pivot of row {} ", row + 1)),
            "{error}"
        );
    }
    assert!(failure(2, Tiled::sample(10, side(4))).contains("the matrix has 3"));
}
