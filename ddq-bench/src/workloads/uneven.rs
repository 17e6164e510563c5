//! Items that differ greatly in time or in size.

use std::time::Duration;

use ddq_core::{Builder, Graph, Many, Options, ddq, ddq_op};
use rayon::prelude::*;

use super::Family;
use super::streams::{numbers, total};
use crate::bench::Bench;
use crate::goals::Goal;
use crate::heap;
use crate::work::{rounds_in, work};

pub const FAMILY: Family = Family {
    workloads: &[
        "uneven/time",
        "uneven/chains",
        "uneven/growing",
        "uneven/nested",
    ],
    run: |bench, workload| match workload {
        "uneven/time" => slow_items(bench, workload),
        "uneven/chains" => peak(bench, workload, &chains(), 200, 16.0),
        "uneven/growing" => peak(bench, workload, &growing(), 700, 80.0),
        _ => peak(bench, workload, &depth(), 1_000_000, 256.0),
    },
};

#[ddq_op(pure)]
fn seldom_slow(x: u64, rounds: u32) -> u64 {
    work(x, rounds * if x.is_multiple_of(100) { 100 } else { 1 })
}

/// 200 items of 5 ms, of which two take 500 ms. The figure is for the whole run.
fn slow_items(bench: &mut Bench, workload: &str) {
    let rounds = rounds_in(Duration::from_millis(5));
    let graph = ddq! {
        [sum] < newop < [rounds]
        [x] < numbers < [200]
        [sum] < total < [y] < seldom_slow < [x rounds]
    };
    bench.time(workload, "ddq!", 1, |options| {
        graph.run_with(rounds, options).unwrap()
    });
    bench.time_rayon(workload, 1, || {
        let items = (0..200).into_par_iter().map(|x| seldom_slow(x, rounds));
        items.reduce(|| 0, u64::wrapping_add)
    });
    bench.goal_on_two_threads(workload, "ddq!", 0.55);
}

fn peak(bench: &mut Bench, workload: &str, graph: &Graph<u64, u64>, size: u64, goal: f64) {
    for threads in bench.threads.clone() {
        let options = Options::new().threads(threads);
        let usage = heap::measure(|| assert!(graph.run_with(size, &options).unwrap() > 0));
        let what = format!("peak of the heap in MB, threads: {threads}");
        bench.goal(
            workload,
            what,
            Some(usage.peak as f64 / 1e6),
            Goal::AtMost(goal),
        );
    }
}

#[ddq_op]
fn load(seed: u64, size: u64) -> Vec<u8> {
    vec![(seed + size) as u8 | 1; 2_000_000]
}

#[ddq_op]
fn shrink(bytes: &[u8]) -> u64 {
    bytes.iter().map(|&byte| u64::from(byte)).sum()
}

#[ddq_op(write("log"))]
fn gather(sums: Many<u64>) -> u64 {
    sums.iter().sum()
}

/// 200 chains that each load 2 MB and shrink it. All the loads are written first.
fn chains() -> Graph<u64, u64> {
    let mut graph = Builder::new();
    let size = graph.object();
    let seeds: Vec<_> = (0..200).map(|seed| graph.constant(seed)).collect();
    let loaded: Vec<_> = (seeds
        .into_iter()
        .map(|seed| graph.map(load::op(), (seed, size))))
    .collect();
    let sums: Vec<_> = (loaded
        .into_iter()
        .map(|bytes| graph.map(shrink::op(), bytes)))
    .collect();
    let all = graph.map(gather::op(), &sums);
    graph.finish(size, all)
}

#[ddq_op]
fn short_then_long(long: u64) -> impl Iterator<Item = String> {
    let short = std::iter::repeat_n(4, 100_000);
    (short.chain(std::iter::repeat_n(500_000, long as usize))).map(|count| "abc ".repeat(count))
}

/// 100,000 short strings and then some of 2 MB, through two pure stages.
fn growing() -> Graph<u64, u64> {
    ddq! {
        [sum] < newop < [long]
        [a] < short_then_long < [long]
        [b] < ddq_ops::str::replace < [a "a" "x"]
        [c] < ddq_ops::str::replace < [b "b" "y"]
        [sum] < total < [length] < { |text: &str| text.len() as u64 } < [c]
    }
}

#[ddq_op]
fn count_down(n: u64) -> (Option<u64>, Option<u64>) {
    ((n == 0).then_some(0), n.checked_sub(1))
}

#[ddq_op]
fn depth() -> Graph<u64, u64> {
    ddq! {
        [r] < newop < [n]
        f := load_op(depth)
        [r less] < count_down < [n]
        [r] < { |below: u64| below + 1 } < [below] < f < [less]
    }
}
