//! Turns a refusal of the ownership rule into a demand for `Copy`, worded for that refusal.

use super::Wire;
use crate::rules::Refusal;

/// What [`Facts::refusal`](super::Facts::refusal) says about an object.
pub struct Verdict<const REFUSAL: u8>;

pub(super) const ALLOWED: u8 = u8::MAX;

impl Verdict<ALLOWED> {
    pub fn on<T>(self, _: Wire<T>) {}
}

macro_rules! refusals {
    ($($refusal:ident: $message:literal, $label:literal;)*) => {$(
        #[diagnostic::on_unimplemented(
            message = $message,
            label = $label,
            note = "borrow it as `&T`, or copy it with `std/clone`"
        )]
        pub trait $refusal {}

        #[diagnostic::do_not_recommend]
        impl<T: Copy> $refusal for T {}

        impl Verdict<{ Refusal::$refusal as u8 }> {
                    pub fn on<T: $refusal>(self, _: Wire<T>) {}
        }
    )*};
}

refusals! {
    TwoTakers: "this object is taken by value more than once, and `{Self}` is not `Copy`",
        "only one reader may take it";
    TakenAndBorrowed: "one operator both takes and borrows this object, and `{Self}` is not `Copy`",
        "taken while it is borrowed";
    ConstantTakenRepeatedly:
        "this constant is taken by an operator that can fire again, and `{Self}` is not `Copy`",
        "it would be gone after the first firing";
    Lent: "this object is only lent to a run, and `{Self}` is not `Copy`",
        "a run can neither take nor change a `&` parameter or a value in braces";
    SharedStorage: "this object shares its storage and is taken by value, and `{Self}` is not `Copy`",
        "shared storage is never moved out";
}
