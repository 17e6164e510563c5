//! How well a measured run predicts the time of others, and what recording and drawing cost.

use ddq_core::observe::Recorder;
use ddq_core::{Builder, Graph, Many, Options, ddq, ddq_op};

use super::Family;
use crate::bench::{Bench, THREADS};
use crate::goals::Goal;
use crate::work::work;

pub const FAMILY: Family = Family {
    workloads: &[
        "predict/pipeline",
        "predict/loop",
        "predict/dag",
        "recorded",
        "drawn",
    ],
    run,
};

/// About half a millisecond.
const COSTLY: u32 = 250_000;

#[ddq_op]
fn items(n: u64) -> impl Iterator<Item = u64> {
    0..n
}

#[ddq_op(pure)]
fn churn(x: u64, rounds: u32) -> u64 {
    work(x, rounds)
}

#[ddq_op(pure)]
fn blend(a: u64, b: u64, rounds: u32) -> u64 {
    work(a ^ b, rounds)
}

#[ddq_op]
fn digest(x: u64, rounds: u32, #[state] sum: &mut u64) -> u64 {
    *sum = work(*sum ^ x, rounds);
    *sum
}

#[ddq_op(pure)]
fn gather(values: Many<u64>) -> u64 {
    values.iter().fold(0, |all, value| all ^ value)
}

/// Threads bind: the stage that can be shared has most of the work.
fn pipeline(rounds: u32) -> Graph<u64, u64> {
    ddq! {
        [sum] < newop < [n]
        [x] < items < [n]
        [y] < churn < [x { 3 * rounds }]
        [sum] < digest < [y { rounds }]
    }
}

/// Latency binds: a loop of two operators has four fifths of the work.
fn recurrence() -> Graph<u64, u64> {
    ddq! {
        [y] < newop < [n]
        y = 1  y.consumable = TRUE
        [x] < items < [n]
        [a] < churn < [x { COSTLY }]
        [t] < churn < [y { 2 * COSTLY }]
        [y] < blend < [t a { 2 * COSTLY }]
    }
}

/// The critical path binds: a long chain stands beside short tasks, and one operator follows all.
fn dag() -> Graph<u64, u64> {
    let mut graph = Builder::new();
    let (seed, rounds) = (graph.object(), graph.constant(8 * COSTLY));
    let mut ends = vec![(0..24).fold(seed, |x, _| graph.map(churn::op(), (x, rounds)))];
    for i in 0..12 {
        let own = graph.constant(i);
        ends.push(graph.map(blend::op(), (seed, own, rounds)));
    }
    let all = graph.map(gather::op(), &ends);
    let last = graph.map(churn::op(), (all, rounds));
    graph.finish(seed, last)
}

fn run(bench: &mut Bench, workload: &str) {
    let graph = match workload {
        "predict/pipeline" => pipeline(COSTLY),
        "predict/loop" => recurrence(),
        "predict/dag" => dag(),
        "drawn" => return draw_a_million(bench, workload),
        _ => return cost_of_recording(bench, workload),
    };
    let run = |options: &Options| graph.run_with(80, options).unwrap();
    // Times are measured on one thread only. Like those observed, the figure is the best of several.
    let recordings = [(); 3].map(|()| {
        let recorder = Recorder::new();
        run(&Options::new().threads(1).record(&recorder));
        recorder.recording()
    });
    bench.time(workload, "ddq", 1, run);
    for threads in THREADS {
        let predicted = (recordings.iter())
            .filter_map(|recording| recording.analyze(threads)?.predicted_time())
            .min();
        let times = predicted.zip(bench.ns(workload, "ddq", threads));
        let error = times.map(|(predicted, ns)| (predicted.as_nanos() as f64 / ns - 1.0).abs());
        let what = format!("error of the prediction, threads: {threads}");
        bench.goal(workload, what, error, Goal::AtMost(0.15));
    }
}

fn cost_of_recording(bench: &mut Bench, workload: &str) {
    const ITEMS: u64 = 100_000;
    let (graph, firings) = (pipeline(1), 3 * ITEMS as usize);
    let run = |options: &Options| graph.run_with(ITEMS, options).unwrap();
    bench.time(workload, "ddq", firings, run);
    bench.time(workload, "recorded", firings, |options| {
        run(&options.clone().record(&Recorder::new()))
    });
}

/// The checksum is the number of arrows.
fn draw_a_million(bench: &mut Bench, workload: &str) {
    const LENGTH: usize = 1_000_000;
    let mut graph = Builder::new();
    let (first, rounds) = (graph.object(), graph.constant(1));
    let last = (0..LENGTH).fold(first, |x, _| graph.map(churn::op(), (x, rounds)));
    let graph: Graph<u64, u64> = graph.finish(first, last);
    let arrows = |text: String| text.bytes().filter(|&byte| byte == b'>').count() as u64;
    let diagram = || graph.diagram().unwrap();
    bench.time_on(workload, "dot", 1, LENGTH, || {
        arrows(diagram().dot().to_string())
    });
    bench.time_on(workload, "mermaid", 1, LENGTH, || {
        arrows(diagram().mermaid().to_string())
    });
    bench.expect(workload, 3 * LENGTH as u64);
}
