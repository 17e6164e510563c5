//! The sink through which the values of a result leave a run.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::base::sync::lock;
use crate::graph::draft::{Draft, Ports};
use crate::operator::batch::Batch;
use crate::operator::error::{Error, ErrorKind};
use crate::operator::kernel::{Context, Kernel, Outcome};
use crate::operator::origin::Origin;
use crate::operator::signature::{Access, Input, Placement, Signature};
use crate::typed::Graph;

/// How long a queue that is not read goes on filling. A value's size is not known, but a large one
/// takes long to make, so only a few of those wait for a slow reader.
const FILLING: Duration = Duration::from_micros(200);

/// A queue whose reader takes all of it at once, so that the two ends seldom meet at the lock.
pub(super) struct Outlet<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
    /// The longest that the queue gets, unless its writer never waits.
    limit: Option<usize>,
}

pub(super) struct State<T> {
    pub(super) queue: VecDeque<T>,
    /// When the first of them came.
    since: Instant,
    /// How long the queue may get now. It follows the reader's speed.
    room: usize,
    /// One end has gone to sleep since the last change.
    sleeper: bool,
    /// The writer must no longer wait.
    pub(super) ending: bool,
    /// The reader must no longer wait.
    pub(super) ended: bool,
}

impl<T> Outlet<T> {
    pub(super) fn new(limit: Option<usize>) -> Arc<Self> {
        let state = State {
            queue: VecDeque::new(),
            since: Instant::now(),
            room: 1,
            sleeper: false,
            ending: false,
            ended: false,
        };
        Arc::new(Self {
            state: Mutex::new(state),
            changed: Condvar::new(),
            limit,
        })
    }

    /// Waits until the state is `ready`, and then changes it.
    pub(super) fn when<R>(
        &self,
        ready: impl Fn(&State<T>) -> bool,
        change: impl FnOnce(&mut State<T>) -> R,
    ) -> R {
        let mut state: MutexGuard<State<T>> = lock(&self.state);
        while !ready(&state) {
            state.sleeper = true;
            state = (self.changed.wait(state)).unwrap_or_else(PoisonError::into_inner);
        }
        let result = change(&mut state);
        if std::mem::take(&mut state.sleeper) {
            drop(state);
            self.changed.notify_all();
        }
        result
    }

    pub(super) fn change(&self, change: impl FnOnce(&mut State<T>)) {
        self.when(|_| true, change);
    }

    /// Waits for room, and adds as many `values` as fit. Returns how many that is.
    fn put(&self, values: impl ExactSizeIterator<Item = T>) -> usize {
        let Some(limit) = self.limit else {
            let count = values.len();
            self.change(|state| state.queue.extend(values));
            return count;
        };
        let is_filling =
            |state: &State<T>| state.queue.len() < state.room && state.since.elapsed() < FILLING;
        self.when(
            |state| state.queue.is_empty() || state.ending || is_filling(state),
            |state| {
                if state.queue.is_empty() {
                    let is_quick = state.since.elapsed() < 4 * FILLING;
                    state.room = if is_quick {
                        state.room.saturating_mul(2)
                    } else {
                        state.room / 2
                    }
                    .clamp(1, limit);
                    state.since = Instant::now();
                }
                let count = (state.room.saturating_sub(state.queue.len())).clamp(1, values.len());
                state.queue.extend(values.take(count));
                count
            },
        )
    }
}

// SAFETY: it takes its one input and has no output, as both signatures say.
unsafe impl<T: Send + 'static> Kernel for Outlet<T> {
    unsafe fn fire(&self, _: *mut u8, ports: &[*mut u8], _: &mut Context) -> Outcome {
        // SAFETY: the port holds a `T` that is this firing's to take.
        self.put([unsafe { ports[0].cast::<T>().read() }].into_iter());
        Outcome::OK
    }

    unsafe fn fire_batch(&self, _: *mut u8, batch: &mut Batch, _: &mut Context) -> Outcome {
        let column = &mut batch.ports[0];
        let place = |index: usize| column.at.wrapping_add(index * column.stride);
        // SAFETY: the column has that many values. Those that are read are accounted for below.
        let read = |index| unsafe { place(index).cast::<T>().read() };
        let count = self.put((0..batch.sets.min(batch.firings)).map(read));
        column.at = place(count);
        (batch.sets, batch.firings) = (batch.sets - count, batch.firings - count);
        Outcome::OK
    }
}

static WAITS: Signature = Signature {
    name: "values",
    inputs: &[Input {
        name: "x",
        access: Access::Take,
    }],
    placement: Placement::Blocking,
    ..Signature::PLAIN
};

/// It fires only when its reader polls the run, and that is what holds the run back.
static IS_POLLED: Signature = Signature {
    name: "stream",
    placement: Placement::Home,
    ..WAITS
};

impl<A: Send + 'static, R: Send + 'static> Graph<A, R> {
    /// The same graph, but with `outlet` to read its one result.
    #[track_caller]
    pub(super) fn draining_into(&self, outlet: Arc<Outlet<R>>) -> Result<Graph<A, ()>, Error> {
        let (inner, origin) = (self.draft(), Origin::caller());
        let signature = if outlet.limit.is_some() {
            &WAITS
        } else {
            &IS_POLLED
        };
        let &[result] = inner.results() else {
            let message = format!(
                "`{}` reads one result, but this graph has {}; make a tuple of what it should read",
                signature.name,
                inner.results().len()
            );
            return Err(Error::plain(ErrorKind::Load, message));
        };
        let mut draft = Draft::new();
        let mut copy =
            |object| draft.object(*inner.type_of(object), inner.object_origin(object).clone());
        let parameters: Vec<_> = inner.parameters().map(&mut copy).collect();
        let results = [copy(result)];
        parameters.iter().for_each(|&it| draft.parameter(it, false));
        let ports = |inputs, outputs| Ports {
            inputs,
            outputs,
            after: &[],
        };
        draft.expand(inner, ports(&parameters, &results), origin.clone());
        let outlet: Arc<dyn Kernel> = outlet;
        // SAFETY: the only result is an `R`. The parameters are this graph's, which are all owned.
        unsafe {
            draft.shared_operator(signature, &outlet, ports(&results, &[]), origin);
            Ok(self.with_draft(draft))
        }
    }
}
