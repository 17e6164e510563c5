//! The types that a buffer can hold.

use std::fmt::{Debug, Display};
use std::str::FromStr;

/// A type that a [`Buffer`](crate::Buffer) can hold: an integer of 8 to 64 bits, `f32` or `f64`.
pub trait Element: Number {}

// Other crates cannot name this, which seals `Element`.
pub trait Number:
    bytemuck::Pod + Default + Debug + Display + FromStr + PartialEq + Send + Sync
{
    const NAME: &str;

    /// An integer must be exact. A float is rounded.
    fn from_real(real: f64) -> Option<Self>;
    /// The same.
    fn to_real(self) -> Option<f64>;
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
    };
}

elements!(i8 false u8 false i16 false u16 false i32 false u32 false i64 false u64 false f32 true f64 true);
