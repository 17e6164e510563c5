//! The standard operators of DDQ. The path `std/int/add` is [`int::add()`] here, and so on.
//!
//! Operators register for scripts only if their crate is linked, and a crate that a program never
//! names is not. One line links this one:
//!
//! ```
//! use ddq_ops as _;
//! ```

mod any;
pub mod buffer;
mod cloning;
pub mod file;
#[doc(hidden)]
pub mod handle;
pub mod int;
pub mod mem;
pub mod obj;
mod output;
mod publish;
pub mod real;
pub mod str;
pub mod time;
pub mod types;

pub use any::{branch, filter, last, take};
pub use buffer::Buffer;
pub use cloning::clone;
pub use publish::noop;
