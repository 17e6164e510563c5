//! Recursion, and the errors that come out of it.

use std::sync::Arc;
use std::time::Duration;

use ddq_core::{ErrorKind, Graph, Options, ddq, ddq_op};

use crate::{fast, general};

#[ddq_op]
fn split(n: u32) -> (Option<u32>, Option<u32>, Option<u32>) {
    match n {
        0 | 1 => (Some(n), None, None),
        _ => (None, Some(n - 1), Some(n - 2)),
    }
}

#[ddq_op]
fn add(a: u32, b: u32) -> u32 {
    a + b
}

#[ddq_op]
fn fib() -> Graph<u32, u32> {
    ddq! {
        [r] < newop < [n]
        f := load_op(fib)
        [r n1 n2] < split < [n]
        [a] < f < [n1]
        [b] < f < [n2]
        [r] < add < [a b]
    }
}

/// Counts down to 0 from below 2^31, and otherwise fails at 2^31.
#[ddq_op]
fn step(n: u32) -> Result<(Option<u32>, Option<u32>), &'static str> {
    match n {
        0 => Ok((Some(0), None)),
        0x8000_0000 => Err("at the bottom"),
        _ => Ok((None, Some(n - 1))),
    }
}

#[ddq_op]
fn depth() -> Graph<u32, u32> {
    ddq! {
        [r] < newop < [n]
        f := load_op(depth)
        [r less] < step < [n]
        [below] < f < [less]
        [r] < add < [below 1]
    }
}

#[test]
fn recursion_gives_the_same_however_it_is_shared() {
    let graph = fib();
    for options in fast() {
        assert_eq!(graph.run_with(22, &options).unwrap(), 17711);
        let shaken = options.shake(Arc::default());
        assert_eq!(graph.run_with(18, &shaken).unwrap(), 2584);
    }
}

#[test]
fn a_million_calls_nest_on_a_default_stack() {
    let options = Options::new().threads(2);
    assert_eq!(depth().run_with(1_000_000, &options).unwrap(), 1_000_000);
}

#[test]
fn errors_are_worded_as_by_the_general_scheduler() {
    let missing: Graph<u32, u32> = ddq! {
        [r] < newop < [n]
        [_small big _less] < split < [n]
        [twice] < add < [big big]
        [r] < add < [twice n]
    };
    let cases = [
        (depth(), 0x8000_0005, ErrorKind::Operator),
        (depth(), 11, ErrorKind::Limit),
        (missing, 1, ErrorKind::MissingResult),
    ];
    for (graph, n, kind) in cases {
        let error = |options: Options| graph.run_with(n, &options.call_depth(10)).unwrap_err();
        for options in fast() {
            let found = error(options);
            assert_eq!(found.kind(), kind);
            assert_eq!(found.to_string(), error(general()).to_string());
        }
    }
    assert_eq!(
        depth()
            .run_with(10, &Options::new().call_depth(10))
            .unwrap(),
        10
    );
}

#[test]
fn a_timeout_stops_a_recursion_of_cheap_steps() {
    for options in fast() {
        let error = fib().run_with(46, &options.timeout(Duration::from_millis(20)));
        assert_eq!(error.unwrap_err().kind(), ErrorKind::TimedOut);
    }
}
