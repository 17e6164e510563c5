//! What the code that `#[ddq_op]` writes calls.

mod access;
mod function;
mod futures;
mod opaque;
mod probe;
mod read_as;
mod scratch;

pub use access::*;
pub use ddq_macros::{an_operator_needs_the_ddq_op_attribute_or_braces, beside};
pub use function::{Finishes, Function, OperatorError, advance, call, close, fail, iterate, merge};
pub use futures::{Arguments, advance_stream, begun, firing, returning, streaming};
pub use inventory;
pub use opaque::{Opaque, adapt};
pub use probe::{Probe, Unknown, describe, describe_borrowed, port_types};
pub use read_as::{Holding, Kept, Owner, ReadAs, Refers, Via, read_as};
pub use scratch::Scratch;

pub use crate::operator::blocks::Splitter;
pub use crate::operator::kernel::Outcome;
