//! The yardstick's pipeline as a Rust programmer would write it without DDQ.

use std::cell::Cell;
use std::rc::Rc;

use timely::dataflow::operators::vec::Map;
use timely::dataflow::operators::{Inspect, ToStream};

use crate::bench::{Bench, THREADS};
use crate::work::work;

pub fn time(bench: &mut Bench, workload: &str, items: u64, rounds: u32) {
    let firings = 8 * items as usize;
    bench.time_on(workload, "crossbeam", 8, firings, || {
        on_channels(items, rounds)
    });
    for threads in THREADS {
        bench.time_on(workload, "timely", threads, firings, || {
            on_timely(items, rounds, threads)
        });
    }
}

/// A thread for each of the eight stages.
fn on_channels(items: u64, rounds: u32) -> u64 {
    const CAPACITY: usize = 128;
    std::thread::scope(|scope| {
        let (sender, first) = crossbeam_channel::bounded(CAPACITY);
        scope.spawn(move || (0..items).try_for_each(|x| sender.send(x)));
        let last = (0..6).fold(first, |receiver, _| {
            let (sender, next) = crossbeam_channel::bounded(CAPACITY);
            scope.spawn(move || {
                receiver
                    .iter()
                    .try_for_each(|x| sender.send(work(x, rounds)))
            });
            next
        });
        last.iter().fold(0, u64::wrapping_add)
    })
}

/// Timely divides the items among its workers, so unlike the others it does not keep their order.
fn on_timely(items: u64, rounds: u32, threads: usize) -> u64 {
    let workers = timely::execute(timely::Config::process(threads), move |worker| {
        let (sum, first) = (Rc::new(Cell::new(0u64)), worker.index() as u64);
        let total = sum.clone();
        worker.dataflow::<u64, _, _>(|scope| {
            let numbers = (first..items)
                .step_by(threads)
                .to_stream(scope)
                .container::<Vec<_>>();
            let last = (0..6).fold(numbers, |stream, _| stream.map(move |x| work(x, rounds)));
            last.inspect(move |&x: &u64| total.set(total.get().wrapping_add(x)));
        });
        while worker.step() {}
        sum.get()
    });
    workers
        .unwrap()
        .join()
        .into_iter()
        .map(Result::unwrap)
        .fold(0, u64::wrapping_add)
}
