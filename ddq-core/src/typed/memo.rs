//! The lists of types that a `memo` call in a builder can have.

use std::hash::Hash;

use crate::operator::memo::Memoable;

/// A tuple of types that are `Clone + Eq + Hash + Sync`.
pub trait MemoInputs {
    #[doc(hidden)]
    fn types() -> Vec<Memoable>;
}

/// A tuple of types that are `Clone + Sync`.
pub trait MemoResults {
    #[doc(hidden)]
    fn types() -> Vec<Memoable>;
}

macro_rules! lists {
    ($n:tt; $(($t:ident $_u:ident $_v:ident $_i:tt))*) => {
        impl<$($t: Clone + Eq + Hash + Send + Sync),*> MemoInputs for ($($t,)*) {
            fn types() -> Vec<Memoable> {
                vec![$(Memoable::input::<$t>()),*]
            }
        }

        impl<$($t: Clone + Send + Sync),*> MemoResults for ($($t,)*) {
            fn types() -> Vec<Memoable> {
                vec![$(Memoable::result::<$t>()),*]
            }
        }
    };
}
for_tuples!(lists from 0);
