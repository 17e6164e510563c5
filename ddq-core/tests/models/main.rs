//! The real runtime under loom, which tries every schedule of its threads up to a bound on
//! preemptions. `.ci/models` runs these, and shows that each fails when its protocol is broken.
#![cfg(ddq_loom)]

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use ddq_core::{Cancel, Error, Graph, Options, Ref, ddq_op};
use loom::sync::{Condvar, Mutex};

mod dag;
mod executor;
mod resources;
mod stream;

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

/// What the operators of one run share.
#[derive(Default)]
struct World {
    /// Values made less values dropped, counted in a way that orders nothing.
    alive: Arc<AtomicI32>,
    cancel: Cancel,
    /// Only a named resource guards it.
    counter: Checked,
    /// How many firings have come to [`meet`].
    arrived: Mutex<i32>,
    arrival: Condvar,
}

struct Value(Checked, Arc<AtomicI32>);

impl Drop for Value {
    fn drop(&mut self) {
        self.0.add(0);
        self.1.fetch_sub(1, Relaxed);
    }
}

#[ddq_op]
fn make(world: &World, x: i32) -> Value {
    world.alive.fetch_add(1, Relaxed);
    Value(Checked::holding(x), world.alive.clone())
}

#[ddq_op]
fn look(value: &Value) -> i32 {
    value.0.get()
}

#[ddq_op]
fn both(a: &Value, b: &Value) -> i32 {
    a.0.get() + b.0.get()
}

#[ddq_op]
fn change(value: &mut Value) {
    value.0.add(10);
}

/// Returns `x` once `count` firings are under way. So a worker that is not woken makes a deadlock.
#[ddq_op]
fn meet(world: &World, count: i32, x: i32) -> i32 {
    let mut arrived = world.arrived.lock().unwrap();
    *arrived += 1;
    world.arrival.notify_all();
    while *arrived < count {
        arrived = world.arrival.wait(arrived).unwrap();
    }
    x
}

#[ddq_op]
fn cancel(world: &World) {
    world.cancel.cancel();
}

/// The kind of frame that a graph gets in which everything fires once.
#[derive(Clone, Copy, PartialEq)]
enum Frame {
    Dag,
    Stream,
}

impl Frame {
    const BOTH: [Self; 2] = [Self::Dag, Self::Stream];

    fn options(self) -> Options {
        Options::new().optimize(self == Self::Dag)
    }
}

#[derive(Clone, Copy)]
struct Bounds {
    threads: usize,
    preemptions: usize,
}

const TWO_THREADS: Bounds = Bounds {
    threads: 2,
    preemptions: 2,
};

const THREE_THREADS: Bounds = Bounds {
    threads: 3,
    preemptions: 2,
};

/// Runs a fresh graph in every schedule, and checks that each value was dropped when the run returned.
fn explore<R: Send + 'static>(
    bounds: Bounds,
    graph: fn() -> Graph<Ref<World>, R>,
    check: impl Fn(&dyn Fn(Options) -> Result<R, Error>) + Send + Sync + 'static,
) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = model.preemption_bound.or(Some(bounds.preemptions));
    model.max_branches = 100_000;
    // Three firings that wait for one another have more schedules than there is time for.
    (model.max_permutations, model.checkpoint_interval) = (Some(15_000), 1_000);
    let schedules = Arc::new(AtomicI32::new(0));
    let counter = schedules.clone();
    model.check(move || {
        counter.fetch_add(1, Relaxed);
        check(&|options| {
            let world = World::default();
            let options = options.threads(bounds.threads).cancel_with(&world.cancel);
            let result = graph().run_with(&world, &options);
            let alive = world.alive.load(Relaxed);
            assert_eq!(alive, 0, "values made less values dropped");
            result
        });
    });
    let schedules = schedules.load(Relaxed);
    println!("{schedules} schedules");
    assert!(schedules > 10, "the threads hardly met");
}
