//! Getting items into a graph and out of it, beside the standard library's way.

use std::fs::File;
use std::hint::black_box;
use std::io::{BufRead, BufReader};
use std::sync::mpsc::{Receiver, sync_channel};

use ddq_core::ddq;
use ddq_ops::{Items, each, file, long, receive};

use super::Family;
use crate::bench::Bench;

pub const FAMILY: Family = Family {
    workloads: &["embed/in", "embed/out", "embed/channel", "lines"],
    run: |bench, workload| match workload {
        "embed/in" => from_iterator(bench, workload),
        "embed/out" => to_iterator(bench, workload),
        "embed/channel" => from_channel(bench, workload),
        _ => lines(bench, workload),
    },
};

const ITEMS: usize = 1_000_000;
const END: i64 = ITEMS as i64;
const CAPACITY: usize = 1024;

fn from_iterator(bench: &mut Bench, workload: &str) {
    let graph = ddq! { [sum] < newop < [items]  [sum] < long::sum < [x] < each < [items] };
    bench.time_on(workload, "std", 1, ITEMS, || {
        (0..END).map(black_box).sum::<i64>() as u64
    });
    bench.time(workload, "ddq!", ITEMS, |options| {
        graph.run_with(Items::new(0..END), options).unwrap() as u64
    });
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

fn to_iterator(bench: &mut Bench, workload: &str) {
    let graph = ddq! { [x] < newop < [n]  [x] < long::range < [0 n] };
    time_plain_channel(bench, workload);
    bench.time(workload, "ddq!", ITEMS, |options| {
        let values = graph.values_with(END, CAPACITY, options);
        values.map(Result::unwrap).sum::<i64>() as u64
    });
}

fn from_channel(bench: &mut Bench, workload: &str) {
    let graph = ddq! { [sum] < newop < [channel]  [sum] < long::sum < [x] < receive < [channel] };
    time_plain_channel(bench, workload);
    bench.time(workload, "ddq!", ITEMS, |options| {
        graph.run_with(numbers_from_a_thread(), options).unwrap() as u64
    });
}

fn lines(bench: &mut Bench, workload: &str) {
    let path = std::env::temp_dir().join(format!("ddq-bench-{}", std::process::id()));
    std::fs::write(
        &path,
        (0..END).map(|x| format!("{x}\n")).collect::<String>(),
    )
    .unwrap();
    let graph = ddq! {
        [sum] < newop < [path]
        [sum] < long::sum < [x] < long::parse < [line] < file::lines < [path]
    };
    bench.time_on(workload, "std", 1, ITEMS, || {
        let lines = BufReader::new(File::open(&path).unwrap()).lines();
        lines
            .map(|line| line.unwrap().parse::<u64>().unwrap())
            .sum()
    });
    bench.time(workload, "ddq!", ITEMS, |options| {
        graph.run_with(path.display().to_string(), options).unwrap() as u64
    });
    std::fs::remove_file(path).unwrap();
}
