//! Shared libraries: opening them, and the functions and types that they hold.

#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

mod blame;
#[cfg(target_os = "linux")]
mod crash;
mod function;
#[cfg_attr(not(target_os = "linux"), path = "dylib/absent.rs")]
pub(crate) mod library;
mod types;

pub(crate) use blame::Blame;
pub(crate) use function::{AGAIN, Call, DONE, Function, OK, READ_PARTIAL, WRITE_PARTIAL};
pub(crate) use types::{CType, HAS_ZERO, OpenType};
