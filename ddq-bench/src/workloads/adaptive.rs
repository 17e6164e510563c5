//! Graphs whose best schedule the scheduler must find while they run.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use ddq_core::{Graph, Options, Ref, ddq, ddq_op};

use super::Family;
use super::streams::{numbers, stage, step, total, turn};
use crate::bench::{Bench, Row, THREADS};
use crate::goals::{Goal, ratio};
use crate::work::{mix, rounds_in, work};

pub const FAMILY: Family = Family {
    workloads: &[
        "turning",
        "mixed",
        "dominant",
        "speculation/predictable",
        "speculation/unpredictable",
    ],
    run: |bench, workload| match workload {
        "turning" => turning(bench),
        "mixed" => mixed(bench),
        "dominant" => dominant(bench),
        _ => speculation(bench, workload),
    },
};

fn goal_gain(bench: &mut Bench, workload: &str, gain: f64) {
    let measured = ratio(bench.ns(workload, "ddq!", 1), bench.ns(workload, "ddq!", 2));
    bench.goal(
        workload,
        "ddq!, one thread / two",
        measured,
        Goal::AtLeast(gain),
    );
}

const CHEAP_ITEMS: u64 = 1_000_000;
const COSTLY_ITEMS: u64 = 100;

/// An item with the rounds that each stage spends on it. It notes when the first costly one is made.
#[ddq_op]
fn load(x: u64, rounds: u32, turned: &OnceLock<Instant>) -> [u64; 2] {
    if x < CHEAP_ITEMS {
        return [x, 1];
    }
    turned.get_or_init(Instant::now);
    [x, rounds.into()]
}

#[ddq_op]
fn carry(item: [u64; 2]) -> [u64; 2] {
    [work(item[0], item[1] as u32), item[1]]
}

/// Four stages go from a round to a millisecond. Only the time from then on is counted.
fn turning(bench: &mut Bench) {
    let graph: Graph<(u64, u32, Ref<OnceLock<Instant>>), u64> = ddq! {
        [sum] < newop < [n rounds &turned]
        [x] < numbers < [n]
        [e] < carry < [d] < carry < [c] < carry < [b] < carry < [a] < load < [x rounds turned]
        [sum] < total < [y] < { |item: [u64; 2]| item[0] } < [e]
    };
    let rounds = rounds_in(Duration::from_millis(1));
    for threads in THREADS {
        let second_half = |_| {
            let turned = OnceLock::new();
            let sum = graph.run_with(
                (CHEAP_ITEMS + COSTLY_ITEMS, rounds, &turned),
                &Options::new().threads(threads),
            );
            (
                turned.get().expect("an item was costly").elapsed(),
                sum.unwrap(),
            )
        };
        let (time, checksum) = (0..3).map(second_half).min().expect("it ran");
        bench.add(Row {
            workload: "turning".into(),
            engine: "ddq!".into(),
            threads,
            ns: time.as_nanos() as f64 / (4 * COSTLY_ITEMS) as f64,
            checksum,
        });
    }
    goal_gain(bench, "turning", 1.7);
}

/// A cheap loop beside two costly stages. At its best, it takes half of what its parts take alone.
fn mixed(bench: &mut Bench) {
    const TURNS: u64 = 20_000_000;
    const ITEMS: u64 = 1_000;
    let graph: Graph<(u64, u64, u32), (u64, u64)> = ddq! {
        [end sum] < newop < [turns n rounds]
        x = 1  x.consumable = TRUE
        [c] < step < [b] < step < [a] < step < [x]
        [x end] < turn < [c turns]
        [i] < numbers < [n]
        [j] < stage < [i rounds]
        [sum] < total < [k] < stage < [j rounds]
    };
    let rounds = rounds_in(Duration::from_micros(100));
    let run = |turns, items, options: &Options| {
        let (end, sum) = graph.run_with((turns, items, rounds), options).unwrap();
        end ^ sum
    };
    let one = Options::new().threads(1);
    bench.time_on("mixed/loop", "ddq!", 1, 1, || run(TURNS, 1, &one));
    bench.time_on("mixed/stages", "ddq!", 1, 1, || run(1, ITEMS, &one));
    bench.time("mixed", "ddq!", 1, |options| run(TURNS, ITEMS, options));
    let parts = ["mixed/loop", "mixed/stages"].map(|part| bench.ns(part, "ddq!", 1));
    let share = ratio(bench.ns("mixed", "ddq!", 2), parts.into_iter().sum());
    bench.goal(
        "mixed",
        "two threads / its parts alone on one",
        share,
        Goal::AtMost(0.55),
    );
}

#[ddq_op(pure)]
fn heavy(x: u64, rounds: u32) -> u64 {
    work(x, rounds)
}

/// One stage takes nearly all the time, and says only that it is pure.
fn dominant(bench: &mut Bench) {
    const ITEMS: u64 = 10_000;
    let graph = ddq! {
        [sum] < newop < [n]
        [x] < numbers < [n]
        [sum] < total < [y] < heavy < [x 8192]
    };
    bench.time_peers("dominant");
    bench.time("dominant", "ddq!", ITEMS as usize, |options| {
        graph.run_with(ITEMS, options).unwrap()
    });
    goal_gain(bench, "dominant", 1.8);
    let lead = ratio(
        bench.ns("dominant", "onetbb", 2),
        bench.ns("dominant", "ddq!", 2),
    );
    bench.goal(
        "dominant",
        "onetbb / ddq!, threads: 2",
        lead,
        Goal::AtLeast(1.0),
    );
}

/// True unless a costly hash of `x` is a multiple of `odds`.
#[ddq_op(pure)]
fn condition(x: u64, rounds: u32, odds: u64) -> bool {
    !(mix(work(!x, rounds)) >> 32).is_multiple_of(odds)
}

/// A loop whose condition costs as much as its body, which is one of two.
fn speculation(bench: &mut Bench, workload: &str) {
    const TURNS: u64 = 1_000;
    let graph: Graph<(u64, u32, u64), u64> = ddq! {
        [end] < newop < [turns rounds odds]
        x = 1  x.consumable = TRUE
        [go] < condition < [x rounds odds]
        [yes no] < ddq_ops::branch < [go x]
        [y] < heavy < [yes rounds]
        [y] < heavy < [other rounds]
        [other] < step < [no]
        [x end] < turn < [y turns]
    };
    let (odds, gain) = if workload.ends_with("/predictable") {
        (200, 1.6)
    } else {
        (2, 0.95)
    };
    let rounds = rounds_in(Duration::from_micros(100));
    bench.time(workload, "ddq!", TURNS as usize, |options| {
        graph.run_with((TURNS, rounds, odds), options).unwrap()
    });
    goal_gain(bench, workload, gain);
}
