//! Choices that are put off until all other types are known, even those that a later `run` gives.
//!
//! `D` is the type of an integer literal. Each choice has two impls: the preferred one for `i32`,
//! and one that always applies for `u8`. If the first is ruled out, `D` becomes `u8`. Otherwise
//! both stay possible to the end of the user's function, where the literal falls back to `i32`.

use std::marker::PhantomData;

pub struct Late<D>(PhantomData<D>);

/// Makes `T` the type `Natural` if nothing else decides it.
pub trait Defaults<T, Natural> {}

impl<Natural> Defaults<Natural, Natural> for Late<i32> {}
impl<T, Natural> Defaults<T, Natural> for Late<u8> {}

/// Finds out whether `T` is `Copy`.
pub trait Detects<T> {}

impl<T: Copy> Detects<T> for Late<i32> {}
impl<T> Detects<T> for Late<u8> {}

impl<D> Late<D> {
    /// Whether the preferred impl was chosen. Asking needs no bound, which matters because rustc
    /// looks at each open bound again at every later expression.
    pub(super) const PREFERRED: bool = size_of::<D>() == size_of::<i32>();
}
