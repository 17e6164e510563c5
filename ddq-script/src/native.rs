//! Operators from shared libraries.
//!
//! `operator` links one, and `processors` says where it runs. `kernel` fires it, here or through
//! `fork`, on the pointers that `port` makes. A function that has `parameters` is `plain` instead,
//! and is called through `abi`. Only a loader on which `allow_native` was called gets that far, and
//! that call vouches for all the C code here.

#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

mod abi;
#[cfg(feature = "mpi")]
mod codec;
#[cfg_attr(not(target_os = "linux"), path = "native/absent.rs")]
mod fork;
mod kernel;
mod operator;
mod plain;
mod port;
mod processors;
mod settings;

#[cfg(feature = "mpi")]
pub(crate) use codec::codec;
pub(crate) use operator::link;
pub(crate) use processors::{Host, Unknown};
