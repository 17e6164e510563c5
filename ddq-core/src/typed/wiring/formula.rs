//! A formula in `ddq!`: how its terms are put together, and its kernel.
//!
//! Each term is a `Result`. The macro writes no `?`, which would make a term whose type is not yet
//! known fall back to `!`.

use std::marker::PhantomData;

use crate::operator::kernel::{Context, Kernel, Outcome};
use crate::operator::signature::Signature;
use crate::typed::Op;
pub use crate::typed::formula::*;

/// A type that has a wider one in common with `B`.
#[diagnostic::on_unimplemented(
    message = "a formula cannot combine `{Self}` with `{B}`",
    note = "it works on `i32`, `i64`, `f64` and `bool`, and `int(…)` makes a number of a truth value"
)]
pub trait Meets<B> {
    type Wider: Value;
    fn left(self) -> Self::Wider;
    fn right(b: B) -> Self::Wider;
}

macro_rules! meets {
    ($($a:ty, $b:ty => $wider:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Meets<$b> for $a {
            type Wider = $wider;
            #[inline]
            fn left(self) -> $wider { self as $wider }
            #[inline]
            fn right(b: $b) -> $wider { b as $wider }
        }
    )*};
}

meets! {
    bool, bool => bool;
    i32, i32 => i32;  i32, i64 => i64;  i32, f64 => f64;
    i64, i32 => i64;  i64, i64 => i64;  i64, f64 => f64;
    f64, i32 => f64;  f64, i64 => f64;  f64, f64 => f64;
}

#[inline]
pub fn known<T>(value: T) -> Result<T> {
    Ok(value)
}

#[inline]
pub fn unary<A, R>(a: Result<A>, operation: fn(A) -> Result<R>) -> Result<R> {
    operation(a?)
}

/// Applies `operation` in the wider type of the two.
#[inline]
pub fn binary<A: Meets<B>, B, R>(
    a: Result<A>,
    b: Result<B>,
    operation: fn(A::Wider, A::Wider) -> Result<R>,
) -> Result<R> {
    operation(a?.left(), A::right(b?))
}

/// An argument of a function of reals.
#[inline]
pub fn argument<T: Number>(x: Result<T>) -> Result<f64> {
    Ok(x?.to_real())
}

#[inline]
pub fn call<const N: usize>(
    arguments: [Result<f64>; N],
    function: fn([f64; N]) -> f64,
) -> Result<f64> {
    let mut values = [0.0; N];
    for (value, argument) in values.iter_mut().zip(arguments) {
        *value = argument?;
    }
    Ok(function(values))
}

/// Computes one of the two, in the wider of their types.
#[inline]
pub fn choose<A: Meets<B>, B>(
    condition: Result<bool>,
    yes: impl FnOnce() -> Result<A>,
    no: impl FnOnce() -> Result<B>,
) -> Result<A::Wider> {
    Ok(if condition? {
        yes()?.left()
    } else {
        A::right(no()?)
    })
}

#[inline]
pub fn not(a: Result<bool>) -> Result<bool> {
    Ok(!a?)
}

#[inline]
pub fn and(a: Result<bool>, b: impl FnOnce() -> Result<bool>) -> Result<bool> {
    Ok(a? && b()?)
}

#[inline]
pub fn or(a: Result<bool>, b: impl FnOnce() -> Result<bool>) -> Result<bool> {
    Ok(a? || b()?)
}

/// The inputs of a formula, as a tuple.
pub trait Operands: Copy + 'static {
    const COUNT: usize;

    /// # Safety
    /// `ports` starts with a value of each type.
    unsafe fn read(ports: &[*mut u8]) -> Self;
}

macro_rules! operands {
    ($n:tt; $(($t:ident $_u:ident $_v:ident $i:tt))*) => {
        impl<$($t: Value),*> Operands for ($($t,)*) {
            const COUNT: usize = $n;

            #[inline(always)]
            #[allow(clippy::unused_unit)]
            unsafe fn read(_ports: &[*mut u8]) -> Self {
                // SAFETY: the caller vouches for the ports.
                ($(unsafe { _ports[$i].cast::<$t>().read() },)*)
            }
        }
    };
}
for_tuples!(operands from 0);

/// The kernel of the formula that `F` computes.
#[derive(Clone, Copy)]
pub struct Formula<F, I>(F, PhantomData<fn(I)>);

impl<I: Operands, R: Value, F: Fn(I) -> Result<R> + Copy + Send + Sync + 'static> Formula<F, I> {
    /// # Safety
    /// `signature` takes each of `I`, writes one fresh output, and can fail.
    pub unsafe fn op(signature: &'static Signature, code: F) -> Op<I, (R,), Self> {
        // SAFETY: the kernel keeps to such a signature, and every `Value` is `Copy`.
        unsafe {
            Op::new(
                signature,
                Self(code, PhantomData),
                &[true; 12][..I::COUNT],
                &[true],
            )
        }
    }
}

// SAFETY: it copies its inputs, and then writes its output.
unsafe impl<I: Operands, R: Value, F: Fn(I) -> Result<R> + Send + Sync + 'static> Kernel
    for Formula<F, I>
{
    #[inline(always)]
    unsafe fn fire(&self, _: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: the inputs have the types `I`.
        match self.0(unsafe { I::read(ports) }) {
            // SAFETY: the output is empty room for an `R`.
            Ok(value) => unsafe { ports[I::COUNT].cast::<R>().write(value) },
            Err(fault) => return context.fail(fault),
        }
        Outcome::OK
    }
}
