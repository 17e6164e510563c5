//! `retry`, `backoff`, `timeout` and `error`, as a kernel around another.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use super::error::{Cause, Error, ErrorKind, Problem, catch, discard, with_sources};
use super::kernel::{Context, Firing, Kernel, Outcome, SharedPorts};
use super::origin::Origin;
use super::room::Room;
use super::signature::{Placement, Signature};
use super::value::ValueType;
use crate::base::{task, timer};

/// How many times the wait between attempts doubles.
const DOUBLINGS: u32 = 6;

/// How often a firing is tried, and for how long.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Attempts {
    pub(crate) retry: u32,
    pub(crate) backoff: Duration,
    pub(crate) timeout: Option<Duration>,
}

/// How a failure becomes a value of the last output.
pub(crate) struct Catcher {
    /// The operator, with its name.
    pub(crate) origin: Origin,
    /// The inputs that say which item failed. A failed firing leaves them as they were.
    pub(crate) shown: Vec<(usize, Show)>,
    /// The output is a `String`, and not an [`Error`].
    pub(crate) as_text: bool,
}

/// Writes out the value behind a pointer.
pub(crate) type Show = unsafe fn(*const u8) -> String;

type Attempt = Result<Outcome, Cause>;

pub(crate) struct Supervised {
    pub(crate) inner: Arc<dyn Kernel>,
    /// That of `inner`. It works on nothing in place, and if it is retried it takes only `Copy` values.
    pub(crate) signature: &'static Signature,
    pub(crate) attempts: Attempts,
    pub(crate) catcher: Option<Catcher>,
    /// For each output of `inner`, its type if it is `Fresh`.
    pub(crate) fresh: Vec<Option<ValueType>>,
}

impl Supervised {
    /// The ports of the inner kernel.
    fn own<'a>(&self, ports: &'a [*mut u8]) -> &'a [*mut u8] {
        &ports[..ports.len() - usize::from(self.catcher.is_some())]
    }

    /// Fires with a context that ends after `timeout`. What a firing gives after that may be cut
    /// short, so it writes elsewhere, and its outputs count only if it was in time.
    ///
    /// # Safety
    /// As for [`Kernel::fire`] of the inner kernel.
    unsafe fn fire_within(
        &self,
        timeout: Duration,
        state: *mut u8,
        ports: &[*mut u8],
        context: &mut Context,
    ) -> Attempt {
        let (mut child, _link) = context.child();
        if let Some(deadline) = Instant::now().checked_add(timeout) {
            timer::set(deadline, child.signal(), move |signal| {
                signal.end(timed_out(timeout));
                None
            })?;
        }
        let first = ports.len() - self.fresh.len();
        let rooms: Vec<_> = (self.fresh.iter().enumerate())
            .filter_map(|(output, &ty)| Some((output, Room::new(ty?))))
            .collect();
        let mut moved = ports.to_vec();
        for (output, room) in &rooms {
            moved[first + output] = room.place();
        }
        // SAFETY: the ports are the caller's, but for other empty room.
        let outcome = child.guard(|child| unsafe { self.inner.fire(state, &moved, child) });
        let late = child.signal().error();
        for (output, room) in rooms.iter().filter(|(output, _)| outcome.wrote(*output)) {
            // SAFETY: the firing wrote this value, and its port is empty room for it.
            unsafe {
                match late {
                    None => room.ty.copy_bytes(room.place(), ports[first + output]),
                    Some(_) => discard(catch(|| room.ty.drop_in_place(room.place()))),
                }
            }
        }
        let result = result_of(outcome, &mut child);
        late.map_or(result, |error| Err(error.into()))
    }

    /// One attempt of an async kernel. At its timeout the future is dropped, unless it is `awaited`.
    ///
    /// # Safety
    /// As for [`Kernel::start`] of the inner kernel.
    async unsafe fn attempt(
        &self,
        is_first: bool,
        state: SharedState,
        ports: &SharedPorts,
        context: &mut Context,
    ) -> Attempt {
        let mut child = self.attempts.timeout.map(|_| context.child());
        let context = child.as_mut().map_or(context, |(child, _link)| child);
        let signal = context.signal().clone();
        // SAFETY: the contract is the same.
        let mut firing = unsafe { self.inner.start(state.get(), self.own(ports), context) };
        if is_first {
            task::begun().await;
        }
        let timeout = self.attempts.timeout.unwrap_or(Duration::MAX);
        let mut alarm = pin!(task::sleep(timeout));
        let mut late: Option<Cause> = None;
        let outcome = poll_fn(|task| {
            match catch(|| firing.as_mut().poll(task)) {
                Ok(Poll::Pending) => {}
                Ok(Poll::Ready(outcome)) => return Poll::Ready(Ok(Some(outcome))),
                Err(panic) => return Poll::Ready(Err(panic)),
            }
            if late.is_none() {
                let rung = std::task::ready!(alarm.as_mut().poll(task));
                late = Some(rung.map_or_else(Cause::from, |()| timed_out(timeout).into()));
                signal.end(timed_out(timeout));
            }
            match self.signature.awaited {
                true => Poll::Pending,
                false => Poll::Ready(Ok(None)),
            }
        })
        .await;
        drop(firing);
        let result = result_of(outcome?.unwrap_or(Outcome::FAILED), context);
        result.map_err(|cause| late.unwrap_or(cause))
    }

    /// How long to wait before the next attempt, if there is one after this many retries.
    fn wait_after(&self, result: &Attempt, retries: u32, context: &Context) -> Option<Duration> {
        (result.is_err() && retries < self.attempts.retry && !context.is_ending())
            .then(|| (self.attempts.backoff).saturating_mul(1 << retries.min(DOUBLINGS)))
    }

    /// The outcome of a firing whose last attempt gave `result`.
    ///
    /// # Safety
    /// `state` and `ports` are those of the firing, which has written nothing if `result` is an error.
    unsafe fn conclude(
        &self,
        result: Attempt,
        retries: u32,
        state: *mut u8,
        ports: &[*mut u8],
        context: &mut Context,
    ) -> Outcome {
        let outputs = self.fresh.len();
        let (cause, catcher) = match (result, &self.catcher) {
            (Ok(outcome), None) => return outcome,
            (Ok(outcome), Some(_)) => return outcome | Outcome::skip(outputs),
            (Err(cause), Some(catcher)) if !context.is_ending() => (cause, catcher),
            (Err(cause), _) => return context.fail(cause),
        };
        if let Some(ty) = self.inner.state_type().filter(|_| self.signature.generator) {
            // SAFETY: a generator's only state is its iterator, so a new one starts on new inputs.
            unsafe {
                discard(catch(|| ty.drop_in_place(state)));
                self.inner.init_state(state);
            }
        }
        // SAFETY: the caller passes the firing's ports.
        unsafe { catcher.write(cause, retries, ports) };
        Outcome::only([outputs])
    }
}

impl Catcher {
    /// # Safety
    /// `ports` are those of a failed firing. Its inputs are null at the end of input.
    unsafe fn write(&self, cause: Cause, retries: u32, ports: &[*mut u8]) {
        let mut message = format!("`{}` failed", &*self.origin.name);
        if retries > 0 {
            message += &format!(" {} times", u64::from(retries) + 1);
        }
        let shown = self
            .shown
            .iter()
            .filter(|(input, _)| !ports[*input].is_null());
        for (index, (input, show)) in shown.enumerate() {
            message += if index == 0 { " on " } else { ", " };
            // SAFETY: `show` is for this input's type, and the firing has left it there.
            message += &unsafe { show(ports[*input]) };
        }
        let inner = cause.downcast_ref::<Error>();
        let why = match inner.and_then(|error| error.problems().first()) {
            Some(problem) => problem.message.clone(),
            None => with_sources(&cause),
        };
        let (message, room) = (format!("{message}: {why}"), ports[ports.len() - 1]);
        if self.as_text {
            discard(cause);
            // SAFETY: the last output is empty room for a `String`.
            return unsafe { room.cast::<String>().write(message) };
        }
        let kind = inner.map_or(ErrorKind::Operator, Error::kind);
        let problem = Problem::new(message).at(&self.origin, "this operator");
        let error = Error::new(kind, vec![problem], Some(cause));
        // SAFETY: the last output is empty room for an `Error`.
        unsafe { room.cast::<Error>().write(error) }
    }
}

/// As [`Context::sleep`], but it holds no thread.
async fn sleep(time: Duration, context: &Context) -> bool {
    let (mut alarm, mut _link) = (pin!(task::sleep(time)), None);
    poll_fn(|task| {
        let waker = task.waker().clone();
        _link = Some(context.signal().on_end(move |_| waker.wake()));
        match context.is_ending() {
            true => Poll::Ready(false),
            false => alarm.as_mut().poll(task).map(|rung| rung.is_ok()),
        }
    })
    .await
}

fn timed_out(timeout: Duration) -> Error {
    let message = format!("it took longer than its timeout of {timeout:?}");
    Error::plain(ErrorKind::TimedOut, message)
}

fn result_of(outcome: Outcome, context: &mut Context) -> Attempt {
    match outcome.failed() {
        true => Err(context.take_cause()),
        false => Ok(outcome),
    }
}

/// The state of a firing, inside its future.
#[derive(Clone, Copy)]
struct SharedState(*mut u8);

// SAFETY: a state is `Send`, and only its firing uses it.
unsafe impl Send for SharedState {}

impl SharedState {
    fn get(self) -> *mut u8 {
        self.0
    }
}

// SAFETY: each attempt keeps to the inner signature. A failed one has written nothing, so it can be
// repeated on its `Copy` and borrowed inputs, or count as a firing that wrote only the last output.
unsafe impl Kernel for Supervised {
    unsafe fn fire(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: the caller's promise is the one that each of these calls asks for.
        unsafe {
            if self.signature.placement == Placement::Async {
                return super::kernel::fire_by_blocking(self, state, ports, context);
            }
            let (own, mut retries) = (self.own(ports), 0);
            loop {
                let result = match self.attempts.timeout {
                    Some(timeout) => self.fire_within(timeout, state, own, context),
                    None => result_of(context.guard(|it| self.inner.fire(state, own, it)), context),
                };
                match self.wait_after(&result, retries, context) {
                    Some(wait) if context.sleep(wait) => retries += 1,
                    _ => return self.conclude(result, retries, state, ports, context),
                }
            }
        }
    }

    unsafe fn start<'a>(
        &'a self,
        state: *mut u8,
        ports: &'a [*mut u8],
        context: &'a mut Context,
    ) -> Firing<'a> {
        let (state, ports) = (SharedState(state), SharedPorts::new(ports));
        task::begin(async move {
            let mut retries = 0;
            loop {
                // SAFETY: the caller's promise lasts as long as this future.
                let result = unsafe { self.attempt(retries == 0, state, ports, context) }.await;
                match self.wait_after(&result, retries, context) {
                    Some(wait) if sleep(wait, context).await => retries += 1,
                    _ => {
                        // SAFETY: as above.
                        return unsafe {
                            self.conclude(result, retries, state.get(), ports, context)
                        };
                    }
                }
            }
        })
    }

    fn state_type(&self) -> Option<ValueType> {
        self.inner.state_type()
    }

    unsafe fn init_state(&self, state: *mut u8) {
        // SAFETY: the contract is the same.
        unsafe { self.inner.init_state(state) }
    }

    unsafe fn prepare(&self, output: usize, room: *mut u8) -> Result<(), Cause> {
        // SAFETY: the contract is the same.
        unsafe { self.inner.prepare(output, room) }
    }

    unsafe fn holds(&self, state: *mut u8) -> bool {
        // SAFETY: the contract is the same.
        unsafe { self.inner.holds(state) }
    }

    /// The last emission may have used up the state, so it gets no second attempt.
    unsafe fn emit(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: the contract is the same.
        unsafe {
            let outcome = context.guard(|it| self.inner.emit(state, self.own(ports), it));
            self.conclude(result_of(outcome, context), 0, state, ports, context)
        }
    }

    unsafe fn combine(&self, into: *mut u8, from: *mut u8) {
        // SAFETY: the contract is the same.
        unsafe { self.inner.combine(into, from) }
    }
}
