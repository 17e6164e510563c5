//! The scheduler of fire-once graphs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ddq_core::raw::{Shake, ring_next_alarm};
use ddq_core::{Error, ErrorKind, Graph, Options, Ref, ddq, ddq_op};

use crate::{Bounds, Checked, Tally, Value, change, explore, look, make};

fn on(threads: usize) -> Bounds {
    Bounds {
        threads,
        preemptions: 3,
    }
}

/// Explores with workers that share their steps whenever they can, and demands that a helper took some.
fn explore_shared<R: Send + 'static>(
    graph: fn() -> Graph<Ref<Tally>, R>,
    check: fn(Result<R, Error>),
) {
    for threads in [2, 3] {
        let helped = Arc::new(AtomicBool::new(false));
        let noted = helped.clone();
        explore(on(threads), graph, move |run| {
            let shake = Arc::new(Shake::default());
            check(run(Options::new().shake(shake.clone())));
            noted.fetch_or(shake.helped.load(Relaxed) > 0, Relaxed);
        });
        assert!(helped.load(Relaxed), "no helper got a stretch");
    }
}

/// A worker first looks up behind its first step.
#[ddq_op]
fn begin(_tally: &Tally) {}

#[ddq_op]
fn both(a: &Value, b: &Value) -> i32 {
    a.0.get() + b.0.get()
}

/// Values are made, borrowed, changed and dropped on either thread.
#[test]
fn hand_over() {
    let graph = || {
        ddq! {
            [alone seen total] < newop < [&tally]
            begin < [tally]
            [a] < make < [tally 1]
            [b] < make < [tally 2]
            [alone] < look < [a]
            [seen] < both < [a b]
            [total] < look < [c] < change < [a]
        }
    };
    explore_shared(graph, |result| assert_eq!(result.unwrap(), (1, 3, 11)));
}

/// No worker finds its steps costly here, so only the clock's second tick can share them.
#[test]
fn stuck_worker() {
    use loom::thread::{ThreadId, current};
    let graph = || {
        ddq! {
            [a b] < newop < [&tally]
            [a] < { |_tally: &Tally| current().id() } < [tally]
            [b] < { |_tally: &Tally| current().id() } < [tally]
        }
    };
    let taken = Arc::new(AtomicBool::new(false));
    let noted = taken.clone();
    explore(on(2), graph, move |run| {
        ring_next_alarm(2);
        let (a, b): (ThreadId, ThreadId) = run(Options::new()).unwrap();
        noted.fetch_or(a != b, Relaxed);
    });
    assert!(taken.load(Relaxed), "no step was taken from the caller");
}

/// The callee's frame is shared as well as its caller's, and either thread can return from it.
#[test]
fn shared_calls() {
    #[ddq_op]
    fn pair() -> Graph<Ref<Tally>, i32> {
        ddq! {
            [total] < newop < [&tally]
            [a] < make < [tally 1]
            [b] < { |_tally: &Tally| Checked::holding(2) } < [tally]
            [c] < look < [a]
            [total] < { |b: &Checked, c: i32| b.get() + c } < [b c]
        }
    }
    let graph = || {
        ddq! {
            [inner outer] < newop < [&tally]
            f := load_op(pair)
            [inner] < f < [tally]
            [outer] < { |_tally: &Tally| Checked::holding(4) } < [tally]
        }
    };
    explore_shared(graph, |result| {
        let (inner, outer) = result.unwrap();
        assert_eq!((inner, outer.get()), (3, 4));
    });
}

/// While the helper makes `b` the caller has nothing to do, and then there are steps for both.
#[test]
fn sleep_and_wake() {
    let graph = || {
        ddq! {
            [c d] < newop < [&tally]
            begin < [tally]
            [a] < { |_tally: &Tally| 1 } < [tally]
            [b] < { |_tally: &Tally| 2 } < [tally]
            [c] < { |a: i32, b: i32| a + b } < [a b]
            [d] < { |a: i32, b: i32| a - b } < [a b]
        }
    };
    explore_shared(graph, |result| assert_eq!(result.unwrap(), (3, -1)));
}

/// Whichever thread ends the run, the caller sees all that the results hold.
#[test]
fn end_of_a_run() {
    let graph = || {
        ddq! {
            [a b] < newop < [&tally]
            begin < [tally]
            [a] < { |_tally: &Tally| Checked::holding(1) } < [tally]
            [b] < { |_tally: &Tally| Checked::holding(2) } < [tally]
        }
    };
    explore_shared(graph, |result| {
        let (a, b) = result.unwrap();
        assert_eq!((a.get(), b.get()), (1, 2));
    });
}

/// What would have read the failed step's output never starts, whoever ends a stretch next.
#[test]
fn failure() {
    #[ddq_op]
    fn fail(_tally: &Tally) -> Result<i32, &'static str> {
        Err("no")
    }
    let graph = || {
        ddq! {
            [total] < newop < [&tally]
            begin < [tally]
            [a] < make < [tally 1]
            [b] < fail < [tally]
            [total] < { |a: &Value, _b: i32| a.1.fetch_add(1, Relaxed) } < [a b]
        }
    };
    explore_shared(graph, |result| {
        assert_eq!(result.unwrap_err().kind(), ErrorKind::Operator)
    });
}

/// One step uses the handle while another is under way, and the frame is cleared only behind both.
#[test]
fn cancellation() {
    let graph = || {
        ddq! {
            [total] < newop < [&tally]
            [a] < make < [tally 1]
            { |tally: &Tally| tally.1.cancel() } < [tally]
            [b] < make < [tally 2]
            [total] < both < [a b]
        }
    };
    explore_shared(graph, |result| {
        assert_eq!(result.unwrap_err().kind(), ErrorKind::Cancelled)
    });
}
