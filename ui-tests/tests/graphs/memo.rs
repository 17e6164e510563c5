//! `memo` on calls.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use ddq_core::{Builder, ErrorKind, Graph, Options, called, ddq, ddq_op};
use ddq_ops::{branch, collect, each};

use crate::{assert_load_error, run};

#[ddq_op]
fn fib() -> Graph<u32, u64> {
    ddq! {
        [r] < newop < [n]
        f := load_op(fib)  f.memo = TRUE
        [small large] < branch < [is_small n]  [is_small] < { |n: u32| n < 2 } < [n]
        [r] < { |n: u32| u64::from(n) } < [small]
        [a] < f < [m] < { |n: u32| n - 1 } < [large]
        [b] < f < [k] < { |n: u32| n - 2 } < [large]
        [r] < { |a: u64, b: u64| a.wrapping_add(b) } < [a b]
    }
}

#[test]
fn a_recursion_that_shares_its_calls_takes_linear_time() {
    assert_eq!(run(&fib(), 80), 23_416_728_348_467_685);
    let (deep, _) = (0..3000).fold((0, 1), |(a, b), _| (b, u64::wrapping_add(a, b)));
    assert_eq!(fib().run(3000).unwrap(), deep);
}

#[test]
fn equal_inputs_fire_once_in_each_run() {
    let seen = &Mutex::new(Vec::new());
    let shout = ddq! {
        [loud long] < newop < [word]
        [long] < { #[filter_map] |word: &str| (word.len() > 1).then_some(word.len()) } < [word]
        [loud] < { |word: String| { seen.lock().unwrap().push(word.clone()); word + "!" } } < [word]
    };
    let graph = ddq! {
        [all lengths] < newop < [words]
        [loud long] < f < [word] < each < [words]
        f := { shout }  f.memo = TRUE  f.capacity = 4
        [all] < collect < [loud]  [lengths] < collect < [long]
    };
    for threads in [1, 4] {
        let words = ["a", "bb", "a", "a", "bb"].map(String::from);
        let (all, lengths) = graph
            .run_with(words, &Options::new().threads(threads))
            .unwrap();
        assert_eq!(all, ["a!", "bb!", "a!", "a!", "bb!"]);
        assert_eq!(lengths, [2, 2]);
        let mut seen = std::mem::take(&mut *seen.lock().unwrap());
        seen.sort();
        assert_eq!(seen, ["a", "bb"]);
    }
}

#[ddq_op]
fn round_and_round() -> Graph<u8, u8> {
    ddq! {
        [r] < newop < [n]
        [r] < f < [m] < { |n: u8| (n + 1) % 3 } < [n]
        f := load_op(round_and_round)  f.memo = TRUE
    }
}

#[test]
fn a_cycle_is_an_error() {
    let error = round_and_round().run(0).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Operator);
    assert!(error.to_string().contains("form a cycle"), "{error}");
}

#[test]
fn a_failure_is_not_remembered() {
    let attempts = &AtomicU32::new(0);
    let flaky = ddq! {
        [y] < newop < [x]
        [y] < { |x: u8| -> Result<u8, &str> {
            if attempts.fetch_add(1, SeqCst) == 0 { Err("not yet") } else { Ok(x) }
        } } < [x]
    };
    let graph = ddq! {
        [all] < newop < [items]
        [all] < collect < [y] < f < [x] < each < [items]
        f := { flaky }  f.memo = TRUE  f.retry = 1  f.capacity = 3
    };
    assert_eq!(graph.run([5, 5, 5]).unwrap(), [5, 5, 5]);
    assert_eq!(attempts.load(SeqCst), 2);
}

#[test]
fn the_builder_has_it_too() {
    let firings = &AtomicU32::new(0);
    let count = ddq! { [y] < newop < [x]  [y] < { |_: u8| firings.fetch_add(1, SeqCst) } < [x] };
    let mut builder = Builder::new();
    let (x, a, b) = (builder.object(), builder.object(), builder.object());
    for y in [a, b] {
        builder
            .connect(called(&count), x, y)
            .memo::<(u8,), (u32,)>();
    }
    assert_eq!(builder.finish(x, (a, b)).run(1).unwrap(), (0, 0));
}

#[test]
fn only_a_call_can_have_it() {
    let graph = ddq! { [y] < newop  [y] < f < [1]  f = { |x: i32| x }  f.memo = TRUE };
    assert_load_error(&graph, "is not a call");
}
