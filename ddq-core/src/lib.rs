//! DDQ is a dataflow language, `[out] < op < [in]`, whose graphs run on all cores.
//!
//! [`ddq_op`] makes a function an operator. [`ddq!`] connects operators through named objects, and
//! gives a [`Graph`] whose types rustc has checked. Data flows from right to left:
//!
//! ```
//! use ddq_core::{ddq, ddq_op};
//!
//! #[ddq_op]
//! fn numbers(n: i64) -> impl Iterator<Item = i64> { 0..n }
//!
//! #[ddq_op(pure)]
//! fn square(x: i64) -> i64 { x * x }
//!
//! #[ddq_op]
//! fn total(x: i64, #[state] sum: &mut i64) -> i64 { *sum += x; *sum }
//!
//! let graph = ddq! {
//!     [sum] < newop < [n]
//!     [sum] < total < [y] < square < [x] < numbers < [n]
//! };
//! assert_eq!(graph.run(4)?, 14);
//! # Ok::<(), ddq_core::Error>(())
//! ```
//!
//! The lists of `newop` are the graph's results and parameters. An operator fires when each input
//! has a new value and each output has room, so the stages overlap and memory stays bounded. Values
//! are moved or borrowed, and never cloned unasked. When no operator can fire again, the run gives
//! the last value of each result; a failure, a panic or a deadlock gives an [`Error`].
//!
//! | To | Use |
//! |---|---|
//! | run a graph | [`Graph::run`], or [`Graph::run_with`] and [`Options`] |
//! | read a result as a stream, or await it | [`Graph::values`], [`Graph::start`] |
//! | stop a run | [`Cancel`], [`Options::timeout`] |
//! | make a graph whose shape is known only at run time | [`Builder`] |
//! | see what a run did, and what limits it | [`observe`], [`analysis`] |
//!
//! The crate `ddq-ops` has the standard operators, and `ddq-script` loads `.ddq` files and C
//! operators at run time.

#![warn(missing_docs)]

pub mod analysis;
mod backlog;
mod check;
mod clock;
#[allow(missing_docs, reason = "exported only by `raw`")]
mod draft;
#[allow(missing_docs, reason = "exported only by `raw`")]
mod effects;
mod engine;
mod error;
#[doc(hidden)]
pub mod export;
mod failure;
mod hazards;
mod kernel;
pub mod observe;
mod optimize;
mod options;
#[allow(missing_docs, reason = "exported only by `raw`")]
mod origin;
mod pages;
mod part;
mod plan;
mod pool;
mod program;
#[doc(hidden)]
pub mod registry;
#[allow(missing_docs, reason = "exported only by `raw`")]
mod rules;
#[allow(missing_docs, reason = "exported only by `raw`")]
mod shake;
mod signal;
#[allow(missing_docs, reason = "exported only by `raw`")]
mod signature;
mod spare;
mod straight;
#[allow(missing_docs, reason = "exported only by `raw`")]
mod survey;
mod sweep;
mod sync;
mod table;
#[doc(hidden)]
pub mod typed;
#[allow(missing_docs, reason = "exported only by `raw`")]
mod union_find;
mod value;

pub use ddq_macros::{ddq, ddq_op};
pub use error::{Error, ErrorKind};
pub use kernel::Context;
pub use options::{Cancel, Options};
#[doc(inline)]
pub use typed::{
    Arguments, Borrowed, Builder, Called, Connects, Fallible, Flow, Graph, Instance, IntoOp, Many,
    Object, Op, Ref, Running, Terminals, Values, called,
};

/// The untyped layer under the macros and `ddq-script`. It may change in any release.
#[doc(hidden)]
pub mod raw {
    pub use crate::backlog::Backlog;
    #[cfg(ddq_loom)]
    pub use crate::clock::model::ring_next_alarm;
    pub use crate::draft::{Callee, CalleeKey, Draft, NodeId, ObjectId, Ports, Whence};
    pub use crate::effects::{Effect, EffectKind, Effects, Speculation, Target};
    pub use crate::engine::{
        Arrival, Elsewhere, Idle, Remote, Returned, Trip, next_firing_is_prompt,
    };
    pub use crate::error::{Cause, Problem, catch};
    pub use crate::failure::with_sources;
    pub use crate::kernel::{Kernel, Outcome};
    pub use crate::observe::file::{WholeFile, check_writable, write_whole};
    pub use crate::origin::{Origin, Text};
    pub use crate::program::Program;
    pub use crate::shake::Shake;
    pub use crate::signature::{Access, Fill, Input, Output, Placement, Signature};
    pub use crate::survey::{Runs, Survey, Surveyed};
    pub use crate::sweep::{Fused, Sweep, Turn};
    pub use crate::union_find::UnionFind;
    pub use crate::value::{Value, ValueType};

    /// The rules that need signatures, callable at compile time.
    pub mod rules {
        pub use crate::rules::*;
    }
}
