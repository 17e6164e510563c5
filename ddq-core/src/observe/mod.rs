//! Seeing what a graph is and what its runs did.
//!
//! A [`Recorder`] counts and times the runs that it is given to. Its [`Recording`] displays as a
//! table, and writes a trace or an HTML report. A [`Diagram`] is a graph in DOT or Mermaid.
//!
//! A program that does none of this can be observed by setting `DDQ_STATS=1`, `DDQ_PROGRESS=1`,
//! `DDQ_TRACE=FILE` or `DDQ_REPORT=FILE`.

#[doc(hidden)]
pub mod analysis;
mod diagram;
mod environment;
mod excerpt;
pub(crate) mod progress;
mod ranks;
mod recorder;
mod recording;
mod report;
mod sketch;
mod stats;
pub(crate) mod text;
#[allow(missing_docs, reason = "exported only by `raw`")]
pub(crate) mod timeline;
pub(crate) mod trace;

pub use diagram::Diagram;
pub use recorder::Recorder;
pub use recording::Recording;

pub(crate) use environment::environment_recorder;
pub(crate) use progress::Progress;
pub(crate) use recorder::Session;
pub(crate) use recording::Recorded;
pub(crate) use sketch::{Operator, Sketch};
