//! Containers and synchronisation that know nothing of graphs.

mod barrier;
pub(crate) mod biased;
pub(crate) mod file;
pub(crate) mod intern;
pub(crate) mod pages;
pub(crate) mod sync;
pub(crate) mod table;
pub(crate) mod task;
pub(crate) mod timer;
#[allow(missing_docs, reason = "exported only by `raw`")]
pub(crate) mod union_find;
