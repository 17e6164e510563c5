//! Cholesky of a 4096² matrix in tiles of 256², beside the same kernels under rayon with a barrier after each step.

use std::num::NonZeroUsize;

use ddq_core::Options;
use examples::cholesky::kernels::{factor, solve, update, update_diagonal};
use examples::cholesky::{Tiled, cholesky};
use rayon::prelude::*;

use super::{ENGINE, checksum, contest, goal_not_behind, goal_on_two_cores, pool, timed};
use crate::bench::Bench;

pub fn run(bench: &mut Bench, workload: &str) {
    let original = Tiled::sample(4096, NonZeroUsize::new(256).unwrap());
    contest(bench, workload, &["rayon", ENGINE], 9, |engine, threads| {
        let (a, pool, options) = (
            original.clone(),
            pool(threads),
            Options::new().threads(threads),
        );
        let (time, l) = timed(|| match engine {
            ENGINE => cholesky(a.tiles()).run_with(a, &options).unwrap(),
            _ => pool.install(|| with_barriers(a)),
        });
        assert!(
            original.residual(&l) < 1e-12,
            "{engine} gave a wrong factor"
        );
        (time, checksum(l.entries().map(|(_, _, x)| x.to_bits())))
    });
    goal_not_behind(bench, workload, "rayon");
    goal_on_two_cores(bench, workload);
}

fn with_barriers(mut a: Tiled) -> Tiled {
    let mut rows = a.rows_mut();
    for k in 0..rows.len() {
        let (pivot_row, below) = rows[k..].split_first_mut().unwrap();
        factor(&mut pivot_row[k]).unwrap();
        (below.par_iter_mut().with_max_len(1)).for_each(|row| solve(&mut row[k], &pivot_row[k]));

        let (mut panel, mut trailing) = (Vec::new(), Vec::new());
        for (i, row) in below.iter_mut().enumerate() {
            let (solved, rest) = row[k..].split_first_mut().unwrap();
            panel.push(&*solved);
            trailing.extend(rest.iter_mut().enumerate().map(|(j, tile)| (i, j, tile)));
        }
        (trailing.into_par_iter().with_max_len(1)).for_each(|(i, j, tile)| match i == j {
            true => update_diagonal(tile, panel[i]),
            false => update(tile, panel[i], panel[j]),
        });
    }
    a
}
