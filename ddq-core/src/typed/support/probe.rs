//! Finding out what a written type implements.
//!
//! `Probe::<T>::X` is the inherent item if `T` meets its bounds, and otherwise that of [`Unknown`].

use std::marker::PhantomData;

use crate::registry::{Cloner, Described, PortType};
use crate::typed::value_type;

/// Asks about the type `T`.
pub struct Probe<T>(PhantomData<T>);

/// The answers for a type that is not known to implement anything.
pub trait Unknown<T> {
    /// Whether it is `Copy`.
    const COPY: bool = false;
    /// How to clone it.
    const CLONE: Option<Cloner> = None;

    /// Its default.
    fn default_value() -> Option<T> {
        None
    }

    /// Compiles unless it is a `Result`.
    fn refuse_result() {}
}

impl<T> Unknown<T> for Probe<T> {}

impl<T: Copy> Probe<T> {
    /// It is.
    pub const COPY: bool = true;
}

impl<T: Clone + Sync> Probe<T> {
    /// By its `Clone`.
    pub const CLONE: Option<Cloner> = Some(clone::<T>);
}

unsafe fn clone<T: Clone>(from: *const u8, to: *mut u8) {
    // SAFETY: a `Cloner` is given a `T` and room for one.
    unsafe { to.cast::<T>().write((*from.cast::<T>()).clone()) }
}

impl<T: Default> Probe<T> {
    /// It has one.
    pub fn default_value() -> Option<T> {
        Some(T::default())
    }
}

/// Nothing implements this.
#[diagnostic::on_unimplemented(
    message = "this output is a `Result`, which would be passed on as a value and not fail the run",
    label = "this is `{Self}`",
    note = "write `Result<T, E>` outermost, or say `#[ddq_op(fallible)]` for an alias of it; `#[ddq_op(value)]` makes the whole return type one value"
)]
pub trait NotAResult {}

impl<T, E> Probe<Result<T, E>> {
    /// Never compiles.
    pub fn refuse_result()
    where
        Result<T, E>: NotAResult,
    {
    }
}

/// A port of type `T`, or of the operator's type parameter if it is `variable`.
///
/// # Safety
/// `copy` and `clone` are what [`Probe`] says of `T`.
pub unsafe fn describe<T: Send>(variable: bool, copy: bool, clone: Option<Cloner>) -> Described {
    let mut ty = value_type::<T>();
    ty.copy |= copy;
    Described {
        ty: if variable {
            PortType::Variable
        } else {
            PortType::Is(ty)
        },
        clone,
    }
}

/// The same, for a port that is borrowed.
///
/// # Safety
/// As for [`describe`].
pub unsafe fn describe_borrowed<T: Send + Sync>(
    variable: bool,
    copy: bool,
    clone: Option<Cloner>,
) -> Described {
    // SAFETY: the contract is the same.
    unsafe { describe::<T>(variable, copy, clone) }
}

/// The types alone.
pub fn port_types(ports: &[Described]) -> Vec<PortType> {
    ports.iter().map(|port| port.ty).collect()
}
