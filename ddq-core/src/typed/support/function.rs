//! The kernel of a `#[ddq_op]` function, made of closures that capture nothing and so have no size.

use std::any::TypeId;
use std::marker::PhantomData;
use std::ptr::NonNull;

use crate::operator::error::Cause;
use crate::operator::kernel::{Context, Kernel, Outcome};
use crate::operator::value::ValueType;

/// Code that fires with the state `S`.
pub trait Fire<S>: Fn(&mut S, &[*mut u8], &mut Context) -> Outcome {}

impl<S, F: Fn(&mut S, &[*mut u8], &mut Context) -> Outcome> Fire<S> for F {}

/// A kernel with the state `S`, a tuple. Its closures keep to the contract of [`Kernel`], which
/// they need `unsafe` to break.
pub struct Function<S, F, P = (), E = ()> {
    fire: F,
    prepare: P,
    end: E,
    state: PhantomData<fn(S) -> S>,
}

impl<S, F: Clone, P: Clone, E: Clone> Clone for Function<S, F, P, E> {
    fn clone(&self) -> Self {
        Self {
            fire: self.fire.clone(),
            prepare: self.prepare.clone(),
            end: self.end.clone(),
            state: PhantomData,
        }
    }
}

impl<S, F: Copy, P: Copy, E: Copy> Copy for Function<S, F, P, E> {}

impl<S, F: Fn(&mut S, &[*mut u8], &mut Context) -> Outcome> Function<S, F> {
    /// With this code for [`Kernel::fire`].
    #[inline]
    pub fn new(fire: F) -> Self {
        Self {
            fire,
            prepare: (),
            end: (),
            state: PhantomData,
        }
    }

    /// With this code for [`Kernel::prepare`], which says whether it filled the room.
    #[inline]
    pub fn preparing<P: Fn(usize, *mut u8) -> bool>(self, prepare: P) -> Function<S, F, (P,)> {
        Function {
            fire: self.fire,
            prepare: (prepare,),
            end: (),
            state: PhantomData,
        }
    }

    /// With this code for [`Kernel::holds`] and [`Kernel::emit`].
    #[inline]
    pub fn ending<H, E>(self, holds: H, emit: E) -> Function<S, F, (), (H, E)>
    where
        H: Fn(&S) -> bool,
        E: Fn(&mut S, &[*mut u8], &mut Context) -> Outcome,
    {
        Function {
            fire: self.fire,
            prepare: (),
            end: (holds, emit),
            state: PhantomData,
        }
    }
}

impl<S, F, H, E> Function<S, F, (), (H, E)> {
    /// With this code for [`Kernel::combine`].
    #[inline]
    pub fn combining<C: Fn(&mut S, S)>(self, combine: C) -> Function<S, F, (), (H, E, C)> {
        Function {
            fire: self.fire,
            prepare: (),
            end: (self.end.0, self.end.1, combine),
            state: PhantomData,
        }
    }
}

/// Optional code for [`Kernel::prepare`].
pub trait Prepare: Send + Sync + 'static {
    fn prepare(&self, _output: usize, _room: *mut u8) -> bool {
        false
    }
}

impl Prepare for () {}

impl<P: Fn(usize, *mut u8) -> bool + Send + Sync + 'static> Prepare for (P,) {
    fn prepare(&self, output: usize, room: *mut u8) -> bool {
        self.0(output, room)
    }
}

/// Optional code for the end of input.
pub trait End<S>: Send + Sync + 'static {
    fn holds(&self, _: &S) -> bool {
        false
    }

    fn emit(&self, _: &mut S, _: &[*mut u8], _: &mut Context) -> Outcome {
        Outcome::SKIP_ALL
    }

    fn combine(&self, _: &mut S, _: S) {}
}

impl<S> End<S> for () {}

impl<S, H: Fn(&S) -> bool, E: Fire<S>> End<S> for (H, E)
where
    Self: Send + Sync + 'static,
{
    fn holds(&self, state: &S) -> bool {
        self.0(state)
    }

    fn emit(&self, state: &mut S, ports: &[*mut u8], context: &mut Context) -> Outcome {
        self.1(state, ports, context)
    }
}

impl<S, H: Fn(&S) -> bool, E: Fire<S>, C: Fn(&mut S, S)> End<S> for (H, E, C)
where
    Self: Send + Sync + 'static,
{
    fn holds(&self, state: &S) -> bool {
        self.0(state)
    }

    fn emit(&self, state: &mut S, ports: &[*mut u8], context: &mut Context) -> Outcome {
        self.1(state, ports, context)
    }

    fn combine(&self, into: &mut S, from: S) {
        self.2(into, from);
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

// SAFETY: the state is an `S` throughout, and the ports are the closures' concern.
unsafe impl<S, F, P: Prepare, E: End<S>> Kernel for Function<S, F, P, E>
where
    S: Default + Send + 'static,
    F: Fire<S> + Send + Sync + 'static,
{
    #[inline]
    unsafe fn fire(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: the caller passes this instance's state.
        (self.fire)(unsafe { state_of(state) }, ports, context)
    }

    fn state_type(&self) -> Option<ValueType> {
        (TypeId::of::<S>() != TypeId::of::<()>()).then(ValueType::of::<S>)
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
        self.end.emit(unsafe { state_of(state) }, ports, context)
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
