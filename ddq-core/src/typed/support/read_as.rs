//! A parameter `&U` reads an object that owns a `U`, or one that is a reference to a `U`.

use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

use super::access::{borrow, view, view_str};

/// In a list of ports: one that reads an object of type `T` as a `&U`. It is not `Send`, so it is
/// never taken for a value's type.
pub struct Via<T, U: ?Sized>(PhantomData<(*mut T, *mut U)>);

/// The type of an object that can be read as a `&U`.
///
/// # Safety
/// What `read` gives may be borrowed for as long as its `Lease` lasts.
#[diagnostic::on_unimplemented(
    message = "type conflict: an input is `{Self}`, but its port is `&{U}`",
    label = "expected `{U}` or a reference to it, found `{Self}`"
)]
pub unsafe trait ReadAs<U: ?Sized> {
    /// Has the lifetime of the `U`, given that of the port.
    type Lease<'port>;

    /// # Safety
    /// The port is an input of this type that is borrowed, or viewed if `U` is a slice or `str`.
    unsafe fn read(ports: &[*mut u8], index: usize) -> *const U;
}

macro_rules! owners {
    ($([$($generics:tt)*] $owner:ty => $target:ty, $read:path;)*) => {$(
        // SAFETY: an owner holds its target for as long as it is borrowed.
        #[diagnostic::do_not_recommend]
        unsafe impl<$($generics)*> ReadAs<$target> for $owner {
            type Lease<'port> = &'port ();

            #[inline(always)]
            unsafe fn read(ports: &[*mut u8], index: usize) -> *const $target {
                // SAFETY: the caller vouches for the port.
                let target: &$target = unsafe { $read(ports, index) };
                target
            }
        }
    )*};
}

owners! {
    [T] T => T, borrow::<Self>;
    [T] Vec<T> => [T], view::<T>;
    [] String => str, view_str;
    [] PathBuf => Path, borrow::<Self>;
    [U: ?Sized] Box<U> => U, borrow::<Self>;
    [U: ?Sized] std::sync::Arc<U> => U, borrow::<Self>;
    [U: ?Sized] &mut U => U, borrow::<Self>;
}

/// What is borrowed, and the type that usually owns it.
pub trait Owner {
    /// That type.
    type Owned;
}

impl<T> Owner for T {
    type Owned = T;
}

impl<T> Owner for [T] {
    type Owned = Vec<T>;
}

impl Owner for str {
    type Owned = String;
}

impl Owner for Path {
    type Owned = PathBuf;
}

/// The `U` for one firing.
///
/// # Safety
/// As for [`ReadAs::read`].
#[inline(always)]
pub unsafe fn read_as<T: ReadAs<U>, U: ?Sized>(ports: &[*mut u8], index: usize) -> &U {
    // SAFETY: no lease is shorter than the port's.
    unsafe { &*T::read(ports, index) }
}

/// The type of an object that refers to a `U` that lasts for `'a`.
#[diagnostic::on_unimplemented(
    message = "this operator passes on a borrow of its input, so it needs a `&{U}`, but the input is `{Self}`",
    label = "an owned value does not outlive its readers",
    note = "give the graph a reference, as in `graph.run(&text)` with a parameter that has no `&`, or return an owned value"
)]
pub trait Refers<'a, U: ?Sized>: Copy {
    /// That `U`.
    fn target(self) -> &'a U;
}

macro_rules! references {
    ($([$($generics:tt)*] $referent:ty => $target:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<'a, 'b: 'a, $($generics)*> Refers<'a, $target> for &'b $referent {
            #[inline(always)]
            fn target(self) -> &'a $target {
                self
            }
        }

        // SAFETY: the target lasts as long as the reference says.
        #[diagnostic::do_not_recommend]
        unsafe impl<'b, $($generics)*> ReadAs<$target> for &'b $referent {
            type Lease<'port> = &'b ();

            #[inline(always)]
            unsafe fn read(ports: &[*mut u8], index: usize) -> *const $target {
                // SAFETY: the caller vouches for the port.
                let reference = *unsafe { borrow::<Self>(ports, index) };
                Refers::<$target>::target(reference)
            }
        }
    )*};
}

references! {
    [U: ?Sized] U => U;
    [U: ?Sized] &U => U;
    [T] Vec<T> => [T];
    [T, const N: usize] [T; N] => [T];
    [] String => str;
    [] PathBuf => Path;
}

/// An input that a generator has taken, and that stays where it is while the iterator borrows it.
/// A `Box` would claim to be the only way to the value whenever it moved.
pub struct Kept<T>(NonNull<T>);

// SAFETY: it owns a `T`, as a `Box` does.
unsafe impl<T: Send> Send for Kept<T> {}

impl<T> Kept<T> {
    /// Keeps `value`.
    #[inline]
    pub fn new(value: T) -> Self {
        Self(NonNull::from(Box::leak(Box::new(value))))
    }

    /// # Safety
    /// The borrow is not used once this has been dropped.
    #[inline]
    pub unsafe fn read<'a, U: ?Sized>(&self) -> &'a U
    where
        T: ReadAs<U>,
    {
        // SAFETY: it is a `T`. Those that a port may tag are aligned, so it is not taken for tagged.
        unsafe { &*T::read(&[self.0.as_ptr().cast()], 0) }
    }
}

impl<T> Drop for Kept<T> {
    fn drop(&mut self) {
        // SAFETY: it came from a `Box`.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

/// An iterator, and the inputs that it borrows. They are dropped in that order.
pub struct Holding<I, Inputs>(pub I, pub Inputs);

impl<I: Iterator, Inputs> Iterator for Holding<I, Inputs> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        self.0.next()
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}
