//! The real schedulers under loom, which tries every schedule of their threads up to a bound on
//! preemptions. `.ci/models` runs these, and shows that each fails when its protocol is broken.
#![cfg(ddq_loom)]

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use ddq_core::{Cancel, Graph, Options, Ref, ddq_op};

mod general;
mod straight;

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
    fn holding(x: i32) -> Self {
        let mut cell = Self::default();
        cell.add(x);
        cell
    }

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
fn make(tally: &Tally, x: i32) -> Value {
    tally.0.fetch_add(1, Relaxed);
    Value(Checked::holding(x), tally.0.clone())
}

#[ddq_op]
fn look(value: &Value) -> i32 {
    value.0.get()
}

#[ddq_op]
fn change(value: &mut Value) {
    value.0.add(10);
}

struct Bounds {
    threads: usize,
    preemptions: usize,
}

/// Runs a fresh graph in every schedule, and checks that each value was dropped when the run returned.
fn explore<R: Send + 'static>(
    Bounds {
        threads,
        preemptions,
    }: Bounds,
    graph: fn() -> Graph<Ref<Tally>, R>,
    check: impl Fn(&dyn Fn(Options) -> Result<R, ddq_core::Error>) + Send + Sync + 'static,
) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = model.preemption_bound.or(Some(preemptions));
    model.max_branches = 100_000;
    let schedules = Arc::new(AtomicI32::new(0));
    let counter = schedules.clone();
    model.check(move || {
        counter.fetch_add(1, Relaxed);
        check(&|options| {
            let tally = Tally::default();
            let options = options.threads(threads).cancel_with(&tally.1);
            let result = graph().run_with(&tally, &options);
            assert_eq!(tally.0.load(Relaxed), 0, "values made less values dropped");
            result
        });
    });
    let schedules = schedules.load(Relaxed);
    println!("{schedules} schedules");
    assert!(schedules > 10, "the threads hardly met");
}
