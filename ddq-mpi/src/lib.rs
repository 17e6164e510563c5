//! Runs DDQ graphs across the ranks of an MPI job. Programs get it through the feature `mpi` of
//! `ddq` or of `ddq-script`.
//!
//! Every rank has the whole graph, and makes the same `plan` from it. A rank then rewrites the
//! graph into its own `part`: the operators that it schedules, and `operators` that stand for the
//! other ranks. The ordinary scheduler runs that part, so no rank applies the rules for another.
//!
//! - An edge between ranks is a channel with credit. Its sender is one more reader of the object,
//!   and its receiver is the writer of a copy.
//! - Operators that one scheduler must order, such as the users of a shared storage, are all
//!   scheduled on one rank. Each that belongs elsewhere has a proxy there, whose firings are requests.
//!   Pure calls are spread in the same way.
//! - What no rank can see alone is that a loop across ranks has ended, or the run, or that the run
//!   is deadlocked. Waves go down and up a tree of the ranks, and the `judge` reads what they bring.
//!
//! The `station` of a rank has the state of all three, and exchanges messages over the `wire`.

#![cfg(feature = "mpi")]
#![warn(missing_docs)]

mod chunk;
mod codec;
mod job;
mod judge;
mod message;
mod operators;
mod pace;
mod part;
mod plan;
mod ranks;
mod run;
mod station;
mod stored;
mod wire;

pub use ranks::Ranks;
pub use run::Traffic;

/// What `sendable!` and `ddq-script` build on. It may change in any release.
#[doc(hidden)]
pub mod raw {
    pub use crate::codec::{Codec, Sendable};
    pub use crate::job::{is_running, launched_rank};
    pub use crate::ranks::Work;
    pub use inventory::submit;
}
