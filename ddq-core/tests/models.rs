//! The real scheduler under loom, which tries every schedule of its threads up to a bound on
//! preemptions. `.ci/models` runs these, and shows that each fails when its protocol is broken.
#![cfg(ddq_loom)]

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use ddq_core::{Cancel, ErrorKind, Flow, Graph, Options, Ref, ddq, ddq_op};

/// Memory whose every access loom checks for a race.
struct Checked(loom::cell::UnsafeCell<i32>);

// SAFETY: it is only written through `&mut`.
unsafe impl Sync for Checked {}

impl Default for Checked {
    fn default() -> Self {
        Self(loom::cell::UnsafeCell::new(0))
    }
}

impl Checked {
    fn get(&self) -> i32 {
        // SAFETY: loom panics if this races.
        self.0.with(|value| unsafe { *value })
    }

    fn add(&mut self, amount: i32) {
        // SAFETY: as above.
        self.0.with_mut(|value| unsafe { *value += amount });
    }
}

/// Counts the values that are alive, in a way that orders nothing, and has the handle of the run.
#[derive(Default)]
struct Tally(Arc<AtomicI32>, Cancel);

struct Value(Checked, Arc<AtomicI32>);

impl Drop for Value {
    fn drop(&mut self) {
        self.0.add(0);
        self.1.fetch_sub(1, Relaxed);
    }
}

#[ddq_op]
fn count(n: i32) -> impl Iterator<Item = i32> {
    1..=n
}

#[ddq_op]
fn make(tally: &Tally, x: i32) -> Value {
    tally.0.fetch_add(1, Relaxed);
    let mut value = Value(Checked::default(), tally.0.clone());
    value.0.add(x);
    value
}

#[ddq_op]
fn look(value: &Value) -> i32 {
    value.0.get()
}

#[ddq_op]
fn change(value: &mut Value) {
    value.0.add(10);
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

/// Runs a fresh graph in every schedule, and checks that each value was dropped when the run returned.
fn explore<R: Send + 'static>(
    graph: fn() -> Graph<Ref<Tally>, R>,
    check: impl Fn(&dyn Fn(Options) -> Result<R, ddq_core::Error>) + Send + Sync + 'static,
) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = model.preemption_bound.or(Some(2));
    model.max_branches = 100_000;
    let schedules = Arc::new(AtomicI32::new(0));
    let counter = schedules.clone();
    model.check(move || {
        counter.fetch_add(1, Relaxed);
        check(&|options| {
            let tally = Tally::default();
            let options = options.threads(2).optimize(false).cancel_with(&tally.1);
            let result = graph().run_with(&tally, &options);
            assert_eq!(tally.0.load(Relaxed), 0, "values made less values dropped");
            result
        });
    });
    let schedules = schedules.load(Relaxed);
    println!("{schedules} schedules");
    assert!(schedules > 10, "the threads hardly met");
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
    explore(graph, |run| {
        assert_eq!(run(Options::new()).unwrap(), (3, 11))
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
    explore(graph, |run| {
        assert_eq!(run(Options::new()).unwrap(), (1, 3))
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
    explore(graph, |run| assert_eq!(run(Options::new()).unwrap(), 5));
}

/// Whichever thread ends the run, the caller sees all that the results hold.
#[test]
fn end_of_a_run() {
    fn filled(x: i32) -> Checked {
        let mut cell = Checked::default();
        cell.add(x);
        cell
    }
    let graph = || {
        ddq! {
            [a b] < newop < [&tally]
            [a] < { |_tally: &Tally| filled(1) } < [tally]
            [b] < { |_tally: &Tally| filled(2) } < [tally]
        }
    };
    explore(graph, |run| {
        let (a, b) = run(Options::new()).unwrap();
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
    explore(graph, |run| {
        let error = run(Options::new()).unwrap_err();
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
    explore(graph, |run| assert_eq!(run(Options::new()).unwrap(), 12));
}
