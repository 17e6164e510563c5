//! Getting items into a graph and out of it, beside the standard library's way.

use std::hint::black_box;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::Duration;

use ddq_core::{Options, ddq};
use ddq_ops::{Items, each, long, receive};
use futures_util::StreamExt;

use super::Family;
use crate::bench::{Bench, THREADS};
use crate::goals::{Goal, ratio};
use crate::heap;

pub const FAMILY: Family = Family {
    workloads: &["embed/in", "embed/out", "embed/channel", "embed/large"],
    run: |bench, workload| match workload {
        "embed/in" => from_iterator(bench, workload),
        "embed/out" => to_iterator(bench, workload),
        "embed/channel" => from_channel(bench, workload),
        _ => to_slow_reader(bench, workload),
    },
};

const ITEMS: usize = 1_000_000;
const END: i64 = ITEMS as i64;
const CAPACITY: usize = 1024;

fn from_iterator(bench: &mut Bench, workload: &str) {
    let graph = ddq! { [sum] < newop < [items]  [sum] < long::sum < [x] < each < [items] };
    time_plain_channel(bench, workload);
    bench.time(workload, "ddq!", ITEMS, |options| {
        graph
            .run_with(Items::new((0..END).map(black_box)), options)
            .unwrap() as u64
    });
    goal(bench, workload, "ddq!");
}

fn numbers_from_a_thread() -> Receiver<i64> {
    let (sender, channel) = sync_channel(CAPACITY);
    std::thread::spawn(move || (0..END).try_for_each(|x| sender.send(x)));
    channel
}

fn time_plain_channel(bench: &mut Bench, workload: &str) {
    bench.time_on(workload, "std", 2, ITEMS, || {
        numbers_from_a_thread().iter().sum::<i64>() as u64
    });
}

fn goal(bench: &mut Bench, workload: &str, engine: &str) {
    let ratio = ratio(bench.ns(workload, engine, 2), bench.ns(workload, "std", 2));
    let what = format!("{engine} / a thread and a channel");
    bench.goal(workload, what, ratio, Goal::AtMost(1.0));
}

fn to_iterator(bench: &mut Bench, workload: &str) {
    let graph = ddq! { [x] < newop < [n]  [x] < long::range < [0 n] };
    time_plain_channel(bench, workload);
    bench.time(workload, "ddq!", ITEMS, |options| {
        let values = graph.values_with(END, CAPACITY, options);
        values.map(Result::unwrap).sum::<i64>() as u64
    });
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    bench.time(workload, "stream", ITEMS, |options| {
        let values = graph.stream_with(END, options);
        runtime.block_on(values.fold(0, async |sum, x| sum + x.unwrap())) as u64
    });
    goal(bench, workload, "ddq!");
    goal(bench, workload, "stream");
}

/// How many values of 1 MB are alive at once.
fn to_slow_reader(bench: &mut Bench, workload: &str) {
    const SIZE: usize = 1 << 20;
    let graph = ddq! {
        [big] < newop < [n]
        [big] < { #[pure] |x: i64| vec![x as u8 | 1; SIZE] } < [x] < long::range < [0 n]
    };
    for threads in THREADS {
        let usage = heap::measure(|| {
            let values = graph.values_with(300, CAPACITY, &Options::new().threads(threads));
            values.for_each(|_| std::thread::sleep(Duration::from_millis(1)));
        });
        let alive = usage.peak as f64 / (SIZE * threads) as f64;
        let what = format!("values alive for each of {threads} thread(s)");
        bench.goal(workload, what, Some(alive), Goal::AtMost(10.0));
    }
}

fn from_channel(bench: &mut Bench, workload: &str) {
    let graph = ddq! { [sum] < newop < [channel]  [sum] < long::sum < [x] < receive < [channel] };
    time_plain_channel(bench, workload);
    bench.time(workload, "ddq!", ITEMS, |options| {
        graph.run_with(numbers_from_a_thread(), options).unwrap() as u64
    });
    goal(bench, workload, "ddq!");
}
