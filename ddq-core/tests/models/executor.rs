//! How workers sleep and wake, and how a run ends. Frames of both kinds rely on it.

use ddq_core::{ddq, ddq_op};

use crate::{Bounds, Checked, Frame, THREE_THREADS, TWO_THREADS, World, explore, meet};

/// Two of these are fired by two threads, and either can end last.
#[ddq_op]
fn meet_and_hold(world: &World, x: i32) -> Checked {
    Checked::holding(meet(world, 2, x))
}

/// The caller may have nothing to do until the helper has ended its first firing, and then both are needed.
#[test]
fn sleep_and_wake() {
    let graph = || {
        ddq! {
            [c d] < newop < [&world]
            [a] < meet < [world 2 1]
            [b] < meet < [world 2 3]
            [four] < { |a: i32, b: i32| a + b } < [a b]
            [c] < meet < [world four 3]
            [d] < meet < [world four 4]
        }
    };
    let bounds = Bounds {
        preemptions: 1,
        ..TWO_THREADS
    };
    for frame in Frame::BOTH {
        explore(bounds, graph, move |run| {
            assert_eq!(run(frame.options()).unwrap(), (3, 4))
        });
    }
}

/// Each worker that takes a job sends for the next.
#[test]
fn every_worker_comes() {
    let graph = || {
        ddq! {
            [a b c] < newop < [&world]
            [a] < meet < [world 3 1]
            [b] < meet < [world 3 2]
            [c] < meet < [world 3 3]
        }
    };
    let bounds = Bounds {
        preemptions: 1,
        ..THREE_THREADS
    };
    for frame in Frame::BOTH {
        explore(bounds, graph, move |run| {
            assert_eq!(run(frame.options()).unwrap(), (1, 2, 3))
        });
    }
}

/// Whichever thread ends the run, the caller wakes and sees all that the results hold.
#[test]
fn end_of_a_run() {
    let graph = || {
        ddq! {
            [a b] < newop < [&world]
            [a] < meet_and_hold < [world 1]
            [b] < meet_and_hold < [world 2]
        }
    };
    for frame in Frame::BOTH {
        explore(TWO_THREADS, graph, move |run| {
            let (a, b) = run(frame.options()).unwrap();
            assert_eq!((a.get(), b.get()), (1, 2));
        });
    }
}

/// A helper makes the input of a future, which only the caller may poll.
#[test]
fn a_job_for_the_caller() {
    #[ddq_op]
    async fn at_home(_a: &Checked, _b: &Checked) -> loom::thread::ThreadId {
        loom::thread::current().id()
    }
    let graph = || {
        ddq! {
            [thread] < newop < [&world]
            [a] < meet_and_hold < [world 1]
            [b] < meet_and_hold < [world 2]
            [thread] < at_home < [a b]
        }
    };
    for frame in Frame::BOTH {
        explore(TWO_THREADS, graph, move |run| {
            assert_eq!(run(frame.options()).unwrap(), loom::thread::current().id())
        });
    }
}
