//! Operators and types from shared libraries.
//!
//! `operator` links one: `function` finds it in a `library`, `types` says what its pointers are to,
//! and `processors` where it runs. `kernel` fires it, here or through `fork`. A function that
//! has `parameters` is `plain` instead, and is called through `abi`. Only a loader on which
//! `allow_native` was called gets that far, and that call vouches for all the C code here.

#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

mod abi;
#[cfg(not(target_os = "linux"))]
mod absent;
mod blame;
#[cfg(target_os = "linux")]
mod crash;
#[cfg(target_os = "linux")]
mod fork;
mod function;
mod kernel;
#[cfg(target_os = "linux")]
mod library;
mod operator;
mod plain;
mod port;
mod processors;
mod settings;
mod types;

#[cfg(not(target_os = "linux"))]
use absent::{fork, library};
pub(crate) use operator::link;
pub(crate) use processors::{Host, Unknown};
pub(crate) use types::CType;
#[cfg(feature = "mpi")]
pub(crate) use types::OpenType;
