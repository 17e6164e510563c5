//! The lists of types that a `memo` call can have.

use std::hash::Hash;

use crate::operator::memo::Memoable;

/// A tuple of types that are `Clone + Eq + Hash + Sync`.
#[diagnostic::on_unimplemented(
    message = "`memo` cannot compare the inputs `{Self}`",
    note = "each must be `Clone + Eq + Hash + Sync`; pass a float as its bits"
)]
pub trait MemoInputs {
    #[doc(hidden)]
    fn types() -> Vec<Memoable>;
}

/// A tuple of types that are `Clone + Sync`.
#[diagnostic::on_unimplemented(
    message = "`memo` cannot copy the results `{Self}`",
    note = "each must be `Clone + Sync`; an `Arc` is"
)]
pub trait MemoResults {
    #[doc(hidden)]
    fn types() -> Vec<Memoable>;
}

macro_rules! lists {
    ($n:tt; $(($t:ident $_u:ident $_v:ident $_i:tt))*) => {
        #[diagnostic::do_not_recommend]
        impl<$($t: Clone + Eq + Hash + Send + Sync),*> MemoInputs for ($($t,)*) {
            fn types() -> Vec<Memoable> {
                vec![$(Memoable::input::<$t>()),*]
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($t: Clone + Send + Sync),*> MemoResults for ($($t,)*) {
            fn types() -> Vec<Memoable> {
                vec![$(Memoable::result::<$t>()),*]
            }
        }
    };
}
for_tuples!(lists from 0);
