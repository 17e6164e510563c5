//! A graph as data, the rules that it must keep at load time, and the passes that rewrite it.

pub(crate) mod check;
pub(crate) mod deadlock;
#[allow(missing_docs, reason = "exported only by `raw`")]
pub(crate) mod draft;
pub(crate) mod flow;
pub(crate) mod hazards;
pub(crate) mod lower;
pub(crate) mod optimize;
pub(crate) mod part;
#[allow(missing_docs, reason = "exported only by `raw`")]
pub(crate) mod rules;
#[allow(missing_docs, reason = "exported only by `raw`")]
pub(crate) mod survey;
pub(crate) mod timing;
