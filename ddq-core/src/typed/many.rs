//! The inputs of a variadic port.

use std::iter::Copied;
use std::slice::Iter;

/// As an operator's last input: any number of further inputs of type `T`, all borrowed.
///
/// ```
/// use ddq_core::{Many, ddq, ddq_op};
///
/// #[ddq_op]
/// fn total(all: Many<i32>) -> i32 {
///     all.iter().sum()
/// }
///
/// assert_eq!(ddq! { [sum] < newop  [sum] < total < [1 2 3] }.run(())?, 6);
/// assert_eq!(total(Many::new(&[&1, &2])), 3);
/// # Ok::<(), ddq_core::Error>(())
/// ```
pub struct Many<'a, T>(&'a [&'a T]);

impl<'a, T> Many<'a, T> {
    /// These inputs.
    pub fn new(inputs: &'a [&'a T]) -> Self {
        Self(inputs)
    }

    /// # Safety
    /// Each of `ports` is a `T` that may be borrowed for `'a`.
    #[inline]
    pub(super) unsafe fn of_ports(ports: &'a [*mut u8]) -> Self {
        // SAFETY: a reference to a sized type is laid out as a pointer, and these are valid ones.
        Self(unsafe { std::slice::from_raw_parts(ports.as_ptr().cast(), ports.len()) })
    }

    /// The inputs, in order.
    pub fn iter(&self) -> Copied<Iter<'a, &'a T>> {
        self.0.iter().copied()
    }
}

impl<T> Clone for Many<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Many<'_, T> {}

impl<'a, T> std::ops::Deref for Many<'a, T> {
    type Target = [&'a T];

    fn deref(&self) -> &[&'a T] {
        self.0
    }
}

impl<'a, T> IntoIterator for Many<'a, T> {
    type Item = &'a T;
    type IntoIter = Copied<Iter<'a, &'a T>>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<T: std::fmt::Debug> std::fmt::Debug for Many<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
