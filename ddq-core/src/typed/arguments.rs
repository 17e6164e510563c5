//! What `run` takes for a graph's parameters.

use super::Ref;
use super::support::Slice;

/// The most parameters or results that a graph's type can list.
pub(super) const MAX_PORTS: usize = 12;

/// What can be lent for a parameter of type `T`.
///
/// # Safety
/// `expose` gives a `T`, or if `SLICE` a tagged slice that stands for one.
#[diagnostic::on_unimplemented(message = "this graph borrows a `{T}`, but was given a `&{Self}`")]
pub unsafe trait Lends<T> {
    /// Whether it is a slice in place of its owner.
    const SLICE: bool;

    /// The port's pointer. It may use `room`.
    fn expose(&self, room: &mut Slice) -> *mut u8;
}

// SAFETY: it is the value itself.
unsafe impl<T: Sync> Lends<T> for T {
    const SLICE: bool = false;

    fn expose(&self, _: &mut Slice) -> *mut u8 {
        std::ptr::from_ref(self).cast_mut().cast()
    }
}

macro_rules! slices {
    ($([$($generics:tt)*] $slice:ty, $owner:ty;)*) => {$(
        // SAFETY: these are the parts of a slice of what the owner holds.
        unsafe impl<$($generics)*> Lends<$owner> for $slice {
            const SLICE: bool = true;

            fn expose(&self, room: &mut Slice) -> *mut u8 {
                *room = (self.as_ptr().cast(), self.len());
                std::ptr::from_mut(room).cast::<u8>().wrapping_add(1)
            }
        }
    )*};
}

slices! {
    [T: Sync] [T], Vec<T>;
    [T: Sync, const N: usize] [T; N], Vec<T>;
    [] str, String;
}

/// What can be given for one parameter, `T` or `Ref<T>`.
///
/// # Safety
/// As for [`Lends`].
#[diagnostic::on_unimplemented(message = "this graph takes `{P}`, but was given `{Self}`")]
pub unsafe trait Argument<P> {
    /// Whether it is a slice in place of its owner.
    const SLICE: bool;

    /// The port's pointer. It may use `room`.
    fn expose(&mut self, room: &mut Slice) -> *mut u8;
}

// SAFETY: it is the value itself. There are no values of `Ref`.
unsafe impl<T> Argument<T> for T {
    const SLICE: bool = false;

    fn expose(&mut self, _: &mut Slice) -> *mut u8 {
        std::ptr::from_mut(self).cast()
    }
}

// SAFETY: `Lends` has the same contract.
unsafe impl<T, L: Lends<T> + ?Sized> Argument<Ref<T>> for &L {
    const SLICE: bool = L::SLICE;

    fn expose(&mut self, room: &mut Slice) -> *mut u8 {
        Lends::<T>::expose(&**self, room)
    }
}

/// What [`Graph::run`](crate::Graph::run) takes for the parameters `A`: the same, with a reference
/// for each [`Ref`].
///
/// # Safety
/// Only this crate implements it.
#[diagnostic::on_unimplemented(
    message = "this graph takes `{A}`, but was given `{Self}`",
    note = "`run` takes `()`, one value or a tuple, with a `&T` for each `Ref<T>`"
)]
pub unsafe trait Arguments<A> {
    /// One bit for each argument that is a slice in place of its owner.
    #[doc(hidden)]
    const SLICES: u32;

    /// Fills `ports`. `offsets` are those of the parameters within `A`.
    #[doc(hidden)]
    fn expose(&mut self, offsets: &[usize], rooms: &mut [Slice; MAX_PORTS], ports: &mut [*mut u8]);
}

// Only the graph knows whether a tuple is one parameter or several, hence the offsets.
// SAFETY: there are no values of `Ref`, so each parameter is owned and is at its offset.
unsafe impl<A> Arguments<A> for A {
    const SLICES: u32 = 0;

    #[inline]
    fn expose(&mut self, offsets: &[usize], _: &mut [Slice; MAX_PORTS], ports: &mut [*mut u8]) {
        let start = std::ptr::from_mut(self).cast::<u8>();
        for (port, &offset) in ports.iter_mut().zip(offsets) {
            *port = start.wrapping_add(offset);
        }
    }
}

// SAFETY: no object is a `Ref`, so this is the only parameter.
unsafe impl<T, L: Lends<T> + ?Sized> Arguments<Ref<T>> for &L {
    const SLICES: u32 = L::SLICE as u32;

    fn expose(&mut self, _: &[usize], rooms: &mut [Slice; MAX_PORTS], ports: &mut [*mut u8]) {
        ports[0] = Lends::<T>::expose(&**self, &mut rooms[0]);
    }
}

/// One implementation for each place of the first `Ref`, so that none overlaps the one for `A` itself.
macro_rules! tuples {
    ($n:tt; $($all:tt)*) => { tuples!(@ [] $($all)*); };
    (@ $before:tt) => {};
    (@ [$(($b:ident $bi:tt))*] ($t:ident $l:ident $_v:ident $i:tt) $(($p:ident $x:ident $w:ident $pi:tt))*) => {
        // SAFETY: no object holds a `Ref`, so each field is a parameter.
        #[diagnostic::do_not_recommend]
        unsafe impl<$($b,)* $t, $l: Lends<$t> + ?Sized, $($p, $x: Argument<$p>),*>
            Arguments<($($b,)* Ref<$t>, $($p),*)> for ($($b,)* &$l, $($x),*)
        {
            const SLICES: u32 = ($l::SLICE as u32) << $i $(| ($x::SLICE as u32) << $pi)*;

            fn expose(&mut self, _: &[usize], rooms: &mut [Slice; MAX_PORTS], ports: &mut [*mut u8]) {
                $(ports[$bi] = (&raw mut self.$bi).cast();)*
                ports[$i] = Lends::<$t>::expose(self.$i, &mut rooms[$i]);
                $(ports[$pi] = Argument::<$p>::expose(&mut self.$pi, &mut rooms[$pi]);)*
            }
        }
        tuples!(@ [$(($b $bi))* ($t $i)] $(($p $x $w $pi))*);
    };
}
for_tuples!(tuples from 2);
