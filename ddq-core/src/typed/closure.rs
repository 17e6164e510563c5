//! A closure as an operator.

use std::marker::PhantomData;

use super::{IntoOp, Op, Shared, support};
use crate::operator::error::Cause;
use crate::operator::kernel::{Context, Kernel, Outcome};
use crate::operator::signature::{Access, Fill, Input, Output, Signature};

/// The `How` of [`IntoOp`] for a closure.
///
/// `Ways` has a [`ByValue`] or [`ByReference`] for each parameter, inferred from the types of the
/// parameters and the objects.
pub struct Closure<Ways, Parameters, Returned>(PhantomData<(Ways, Parameters, Returned)>);

/// A closure's parameter is the value.
pub enum ByValue {}

/// A closure's parameter is `&T`, `&[T]` or `&str`.
pub enum ByReference {}

/// A closure's parameter that can read an object of type `T`.
///
/// # Safety
/// `read` keeps to `ACCESS`, and `T` is `Sync` if that borrows.
#[diagnostic::on_unimplemented(
    message = "this object is `{T}`, but the closure takes `{Self}`",
    note = "a closure reads a `T` as `T`, or as `&T` if it is `Sync`"
)]
pub unsafe trait Reads<T, Way> {
    /// How it reads.
    const ACCESS: Access;
    /// The parameter with the lifetime of one firing.
    type During<'a>;

    /// # Safety
    /// The port is an input of type `T`.
    unsafe fn read(ports: &[*mut u8], index: usize) -> Self::During<'_>;
}

macro_rules! reads {
    ($([$($generics:tt)*] $parameter:ty, $during:ty, $object:ty, $way:ty, $access:ident, $read:ident;)*) => {$(
        // SAFETY: the function and the access go together.
        unsafe impl<$($generics)*> Reads<$object, $way> for $parameter {
            const ACCESS: Access = Access::$access;
            type During<'a> = $during;

            #[inline(always)]
            unsafe fn read(ports: &[*mut u8], index: usize) -> Self::During<'_> {
                // SAFETY: the caller vouches for the port.
                unsafe { support::$read(ports, index) }
            }
        }
    )*};
}

reads! {
    [T: Send] T, T, T, ByValue, Take, take;
    [T: Send + Sync] &'static T, &'a T, T, ByReference, Borrow, borrow;
    [T: Send + Sync] &'static [T], &'a [T], Vec<T>, ByReference, View, view;
    [] &'static str, &'a str, String, ByReference, View, view_str;
}

/// What a closure returns for the outputs `O`: `()`, one value or a tuple.
///
/// # Safety
/// `write` writes each of `OUTPUTS`, with its type in `O`.
#[diagnostic::on_unimplemented(
    message = "the closure returns `{Self}`, which does not fit the outputs `{O}`"
)]
pub unsafe trait Returns<O> {
    /// The outputs.
    const OUTPUTS: &'static [Output];

    /// # Safety
    /// `ports` is empty room for each output.
    unsafe fn write(self, ports: &[*mut u8]);
}

const FRESH: Output = Output {
    name: "",
    fill: Fill::Fresh,
};

// SAFETY: the value is the only output.
unsafe impl<T: Send> Returns<(T,)> for T {
    const OUTPUTS: &'static [Output] = &[FRESH];

    #[inline(always)]
    unsafe fn write(self, ports: &[*mut u8]) {
        // SAFETY: the caller vouches for the room.
        unsafe { support::put(ports, 0, self) }
    }
}

macro_rules! returns {
    (1; $($one:tt)*) => {};
    ($n:tt; $(($t:ident $_u:ident $_v:ident $i:tt))*) => {
        // SAFETY: each field is the output of its index.
        unsafe impl<$($t: Send),*> Returns<Self> for ($($t,)*) {
            const OUTPUTS: &'static [Output] = &[FRESH; $n];

            #[inline(always)]
            unsafe fn write(self, _ports: &[*mut u8]) {
                // SAFETY: the caller vouches for the room.
                $(unsafe { support::put(_ports, $i, self.$i) };)*
            }
        }
    };
}
for_tuples!(returns from 0);

/// A closure that returns a `Result`, as an operator whose `Err` fails the run.
#[derive(Clone, Copy, Debug)]
pub struct Fallible<F>(pub F);

/// The kernel of the closure `F`.
pub struct Code<F, Types>(F, PhantomData<fn() -> Types>);

macro_rules! closure {
    ($n:tt; $($port:tt)*) => {
        closure!(@ $n [] F, R, false, |this| this, |value, _context| value; $($port)*);
        closure!(@ $n [E] Fallible<F>, Result<R, E>, true, |this| this.0, |value, context| match value {
            Ok(value) => value,
            Err(error) => return context.fail(error),
        }; $($port)*);
    };
    (@ $n:tt [$($e:ident)?] $closure:ty, $returned:ty, $can_fail:tt, |$this:ident| $function:expr,
        |$value:ident, $context:ident| $unwrap:expr; $(($t:ident $p:ident $way:ident $i:tt))*) => {
        // SAFETY: `Reads` and `Returns` keep to the signature that is made from them below.
        unsafe impl<F, O, R: Returns<O>, $($e: Into<Cause>,)? $($t, $way, $p: Reads<$t, $way>),*>
            Kernel for Code<$closure, (($(($t, $p, $way),)*), O, $returned, [(); $can_fail as usize])>
        where
            F: for<'a> Fn($($p::During<'a>),*) -> $returned + Send + Sync,
        {
            #[inline]
            unsafe fn fire(&self, _: *mut u8, ports: &[*mut u8], $context: &mut Context) -> Outcome {
                let $this = &self.0;
                // SAFETY: the ports have these types, and no borrow of one can leave the closure.
                unsafe {
                    let $value = ($function)($($p::read(ports, $i)),*);
                    let value: R = $unwrap;
                    value.write(ports.get_unchecked($n..));
                }
                Outcome::OK
            }
        }

        impl<F, O, R: Returns<O>, $($e: Into<Cause>,)? $($t, $way, $p: Reads<$t, $way>),*>
            IntoOp<($($t,)*), O, Closure<($($way,)*), ($($p,)*), ($returned, [(); $can_fail as usize])>> for $closure
        where
            F: Fn($($p),*) -> $returned,
            F: for<'a> Fn($($p::During<'a>),*) -> $returned + Send + Sync,
        {
            type Body = Shared<Code<$closure, (($(($t, $p, $way),)*), O, $returned, [(); $can_fail as usize])>, F>;

            fn into_op(self) -> Op<($($t,)*), O, Self::Body> {
                let signature = const {
                    &Signature {
                        name: "closure",
                        inputs: &[$(Input { name: "", access: $p::ACCESS }),*],
                        outputs: R::OUTPUTS,
                        can_fail: $can_fail,
                        ..Signature::PLAIN
                    }
                };
                // SAFETY: the kernel is made from the same types.
                unsafe { Op::new(signature, Shared::new(Code(self, PhantomData)), &[], &[]) }
            }
        }
    };
}
for_tuples!(closure from 0);
