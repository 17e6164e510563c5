//! The layer that CUDA and OpenCL share: when buffers move, and what waits for what.
//!
//! A device has three queues, for uploads, for kernels and for downloads. A firing only enqueues,
//! so while one item computes the next can upload and the last can download. The host waits when it
//! reads a buffer, when it is far ahead of the device, when the device's memory is full, and at the
//! end of a run.
//!
//! - [`driver`] is all that a back end must supply.
//! - [`timeline`] numbers the commands, and knows which have ended.
//! - [`memory`] keeps each buffer's copy, and moves some to the host when the device is full.
//! - [`open`] puts these two behind one lock, and offers them to buffers and kernels.

mod driver;
mod kernel;
mod memory;
mod open;
mod pinned;
#[cfg(test)]
mod simulation;
mod spares;
mod timeline;

pub(crate) use driver::{Bound, Driver, Fault};
pub(crate) use kernel::Loaded;
pub(crate) use open::Slot;
