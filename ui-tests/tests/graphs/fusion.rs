//! Compiled regions give the values of the graph as written.

use std::backtrace::Backtrace;
use std::sync::atomic::{AtomicIsize, Ordering};

use ddq_core::{ErrorKind, Graph, Many, Options, ddq, ddq_op};

use crate::run;

/// A value that is not `Copy`, and counts how many of it exist.
struct Boxed(Box<u64>);

static BOXES: AtomicIsize = AtomicIsize::new(0);

impl Drop for Boxed {
    fn drop(&mut self) {
        BOXES.fetch_sub(1, Ordering::Relaxed);
    }
}

#[ddq_op]
fn source(n: u64) -> impl Iterator<Item = u64> {
    0..n
}

#[ddq_op(pure)]
fn mix(a: u64, b: u64) -> u64 {
    (a ^ (a >> 29))
        .wrapping_mul(0xBF58_476D_1CE4_E5B9)
        .wrapping_add(b)
}

#[ddq_op]
fn running(x: u64, #[state] all: &mut u64) -> u64 {
    *all = mix(*all, x);
    *all
}

#[ddq_op]
fn often(x: u64) -> bool {
    mix(x, 0) >> 60 != 3
}

#[ddq_op]
fn few(x: u64) -> impl Iterator<Item = u64> {
    (0..x % 3).map(move |i| mix(x, i))
}

#[ddq_op]
fn boxed(x: u64) -> Boxed {
    BOXES.fetch_add(1, Ordering::Relaxed);
    Boxed(Box::new(x))
}

#[ddq_op]
fn stir(x: &mut Boxed) {
    *x.0 = mix(*x.0, 1);
}

#[ddq_op]
fn peek(x: &Boxed) -> u64 {
    !*x.0
}

#[ddq_op]
fn unbox(x: Boxed) -> u64 {
    *x.0
}

#[ddq_op(at_end = finished, writes_once)]
fn digest(x: u64, #[state] all: &mut u64) -> Option<u64> {
    *all = mix(*all, x).wrapping_add(1);
    None
}

fn finished(all: &mut u64) -> Option<u64> {
    Some(*all)
}

#[ddq_op]
fn gather(digests: Many<u64>) -> Vec<u64> {
    digests.into_iter().copied().collect()
}

#[test]
fn random_graphs_agree_with_themselves_as_written_and_drop_each_value_once() {
    let graphs: [Graph<u64, Vec<u64>>; _] = include!(concat!(env!("OUT_DIR"), "/random.rs"));
    for graph in &graphs {
        assert!(run(graph, 2000).iter().all(|&digest| digest != 0));
        assert_eq!(BOXES.load(Ordering::Relaxed), 0);
    }

    let failing = ddq! {
        [y] < newop < [n]
        [y] < digest < [b] < unbox < [checked] < { |x: Boxed| { assert!(*x.0 < 1500); x } } < [a]
        [a] < boxed < [x] < source < [n]
    };
    let error = failing
        .run_with(2000, &Options::new().threads(1))
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Operator);
    assert!(error.to_string().contains("`closure`"), "{error}");
    assert_eq!(BOXES.load(Ordering::Relaxed), 0);
}

#[test]
fn a_loop_runs_compiled_code_unless_the_graph_is_run_as_written() {
    #[ddq_op]
    fn is_compiled(x: u64, #[state] seen: &mut bool) -> bool {
        if x % 1000 == 999 && !*seen {
            *seen = Backtrace::force_capture().to_string().contains("wiring");
        }
        *seen
    }
    let graph = ddq! {
        [seen] < newop < [n]
        x = 0  x.consumable = TRUE
        [seen] < is_compiled < [x]
        [x] < { #[filter_map] |x: u64, n: u64| (x < n).then_some(x + 1) } < [y n]
        [y] < { |x: u64| x } < [x]
    };
    let options = Options::new().threads(1);
    assert!(graph.run_with(20_000, &options).unwrap());
    assert!(!graph.run_with(2_000, &options.optimize(false)).unwrap());
}
