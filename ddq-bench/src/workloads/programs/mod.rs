//! The larger examples. A figure is for the whole job, not for one firing.

#[cfg(feature = "faer")]
mod cholesky;
mod gzip;
mod lqcd;
mod make;
mod search;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::Family;
use crate::bench::{Bench, Row, THREADS};
use crate::goals::{Goal, ratio};

pub const FAMILY: Family = Family {
    workloads: &[
        "lqcd", "gzip/1", "gzip/6", "gzip/9", "cholesky", "search", "make",
    ],
    run,
};

const ENGINE: &str = "ddq!";

fn run(bench: &mut Bench, workload: &str) {
    match workload.split_once('/') {
        Some((_, level)) => gzip::run(bench, workload, level.parse().unwrap()),
        None if workload == "lqcd" => lqcd::run(bench, workload),
        None if workload == "make" => make::run(bench, workload),
        None if workload == "search" => search::run(bench, workload),
        #[cfg(feature = "faer")]
        None => cholesky::run(bench, workload),
        #[cfg(not(feature = "faer"))]
        None => bench.goal(workload, "needs --features faer", None, Goal::AtLeast(1.0)),
    }
}

/// Adds the best of `rounds` runs for each engine and thread count. They take turns, so that a slow spell hits all.
///
/// `run` times its own job, leaving out preparation and checks, and gives a checksum too.
fn contest(
    bench: &mut Bench,
    workload: &str,
    engines: &[&str],
    rounds: usize,
    mut run: impl FnMut(&str, usize) -> (Duration, u64),
) {
    let pairs = engines
        .iter()
        .flat_map(|&engine| THREADS.map(|threads| (engine, threads)));
    let entrants = pairs.filter(|&(engine, threads)| engine != "serial" || threads == 1);
    let mut results = Vec::from_iter(entrants.map(|entrant| (entrant, Vec::new())));
    for _ in 0..rounds {
        for ((engine, threads), runs) in &mut results {
            runs.push(run(engine, *threads));
        }
    }
    for ((engine, threads), mut runs) in results {
        // Runs that disagree each get a row, which the bench then reports.
        runs.sort_by_key(|&(time, checksum)| (checksum, time));
        runs.dedup_by_key(|&mut (_, checksum)| checksum);
        for (time, checksum) in runs {
            bench.add(Row {
                workload: workload.to_owned(),
                engine: engine.to_owned(),
                threads,
                ns: time.as_nanos() as f64,
                checksum,
            });
        }
    }
}

fn goal_not_behind(bench: &mut Bench, workload: &str, peer: &str) {
    for threads in THREADS {
        let [theirs, ours] = [peer, ENGINE].map(|engine| bench.ns(workload, engine, threads));
        let what = format!("{peer} / {ENGINE}, threads: {threads}");
        bench.goal(workload, what, ratio(theirs, ours), Goal::AtLeast(1.0));
    }
}

fn goal_on_two_cores(bench: &mut Bench, workload: &str) {
    let [one, two] = [1, 2].map(|threads| bench.ns(workload, ENGINE, threads));
    let what = format!("{ENGINE}, one thread / two");
    bench.goal(workload, what, ratio(one, two), Goal::AtLeast(1.8));
}

fn timed<T>(job: impl FnOnce() -> T) -> (Duration, T) {
    let start = Instant::now();
    let result = job();
    (start.elapsed(), result)
}

fn checksum(values: impl IntoIterator<Item: Hash>) -> u64 {
    let mut hasher = DefaultHasher::new();
    values.into_iter().for_each(|value| value.hash(&mut hasher));
    hasher.finish()
}

fn pool(threads: usize) -> ThreadPool {
    ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap()
}
