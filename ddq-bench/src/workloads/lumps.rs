//! Four independent operators that fire once, for about 200 ms each, where nothing announces them.

use std::time::Duration;

use ddq_core::{Builder, Graph, Many, Options, ddq_op};

use super::Family;
use crate::bench::Bench;
use crate::work::{rounds_in, work};

pub const FAMILY: Family = Family {
    workloads: &["lumps/alone", "lumps/hidden", "lumps/cheap-before"],
    run,
};

#[ddq_op]
fn grind(seed: u64, rounds: u32) -> u64 {
    work(seed, rounds)
}

#[ddq_op]
fn combine(values: Many<u64>) -> u64 {
    values.iter().fold(0, |all, value| all ^ value)
}

/// The parameter is the rounds of the four, which stand amid `cheap` uses of the same function.
fn build(cheap: u64) -> Graph<u32, u64> {
    let mut graph = Builder::new();
    let (many, one) = (graph.object(), graph.constant(1));
    let lumps = cheap / 2..cheap / 2 + 4;
    let values: Vec<_> = (0..cheap + 4)
        .map(|i| {
            let rounds = if lumps.contains(&i) { many } else { one };
            let seed = graph.constant(i);
            graph.map(grind::op(), (seed, rounds))
        })
        .collect();
    let all = graph.map(combine::op(), &values);
    graph.finish(many, all)
}

fn run(bench: &mut Bench, workload: &str) {
    let rounds = rounds_in(Duration::from_millis(200));
    let graph = build(if workload == "lumps/hidden" { 5000 } else { 0 });
    let warm_ups = if workload == "lumps/cheap-before" {
        100
    } else {
        0
    };
    bench.time(workload, "ddq", 4, |options: &Options| {
        for _ in 0..warm_ups {
            graph.run_with(1, options).unwrap();
        }
        graph.run_with(rounds, options).unwrap()
    });
    bench.goal_on_two_threads(workload, "ddq", 0.55);
}
