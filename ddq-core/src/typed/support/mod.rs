//! What the code that `#[ddq_op]` writes calls.

mod access;
mod function;
mod opaque;
mod probe;
mod scratch;

pub use access::*;
pub use function::{Function, OperatorError, advance, fail};
pub use inventory;
pub use opaque::{Opaque, adapt};
pub use probe::{Probe, Unknown, describe, describe_borrowed, port_types};
pub use scratch::Scratch;

pub use crate::operator::kernel::Outcome;
