#![doc = include_str!("guide.md")]
#![warn(missing_docs)]

#[doc(hidden)]
pub use ddq_core as __core;
#[doc(inline)]
pub use ddq_core::*;
#[doc(inline)]
pub use ddq_macros::{facade_ddq as ddq, facade_ddq_op as ddq_op};
#[cfg(feature = "mpi")]
#[doc(inline)]
pub use ddq_mpi::{Ranks, Traffic, sendable};

/// The standard operators. A script's `std/int/add` is [`int::add()`](ops::int::add()) here, and so on.
pub mod ops {
    #[doc(inline)]
    pub use ddq_ops::*;
}

/// The macros need no other crate to be a dependency.
///
/// ```
/// extern crate core as ddq_core;
/// extern crate core as ddq_ops;
///
/// #[ddq::ddq_op(pure)]
/// fn length(text: &str, context: &ddq::Context) -> i32 {
///     assert!(!context.is_ending());
///     text.len() as i32
/// }
///
/// fn main() {
///     let graph = ddq::ddq! {
///         [y] < newop < [text]
///         [y] < { |x| x + 1 } < [sum] < load_op(std/int/add) < [n 2]
///         [n] < length < [text]
///     };
///     assert_eq!(graph.run("four").unwrap(), 7);
/// }
/// ```
#[cfg(doctest)]
struct StandsAlone;
