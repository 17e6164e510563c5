//! Reading and writing ports. Each function does one row of the table on `Kernel`.
//!
//! A borrow has the lifetime of `ports`, which a kernel has for one firing only.

use std::ops::Range;

use crate::operator::kernel::Context;
use crate::typed::Many;

/// A lent slice, as a `View` port finds it behind a pointer whose low bit is set.
pub(crate) type Slice = (*const u8, usize);

#[inline(always)]
unsafe fn port<T>(ports: &[*mut u8], index: usize) -> *mut T {
    // SAFETY: each caller's contract says that there is such a port.
    unsafe { ports.get_unchecked(index).cast() }
}

/// # Safety
/// The port is a `Take` input of type `T`, not yet read.
#[inline(always)]
pub unsafe fn take<T>(ports: &[*mut u8], index: usize) -> T {
    // SAFETY: the caller says so.
    unsafe { port::<T>(ports, index).read() }
}

/// # Safety
/// The port is a `Borrow` input of type `T`.
#[inline(always)]
pub unsafe fn borrow<T>(ports: &[*mut u8], index: usize) -> &T {
    // SAFETY: the caller says so.
    unsafe { &*port(ports, index) }
}

/// # Safety
/// The ports are `Borrow` inputs of type `T`.
#[inline(always)]
pub unsafe fn many<T>(ports: &[*mut u8], range: Range<usize>) -> Many<'_, T> {
    // SAFETY: the caller says so.
    unsafe { Many::of_ports(ports.get_unchecked(range)) }
}

/// # Safety
/// The port is a `View` input of type `Vec<T>`.
#[inline(always)]
pub unsafe fn view<T>(ports: &[*mut u8], index: usize) -> &[T] {
    // SAFETY: it is a lent slice of `T` if it is tagged, and otherwise the owner.
    unsafe { lent(ports, index).unwrap_or_else(|| borrow::<Vec<T>>(ports, index)) }
}

/// # Safety
/// The port is a `View` input of type `String`.
#[inline(always)]
pub unsafe fn view_str(ports: &[*mut u8], index: usize) -> &str {
    // SAFETY: it is a lent `str` if it is tagged, and otherwise the owner.
    unsafe {
        match lent(ports, index) {
            Some(bytes) => std::str::from_utf8_unchecked(bytes),
            None => borrow::<String>(ports, index),
        }
    }
}

#[inline(always)]
unsafe fn lent<T>(ports: &[*mut u8], index: usize) -> Option<&[T]> {
    // SAFETY: a tagged pointer is to the parts of a slice that outlives the run.
    unsafe {
        let port = port::<u8>(ports, index);
        (port.addr() & 1 == 1).then(|| {
            let (start, length) = port.sub(1).cast::<Slice>().read();
            std::slice::from_raw_parts(start.cast(), length)
        })
    }
}

/// # Safety
/// The two ports are an `InPlace` pair of type `T`, and every `Take` input has been read.
#[inline(always)]
#[expect(clippy::mut_from_ref, reason = "`ports` only lends its lifetime")]
pub unsafe fn in_place<T>(ports: &[*mut u8], input: usize, output: usize) -> &mut T {
    // SAFETY: only this firing uses either port.
    unsafe { &mut *arrive(ports, input, output) }
}

/// The elements of the part that `context` has, or else all.
///
/// # Safety
/// As for [`in_place`] with `Vec<T>`, but other firings may have other parts.
#[inline(always)]
#[expect(clippy::mut_from_ref, reason = "`ports` only lends its lifetime")]
pub unsafe fn in_part<'a, T>(
    ports: &'a [*mut u8],
    input: usize,
    output: usize,
    context: &mut Context,
) -> &'a mut [T] {
    // SAFETY: those firings only read the vector's own three words, as this one does, and have other
    // elements. The duplicate is never dropped, and `as_mut_ptr` makes no reference to the elements.
    unsafe {
        let Some(part) = context.part else {
            return in_place::<Vec<T>>(ports, input, output);
        };
        let mut vector = std::mem::ManuallyDrop::new(arrive::<Vec<T>>(ports, input, output).read());
        let range = part.of(vector.len());
        context.offset = range.start;
        std::slice::from_raw_parts_mut(vector.as_mut_ptr().add(range.start), range.len())
    }
}

/// Moves an in-place value to its output, unless it is there.
#[inline(always)]
unsafe fn arrive<T>(ports: &[*mut u8], input: usize, output: usize) -> *mut T {
    // SAFETY: the output is the input's place or empty room.
    unsafe {
        let (from, to) = (port::<T>(ports, input), port::<T>(ports, output));
        if from != to {
            to.copy_from_nonoverlapping(from, 1);
        }
        to
    }
}

/// # Safety
/// The port is a `Reuse` output of type `T`.
#[inline(always)]
#[expect(clippy::mut_from_ref, reason = "`ports` only lends its lifetime")]
pub unsafe fn reuse<T>(ports: &[*mut u8], index: usize) -> &mut T {
    // SAFETY: the caller says so.
    unsafe { &mut *port(ports, index) }
}

/// # Safety
/// The port is a `Fresh` output of type `T`, and nothing borrows an input any more.
#[inline(always)]
pub unsafe fn put<T>(ports: &[*mut u8], index: usize, value: T) {
    // SAFETY: the caller says so.
    unsafe { port::<T>(ports, index).write(value) }
}

/// Writes `value`, and says whether there was one.
///
/// # Safety
/// `room` is empty room for a `T`.
pub unsafe fn fill<T>(room: *mut u8, value: Option<T>) -> bool {
    // SAFETY: the caller says so.
    (value.map(|value| unsafe { room.cast::<T>().write(value) })).is_some()
}
