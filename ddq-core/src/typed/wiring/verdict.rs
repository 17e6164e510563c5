//! Turns a refusal of the ownership rule into a demand for `Copy`, worded for that refusal.
//!
//! The five are written out, because rustc would quote the whole of a macro in each error.

use super::Wire;
use crate::graph::rules::Refusal;

/// What [`Facts::refusal`](super::Facts::refusal) says about an object.
pub struct Verdict<const REFUSAL: u8>;

pub(super) const fn number(refusal: Option<Refusal>) -> u8 {
    match refusal {
        None => 0,
        Some(Refusal::TwoTakers) => 1,
        Some(Refusal::TakenAndBorrowed) => 2,
        Some(Refusal::ConstantTakenRepeatedly) => 3,
        Some(Refusal::Lent) => 4,
        Some(Refusal::SharedStorage) => 5,
    }
}

impl Verdict<0> {
    pub fn on<T>(self, _: Wire<T>) {}
}

#[diagnostic::on_unimplemented(
    message = "this object is taken by value more than once, and `{Self}` is not `Copy`",
    label = "only one reader may take it",
    note = "borrow it as `&T`, or copy it with `std/clone`"
)]
pub trait TwoTakers {}

#[diagnostic::do_not_recommend]
impl<T: Copy> TwoTakers for T {}

impl Verdict<1> {
    pub fn on<T: TwoTakers>(self, _: Wire<T>) {}
}

#[diagnostic::on_unimplemented(
    message = "one operator both takes and borrows this object, and `{Self}` is not `Copy`",
    label = "taken while it is borrowed",
    note = "borrow it as `&T`, or copy it with `std/clone`"
)]
pub trait TakenAndBorrowed {}

#[diagnostic::do_not_recommend]
impl<T: Copy> TakenAndBorrowed for T {}

impl Verdict<2> {
    pub fn on<T: TakenAndBorrowed>(self, _: Wire<T>) {}
}

#[diagnostic::on_unimplemented(
    message = "this constant is taken by an operator that can fire again, and `{Self}` is not `Copy`",
    label = "it would be gone after the first firing",
    note = "borrow it as `&T`, or copy it with `std/clone`"
)]
pub trait ConstantTakenRepeatedly {}

#[diagnostic::do_not_recommend]
impl<T: Copy> ConstantTakenRepeatedly for T {}

impl Verdict<3> {
    pub fn on<T: ConstantTakenRepeatedly>(self, _: Wire<T>) {}
}

#[diagnostic::on_unimplemented(
    message = "this object is only lent to a run, and `{Self}` is not `Copy`",
    label = "a run can neither take nor change a `&` parameter or a value in braces",
    note = "borrow it as `&T`, or copy it with `std/clone`"
)]
pub trait Lent {}

#[diagnostic::do_not_recommend]
impl<T: Copy> Lent for T {}

impl Verdict<4> {
    pub fn on<T: Lent>(self, _: Wire<T>) {}
}

#[diagnostic::on_unimplemented(
    message = "this object shares its storage and is taken by value, and `{Self}` is not `Copy`",
    label = "shared storage is never moved out",
    note = "borrow it as `&T`, or copy it with `std/clone`"
)]
pub trait SharedStorage {}

#[diagnostic::do_not_recommend]
impl<T: Copy> SharedStorage for T {}

impl Verdict<5> {
    pub fn on<T: SharedStorage>(self, _: Wire<T>) {}
}
