//! The scheduler that runs any graph.

use ddq_core::{ErrorKind, Flow, Options, ddq, ddq_op};

use crate::{Bounds, Checked, Tally, Value, change, explore, look, make};

/// A third thread has too many schedules.
const BOUNDS: Bounds = Bounds {
    threads: 2,
    preemptions: 2,
};

fn as_written() -> Options {
    Options::new().optimize(false)
}

#[ddq_op]
fn count(n: i32) -> impl Iterator<Item = i32> {
    1..=n
}

#[ddq_op]
fn sum(value: Value, #[state] sum: &mut Checked) -> i32 {
    sum.add(value.0.get());
    sum.get()
}

#[ddq_op]
fn first(value: &Value) -> Flow<i32> {
    Flow::Last(value.0.get())
}

#[test]
fn hand_over() {
    let graph = || {
        ddq! {
            [seen total] < newop < [&tally]
            [a] < make < [tally 1]
            [b] < make < [tally 2]
            [seen] < { |a: &Value, b: &Value| a.0.get() + b.0.get() } < [a b]
            [total] < look < [c] < change < [a]
        }
    };
    explore(BOUNDS, graph, |run| {
        assert_eq!(run(as_written()).unwrap(), (3, 11))
    });
}

#[test]
fn retirement_during_a_firing() {
    let graph = || {
        ddq! {
            [one total] < newop < [&tally]
            [x] < count < [2]
            [one] < first < [value] < make < [tally x]
            [total] < sum < [value]
        }
    };
    explore(BOUNDS, graph, |run| {
        assert_eq!(run(as_written()).unwrap(), (1, 3))
    });
}

/// The helper can finish last, and then the sleeping caller must be woken for a job or for the end.
#[test]
fn sleep_and_wake() {
    let graph = || {
        ddq! {
            [total] < newop < [&tally]
            [a] < make < [tally 1]
            [b] < make < [tally 2]
            [c] < look < [b]
            [d] < look < [b]
            [total] < { |a: &Value, c: i32, d: i32| a.0.get() + c + d } < [a c d]
        }
    };
    explore(BOUNDS, graph, |run| {
        assert_eq!(run(as_written()).unwrap(), 5)
    });
}

/// Whichever thread ends the run, the caller sees all that the results hold.
#[test]
fn end_of_a_run() {
    let graph = || {
        ddq! {
            [a b] < newop < [&tally]
            [a] < { |_tally: &Tally| Checked::holding(1) } < [tally]
            [b] < { |_tally: &Tally| Checked::holding(2) } < [tally]
        }
    };
    explore(BOUNDS, graph, |run| {
        let (a, b) = run(as_written()).unwrap();
        assert_eq!((a.get(), b.get()), (1, 2));
    });
}

/// One firing uses the handle while others are queued, under way or on their way back.
#[test]
fn cancellation() {
    let graph = || {
        ddq! {
            [total] < newop < [&tally]
            [a] < make < [tally 1]
            { |tally: &Tally| tally.1.cancel() } < [tally]
            [b] < make < [tally 2]
            [total] < { |a: &Value, b: &Value| a.0.get() + b.0.get() } < [a b]
        }
    };
    explore(BOUNDS, graph, |run| {
        let error = run(as_written()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Cancelled);
    });
}

#[test]
fn retirement_in_order() {
    #[ddq_op]
    fn note(value: Value, #[state] seen: &mut i32) -> i32 {
        *seen = 10 * *seen + value.0.get();
        *seen
    }
    let graph = || {
        ddq! {
            [order] < newop < [&tally]
            [x] < count < [2]
            f = load_op(make)  f.capacity = 2
            [order] < note < [value] < f < [tally x]
        }
    };
    explore(BOUNDS, graph, |run| {
        assert_eq!(run(as_written()).unwrap(), 12)
    });
}
