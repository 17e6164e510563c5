//! The crate's integration tests, in one binary.

mod arbitrary;
mod arithmetic;
mod assembler;
mod cli;
mod corpus;
mod faults;
mod files;
mod kernels;
mod support;
