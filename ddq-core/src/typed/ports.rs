//! Lists of ports as types.
//!
//! An operator's inputs and outputs are always tuples: `()`, `(T,)`, `(T, U)`. A graph's parameters
//! and results are written as `run` takes them, `()`, `T`, `(T, U)`, and [`Shape`] relates the two.
//! The markers here are not `Send`, so no object can have one as its type, and inference never
//! mistakes one for a value.

use std::any::TypeId;
use std::marker::PhantomData;
use std::mem::offset_of;

use crate::operator::value::ValueType;

/// In a [`Graph`](crate::Graph)'s type, a parameter that a run borrows. `run` takes a `&T` for it.
///
/// It takes a `&[T]` for a `Ref<Vec<T>>`, and a `&str` for a `Ref<String>`, if every operator
/// that reads the parameter does too.
///
/// ```
/// use ddq_core::{Graph, Ref, ddq};
///
/// let length: Graph<Ref<String>, usize> = ddq! {
///     [n] < newop < [&text]
///     [n] < { |text: &str| text.len() } < [text]
/// };
/// for n in 0..3 {
///     assert_eq!(length.run(&"x".repeat(n))?, n);
/// }
/// # Ok::<(), ddq_core::Error>(())
/// ```
pub struct Ref<T>(PhantomData<*mut T>);

/// Last in a list of ports: any number of further ports of type `T`.
pub struct Rest<T>(PhantomData<*mut T>);

/// Last in a list of ports: any number of further ports, of any types.
pub struct Anything(PhantomData<*mut ()>);

/// The entry of this index in a list of ports. Further ports all have the index of their marker.
#[diagnostic::on_unimplemented(message = "this operator has no such port")]
pub trait Port<const INDEX: usize> {
    /// A value's type, [`Rest`] or [`Anything`].
    type Type;
}

/// An entry of a list of ports that an object of type `T` can be connected to.
#[diagnostic::on_unimplemented(
    message = "this object is `{T}`, but the port is `{Self}`",
    label = "expected `{Self}`, found `{T}`"
)]
pub trait Accepts<T, How> {}

impl<T: Send> Accepts<T, ()> for T {}
impl<T: Send> Accepts<T, Rest<()>> for Rest<T> {}
impl<T: Send> Accepts<T, Anything> for Anything {}

/// How a parameter of type `T` is written in a graph's type: `T` or `Ref<T>`.
///
/// # Safety
/// There are no other implementations.
#[diagnostic::on_unimplemented(
    message = "this object is `{T}`, but the graph's port is `{Self}`",
    label = "expected `{Self}`, found `{T}`"
)]
pub unsafe trait Parameter<T> {
    /// Whether a run only borrows it.
    const BORROWED: bool;
}

// SAFETY: this is one of the two.
unsafe impl<T: Send> Parameter<T> for T {
    const BORROWED: bool = false;
}

// SAFETY: this is the other.
unsafe impl<T: Send + Sync> Parameter<T> for Ref<T> {
    const BORROWED: bool = true;
}

/// A graph's parameters or results, as the list of ports `List`.
///
/// # Safety
/// The constants are true, with one entry for each port.
#[diagnostic::on_unimplemented(message = "`{Self}` does not fit the ports `{List}`")]
pub unsafe trait Shape<List> {
    /// Where each port's value is within `Self`.
    const OFFSETS: &'static [usize];
    /// Which ports are marked [`Ref`].
    const BORROWED: &'static [bool];
}

// SAFETY: the only port is the whole value.
unsafe impl<T, P: Parameter<T>> Shape<(T,)> for P {
    const OFFSETS: &'static [usize] = &[0];
    const BORROWED: &'static [bool] = &[P::BORROWED];
}

macro_rules! shape {
    (1; $($one:tt)*) => {};
    ($n:tt; $(($t:ident $p:ident $_v:ident $i:tt))*) => {
        // SAFETY: each port is the field of its index.
        unsafe impl<$($t, $p: Parameter<$t>),*> Shape<($($t,)*)> for ($($p,)*) {
            const OFFSETS: &'static [usize] = &[$(offset_of!(Self, $i)),*];
            const BORROWED: &'static [bool] = &[$($p::BORROWED),*];
        }
    };
}
for_tuples!(shape from 0);

macro_rules! port {
    ($n:tt; $(($t:ident $_u:ident $_v:ident $i:tt))*) => { port!(@ [$($t)*] $($t $i)*); };
    (@ $all:tt) => {};
    (@ [$($all:ident)*] $t:ident $i:tt $($rest:tt)*) => {
        impl<$($all),*> Port<$i> for ($($all,)*) {
            type Type = $t;
        }
        port!(@ [$($all)*] $($rest)*);
    };
}
for_tuples!(port from 1);

/// The type `T`, known to be `Copy` if it is a primitive. Generic code can find out no more.
#[inline]
pub fn value_type<T: Send>() -> ValueType {
    macro_rules! is_among {
        ($($primitive:ty)*) => { $(typeid::of::<T>() == TypeId::of::<$primitive>())||* };
    }
    let mut ty = ValueType::of::<T>();
    ty.copy = is_among!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64 bool char);
    ty
}
