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

mod base;
#[doc(hidden)]
pub mod export;
mod graph;
pub mod observe;
mod operator;
mod options;
mod plan;
mod program;
#[doc(hidden)]
pub mod registry;
mod runtime;
#[doc(hidden)]
pub mod typed;

pub use ddq_macros::{ddq, ddq_op};
pub use futures_core::Stream;
#[doc(inline)]
pub use observe::analysis;
pub use operator::cancel::Cancel;
pub use operator::error::{Error, ErrorKind};
pub use operator::kernel::{Context, Ending};
pub use options::Options;
#[doc(inline)]
pub use typed::{
    Arguments, Borrowed, Borrows, Builder, Called, Connects, Fallible, Flow, Graph, Instance,
    IntoOp, Many, Object, Op, Ref, Runner, Running, Streaming, Terminals, Values, called,
};

/// The untyped layer under the macros and `ddq-script`. It may change in any release.
#[doc(hidden)]
pub mod raw {
    pub use crate::base::file::{
        WholeFile, check_writable, discard_unfinished_files, open_in_place, replaced_by,
        write_whole,
    };
    pub use crate::base::intern::one as intern;
    pub use crate::base::pages::list as large_list;
    #[cfg(ddq_loom)]
    pub use crate::base::timer::model::ring_next_alarm;
    pub use crate::base::union_find::UnionFind;
    pub use crate::graph::check::MAX_QUEUE;
    pub use crate::graph::draft::{
        Callee, CalleeKey, Draft, NodeId, ObjectId, Ports, Setting, Whence,
    };
    pub use crate::graph::survey::{Edit, Runs, Survey, Surveyed};
    pub use crate::graph::timing::Timing;
    pub use crate::observe::progress::tally;
    pub use crate::operator::backlog::Backlog;
    pub use crate::operator::batch::Batch;
    pub use crate::operator::effects::{Effect, EffectKind, Effects, Speculation, Target};
    pub use crate::operator::error::{Cause, Problem, catch, with_sources};
    pub use crate::operator::kernel::{Firing, Kernel, Outcome};
    pub use crate::operator::memo::is_memo_scope;
    pub use crate::operator::origin::{Origin, Text};
    pub use crate::operator::remote::{
        Arrival, Frame, Idle, Remote, Returned, Trip, Waiting, next_firing_is_prompt,
    };
    pub use crate::operator::signature::{
        Access, Fill, Input, Output, Placement, Requirement, Signature,
    };
    pub use crate::operator::sweep::{Fused, Sweep, Turn};
    pub use crate::operator::value::{Value, ValueType};
    pub use crate::program::Program;
    pub use crate::runtime::Started;
    pub use crate::runtime::shake::Shake;
    pub use crate::typed::check_slices;

    /// The rules that need signatures, callable at compile time.
    pub mod rules {
        pub use crate::graph::rules::*;
    }
}
