//! Which steps run side by side. Operators wait for one another, so nothing here is timed.

use std::cell::Cell;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use ddq_core::{Builder, Graph, Many, Options, Ref, called, ddq_op};
use rayon::prelude::*;

/// A place where two operators wait for each other.
#[derive(Default)]
struct Meeting(Mutex<u32>, Condvar);

/// Returns 1 if it had to meet another and did.
#[ddq_op]
fn meet(meeting: &Meeting, must: bool) -> u32 {
    if !must {
        return 0;
    }
    let mut arrived = meeting.0.lock().unwrap();
    *arrived += 1;
    meeting.1.notify_all();
    let patience = Duration::from_secs(20);
    let waited = (meeting.1).wait_timeout_while(arrived, patience, |arrived| *arrived < 2);
    u32::from(!waited.unwrap().1.timed_out())
}

#[ddq_op]
fn sum(values: Many<u32>) -> u32 {
    values.iter().sum()
}

type Meets = Graph<(Ref<Meeting>, bool), u32>;

/// Uses of one function, of which those at `special` follow the parameter.
fn crowd(count: usize, special: &[usize]) -> Meets {
    let mut graph = Builder::new();
    let (meeting, must, never) = (graph.object(), graph.object(), graph.constant(false));
    let values: Vec<_> = (0..count)
        .map(|i| if special.contains(&i) { must } else { never })
        .map(|must| graph.map(meet::op(), (meeting, must)))
        .collect();
    let total = graph.map(sum::op(), &values);
    graph.finish((meeting.borrowed(), must), total)
}

fn calling(callees: &[&Meets]) -> Meets {
    let mut graph = Builder::new();
    let (meeting, must) = (graph.object(), graph.object());
    let values: Vec<_> = (callees.iter())
        .map(|&callee| graph.map(called(callee), (meeting, must)))
        .collect();
    let total = graph.map(sum::op(), &values);
    graph.finish((meeting.borrowed(), must), total)
}

fn assert_both_meet(graph: &Meets) {
    let options = Options::new().threads(2);
    for must in [false, false, true, true, false, true] {
        let met = graph.run_with((&Meeting::default(), must), &options);
        assert_eq!(met.unwrap(), 2 * u32::from(must));
    }
}

/// One test, since those that run beside it would compete for the pool's threads.
#[test]
fn steps_behind_a_stuck_operator_go_to_another_thread() {
    assert_both_meet(&crowd(2, &[0, 1]));
    assert_both_meet(&crowd(5000, &[2500, 2501]));
    assert_both_meet(&crowd(5000, &[10, 4990]));
    let deep = |graph: Meets| (0..40).fold(graph, |graph, _| calling(&[&graph]));
    assert_both_meet(&deep(crowd(100, &[50, 60])));
    let one = deep(crowd(10, &[5]));
    assert_both_meet(&calling(&[&one, &crowd(10, &[]), &one]));

    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build();
    (pool.unwrap()).install(|| assert_both_meet(&crowd(100, &[50, 51])));
}

#[test]
fn no_operator_runs_on_top_of_one_that_waits_inside_rayon() {
    thread_local!(static INSIDE: Cell<bool> = const { Cell::new(false) });
    let spread = |n: u64| {
        assert!(!INSIDE.replace(true));
        let nap = |_| std::thread::sleep(Duration::from_micros(100));
        (0..n).into_par_iter().for_each(nap);
        INSIDE.set(false);
        n
    };
    let mut graph = Builder::new();
    for _ in 0..40 {
        let n = graph.constant(8);
        graph.map(spread, n);
    }
    let graph: Graph<(), ()> = graph.finish((), ());
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build();
    let options = Options::new().threads(4).shake(Arc::default());
    (pool.unwrap())
        .install(|| graph.run_with((), &options))
        .unwrap();
    graph.run_with((), &options).unwrap();
}

#[test]
fn one_graph_runs_from_many_threads() {
    let mut graph = Builder::new();
    let start = graph.object();
    let end = (0..100).fold(start, |x, _| graph.map(|x: u32| x + 1, x));
    let graph: Graph<u32, u32> = graph.finish(start, end);
    ((0..500).into_par_iter()).for_each(|n| assert_eq!(graph.run(n).unwrap(), n + 100));
}
