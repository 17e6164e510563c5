//! The larger examples, on small sizes.

#[cfg(feature = "faer")]
mod cholesky;
mod gzip;
mod lqcd;
#[cfg(unix)]
mod make;
mod nersc;
mod search;

use ddq_core::Options;

/// One thread, several, and several without optimisation.
fn schedules() -> [Options; 3] {
    let threads = |threads| Options::new().threads(threads);
    [threads(1), threads(3), threads(2).optimize(false)]
}

#[test]
fn the_manual_quotes_the_cholesky_graph() {
    let page = include_str!("../../../docs/examples.md");
    let quoted = page
        .split("```text")
        .nth(1)
        .and_then(|rest| rest.split("```").next());
    let squeezed = |text: &str| String::from_iter(text.split_whitespace());
    assert!(
        squeezed(include_str!("../../src/cholesky/mod.rs")).contains(&squeezed(quoted.unwrap()))
    );
}
