//! The pipelines and the loop of the yardstick.

use ddq_core::{Builder, Graph, Object, ddq, ddq_op};

use super::{Family, rust_peers};
use crate::bench::{Bench, THREADS};
use crate::goals::{Goal, ratio};
use crate::work::{mix, work};

pub const FAMILY: Family = Family {
    workloads: &["pipeline", "pipeline/512", "loop"],
    run: |bench, workload| match workload {
        "pipeline" => cheap_pipeline(bench),
        "pipeline/512" => costly_pipeline(bench),
        _ => a_loop(bench),
    },
};

#[ddq_op]
pub fn numbers(n: u64) -> impl Iterator<Item = u64> {
    0..n
}

#[ddq_op]
pub fn step(x: u64) -> u64 {
    mix(x)
}

/// It declares nothing, so like the peers' stages it works on one item at a time.
#[ddq_op]
pub fn stage(x: u64, rounds: u32) -> u64 {
    work(x, rounds)
}

#[ddq_op]
pub fn total(x: u64, #[state] sum: &mut u64) -> u64 {
    *sum = sum.wrapping_add(x);
    *sum
}

#[ddq_op(outputs(again, end))]
pub fn turn(x: u64, turns: u64, #[state] taken: &mut u64) -> (Option<u64>, Option<u64>) {
    *taken += 1;
    if *taken < turns {
        (Some(x), None)
    } else {
        (None, Some(x))
    }
}

/// `numbers`, six stages and `total`.
pub fn build_pipeline(stage: impl Fn(&mut Builder, Object<u64>) -> Object<u64>) -> Graph<u64, u64> {
    let mut graph = Builder::new();
    let items = graph.object();
    let first = graph.map(numbers::op(), items);
    let last = (0..6).fold(first, |x, _| stage(&mut graph, x));
    let sum = graph.map(total::op(), last);
    graph.finish(items, sum)
}

fn time_both(
    bench: &mut Bench,
    workload: &str,
    graphs: [Graph<u64, u64>; 2],
    size: u64,
    operators: usize,
) {
    bench.time_peers(workload);
    for (engine, graph) in ["ddq", "ddq!"].into_iter().zip(graphs) {
        bench.time(workload, engine, size as usize * operators, |options| {
            graph.run_with(size, options).unwrap()
        });
    }
}

fn cheap_pipeline(bench: &mut Bench) {
    let compiled = ddq! {
        [sum] < newop < [n]
        [c] < step < [b] < step < [a] < step < [x] < numbers < [n]
        [sum] < total < [f] < step < [e] < step < [d] < step < [c]
    };
    let built = build_pipeline(|graph, x| graph.map(step::op(), x));
    time_both(bench, "pipeline", [built, compiled], 200_000, 8);
    rust_peers::time(bench, "pipeline", 200_000, 1);
    bench.expect("pipeline", 0x714d_2c72_507d_642a);
    bench.goal_against_peers("pipeline", "ddq", 2.0);
    bench.goal_against_peers("pipeline", "ddq!", 10.0);
}

fn costly_pipeline(bench: &mut Bench) {
    const NAME: &str = "pipeline/512";
    let compiled = ddq! {
        [sum] < newop < [n]
        [x] < numbers < [n]
        [a] < stage < [x 512]  [b] < stage < [a 512]  [c] < stage < [b 512]
        [d] < stage < [c 512]  [e] < stage < [d 512]  [f] < stage < [e 512]
        [sum] < total < [f]
    };
    let built = build_pipeline(|graph, x| {
        let rounds = graph.constant(512);
        graph.map(stage::op(), (x, rounds))
    });
    time_both(bench, NAME, [built, compiled], 10_000, 8);
    rust_peers::time(bench, NAME, 10_000, 512);
    bench.expect(NAME, 0xd196_6b5f_81db_c798);
    for engine in ["ddq", "ddq!"] {
        bench.goal_against_peers(NAME, engine, 1.0);
        let gain = ratio(bench.ns(NAME, "serial", 1), bench.ns(NAME, engine, 2));
        bench.goal(
            NAME,
            format!("plain loop / {engine}, threads: 2"),
            gain,
            Goal::AtLeast(1.85),
        );
    }
}

fn a_loop(bench: &mut Bench) {
    let compiled = ddq! {
        [end] < newop < [turns]
        x = 1  x.consumable = TRUE
        [c] < step < [b] < step < [a] < step < [x]
        [x end] < turn < [c turns]
    };
    let mut graph = Builder::new();
    let (turns, x, end) = (graph.object(), graph.initial(1), graph.object());
    let last = (0..3).fold(x, |x, _| graph.map(step::op(), x));
    graph.connect(turn::op(), (last, turns), (x, end));
    time_both(
        bench,
        "loop",
        [graph.finish(turns, end), compiled],
        1_000_000,
        4,
    );
    bench.expect("loop", 0x61c0_5c16_9ce1_f06d);
    bench.goal_against_peers("loop", "ddq", 2.0);
    bench.goal_against_peers("loop", "ddq!", 10.0);
    for threads in THREADS {
        let cost = ratio(
            bench.ns("loop", "ddq!", threads),
            bench.ns("loop", "serial", 1),
        );
        bench.goal(
            "loop",
            format!("ddq! / plain loop, threads: {threads}"),
            cost,
            Goal::AtMost(1.5),
        );
    }
}
