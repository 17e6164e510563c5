//! Cheap work that must spread over the cores, beside rayon.

use std::collections::HashMap;
use std::hint::black_box;

use ddq_core::{Builder, Graph, Many, ddq, ddq_op};
use ddq_ops::each;
use rayon::prelude::*;

use super::Family;
use super::streams::{numbers, stage, total};
use crate::bench::Bench;
use crate::work::{mix, work};

pub const FAMILY: Family = Family {
    workloads: &[
        "map/1",
        "map/32",
        "map/512",
        "records",
        "words",
        "lanes/32",
        "pipeline16/32",
    ],
    run: |bench, workload| match workload {
        "map/1" => map::<1>(bench, workload, 20_000_000, 1.5),
        "map/32" => map::<32>(bench, workload, 500_000, 1.05),
        "map/512" => map::<512>(bench, workload, 30_000, 1.0),
        "records" => records(bench, workload),
        "words" => words(bench, workload),
        "lanes/32" => lanes(bench, workload),
        _ => long_pipeline(bench, workload),
    },
};

#[ddq_op(pure)]
fn churn<const ROUNDS: u32>(x: u64) -> u64 {
    work(x, ROUNDS)
}

#[ddq_op(fold, combine = |sum, more| *sum = sum.wrapping_add(more))]
fn add_up(x: u64, #[state] sum: &mut u64) {
    *sum = sum.wrapping_add(x);
}

fn sum(items: impl ParallelIterator<Item = u64>) -> u64 {
    items.reduce(|| 0, u64::wrapping_add)
}

/// A range, three pure stages and a sum. The figure is for each item.
fn map<const ROUNDS: u32>(bench: &mut Bench, workload: &str, items: u64, goal: f64) {
    let compiled = ddq! {
        [sum] < newop < [n]
        f = { #[pure] |x: u64| churn::<ROUNDS>(x) }
        g = { #[pure] |x: u64| churn::<ROUNDS>(x) }
        h = { #[pure] |x: u64| churn::<ROUNDS>(x) }
        [sum] < add_up < [c] < h < [b] < g < [a] < f < [x] < numbers < [n]
    };
    let mut graph = Builder::new();
    let n = graph.object();
    let first = graph.map(numbers::op(), n);
    let last = (0..3).fold(first, |x, _| graph.map(churn::op::<ROUNDS>(), x));
    let result = graph.map(add_up::op(), last);
    bench.time_rayon(workload, items as usize, || {
        let all = (0..black_box(items)).into_par_iter();
        sum(all
            .map(churn::<ROUNDS>)
            .map(churn::<ROUNDS>)
            .map(churn::<ROUNDS>))
    });
    for (engine, graph) in [("ddq!", compiled), ("ddq", graph.finish(n, result))] {
        bench.time(workload, engine, items as usize, |options| {
            graph.run_with(items, options).unwrap()
        });
        bench.goal_against(workload, engine, "rayon", goal);
    }
}

#[ddq_op(pure)]
fn record(x: u64) -> String {
    format!("{x},node{},{}", x % 100, mix(x) % 1000)
}

#[ddq_op(pure)]
fn fields(line: &str) -> Vec<String> {
    line.split(',').map(String::from).collect()
}

#[ddq_op(pure)]
fn selected(fields: &[String]) -> Option<u64> {
    fields[1].ends_with('7').then(|| fields[2].parse().ok())?
}

fn records(bench: &mut Bench, workload: &str) {
    const ITEMS: u64 = 500_000;
    let graph = ddq! {
        [sum] < newop < [n]
        [sum] < add_up < [y] < selected < [row] < fields < [line] < record < [x] < numbers < [n]
    };
    bench.time_rayon(workload, ITEMS as usize, || {
        let rows = (0..ITEMS)
            .into_par_iter()
            .map(record)
            .map(|line| fields(&line));
        sum(rows.filter_map(|row| selected(&row)))
    });
    bench.time(workload, "ddq!", ITEMS as usize, |options| {
        graph.run_with(ITEMS, options).unwrap()
    });
    bench.goal_against(workload, "ddq!", "rayon", 1.0);
}

type Counts = HashMap<String, u64>;

#[ddq_op(fold, combine = merge)]
fn count_words(line: &str, #[state] counts: &mut Counts) {
    for word in line.split(' ') {
        match counts.get_mut(word) {
            Some(count) => *count += 1,
            None => drop(counts.insert(word.to_owned(), 1)),
        }
    }
}

fn merge(all: &mut Counts, more: Counts) {
    (more.into_iter()).for_each(|(word, count)| *all.entry(word).or_default() += count);
}

/// Lines of ten words from 20,000, of which a few are far commoner than the rest.
fn words(bench: &mut Bench, workload: &str) {
    const LINES: u64 = 500_000;
    let word = |seed: u64| {
        format!(
            "w{}",
            20_000_f64.powf((work(seed, 2) >> 11) as f64 / 2_f64.powi(53)) as u64
        )
    };
    let line = |index: u64| Vec::from_iter((10 * index..10 * index + 10).map(word)).join(" ");
    let lines: Vec<_> = (0..LINES).map(line).collect();
    let checksum = |counts: Counts| {
        let hash = |word: &str| word.bytes().fold(0, |all, byte| mix(all ^ u64::from(byte)));
        (counts.iter()).fold(0_u64, |all, (word, count)| {
            all.wrapping_add(mix(hash(word) ^ count))
        })
    };
    bench.time_rayon(workload, lines.len(), || {
        let parts = lines.par_iter().fold(Counts::new, |mut counts, line| {
            count_words(line, &mut counts);
            counts
        });
        let merged = parts.reduce_with(|mut all, more| {
            merge(&mut all, more);
            all
        });
        checksum(merged.unwrap())
    });
    let graph =
        ddq! { [counts] < newop < [lines]  [counts] < count_words < [line] < each < [lines] };
    bench.time(workload, "ddq!", lines.len(), |options| {
        checksum(graph.run_with(&lines[..], options).unwrap())
    });
    bench.goal_against(workload, "ddq!", "rayon", 1.0);
}

#[ddq_op]
fn all_of(sums: Many<u64>) -> u64 {
    sums.iter().fold(0, |all, sum| all ^ sum)
}

/// Sixteen independent streams of operators that declare nothing.
fn lanes(bench: &mut Bench, workload: &str) {
    const LANES: u64 = 16;
    const ITEMS: u64 = 100_000;
    let mut graph = Builder::new();
    let rounds = graph.object();
    let sums: Vec<_> = (0..LANES)
        .map(|lane| {
            let n = graph.constant(ITEMS + lane);
            let x = graph.map(numbers::op(), n);
            let y = graph.map(stage::op(), (x, rounds));
            let sum = graph.map(total::op(), y);
            graph.map(ddq_ops::last::op(), sum)
        })
        .collect();
    let all = graph.map(all_of::op(), &sums);
    let (graph, items): (Graph<u32, u64>, _) =
        (graph.finish(rounds, all), (LANES * ITEMS) as usize);
    bench.time_rayon(workload, items, || {
        let rounds = black_box(32);
        let lane = |lane| (0..ITEMS + lane).fold(0_u64, |sum, x| sum.wrapping_add(work(x, rounds)));
        (0..LANES)
            .into_par_iter()
            .map(lane)
            .reduce(|| 0, |a, b| a ^ b)
    });
    bench.time(workload, "ddq", items, |options| {
        graph.run_with(32, options).unwrap()
    });
    bench.goal_against(workload, "ddq", "rayon", 1.2);
}

/// Sixteen stages that declare nothing, so that each works on one item at a time.
fn long_pipeline(bench: &mut Bench, workload: &str) {
    const ITEMS: u64 = 100_000;
    let mut graph = Builder::new();
    let (n, rounds) = (graph.object(), graph.constant(32));
    let first = graph.map(numbers::op(), n);
    let last = (0..16).fold(first, |x, _| graph.map(stage::op(), (x, rounds)));
    let sum = graph.map(total::op(), last);
    let graph: Graph<u64, u64> = graph.finish(n, sum);
    bench.time(workload, "ddq", ITEMS as usize, |options| {
        graph.run_with(ITEMS, options).unwrap()
    });
    bench.goal_on_two_threads(workload, "ddq", 0.588);
}
