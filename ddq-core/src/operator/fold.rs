//! Folds runs of items apart, and merges their states in order.
//!
//! Where a run ends depends only on item numbers. So the result has the same bits whichever threads
//! do the work, in whatever portions, and also when one thread does it item by item.

use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::batch::Batch;
use super::error::{catch, discard};
use super::kernel::{Context, Kernel, Outcome};
use super::value::ValueType;
use crate::base::sync::lock;

/// The lengths of runs. They grow with the stream, so that a short one spreads and a long one seldom merges.
#[derive(Clone, Copy)]
pub(crate) struct Runs {
    /// How many there are of each length.
    repeats: u64,
    longest: u64,
}

impl Runs {
    /// A state that owns memory, such as a map, is taken to be dear to merge.
    fn of(state: &ValueType) -> Self {
        let (repeats, longest) = match state.drop {
            Some(_) => (4, 1 << 16),
            None => (16, 1 << 13),
        };
        Self { repeats, longest }
    }

    /// The length of the run that has this item. Each run starts at a multiple of its length.
    pub(crate) fn length(self, item: u64) -> u64 {
        1 << (item / self.repeats).clamp(1, self.longest).ilog2()
    }

    /// The first item of the run that has this one.
    pub(crate) fn start(self, item: u64) -> u64 {
        item & !(self.length(item) - 1)
    }

    pub(crate) fn end(self, item: u64) -> u64 {
        self.start(item) + self.length(item)
    }
}

/// The kernel of an operator that `combines`. Batches of different runs may share its state.
pub(crate) struct Fold {
    inner: Arc<dyn Kernel>,
    state: ValueType,
    pub(crate) runs: Runs,
}

/// The inner kernel's state for the items before `end`.
struct Partial {
    place: NonNull<u8>,
    ty: ValueType,
    end: u64,
}

// SAFETY: it owns a state, which is `Send`.
unsafe impl Send for Partial {}

impl Drop for Partial {
    fn drop(&mut self) {
        // SAFETY: it owns the memory, and the state unless `ty` has lost its destructor.
        unsafe {
            self.ty.drop_in_place(self.place.as_ptr());
            std::alloc::dealloc(self.place.as_ptr(), self.ty.array(1));
        }
    }
}

#[derive(Default)]
struct State {
    /// The number of the next item, for firings that come one by one.
    next: AtomicU64,
    /// What no thread is working on, by its first item. The one at 0 has all that is merged.
    partials: Mutex<BTreeMap<u64, Partial>>,
}

impl Drop for State {
    fn drop(&mut self) {
        // Only the first can be left by a run that went well. A second panic would abort.
        let mut partials = std::mem::take(&mut *lock(&self.partials)).into_values();
        let first = partials.next();
        partials.for_each(discard);
        drop(first);
    }
}

impl Fold {
    pub(crate) fn new(inner: Arc<dyn Kernel>) -> Option<Self> {
        let state = inner.state_type()?;
        let runs = Runs::of(&state);
        Some(Self { inner, state, runs })
    }

    fn begin(&self, start: u64) -> Partial {
        let mut partial = Partial {
            place: super::value::allocate(self.state.array(1)),
            ty: self.state,
            end: start,
        };
        let destructor = partial.ty.drop.take();
        // SAFETY: it is empty room for a state.
        unsafe { self.inner.init_state(partial.place.as_ptr()) };
        partial.ty.drop = destructor;
        partial
    }

    fn merge(&self, total: &mut Partial, mut later: Partial) {
        (total.end, later.ty.drop) = (later.end, None);
        // SAFETY: both are states of this kernel, and `later` no longer drops its own.
        unsafe { (self.inner).combine(total.place.as_ptr(), later.place.as_ptr()) }
    }

    /// Puts a run back, and merges all whole runs that now follow the total directly.
    fn put_back(&self, state: &State, mut start: u64, mut partial: Partial) {
        loop {
            let mut partials = lock(&state.partials);
            partials.insert(start, partial);
            let Some(end) = partials.get(&0).map(|total| total.end) else {
                return;
            };
            if (partials.get(&end)).is_none_or(|next| next.end < self.runs.end(end)) {
                return;
            }
            let (Some(mut total), Some(next)) = (partials.remove(&0), partials.remove(&end)) else {
                unreachable!("both were just seen")
            };
            drop(partials);
            self.merge(&mut total, next);
            (start, partial) = (0, total);
        }
    }

    /// The state of the run that has `item`, and that run's first item.
    fn open(&self, state: &State, item: u64) -> (u64, Partial) {
        let start = self.runs.start(item);
        let begun = (item > start).then(|| lock(&state.partials).remove(&start));
        (start, begun.flatten().unwrap_or_else(|| self.begin(start)))
    }
}

// SAFETY: each firing goes to the inner kernel, with a state of its own.
unsafe impl Kernel for Fold {
    unsafe fn fire(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: it is the state that `init_state` made.
        let state = unsafe { &*state.cast::<State>() };
        let (start, mut run) = self.open(state, state.next.fetch_add(1, Relaxed));
        // SAFETY: the ports are the caller's, and the state is this firing's alone.
        let outcome = context.guard(|it| unsafe { self.inner.fire(run.place.as_ptr(), ports, it) });
        run.end += 1;
        self.put_back(state, start, run);
        outcome
    }

    unsafe fn fire_batch(
        &self,
        state: *mut u8,
        batch: &mut Batch,
        context: &mut Context,
    ) -> Outcome {
        // SAFETY: it is the state that `init_state` made.
        let state = unsafe { &*state.cast::<State>() };
        let (start, mut run) = match catch(|| self.open(state, batch.position)) {
            Ok(opened) => opened,
            Err(cause) => return context.fail(cause) | Outcome::KEEP,
        };
        let firings = (batch.firings).min((self.runs.end(start) - batch.position) as usize);
        let mut part = Batch {
            ports: &mut *batch.ports,
            firings,
            ..*batch
        };
        // SAFETY: as in `fire`.
        let outcome =
            context.guard(|it| unsafe { self.inner.fire_batch(run.place.as_ptr(), &mut part, it) });
        let folded = firings - part.firings;
        (batch.sets, batch.firings) = (batch.sets - folded, batch.firings - folded);
        run.end += folded as u64;
        state.next.fetch_max(run.end, Relaxed);
        if outcome.failed() {
            discard(run);
        } else if let Err(cause) = catch(|| self.put_back(state, start, run)) {
            return context.fail(cause) | Outcome::KEEP;
        }
        outcome
    }

    fn state_type(&self) -> Option<ValueType> {
        Some(ValueType::of::<State>())
    }

    unsafe fn init_state(&self, state: *mut u8) {
        // SAFETY: it is empty room for one.
        unsafe { state.cast::<State>().write(State::default()) }
    }

    unsafe fn holds(&self, _: *mut u8) -> bool {
        true
    }

    unsafe fn emit(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: it is the state that `init_state` made.
        let state = unsafe { &*state.cast::<State>() };
        let next = || lock(&state.partials).pop_first().map(|(_, run)| run);
        let mut total = next().unwrap_or_else(|| self.begin(0));
        std::iter::from_fn(next).for_each(|run| self.merge(&mut total, run));
        let place = total.place.as_ptr();
        // It is dropped with the rest of the state, when a panic can no longer lose the outputs.
        lock(&state.partials).insert(0, total);
        // SAFETY: the ports are the caller's, and no firing is under way.
        unsafe {
            match self.inner.holds(place) {
                true => self.inner.emit(place, ports, context),
                false => Outcome::SKIP_ALL,
            }
        }
    }
}
