//! A Wilson propagator on 8⁴ sites, beside the same operators in a Rust loop, with rayon over the columns.

use ddq_core::{Many, Options};
use examples::lqcd::dirac::{extend, reduce, schur, schur_adjoint};
use examples::lqcd::fermion::{
    COLUMNS, add_scaled, assemble, column, norm2, pion, scale_and_add, subtract_scaled, zero,
};
use examples::lqcd::inverter::convergence::{quotient, target};
use examples::lqcd::inverter::wilson::{MASS, TOLERANCE, eo_prec};
use examples::lqcd::{Fermion, Gauge, Propagator, Source, check, gauge};
use rayon::prelude::*;

use super::{ENGINE, checksum, contest, goal_not_behind, goal_on_two_cores, pool, timed};
use crate::bench::Bench;

pub fn run(bench: &mut Bench, workload: &str) {
    let (conf, source) = (gauge::random(8, 0.4, 1).unwrap(), Source::default());
    contest(bench, workload, &["rayon", ENGINE], 5, |engine, threads| {
        let (pool, options) = (pool(threads), Options::new().threads(threads));
        let (time, p) = timed(|| match engine {
            ENGINE => eo_prec().run_with((source, &conf), &options).unwrap(),
            _ => pool.install(|| invert(&source, &conf)),
        });
        check::below(check::residual(&p, &source, &conf, MASS), 1e-8).unwrap();
        (time, checksum(pion(&p).map(f64::to_bits)))
    });
    goal_not_behind(bench, workload, "rayon");
    goal_on_two_cores(bench, workload);
}

fn invert(source: &Source, conf: &Gauge) -> Propagator {
    let columns: Vec<_> = (0..COLUMNS)
        .into_par_iter()
        .map(|i| solve(&column(source, conf, i).unwrap(), conf))
        .collect();
    assemble(Many::new(&Vec::from_iter(&columns))).unwrap()
}

fn solve(b: &Fermion, conf: &Gauge) -> Fermion {
    let (mut x, mut p, mut r) = (zero(conf), zero(conf), reduce(b, conf, MASS).unwrap());
    let [mut z, mut q, mut odd] = Default::default();
    let (goal, mut old_zz) = (target(b, TOLERANCE), 1.0);
    loop {
        schur_adjoint(&r, conf, MASS, &mut z, &mut odd);
        let zz = norm2(&z);
        scale_and_add(&mut p, quotient(zz, old_zz), &z);
        old_zz = zz;
        schur(&p, conf, MASS, &mut q, &mut odd);
        let alpha = quotient(zz, norm2(&q));
        add_scaled(&mut x, alpha, &p);
        subtract_scaled(&mut r, alpha, &q);
        if norm2(&r) <= goal {
            return extend(x, b, conf, MASS);
        }
    }
}
