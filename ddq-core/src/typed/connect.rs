//! Which objects fit which ports in a [`Builder`](super::Builder).

use super::builder::Wires;
use super::{Anything, Borrowed, Object, Ref, Rest};

/// What can be connected to one entry of a list of ports: an object of its type, or a slice of
/// objects for a variadic port.
///
/// # Safety
/// `push` adds objects that the entry accepts, and exactly one unless it is variadic.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be connected to a port of type `{P}`",
    label = "expected `Object<{P}>`"
)]
pub unsafe trait Feeds<P> {
    #[doc(hidden)]
    fn wire_into(self, wires: &mut Wires);
}

// SAFETY: one object of the port's type.
unsafe impl<T: Send> Feeds<T> for Object<T> {
    #[inline]
    fn wire_into(self, wires: &mut Wires) {
        wires.push(self);
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $list:ty;)*) => {$(
        lists!(@ [$($generics)*] $list, Rest<T>);
        lists!(@ [$($generics)*] $list, Anything);
    )*};
    (@ [$($generics:tt)*] $list:ty, $port:ty) => {
        // SAFETY: the port takes any number of these.
        unsafe impl<T: Send, $($generics)*> Feeds<$port> for $list {
            fn wire_into(self, wires: &mut Wires) {
                self.iter().for_each(|&object| wires.push(object));
            }
        }
    };
}

lists! {
    [] &[Object<T>];
    [] &Vec<Object<T>>;
    [const N: usize] [Object<T>; N];
}

/// What can be connected to the list of ports `List`: `()`, one [`Object`] or a tuple of them, with
/// a slice of objects for a variadic port.
///
/// # Safety
/// Only this crate implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be connected to the ports `{List}`",
    note = "give `()`, one object, or a tuple with an object for each port"
)]
pub unsafe trait Connects<List> {
    #[doc(hidden)]
    fn wire_into(self, wires: &mut Wires);
}

// SAFETY: it feeds the only entry.
unsafe impl<P, X: Feeds<P>> Connects<(P,)> for X {
    #[inline]
    fn wire_into(self, wires: &mut Wires) {
        Feeds::wire_into(self, wires);
    }
}

/// A list of outputs, for which [`Builder::add`](super::Builder::add) makes the objects `Objects`.
pub trait Yields<Objects> {
    #[doc(hidden)]
    #[track_caller]
    fn make(wires: &mut Wires) -> Objects;
}

impl<T: Send> Yields<Object<T>> for (T,) {
    #[inline]
    fn make(wires: &mut Wires) -> Object<T> {
        wires.object()
    }
}

/// A parameter or result for [`Builder::finish`](super::Builder::finish): an [`Object`] or a [`Borrowed`] one.
///
/// # Safety
/// `object` has the type `Value`.
pub unsafe trait Terminal {
    /// The object's type.
    type Value: Send;
    /// How the graph's type shows it.
    type Shown;

    /// The object.
    fn object(self) -> Object<Self::Value>;
}

// SAFETY: it is that object.
unsafe impl<T: Send> Terminal for Object<T> {
    type Value = T;
    type Shown = T;

    fn object(self) -> Self {
        self
    }
}

// SAFETY: it is that object.
unsafe impl<T: Send + Sync> Terminal for Borrowed<T> {
    type Value = T;
    type Shown = Ref<T>;

    fn object(self) -> Object<T> {
        self.0
    }
}

/// The parameters or results for [`Builder::finish`](super::Builder::finish): `()`, one [`Object`] or a tuple of them.
///
/// # Safety
/// Only this crate implements it.
#[diagnostic::on_unimplemented(message = "`{Self}` is not `()`, an object or a tuple of objects")]
pub unsafe trait Terminals {
    /// The objects' types, as a tuple.
    type List;
    /// How the graph's type shows them.
    type Shown;

    #[doc(hidden)]
    fn wire_into(self, wires: &mut Wires);
}

// SAFETY: one object of that type.
unsafe impl<X: Terminal> Terminals for X {
    type List = (X::Value,);
    type Shown = X::Shown;

    fn wire_into(self, wires: &mut Wires) {
        wires.push(self.object());
    }
}

macro_rules! tuples {
    (1; $($one:tt)*) => {};
    ($n:tt; $(($t:ident $x:ident $_v:ident $i:tt))*) => {
        // SAFETY: each field feeds the entry of its index, and only the last can be variadic.
        unsafe impl<$($t, $x: Feeds<$t>),*> Connects<($($t,)*)> for ($($x,)*) {
            #[inline]
            fn wire_into(self, _wires: &mut Wires) {
                $(Feeds::wire_into(self.$i, _wires);)*
            }
        }

        impl<$($t: Send),*> Yields<($(Object<$t>,)*)> for ($($t,)*) {
            #[inline]
            #[allow(clippy::unused_unit)]
            fn make(_wires: &mut Wires) -> ($(Object<$t>,)*) {
                ($(_wires.object::<$t>(),)*)
            }
        }

        // SAFETY: one object for each field, of its type.
        unsafe impl<$($x: Terminal),*> Terminals for ($($x,)*) {
            type List = ($($x::Value,)*);
            type Shown = ($($x::Shown,)*);

            fn wire_into(self, _wires: &mut Wires) {
                $(_wires.push(self.$i.object());)*
            }
        }
    };
}
for_tuples!(tuples from 0);
