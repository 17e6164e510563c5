//! The types that a buffer can hold.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use ddq_core::raw::ValueType;
use ddq_core::registry::Cloner;
use ddq_core::typed::support::Probe;

use super::Buffer;

/// A type that a [`Buffer`] can hold: an integer of 8 to 64 bits, `f32` or `f64`.
pub trait Element: Number {}

/// A [`Buffer`] of any [`Element`]. The operators are generic over this, so that their one type
/// parameter is that of a port.
pub trait AnyBuffer: Whole {}

impl<T: Element> AnyBuffer for Buffer<T> {}

// Other crates cannot name these two, which seals the two above.
pub trait Number:
    bytemuck::Pod + Default + Debug + Display + FromStr + PartialEq + Send + Sync
{
    const NAME: &str;

    /// An integer must be exact. A float is rounded.
    fn from_real(real: f64) -> Option<Self>;
    /// The same.
    fn to_real(self) -> Option<f64>;
}

pub trait Whole: From<Vec<Self::Element>> + Send + Sync + 'static {
    type Element: Element;

    fn get(&self) -> &Buffer<Self::Element>;
    fn get_mut(&mut self) -> &mut Buffer<Self::Element>;
}

impl<T: Element> Whole for Buffer<T> {
    type Element = T;

    fn get(&self) -> &Self {
        self
    }

    fn get_mut(&mut self) -> &mut Self {
        self
    }
}

macro_rules! elements {
    ($($t:ident $is_float:literal)*) => {
        $(
            impl Element for $t {}

            impl Number for $t {
                const NAME: &str = stringify!($t);

                fn from_real(real: f64) -> Option<Self> {
                    let own = real as Self;
                    ($is_float || (real.fract() == 0.0 && own as i128 == real as i128)).then_some(own)
                }

                fn to_real(self) -> Option<f64> {
                    let real = self as f64;
                    ($is_float || self as i128 == real as i128).then_some(real)
                }
            }
        )*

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
                pub type $t = crate::Buffer<std::primitive::$t>;
            )*
        }
    };
}

elements!(i8 false u8 false i16 false u16 false i32 false u32 false i64 false u64 false f32 true f64 true);
