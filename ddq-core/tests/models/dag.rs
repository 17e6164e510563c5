//! Frames that are lists of steps. In a model, the first frame is shared from its start.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ddq_core::raw::{Shake, ring_next_alarm};
use ddq_core::{Error, ErrorKind, Graph, Options, Ref, ddq, ddq_op};
use loom::thread::{ThreadId, current};

use crate::{
    Checked, THREE_THREADS, TWO_THREADS, Value, World, both, cancel, change, explore, look, make,
};

/// Explores with workers that share their steps whenever they can, and demands that a helper took some.
fn explore_shared<R: Send + 'static>(
    graph: fn() -> Graph<Ref<World>, R>,
    check: fn(Result<R, Error>),
) {
    for bounds in [TWO_THREADS, THREE_THREADS] {
        let helped = Arc::new(AtomicBool::new(false));
        let noted = helped.clone();
        explore(bounds, graph, move |run| {
            let shake = Arc::new(Shake::default());
            check(run(Options::new().shake(shake.clone())));
            noted.fetch_or(shake.helped.load(Relaxed) > 0, Relaxed);
        });
        assert!(helped.load(Relaxed), "no helper got a block");
    }
}

/// Values are made, borrowed, changed and dropped on any thread.
#[test]
fn hand_over() {
    let graph = || {
        ddq! {
            [alone seen total] < newop < [&world]
            [a] < make < [world 1]
            [b] < make < [world 2]
            [alone] < look < [a]
            [seen] < both < [a b]
            [total] < look < [c] < change < [a]
        }
    };
    explore_shared(graph, |result| assert_eq!(result.unwrap(), (1, 3, 11)));
}

/// The callee's frame is shared as well as its caller's, and any thread can return from it.
#[test]
fn shared_calls() {
    #[ddq_op]
    fn pair() -> Graph<Ref<World>, i32> {
        ddq! {
            [total] < newop < [&world]
            [a] < make < [world 1]
            [c] < look < [a]
            [b] < { |_world: &World| Checked::holding(2) } < [world]
            [total] < { |b: &Checked, c: i32| b.get() + c } < [b c]
        }
    }
    let graph = || {
        ddq! {
            [inner outer] < newop < [&world]
            f := load_op(pair)
            [inner] < f < [world]
            [outer] < { |_world: &World| Checked::holding(4) } < [world]
        }
    };
    explore_shared(graph, |result| {
        let (inner, outer) = result.unwrap();
        assert_eq!((inner, outer.get()), (3, 4));
    });
}

/// No worker finds a callee's steps costly here, so only the second beat can share them, through
/// the biased lock.
#[test]
fn stuck_worker() {
    #[ddq_op]
    fn threads() -> Graph<Ref<World>, (ThreadId, ThreadId)> {
        ddq! {
            [a b] < newop < [&world]
            [a] < { |_world: &World| current().id() } < [world]
            [b] < { |_world: &World| current().id() } < [world]
        }
    }
    let graph = || {
        ddq! {
            [a b] < newop < [&world]
            f := load_op(threads)
            [a b] < f < [world]
        }
    };
    let taken = Arc::new(AtomicBool::new(false));
    let noted = taken.clone();
    explore(TWO_THREADS, graph, move |run| {
        ring_next_alarm(2);
        let (a, b): (ThreadId, ThreadId) = run(Options::new()).unwrap();
        noted.fetch_or(a != b, Relaxed);
    });
    assert!(taken.load(Relaxed), "no step was taken from the caller");
}

/// A worker lists the calls that led to a failure while the heartbeat looks through them.
#[test]
fn failure_during_a_visit() {
    // A step with a resource reports its failure before it takes the biased lock back.
    #[ddq_op(read("anything"))]
    fn refuse(_world: &World) -> Result<i32, &'static str> {
        Err("no")
    }
    #[ddq_op]
    fn inner() -> Graph<Ref<World>, i32> {
        ddq! {
            [x] < newop < [&world]
            [x] < refuse < [world]
        }
    }
    let graph = || {
        ddq! {
            [x] < newop < [&world]
            f := load_op(inner)
            [x] < f < [world]
        }
    };
    explore(TWO_THREADS, graph, |run| {
        ring_next_alarm(2);
        assert_eq!(run(Options::new()).unwrap_err().kind(), ErrorKind::Operator);
    });
}

/// What would have read the failed step's output never starts, whoever ends a block next.
#[test]
fn failure() {
    #[ddq_op]
    fn fail(_world: &World) -> Result<i32, &'static str> {
        Err("no")
    }
    let graph = || {
        ddq! {
            [total] < newop < [&world]
            [a] < make < [world 1]
            [b] < fail < [world]
            [total] < { |a: &Value, _b: i32| a.1.fetch_add(1, Relaxed) } < [a b]
        }
    };
    explore_shared(graph, |result| {
        assert_eq!(result.unwrap_err().kind(), ErrorKind::Operator)
    });
}

/// One step ends the run while another is under way, and the frame is cleared only behind both.
#[test]
fn cancellation() {
    let graph = || {
        ddq! {
            [total] < newop < [&world]
            [a] < make < [world 1]
            cancel < [world]
            [b] < make < [world 2]
            [total] < both < [a b]
        }
    };
    explore_shared(graph, |result| {
        assert_eq!(result.unwrap_err().kind(), ErrorKind::Cancelled)
    });
}
