//! The values of a result as an iterator.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use super::{Graph, Owner, launch};
use crate::base::sync::lock;
use crate::graph::draft::{Draft, Ports};
use crate::operator::error::{Error, ErrorKind};
use crate::operator::kernel::{Context, Kernel, Outcome};
use crate::operator::origin::Origin;
use crate::operator::remote::next_firing_is_prompt;
use crate::operator::signature::{Access, Input, Placement, Signature};
use crate::options::Options;

const DEFAULT_CAPACITY: usize = 1024;

/// Each value of a graph's result, in order, and then the run's error if it has one.
/// [`Graph::values`] makes one.
///
/// Dropping it cancels the run, and waits until every value and state has been dropped.
#[must_use = "dropping this cancels the run"]
pub struct Values<T> {
    pipe: Arc<Pipe<T>>,
    /// The whole queue is taken at once, so the two ends seldom meet at the lock.
    taken: VecDeque<T>,
    owner: Option<Owner>,
}

struct Pipe<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
    /// The longest that the queue gets.
    limit: usize,
}

struct State<T> {
    queue: VecDeque<T>,
    /// One end has gone to sleep since the last change.
    sleeper: bool,
    ending: bool,
    ended: bool,
    error: Option<Error>,
}

impl<T> Pipe<T> {
    fn wait_until(&self, ready: impl Fn(&State<T>) -> bool) -> MutexGuard<'_, State<T>> {
        let mut state = lock(&self.state);
        while !ready(&state) {
            state.sleeper = true;
            state = (self.changed.wait(state)).unwrap_or_else(PoisonError::into_inner);
        }
        state
    }

    fn announce(&self, mut state: MutexGuard<'_, State<T>>) {
        if std::mem::take(&mut state.sleeper) {
            drop(state);
            self.changed.notify_all();
        }
    }

    fn change(&self, change: impl FnOnce(&mut State<T>)) {
        let mut state = lock(&self.state);
        change(&mut state);
        self.announce(state);
    }
}

const OUTLET: &Signature = &Signature {
    name: "values",
    inputs: &[Input {
        name: "x",
        access: Access::Take,
    }],
    placement: Placement::Blocking,
    ..Signature::PLAIN
};

// SAFETY: it takes its one input and has no output, as `OUTLET` says.
unsafe impl<T: Send + 'static> Kernel for Pipe<T> {
    unsafe fn fire(&self, _: *mut u8, ports: &[*mut u8], _: &mut Context) -> Outcome {
        // SAFETY: the port holds a `T` that is this firing's to take.
        let value = unsafe { ports[0].cast::<T>().read() };
        let mut state = self.wait_until(|state| state.queue.len() < self.limit || state.ending);
        state.queue.push_back(value);
        if state.queue.len() < self.limit {
            next_firing_is_prompt();
        }
        self.announce(state);
        Outcome::OK
    }
}

impl<A: Send + 'static, R: Send + 'static> Graph<A, R> {
    /// Starts a run on other threads, and gives every value of the graph's one result, where
    /// [`run`](Self::run) gives the last. The run waits while up to 1,024 of them are unread.
    ///
    /// An iterator can be leaked, so the graph cannot have a borrowed parameter:
    ///
    /// ```compile_fail,E0599
    /// use ddq_core::{Graph, Ref};
    ///
    /// fn leak(graph: &Graph<(Ref<String>, u8), char>, text: &String) {
    ///     std::mem::forget(graph.values((text, 1)));
    /// }
    /// ```
    #[track_caller]
    pub fn values(&self, arguments: A) -> Values<R> {
        self.values_with(arguments, DEFAULT_CAPACITY, &Options::new())
    }

    /// The same as [`values`](Self::values), with settings. The iterator holds at most `capacity`
    /// unread values, or two if that is more.
    #[track_caller]
    pub fn values_with(&self, arguments: A, capacity: usize, options: &Options) -> Values<R> {
        let pipe = Arc::new(Pipe {
            state: Mutex::new(State {
                queue: VecDeque::new(),
                sleeper: false,
                ending: false,
                ended: false,
                error: None,
            }),
            changed: Condvar::new(),
            limit: (capacity / 2).max(1),
        });
        let (on_ending, on_end) = (pipe.clone(), pipe.clone());
        let options =
            (options.clone()).on_ending(move |_| on_ending.change(|state| state.ending = true));
        let finish = move |outcome: Result<(), Error>| {
            on_end.change(|state| (state.ended, state.error) = (true, outcome.err()));
        };
        let owner = match self.draining_into(pipe.clone(), Origin::caller()) {
            Ok(graph) => Some(launch(graph, arguments, options, finish)),
            Err(error) => {
                finish(Err(error));
                None
            }
        };
        Values {
            pipe,
            taken: VecDeque::new(),
            owner,
        }
    }

    fn draining_into(&self, pipe: Arc<Pipe<R>>, origin: Origin) -> Result<Graph<A, ()>, Error> {
        let inner = self.draft();
        let &[result] = inner.results() else {
            let message = format!(
                "`values` reads one result, but this graph has {}; make a tuple of what it should read",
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
        let outlet: Arc<dyn Kernel> = pipe;
        // SAFETY: the only result is an `R`. The parameters are this graph's, which are all owned.
        unsafe {
            draft.shared_operator(OUTLET, &outlet, ports(&results, &[]), origin);
            Ok(self.with_draft(draft))
        }
    }
}

impl<T> Iterator for Values<T> {
    type Item = Result<T, Error>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if self.taken.is_empty() {
            let mut state = (self.pipe).wait_until(|state| !state.queue.is_empty() || state.ended);
            if state.queue.is_empty() {
                return state.error.take().map(Err);
            }
            std::mem::swap(&mut state.queue, &mut self.taken);
            self.pipe.announce(state);
        }
        self.taken.pop_front().map(Ok)
    }
}

impl<T> std::iter::FusedIterator for Values<T> {}

impl<T> Drop for Values<T> {
    fn drop(&mut self) {
        self.owner = None;
        let unread = std::mem::take(&mut self.pipe.wait_until(|state| state.ended).queue);
        drop(unread);
    }
}

impl<T> std::fmt::Debug for Values<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Values").finish_non_exhaustive()
    }
}
