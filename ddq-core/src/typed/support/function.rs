//! The kernel of a `#[ddq_op]` function or of a closure in `ddq!`, made of closures that the macros write.

use std::marker::PhantomData;
use std::ptr::NonNull;

use crate::operator::batch::Batch;
use crate::operator::error::Cause;
use crate::operator::kernel::{Context, Firing, Kernel, Outcome, fire_by_blocking};
use crate::operator::value::ValueType;
use crate::typed::Shared;

/// A kernel with the state `S`, a tuple. Its closures keep to the contract of [`Kernel`], which
/// they need `unsafe` to break.
///
/// `F` both fires and emits, so that the two share what it captures; its last argument says whether
/// the input has ended. Its first is `types`, empty stand-ins that tell it its ports' types.
/// It has `PORTS` ports, unless that is 0.
pub struct Function<const PORTS: usize, W, S, F, P = (), E = ()> {
    types: W,
    fire: F,
    prepare: P,
    end: E,
    state: PhantomData<fn(S) -> S>,
}

impl<const PORTS: usize, W: Copy, S, F: Copy, P: Copy, E: Copy> Clone
    for Function<PORTS, W, S, F, P, E>
{
    fn clone(&self) -> Self {
        *self
    }
}

impl<const PORTS: usize, W: Copy, S, F: Copy, P: Copy, E: Copy> Copy
    for Function<PORTS, W, S, F, P, E>
{
}

impl<const PORTS: usize, W, S, R: Fired, F: Fn(W, &mut S, &[*mut u8], &mut Context, bool) -> R>
    Function<PORTS, W, S, F>
{
    /// With this code for [`Kernel::fire`] and [`Kernel::emit`].
    #[inline]
    pub fn new(types: W, fire: F) -> Self {
        Self {
            types,
            fire,
            prepare: (),
            end: (),
            state: PhantomData,
        }
    }

    /// With this code for [`Kernel::prepare`], which says whether it filled the room.
    #[inline]
    pub fn preparing<P: Fn(usize, *mut u8) -> bool>(
        self,
        prepare: P,
    ) -> Function<PORTS, W, S, F, (P,)> {
        self.with((prepare,), ())
    }

    /// With this code for [`Kernel::holds`] and [`Kernel::combine`].
    #[inline]
    pub fn ending<H, C>(self, holds: H, combine: C) -> Function<PORTS, W, S, F, (), (H, C)>
    where
        H: Fn(&S) -> bool,
        C: Fn(&mut S, S),
    {
        self.with((), (holds, combine))
    }

    #[inline]
    fn with<P, E>(self, prepare: P, end: E) -> Function<PORTS, W, S, F, P, E> {
        Function {
            types: self.types,
            fire: self.fire,
            prepare,
            end,
            state: PhantomData,
        }
    }
}

impl<const PORTS: usize, W, S, F, P, E> Function<PORTS, W, S, F, P, E> {
    /// As the body of an operator that keeps what `F` has captured.
    pub fn capturing(self) -> Shared<Self, (F, E)> {
        Shared::new(self)
    }
}

/// What the code of a kernel returns: an outcome, or a future of one.
pub trait Fired {
    const IS_ASYNC: bool;
    fn outcome(self) -> Outcome;
    fn firing<'a>(self) -> Firing<'a>;
}

impl Fired for Outcome {
    const IS_ASYNC: bool = false;

    #[inline(always)]
    fn outcome(self) -> Outcome {
        self
    }

    fn firing<'a>(self) -> Firing<'a> {
        Box::pin(std::future::ready(self))
    }
}

impl Fired for Firing<'static> {
    const IS_ASYNC: bool = true;

    fn outcome(self) -> Outcome {
        crate::base::task::block_on(self)
    }

    fn firing<'a>(self) -> Firing<'a> {
        self
    }
}

/// Optional code for [`Kernel::prepare`].
pub trait Prepare {
    fn prepare(&self, _output: usize, _room: *mut u8) -> bool {
        false
    }
}

impl Prepare for () {}

impl<P: Fn(usize, *mut u8) -> bool> Prepare for (P,) {
    fn prepare(&self, output: usize, room: *mut u8) -> bool {
        self.0(output, room)
    }
}

/// Optional code for [`Kernel::holds`] and [`Kernel::combine`].
pub trait End<S> {
    fn holds(&self, _: &S) -> bool {
        false
    }

    fn combine(&self, _: &mut S, _: S) {}
}

impl<S> End<S> for () {}

impl<S, H: Fn(&S) -> bool, C: Fn(&mut S, S)> End<S> for (H, C) {
    fn holds(&self, state: &S) -> bool {
        self.0(state)
    }

    fn combine(&self, into: &mut S, from: S) {
        self.1(into, from);
    }
}

/// # Safety
/// `state` is an instance's `S`, borrowed by nothing else, unless `S` has no size.
#[inline(always)]
unsafe fn state_of<'a, S>(state: *mut u8) -> &'a mut S {
    let state = if size_of::<S>() == 0 {
        NonNull::dangling().as_ptr()
    } else {
        state.cast()
    };
    // SAFETY: the caller says so.
    unsafe { &mut *state }
}

/// As a parameter, the state is known to overlap no port, so the loop can keep it in registers.
///
/// # Safety
/// As for [`Kernel::fire_batch`].
#[inline(never)]
unsafe fn fire_on<const PORTS: usize, S>(
    kernel: &impl Kernel,
    state: &mut S,
    batch: &mut Batch,
    context: &mut Context,
) -> Outcome {
    let state = std::ptr::from_mut(state).cast();
    // SAFETY: the caller says so.
    let fire =
        |ports: &[*mut u8], context: &mut Context| unsafe { kernel.fire(state, ports, context) };
    if const { PORTS == 0 } {
        batch.run(context, fire)
    } else {
        batch.run_within::<PORTS>(context, fire)
    }
}

// SAFETY: the state is an `S` throughout, and the ports are the closures' concern.
unsafe impl<const PORTS: usize, W, S, R: Fired, F, P, E> Kernel for Function<PORTS, W, S, F, P, E>
where
    W: Copy + Send + Sync,
    S: Default + Send,
    F: Fn(W, &mut S, &[*mut u8], &mut Context, bool) -> R + Send + Sync,
    P: Prepare + Send + Sync,
    E: End<S> + Send + Sync,
{
    #[inline]
    unsafe fn fire(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: the caller passes this instance's state.
        unsafe {
            if R::IS_ASYNC {
                return fire_by_blocking(self, state, ports, context);
            }
            (self.fire)(self.types, state_of(state), ports, context, false).outcome()
        }
    }

    unsafe fn fire_batch(
        &self,
        state: *mut u8,
        batch: &mut Batch,
        context: &mut Context,
    ) -> Outcome {
        // SAFETY: the caller passes this instance's state, and the batch gives each firing its ports.
        unsafe { fire_on::<PORTS, S>(self, state_of(state), batch, context) }
    }

    unsafe fn start<'a>(
        &'a self,
        state: *mut u8,
        ports: &'a [*mut u8],
        context: &'a mut Context,
    ) -> Firing<'a> {
        // SAFETY: the caller passes this instance's state.
        (self.fire)(
            self.types,
            unsafe { state_of(state) },
            ports,
            context,
            false,
        )
        .firing()
    }

    fn state_type(&self) -> Option<ValueType> {
        (typeid::of::<S>() != typeid::of::<()>()).then(ValueType::of::<S>)
    }

    unsafe fn init_state(&self, state: *mut u8) {
        if self.state_type().is_some() {
            // SAFETY: it is empty room for an `S`.
            unsafe { state.cast::<S>().write(S::default()) }
        }
    }

    unsafe fn prepare(&self, output: usize, room: *mut u8) -> Result<(), Cause> {
        if self.prepare.prepare(output, room) {
            return Ok(());
        }
        let port = output + 1;
        Err(format!(
            "nothing has filled the storage of output {port}, and its type has no `Default`"
        )
        .into())
    }

    unsafe fn holds(&self, state: *mut u8) -> bool {
        // SAFETY: the caller passes this instance's state.
        self.end.holds(unsafe { state_of(state) })
    }

    unsafe fn combine(&self, into: *mut u8, from: *mut u8) {
        // SAFETY: the caller passes two states, and gives up the second.
        let (into, from) = unsafe { (state_of(into), std::ptr::read(state_of::<S>(from))) };
        self.end.combine(into, from);
    }

    unsafe fn emit(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: the caller passes this instance's state.
        (self.fire)(self.types, unsafe { state_of(state) }, ports, context, true).outcome()
    }
}

/// A generator's next item, and whether it keeps its inputs. It is dropped as soon as it has run out.
#[inline(always)]
pub fn advance<I: Iterator>(running: &mut Option<I>) -> Option<(I::Item, Outcome)> {
    let iterator = running.as_mut()?;
    let item = iterator.next();
    let kept = if item.is_none() || iterator.size_hint().1 == Some(0) {
        *running = None;
        Outcome::OK
    } else {
        Outcome::KEEP
    };
    Some((item?, kept))
}

/// What an operator can fail with.
#[diagnostic::on_unimplemented(
    message = "an operator cannot fail with `{Self}`",
    label = "this error type",
    note = "use a type that is `Error + Send + Sync`, a `String`, or a `Box<dyn Error + Send + Sync>`"
)]
pub trait OperatorError {
    /// The error as the run reports it.
    fn into_cause(self) -> Cause;
}

#[diagnostic::do_not_recommend]
impl<E: Into<Cause>> OperatorError for E {
    fn into_cause(self) -> Cause {
        self.into()
    }
}

/// The outcome of a firing that returned `error`.
#[inline]
pub fn fail(context: &mut Context, error: impl OperatorError) -> Outcome {
    #[cold]
    fn boxed(error: impl OperatorError) -> Cause {
        error.into_cause()
    }
    context.fail(boxed(error))
}

/// What a step with no outputs returns: nothing, or a `Result` of nothing.
#[diagnostic::on_unimplemented(
    message = "this gives `{Self}`, but has no output for it",
    note = "with no outputs, return `()` or `Result<(), E>`"
)]
pub trait Finishes {
    /// Its error, if it has one.
    fn finish(self) -> Result<(), Cause>;
}

#[diagnostic::do_not_recommend]
impl Finishes for () {
    #[inline(always)]
    fn finish(self) -> Result<(), Cause> {
        Ok(())
    }
}

impl<E: OperatorError> Finishes for Result<(), E> {
    #[inline]
    fn finish(self) -> Result<(), Cause> {
        self.map_err(E::into_cause)
    }
}

/// Names `!`, the type of a closure that only panics.
pub trait Returning {
    type Output;
}

impl<T> Returning for fn() -> T {
    type Output = T;
}

#[diagnostic::do_not_recommend]
impl Finishes for <fn() -> ! as Returning>::Output {
    fn finish(self) -> Result<(), Cause> {
        self
    }
}

/// Runs the user's code in a closure, where its `return` and `?` stop.
#[inline(always)]
pub fn call<R>(code: impl FnOnce() -> R) -> R {
    code()
}

/// The iterator of what a closure generates.
#[inline(always)]
pub fn iterate<T, I: IntoIterator<Item = T>>(items: I) -> I::IntoIter {
    items.into_iter()
}

/// Closes a state, unless it was never made or is closed already.
pub fn close<S, R: Finishes>(
    state: &mut Option<S>,
    step: impl FnOnce(S) -> R,
) -> Result<(), Cause> {
    state.take().map_or(Ok(()), |state| step(state).finish())
}

/// Merges two states that are made on first use.
pub fn merge<S>(into: &mut Option<S>, from: Option<S>, combine: fn(&mut S, S)) {
    match (into, from) {
        (Some(into), Some(from)) => combine(into, from),
        (_, None) => {}
        (into, from) => *into = from,
    }
}
