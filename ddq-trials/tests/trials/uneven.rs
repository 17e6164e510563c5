//! Uneven work keeps every worker busy, in bounded memory.

use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use ddq_core::{Builder, Graph, Options, Ref, ddq, ddq_op};
use ddq_ops::int;

use crate::{pause, wait_until};

const ITEMS: i32 = 40;

#[derive(Default)]
struct Jobs {
    under_way: AtomicI32,
    most_under_way: AtomicI32,
    ended: AtomicI32,
    published: Mutex<Vec<i32>>,
}

impl Jobs {
    /// The first item lasts until `may_end`.
    fn work(&self, x: i32, may_end: impl Fn() -> bool) -> i32 {
        let under_way = self.under_way.fetch_add(1, SeqCst) + 1;
        self.most_under_way.fetch_max(under_way, SeqCst);
        pause();
        wait_until(|| x > 0 || may_end());
        self.under_way.fetch_sub(1, SeqCst);
        self.ended.fetch_add(1, SeqCst);
        x
    }
}

#[ddq_op(pure)]
fn first_ends_last(jobs: &Jobs, x: i32) -> i32 {
    jobs.work(x, || jobs.ended.load(SeqCst) == ITEMS - 1)
}

#[ddq_op]
fn publish(jobs: &Jobs, x: i32) {
    jobs.published.lock().unwrap().push(x);
}

#[test]
fn a_slow_item_does_not_stop_later_ones() {
    let graph = ddq! {
        newop < [&jobs]
        [x] < int::range < [0 { ITEMS }]
        [y] < first_ends_last < [jobs x]
        publish < [jobs y]
    };
    let jobs = Jobs::default();
    graph.run_with(&jobs, &Options::new().threads(2)).unwrap();
    assert_eq!(*jobs.published.lock().unwrap(), Vec::from_iter(0..ITEMS));
}

#[test]
fn each_slot_of_a_capacity_refills_as_it_frees() {
    #[ddq_op(blocking)]
    fn job(jobs: &Jobs, x: i32) -> i32 {
        first_ends_last(jobs, x)
    }
    let graph = ddq! {
        newop < [&jobs]
        f = load_op(job)  f.capacity = 2
        [x] < int::range < [0 { ITEMS }]
        [y] < f < [jobs x]
        publish < [jobs y]
    };
    for threads in [1, 8] {
        let (jobs, options) = (Jobs::default(), Options::new().threads(threads));
        graph.run_with(&jobs, &options).unwrap();
        assert_eq!(jobs.most_under_way.load(SeqCst), 2);
        assert_eq!(*jobs.published.lock().unwrap(), Vec::from_iter(0..ITEMS));
    }
}

#[test]
fn unordered_results_are_published_as_they_finish() {
    #[ddq_op(blocking)]
    fn job(jobs: &Jobs, x: i32) -> i32 {
        jobs.work(x, || {
            jobs.published.lock().unwrap().len() as i32 == ITEMS - 1
        })
    }
    let graph = ddq! {
        newop < [&jobs]
        f = load_op(job)  f.capacity = 2  f.ordered = FALSE
        [x] < int::range < [0 { ITEMS }]
        [y] < f < [jobs x]
        publish < [jobs y]
    };
    for optimize in [false, true] {
        let (jobs, options) = (Jobs::default(), Options::new().optimize(optimize));
        graph.run_with(&jobs, &options).unwrap();
        let expected = Vec::from_iter((1..ITEMS).chain([0]));
        assert_eq!(*jobs.published.lock().unwrap(), expected);
    }
}

#[test]
fn readers_go_before_further_writers() {
    #[ddq_op]
    fn load(alive: &Arc<()>) -> Arc<()> {
        pause();
        alive.clone()
    }
    #[ddq_op]
    fn shrink(value: Arc<()>, most: &AtomicI32) {
        most.fetch_max(Arc::strong_count(&value) as i32 - 1, SeqCst);
    }
    let mut b = Builder::new();
    let (alive, most) = (b.object(), b.object());
    // All the writers come first as written.
    let values = Vec::from_iter((0..200).map(|_| b.map(load::op(), alive)));
    for value in values {
        b.connect(shrink::op(), (value, most), ());
    }
    let graph = b.finish((alive.borrowed(), most.borrowed()), ());
    // A second run knows that the first was long.
    for (threads, optimize) in [(1, false), (1, true), (2, false), (2, true), (2, true)] {
        let most = AtomicI32::new(0);
        let options = Options::new().threads(threads).optimize(optimize);
        graph.run_with((&Arc::new(()), &most), &options).unwrap();
        let most = most.into_inner();
        assert!(most <= 20, "{most} values at once with {options:?}");
    }
}

/// Both streams are cheap, and each waits in its middle for the other to get there.
#[test]
fn independent_streams_use_different_threads() {
    #[ddq_op]
    fn sum(halfway: &AtomicI32, x: i32, #[state] sum: &mut i32) -> i32 {
        if x == 1000 {
            halfway.fetch_add(1, SeqCst);
            wait_until(|| halfway.load(SeqCst) == 2);
        }
        *sum += x;
        *sum
    }
    let graph = ddq! {
        [a b] < newop < [&halfway]
        [x] < int::range < [0 2000]
        [y] < int::range < [1 2001]
        [a] < sum < [halfway x]
        [b] < sum < [halfway y]
    };
    for optimize in [false, true] {
        let options = Options::new().threads(2).optimize(optimize);
        let sums = graph.run_with(&AtomicI32::new(0), &options).unwrap();
        assert_eq!(sums, (1_999_000, 2_001_000));
    }
}

/// A pool of two threads, and what a run in it has done.
#[derive(Default)]
struct Host {
    has_worked: [AtomicBool; 2],
    was_served: AtomicBool,
}

/// Keeps a thread busy until the host's job has run, and says whether it has yet to.
#[ddq_op]
fn toil(host: &Host) -> bool {
    host.has_worked[rayon::current_thread_index().unwrap()].store(true, SeqCst);
    let is_waiting = !host.was_served.load(SeqCst);
    is_waiting.then(pause);
    is_waiting
}

/// The graph says whether its last firing still found the host's job waiting.
fn lets_the_host_in(graph: Graph<Ref<Host>, (bool, bool)>) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build();
    let (pool, host) = (pool.unwrap(), Host::default());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            wait_until(|| host.has_worked.iter().all(|it| it.load(SeqCst)));
            pool.install(|| host.was_served.store(true, SeqCst));
        });
        let options = Options::new().threads(2);
        let waiting = pool.install(|| graph.run_with(&host, &options));
        assert_eq!(waiting.unwrap(), (false, false));
    });
}

#[test]
fn long_streams_let_the_hosts_other_work_in() {
    lets_the_host_in(ddq! {
        [a b] < newop < [&host]
        [x] < int::range < [0 20000]
        [y] < int::range < [1 20001]
        [a] < { |host: &Host, _: i32| toil(host) } < [host x]
        [b] < { |host: &Host, _: i32| toil(host) } < [host y]
    });
}

#[test]
fn a_long_list_of_steps_lets_the_hosts_other_work_in() {
    let mut b = Builder::new();
    let host = b.object();
    let steps = Vec::from_iter((0..10_000).map(|_| b.map(toil::op(), host)));
    let last = (steps[9_900], steps[9_901]);
    lets_the_host_in(b.finish(host.borrowed(), last));
}
