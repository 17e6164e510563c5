//! The buffer types under the names that scripts give them.

use ddq_core::raw::ValueType;
use ddq_core::registry::Cloner;
use ddq_core::typed::support::Probe;

use super::contents::Buffer;

macro_rules! named {
    ($($t:ident)*) => {
        /// Each buffer type, with its path for `load_type` and its `Clone`.
        pub fn types() -> [(&'static str, ValueType, Option<Cloner>); 10] {
            [$((
                concat!("std/buffer/", stringify!($t)),
                ValueType::of::<Buffer<$t>>(),
                Probe::<Buffer<$t>>::CLONE,
            )),*]
        }

        /// `std/buffer/f32` and the others.
        pub mod aliases {
            $(
                #[doc = concat!("`std/buffer/", stringify!($t), "`")]
                #[allow(non_camel_case_types)]
                pub type $t = super::Buffer<std::primitive::$t>;
            )*
        }
    };
}

named!(i8 u8 i16 u16 i32 u32 i64 u64 f32 f64);
