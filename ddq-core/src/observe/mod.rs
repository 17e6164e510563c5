//! Seeing what a graph is and what its runs did.
//!
//! A [`Recorder`] counts and times the runs that it is given to. Its [`Recording`] displays as a
//! table, and writes a trace or an HTML report.

#![allow(dead_code, unused_imports)]

mod environment;
mod progress;
mod recorder;
mod recording;
mod sketch;
mod timeline;

pub use recorder::Recorder;
pub use recording::Recording;

pub(crate) use environment::recorder_for;
pub(crate) use progress::Progress;
pub(crate) use recorder::Ledger;
pub(crate) use recording::{End, Wait};
pub(crate) use sketch::Sketch;
pub(crate) use timeline::Lane;
