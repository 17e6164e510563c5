//! Graphs that compile, and what they do.

#![deny(warnings)]
#![deny(unsafe_code)]

mod borrowing;
mod closures;
mod composites;
mod effects;
mod failures;
mod families;
mod fusion;
mod futures;
mod intent;
mod memo;
mod parts;
mod programs;
mod rust;
mod states;
mod syntax;
mod toolkit;

use std::fmt::Debug;

use ddq_core::{Arguments, ErrorKind, Graph, Options};

/// The result, which must be the same at 1, 2 and 8 threads, optimised or not.
#[track_caller]
fn run<A, R: PartialEq + Debug, S>(
    graph: &Graph<A, R, S>,
    arguments: impl Arguments<A> + Clone,
) -> R {
    let first = graph.run(arguments.clone()).unwrap();
    for (threads, optimize) in [1, 2, 8].into_iter().flat_map(|n| [(n, true), (n, false)]) {
        let options = Options::new().threads(threads).optimize(optimize);
        let other = graph.run_with(arguments.clone(), &options).unwrap();
        assert_eq!(other, first, "with {options:?}");
    }
    first
}

#[track_caller]
fn assert_load_error<A, R, S>(graph: &Graph<A, R, S>, words: &str) {
    let error = graph.check().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Load);
    assert!(error.to_string().contains(words), "{error}");
}
