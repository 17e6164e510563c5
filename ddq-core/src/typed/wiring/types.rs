//! Empty stand-ins for objects, operators and ports, through which rustc infers and checks types.
//!
//! `ddq!` writes `operator.input::<0>().takes(object, hint).fits()` at the place of the object's
//! name, in code that never runs. The stand-ins are invariant, so lifetimes are checked too.

use std::any::TypeId;
use std::marker::PhantomData;
use std::ops::Deref;

use super::late::{Defaults, Late};
use crate::typed::support::{Owner, Via};
use crate::typed::{Anything, Borrows, Graph, Ref, Rest};

macro_rules! stand_ins {
    ($($(#[$doc:meta])* $name:ident<$($t:ident),*>;)*) => {$(
        $(#[$doc])*
        pub struct $name<$($t),*>(PhantomData<fn($($t),*) -> ($($t,)*)>);

        impl<$($t),*> $name<$($t),*> {
            pub const NEW: Self = Self(PhantomData);
        }

        impl<$($t),*> Clone for $name<$($t),*> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<$($t),*> Copy for $name<$($t),*> {}
    )*};
}

stand_ins! {
    /// An object of type `T`.
    Wire<T>;
    /// An object of type `T`, which is `Copy` if `Late<D>` detects that.
    Typed<T, D>;
    /// An `Op<I, O, K>` that a [`Wiring`](super::Wiring) holds.
    Held<I, O, K>;
    /// An entry of a list of ports.
    Entry<P>;
    /// The same, once it is known not to be a value's type.
    Variadic<P>;
    /// An object's type, and the one that it must equal.
    Pair<Found, Expected>;
    /// A `Graph<A, R>` with the parameters `I` and the results `O`.
    Ends<A, R, I, O>;
}

impl<T> Wire<T> {
    pub fn value(self) -> T {
        unreachable!()
    }

    pub fn lent(self) -> Ref<T> {
        unreachable!()
    }

    pub fn of(_: &T) -> Self {
        Self::NEW
    }

    pub fn takes<Found>(self, _: Wire<Found>) -> Pair<Found, T> {
        Pair::NEW
    }

    /// `D` is an integer literal.
    #[inline(always)]
    pub fn typed<D>(self, _: D) -> Typed<T, D> {
        Typed::NEW
    }

    /// Makes this a `Natural` if nothing else decides its type.
    pub fn or_else<Natural, D>(self, _: D)
    where
        Late<D>: Defaults<T, Natural>,
    {
    }
}

// A `String` is not `Copy`, so that choice cannot wait for the one that detects `Copy`.
impl Wire<String> {
    /// Makes this a `String` if nothing has decided its type so far.
    pub fn or_string(self) {}
}

/// Where a call of `or_string` ends up for other types.
pub struct Decided;

impl Decided {
    pub fn or_string(&self) {}
}

impl<T> Deref for Wire<T> {
    type Target = Decided;

    fn deref(&self) -> &Decided {
        &Decided
    }
}

impl<I, O, K> Held<I, O, K> {
    pub fn input<const INDEX: usize>(self) -> Entry<I::Entry>
    where
        I: Has<INDEX>,
    {
        Entry::NEW
    }

    pub fn output<const INDEX: usize>(self) -> Entry<O::Entry>
    where
        O: Has<INDEX>,
    {
        Entry::NEW
    }

    pub fn named<const PLACE: usize>(self) -> Entry<<Self as Has<PLACE>>::Entry>
    where
        Self: Has<PLACE>,
    {
        Entry::NEW
    }

    /// Has a `const` check evaluated with this function, so that its failure hides what follows from it.
    pub fn checked<const PASSED: bool>(self) {}
}

// The variadic markers are not `Send`, so for them the search for `takes` goes on through `Deref`.
impl<P: Send> Entry<P> {
    pub fn takes<T, Hint>(self, _: Wire<T>, _: Hint) -> Pair<T, P> {
        Pair::NEW
    }
}

impl<P> Deref for Entry<P> {
    type Target = Variadic<P>;

    fn deref(&self) -> &Variadic<P> {
        &Variadic::NEW
    }
}

impl<P> Variadic<Rest<P>> {
    pub fn takes<T, Hint>(self, _: Wire<T>, _: Hint) -> Pair<T, P> {
        Pair::NEW
    }
}

impl<P, U: ?Sized> Variadic<Via<P, U>> {
    pub fn takes<T, Hint: Settles<P, U>>(self, _: Wire<T>, _: Hint) -> Pair<T, P> {
        Pair::NEW
    }
}

/// What is known of the type `T` of an object that is read as a `&U`. With `()`, nothing is.
pub trait Settles<T, U: ?Sized> {}

/// It is a literal or a `&` parameter, and so the owner of a `U`.
pub struct Owned;

/// It is a parameter, and a reference if no run decides. `D` is an integer literal.
pub struct Open<'a, D>(pub D, pub PhantomData<&'a ()>);

impl<T, U: ?Sized> Settles<T, U> for () {}
impl<T, U: Owner<Owned = T> + ?Sized> Settles<T, U> for Owned {}
impl<'a, T, U: ?Sized + 'a, D> Settles<T, U> for Open<'a, D> where Late<D>: Defaults<T, &'a U> {}

/// Gives an operator that borrows nothing the `wired` that `#[ddq_op]` writes for the others.
pub trait Plain {
    #[inline(always)]
    fn wired<X>(op: fn() -> X) -> X {
        op()
    }
}

impl<T> Plain for T {}

impl Variadic<Anything> {
    pub fn takes<T, Hint>(self, _: Wire<T>, _: Hint) -> Pair<T, T> {
        Pair::NEW
    }
}

#[diagnostic::on_unimplemented(
    message = "type conflict: this object is `{Found}`, but the port is `{Expected}`",
    label = "expected `{Expected}`, found `{Found}`"
)]
pub trait Fits<Found, Expected> {}

#[diagnostic::do_not_recommend]
impl<T> Fits<T, T> for () {}

#[diagnostic::on_unimplemented(
    message = "type conflict: this object is `{Found}`, but is also made `{Expected}`",
    label = "expected `{Expected}`, found `{Found}`",
    note = "objects joined by `=` or `~`, and the members of a family, have one type"
)]
pub trait Agrees<Found, Expected> {}

#[diagnostic::do_not_recommend]
impl<T> Agrees<T, T> for () {}

impl<Found, Expected> Pair<Found, Expected> {
    pub fn fits(self)
    where
        (): Fits<Found, Expected>,
    {
    }

    pub fn agrees(self)
    where
        (): Agrees<Found, Expected>,
    {
    }
}

impl<A, R, I, O> Ends<A, R, I, O> {
    /// Stands where the macro's value does, so that a type expected there reaches the objects.
    pub fn graph<'s>(self) -> Graph<A, R, Borrows<'s>> {
        unreachable!()
    }

    pub fn are(self, _: A, _: R, _: impl Wires<List = I>, _: impl Wires<List = O>) {}
}

/// A tuple of [`Wire`]s.
pub trait Wires: Copy {
    /// Their types.
    type List;
}

/// The entry of this index, up to 12, in a list of ports. Past the end it is the last one, which is
/// right for a variadic list; for another the count is an error of its own.
pub trait Has<const INDEX: usize> {
    type Entry;
}

/// The same at run time, for ports whose index depends on the length of a run of members.
/// Lifetimes cannot be compared then, so these types have none.
pub trait Entries {
    fn type_ids() -> Vec<TypeId>;
}

/// In the place of a named port, what is added to the index of an output.
pub(super) const OUTPUTS: usize = 16;
/// The place of a property that is not a port.
pub(super) const NOWHERE: usize = 2 * OUTPUTS;
/// The place of an optional input.
pub(super) const OPTIONAL: usize = NOWHERE + 1;
/// The place of the property `error`.
pub(super) const FAILURES: usize = NOWHERE + 2;

macro_rules! has {
    ($n:tt; $(($t:ident $_u:ident $_v:ident $i:tt))*) => {
        has!(@ [$($t)*] Anything [$($t)*] 0 1 2 3 4 5 6 7 8 9 10 11 12);

        impl<$($t),*> Wires for ($(Wire<$t>,)*) {
            type List = ($($t,)*);
        }

        impl<$($t: 'static),*> Entries for ($($t,)*) {
            fn type_ids() -> Vec<TypeId> {
                vec![$(TypeId::of::<$t>()),*]
            }
        }

        impl<I: Has<$n>, O, K> Has<$n> for Held<I, O, K> {
            type Entry = I::Entry;
        }

        impl<I, O: Has<$n>, K> Has<{ OUTPUTS + $n }> for Held<I, O, K> {
            type Entry = O::Entry;
        }
    };
    (@ $all:tt $last:ident []) => {};
    (@ $all:tt $last:ident [$next:ident $($later:ident)*] $index:tt $($rest:tt)*) => {
        has!(@ $all $next [] $index);
        has!(@ $all $next [$($later)*] $($rest)*);
    };
    (@ [$($all:ident)*] $last:ident [] $index:tt $($rest:tt)*) => {
        impl<$($all),*> Has<$index> for ($($all,)*) {
            type Entry = $last;
        }
        has!(@ [$($all)*] $last [] $($rest)*);
    };
}
for_tuples!(has from 0);

impl<I, O, K> Has<NOWHERE> for Held<I, O, K> {
    type Entry = Anything;
}

impl<I, O, K> Has<OPTIONAL> for Held<I, O, K> {
    type Entry = String;
}

impl<I, O, K> Has<FAILURES> for Held<I, O, K> {
    type Entry = crate::operator::error::Error;
}
