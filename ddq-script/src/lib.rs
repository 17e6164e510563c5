//! Loads and runs `.ddq` scripts.
//!
//! A script can use every `#[ddq_op]` that is linked into the program, so one line makes a crate
//! a script runner for its own operators, with the command line of `ddq-script`:
//!
//! ```no_run
//! #[ddq_core::ddq_op]
//! fn greet(name: &str) {
//!     println!("Hello, {name}!");
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     ddq_script::main()
//! }
//! ```
//!
//! [`Loader`] does the same from code:
//!
//! ```
//! let text = "newop < [n]  load_op(std/int/print) < [x] < load_op(std/int/range) < [0 n]";
//! let script = ddq_script::Loader::new().argument("n", "3").load_text("count.ddq", text)?;
//! script.run(&ddq_core::Options::new())?;
//! # Ok::<(), ddq_script::Error>(())
//! ```

#![warn(missing_docs)]

mod cli;
mod code;
mod dylib;
mod environment;
mod error;
mod intern;
mod launcher;
mod link;
mod lookup;
mod native;
pub mod processor;
#[cfg(feature = "mpi")]
mod ranks;
mod render;
mod script;
mod search;
mod typed;

// The standard operators register only if their crate is linked.
use ddq_ops as _;

pub use cli::{main, main_with};
#[cfg(feature = "mpi")]
pub use ddq_mpi::{Ranks, Traffic, sendable};
pub use error::Error;
pub use script::{Loader, Script};
pub use typed::Types;
