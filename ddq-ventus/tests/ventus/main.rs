//! The crate's integration tests, in one binary.

mod arbitrary;
mod arithmetic;
mod assembler;
mod cli;
mod corpus;
mod dumps;
mod elf;
mod extensions;
mod faults;
mod kernels;
mod support;
