//! What an operator is to the rest of the crate: its signature, its code, its values and its errors.

pub(crate) mod backlog;
pub(crate) mod batch;
pub(crate) mod blocks;
pub(crate) mod cancel;
#[allow(missing_docs, reason = "exported only by `raw`")]
pub(crate) mod effects;
pub(crate) mod error;
pub(crate) mod fold;
pub(crate) mod kernel;
pub(crate) mod memo;
#[allow(missing_docs, reason = "exported only by `raw`")]
pub(crate) mod origin;
pub(crate) mod outbox;
pub(crate) mod part;
pub(crate) mod remote;
mod room;
pub(crate) mod scoped;
pub(crate) mod signal;
#[allow(missing_docs, reason = "exported only by `raw`")]
pub(crate) mod signature;
pub(crate) mod supervised;
pub(crate) mod sweep;
pub(crate) mod value;
