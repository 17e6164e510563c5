//! Frames that are networks of queues.
//!
//! Loom does not see how the count of a chunk orders its last readers. So each value here has one
//! reader, or one that takes it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ddq_core::raw::{Shake, ring_next_alarm};
use ddq_core::{ErrorKind, Flow, Options, ddq, ddq_op};

use crate::{
    Bounds, Checked, Frame, THREE_THREADS, TWO_THREADS, Value, World, both, cancel, change,
    explore, look, make,
};

#[ddq_op]
fn count(n: i32) -> impl Iterator<Item = i32> {
    1..=n
}

/// Appends a digit.
#[ddq_op]
fn note(value: Value, #[state] seen: &mut Checked) -> i32 {
    seen.add(9 * seen.get() + value.0.get());
    seen.get()
}

/// Values are made, borrowed, changed and dropped on any thread.
#[test]
fn hand_over() {
    let graph = || {
        ddq! {
            [seen total] < newop < [&world]
            [a] < make < [world 1]
            [b] < make < [world 2]
            [seen] < both < [a b]
            [total] < look < [c] < change < [a]
        }
    };
    explore(THREE_THREADS, graph, |run| {
        assert_eq!(run(Frame::Stream.options()).unwrap(), (3, 11))
    });
}

/// A value is taken only when its borrower has ended, which retires while the stream goes on.
#[test]
fn taker_follows_borrower() {
    #[ddq_op]
    fn first(value: &Value) -> Flow<i32> {
        Flow::Last(value.0.get())
    }
    let graph = || {
        ddq! {
            [one seen] < newop < [&world]
            [x] < count < [2]
            [one] < first < [value] < make < [world x]
            [seen] < note < [value]
        }
    };
    explore(TWO_THREADS, graph, |run| {
        assert_eq!(run(Frame::Stream.options()).unwrap(), (1, 12))
    });
}

#[test]
fn tasks_take_effect_in_order() {
    let graph = || {
        ddq! {
            [seen] < newop < [&world]
            [x] < count < [2]
            f = load_op(make)  f.capacity = 2
            [seen] < note < [value] < f < [world x]
        }
    };
    explore(TWO_THREADS, graph, |run| {
        assert_eq!(run(Frame::Stream.options()).unwrap(), 12)
    });
}

/// The heart beats at any moment: it cuts a pipeline's batch short, or brings a helper for work that
/// was deferred, which may be gone by then with its frame.
#[test]
fn heartbeat() {
    #[ddq_op(pure)]
    fn wrap(world: &World, x: i32) -> Value {
        make(world, x)
    }
    #[ddq_op(pure)]
    fn pass(value: Value) -> Value {
        value
    }
    let graph = || {
        ddq! {
            [seen] < newop < [&world]
            [x] < count < [9]
            [seen] < note < [passed] < pass < [value] < wrap < [world x]
        }
    };
    let bounds = Bounds {
        preemptions: 1,
        ..TWO_THREADS
    };
    let rests = Arc::new(AtomicU64::new(0));
    let noted = rests.clone();
    explore(bounds, graph, move |run| {
        ring_next_alarm(1);
        let shake = Arc::new(Shake::default());
        let seen = run(Options::new().shake(shake.clone())).unwrap();
        assert_eq!(seen, 123_456_789);
        noted.fetch_add(shake.rests.load(Relaxed), Relaxed);
    });
    assert!(rests.load(Relaxed) > 0, "no batch was cut short");
}

/// One firing ends the run while others are queued, under way or on their way back.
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
    explore(THREE_THREADS, graph, |run| {
        let error = run(Frame::Stream.options()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Cancelled);
    });
}
