use std::fmt::Debug;
use std::time::Duration;

use ddq_core::{Arguments, Builder, Error, Graph, Object, Options, ddq_op};
use ddq_ops::int;

/// Each way to run a graph. The timeout turns a hang into a failure.
pub fn settings() -> impl Iterator<Item = Options> {
    [(1, false), (1, true), (2, true), (8, true)]
        .into_iter()
        .map(|(threads, optimize)| {
            Options::new()
                .threads(threads)
                .optimize(optimize)
                .timeout(Duration::from_secs(60))
        })
}

#[track_caller]
pub fn assert_gives<A, R: PartialEq + Debug>(
    graph: &Graph<A, R>,
    arguments: impl Arguments<A> + Clone,
    expected: R,
) {
    for options in settings() {
        assert_eq!(
            graph.run_with(arguments.clone(), &options).unwrap(),
            expected,
            "{options:?}"
        );
    }
}

#[track_caller]
pub fn assert_fails<A, R: Debug>(
    graph: &Graph<A, R>,
    arguments: impl Arguments<A> + Clone,
    text: &str,
) -> Error {
    let errors = settings().map(|options| graph.run_with(arguments.clone(), &options).unwrap_err());
    let mut errors: Vec<_> = errors.collect();
    for error in &errors {
        assert!(error.to_string().contains(text), "{error}");
    }
    errors.remove(0)
}

#[ddq_op(at_end = |all| Some(std::mem::take(all)), writes_once)]
pub fn collect<T>(x: T, #[state] all: &mut Vec<T>) -> Option<Vec<T>> {
    all.push(x);
    None
}

pub fn range(b: &mut Builder, lo: i32, hi: i32) -> Object<i32> {
    let bounds = (b.constant(lo), b.constant(hi));
    b.add(int::range::op(), bounds)
}

/// The graph whose result is every value of `stream`.
pub fn all_of<T: Send + 'static>(mut b: Builder, stream: Object<T>) -> Graph<(), Vec<T>> {
    let all = b.add(collect::op(), stream);
    b.finish((), all)
}
