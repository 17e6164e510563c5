//! The standard operators of DDQ. The path `std/int/add` is [`int::add()`] here, and so on.
//!
//! Operators register for scripts only if their crate is linked, and a crate that a program never
//! names is not. One line links this one:
//!
//! ```
//! use ddq_ops as _;
//! ```

#![warn(missing_docs)]

mod any;
mod arithmetic;
pub mod bool;
mod budget;
pub mod buffer;
mod by_hand;
mod cloning;
mod decode;
mod feed;
pub mod file;
pub mod group;
#[doc(hidden)]
pub mod handle;
pub mod int;
pub mod long;
pub mod mem;
pub mod obj;
mod order;
mod output;
mod parse;
pub mod process;
mod publish;
mod reader;
pub mod real;
#[cfg(feature = "regex")]
pub mod regex;
mod source;
mod split;
pub mod stdin;
pub mod str;
mod stream;
pub mod table;
pub mod time;
pub mod types;
mod wait;

pub use any::{branch, count, filter, last, take};
pub use buffer::Buffer;
pub use cloning::clone;
pub use feed::{Items, each, each_async, receive};
pub use order::{maximum, minimum, sort, sort_by};
pub use publish::noop;
pub use split::{Tile, chunks_mut, tiles_mut};
pub use stream::{batch, collect, enumerate, flatten, group_by, join, window};
#[doc(hidden)]
pub use wait::STOP_SIGNAL;
