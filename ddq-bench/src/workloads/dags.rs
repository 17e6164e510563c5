//! Acyclic graphs in which node `i` computes `work(i ^ its predecessors' values, rounds)`.

use std::hint::black_box;

use ddq_core::{Builder, Graph, Object, ddq_op};

use super::Family;
use crate::bench::Bench;
use crate::goals::{Goal, ratio};
use crate::plot;
use crate::work::work;

pub const SHAPES: Family = Family {
    workloads: &[
        "chain",
        "chain+build",
        "wavefront",
        "wavefront+build",
        "tree",
        "tree+build",
    ],
    run: shape,
};

pub const STENCILS: Family = Family {
    workloads: &[
        "stencil/2",
        "stencil/8",
        "stencil/16",
        "stencil/24",
        "stencil/32",
        "stencil/48",
        "stencil/64",
        "stencil/96",
        "stencil/128",
        "stencil/192",
        "stencil/256",
        "stencil/512",
        "stencil/2048",
    ],
    run: stencil,
};

#[ddq_op]
fn after_none(i: u64, rounds: u32) -> u64 {
    work(i, rounds)
}

#[ddq_op]
fn after_one(i: u64, rounds: u32, a: u64) -> u64 {
    work(i ^ a, rounds)
}

#[ddq_op]
fn after_two(i: u64, rounds: u32, a: u64, b: u64) -> u64 {
    work(i ^ a ^ b, rounds)
}

#[ddq_op]
fn after_three(i: u64, rounds: u32, a: u64, b: u64, c: u64) -> u64 {
    work(i ^ a ^ b ^ c, rounds)
}

/// For each node, the earlier ones that it reads.
type Predecessors = Vec<Vec<usize>>;

/// A graph from the number of rounds to the last node's value.
fn build(predecessors: &Predecessors) -> Graph<u32, u64> {
    let mut graph = Builder::new();
    let rounds = graph.object();
    let mut values: Vec<Object<u64>> = Vec::with_capacity(predecessors.len());
    for (i, before) in (0..).zip(predecessors) {
        let i = graph.constant(i);
        values.push(match before[..] {
            [] => graph.map(after_none::op(), (i, rounds)),
            [a] => graph.map(after_one::op(), (i, rounds, values[a])),
            [a, b] => graph.map(after_two::op(), (i, rounds, values[a], values[b])),
            [a, b, c] => graph.map(
                after_three::op(),
                (i, rounds, values[a], values[b], values[c]),
            ),
            _ => unreachable!("no shape has more than three predecessors"),
        });
    }
    graph.finish(rounds, values[values.len() - 1])
}

fn chain() -> Predecessors {
    let before = |i: usize| i.checked_sub(1).into_iter().collect();
    (0..100_000).map(before).collect()
}

fn wavefront() -> Predecessors {
    let before = |i: usize| {
        let left = (!i.is_multiple_of(256)).then(|| i - 1);
        left.into_iter().chain(i.checked_sub(256)).collect()
    };
    (0..256 * 256).map(before).collect()
}

fn tree() -> Predecessors {
    let leaves = 1 << 16;
    let inner = (0..leaves - 1).map(|i| vec![2 * i, 2 * i + 1]);
    std::iter::repeat_n(vec![], leaves).chain(inner).collect()
}

fn eight_wide() -> Predecessors {
    let before = |i: usize| match i.checked_sub(8) {
        Some(above) => (above - (i % 8).min(1)..=above + usize::from(i % 8 < 7)).collect(),
        None => vec![],
    };
    (0..8 * 2000).map(before).collect()
}

fn shape(bench: &mut Bench, workload: &str) {
    let name = workload.trim_end_matches("+build");
    let (predecessors, checksum) = match name {
        "chain" => (chain(), 0x7b6f_4c98_2ea0_fbb2),
        "wavefront" => (wavefront(), 0xb8ec_5a51_13c0_fe1f),
        _ => (tree(), 0x5690_50da_da78_896f),
    };
    bench.time_peers(name);
    let built = (name == workload).then(|| build(&predecessors));
    bench.time(workload, "ddq", predecessors.len(), |options| {
        let graph = built.clone().unwrap_or_else(|| build(&predecessors));
        graph.run_with(black_box(1), options).unwrap()
    });
    bench.expect(workload, checksum);
    bench.goal_against_peers(workload, "ddq", if built.is_some() { 3.0 } else { 1.5 });
}

fn stencil(bench: &mut Bench, workload: &str) {
    let rounds: u32 = workload["stencil/".len()..].parse().unwrap();
    let predecessors = eight_wide();
    let graph = build(&predecessors);
    bench.time_peers(workload);
    bench.time(workload, "ddq", predecessors.len(), |options| {
        graph.run_with(rounds, options).unwrap()
    });
    bench.goal_against_peers(workload, "ddq", 1.0);
    if STENCILS.workloads.last() == Some(&workload) {
        let (ours, theirs) = (metg(bench, "ddq"), metg(bench, "taskflow"));
        let show = |ns: Option<f64>| ns.map_or("?".to_owned(), |ns| format!("{ns:.0} ns"));
        let what = format!("METG, ddq {} / taskflow {}", show(ours), show(theirs));
        bench.goal("stencil", what, ratio(ours, theirs), Goal::AtMost(0.5));
        plot(bench);
    }
}

/// The time of a firing in the plain loop from which on two threads are at least 50% efficient,
/// interpolated between the two sizes around it. It is `None` if the sweep does not cross 50%.
fn metg(bench: &Bench, engine: &str) -> Option<f64> {
    let sweep = efficiencies(bench, engine);
    let last_below = sweep
        .iter()
        .rposition(|&(_, efficiency)| efficiency < 0.5)?;
    let (below, above) = (sweep[last_below], sweep.get(last_below + 1)?);
    Some(below.0 + (above.0 - below.0) * (0.5 - below.1) / (above.1 - below.1))
}

/// For each size of the sweep, the time of a firing in the plain loop and the efficiency of two threads.
fn efficiencies(bench: &Bench, engine: &str) -> Vec<(f64, f64)> {
    let point = |workload: &&str| {
        let size = (bench.ns(workload, "serial", 1)?).min(bench.ns(workload, "serial", 2)?);
        Some((size, size / (2.0 * bench.ns(workload, engine, 2)?)))
    };
    STENCILS.workloads.iter().filter_map(point).collect()
}

/// Writes the sweep as a picture, if `DDQ_PLOT` names a file.
fn plot(bench: &Bench) {
    if let Some(path) = std::env::var_os("DDQ_PLOT") {
        let engines = [
            ("DDQ", "ddq"),
            ("Taskflow", "taskflow"),
            ("oneTBB", "onetbb"),
        ];
        let svg =
            plot::efficiency(&engines.map(|(name, engine)| (name, efficiencies(bench, engine))));
        if let Err(cause) = std::fs::write(&path, svg.expect("a string takes any text")) {
            eprintln!("the plot was not written to {}: {cause}", path.display());
        }
    }
}
