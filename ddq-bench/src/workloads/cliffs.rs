//! Small differences in a program or a run, which must make small differences in its time.

use std::hint::black_box;

use ddq_core::observe::Recorder;
use ddq_core::{Builder, Graph, Object, Options, ddq, ddq_op};
use ddq_script::Loader;
use rayon::prelude::*;

use super::Family;
use super::streams::{numbers, step, total};
use crate::bench::Bench;
use crate::work::mix;

pub const FAMILY: Family = Family {
    workloads: &["one-effect", "small", "watched"],
    run: |bench, workload| match workload {
        "one-effect" => one_effect(bench, workload),
        "small" => small(bench, workload),
        _ => watched(bench, workload),
    },
};

#[ddq_op(write("log"))]
fn logs(x: u64) -> u64 {
    black_box(x)
}

#[ddq_op]
fn remembers(x: u64, #[state] all: &mut Vec<u64>) -> u64 {
    all.push(x);
    x
}

#[ddq_op(blocking)]
fn blocks(x: u64) -> u64 {
    x
}

#[ddq_op]
fn streams() -> Graph<u64, u64> {
    ddq! {
        [y] < newop < [x]
        [count] < ddq_ops::count < [i] < numbers < [4]
        [y] < { |x: u64, _: i64| x } < [x count]
    }
}

/// A chain of 50,000 steps that fire once, with one operator of another kind in its middle.
fn one_effect(bench: &mut Bench, workload: &str) {
    const STEPS: usize = 50_000;
    type Middle = fn(&mut Builder, Object<u64>) -> Object<u64>;
    let kinds: [(_, Middle); 5] = [
        ("alone", |_, x| x),
        ("resource", |graph, x| graph.map(logs::op(), x)),
        ("state", |graph, x| {
            let y = graph.object();
            graph.connect(remembers::op(), x, y).once();
            y
        }),
        ("blocking", |graph, x| graph.map(blocks::op(), x)),
        ("stream", |graph, x| graph.map(streams::op(), x)),
    ];
    for (engine, middle) in kinds {
        let mut graph = Builder::new();
        let half = |graph: &mut Builder, x| (0..STEPS / 2).fold(x, |x, _| graph.map(step::op(), x));
        let first = graph.object();
        let x = half(&mut graph, first);
        let x = middle(&mut graph, x);
        let last = half(&mut graph, x);
        let graph: Graph<u64, u64> = graph.finish(first, last);
        bench.time(workload, engine, 20 * STEPS, |options| {
            (0..20).fold(1, |x, _| graph.run_with(x, options).unwrap())
        });
        if engine != "alone" {
            bench.goal_against(workload, engine, "alone", 1.1);
        }
    }
}

/// The time of a whole run on four items. Rayon is called from outside its pool, as DDQ is.
fn small(bench: &mut Bench, workload: &str) {
    const RUNS: usize = 10_000;
    let graph = ddq! { [sum] < newop < [n]  [sum] < total < [y] < step < [x] < numbers < [n] };
    let repeat =
        |run: &dyn Fn(u64) -> u64| (0..RUNS).fold(0, |all, _| mix(all ^ run(black_box(4))));
    bench.time(workload, "ddq!", RUNS, |options| {
        repeat(&|n| graph.run_with(n, options).unwrap())
    });
    for threads in bench.threads.clone() {
        let pool = crate::bench::pool(threads);
        let sum = |n: u64| {
            (0..n)
                .into_par_iter()
                .map(mix)
                .reduce(|| 0, u64::wrapping_add)
        };
        bench.time_on(workload, "rayon", threads, RUNS, || {
            repeat(&|n| pool.install(|| sum(n)))
        });
    }
    bench.goal_against(workload, "ddq!", "rayon", 1.0);
}

/// A script's range, remainder and sum, as it is, with a progress line and with a recorder.
fn watched(bench: &mut Bench, workload: &str) {
    const ITEMS: i64 = 20_000_000;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("main.ddq");
    let text = "[sum] < newop < [n]
        [sum] < load_op(std/long/sum) < [y] < load_op(std/long/rem) < [x 7]
        [x] < load_op(std/long/range) < [0 n]";
    std::fs::write(&path, text).unwrap();
    let graph: Graph<i64, i64> = Loader::new().graph::<(i64,), (i64,)>(&path).unwrap();
    let run = |options: Options| graph.run_with(ITEMS, &options).unwrap() as u64;
    let items = ITEMS as usize;
    bench.time(workload, "script", items, |options| run(options.clone()));
    bench.time(workload, "progress", items, |options| {
        run(options.clone().progress(true))
    });
    bench.time(workload, "stats", items, |options| {
        run(options.clone().record(&Recorder::new()))
    });
    bench.goal_against(workload, "progress", "script", 1.1);
    bench.goal_against(workload, "stats", "script", 1.3);
}
