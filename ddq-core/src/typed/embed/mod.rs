//! Runs that go on beside their caller.
//!
//! Their handles can be leaked, so they own their arguments. `A: Send` says so, since a
//! [`Ref`](super::Ref) is not `Send`.

mod outlet;
mod running;
mod streaming;
mod values;

pub use running::Running;
pub use streaming::Streaming;
pub use values::Values;
