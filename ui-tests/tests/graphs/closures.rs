//! Closures that skip, generate, fold and fail, and their properties.

use std::io;

use ddq_core::{Builder, ErrorKind, Flow, Graph, ddq};
use ddq_ops::{collect, count, each};

use crate::{assert_load_error, run};

#[test]
fn closures_skip_generate_fold_and_finish() {
    let graph = ddq! {
        [sum] < newop < [items]
        [small] < { |x: u32| -> Flow<_> { if x < 6 { Flow::Next(x) } else { Flow::Done } } } < [x] < each < [items]
        [even] < { #[filter_map, pure] |x| (x % 2 == 0).then_some(x) } < [small]
        [below] < { #[flat_map] |x| 0..x } < [even]
        add = { #[fold, combine = |sum, more| *sum += more] |x, #[state] sum: &mut u32| *sum += x }
        [sum] < add < [below]
    };
    assert_eq!(run(&graph, 0..), 1 + 6);
}

#[test]
fn an_option_is_a_value_unless_the_closure_says_that_it_skips() {
    let graph = ddq! {
        [all] < newop < [items]
        [all] < collect < [y] < { |x: u8| -> Option<u8> { x.checked_sub(1) } } < [x] < each < [items]
    };
    assert_eq!(run(&graph, 0..2), [None, Some(0)]);
}

#[test]
fn a_written_iterator_of_results_generates_and_fails() {
    let graph = ddq! {
        [all] < newop < [text]
        numbers = { |text: &str| -> impl Iterator<Item = Result<u8, _>> { text.split(',').map(str::parse::<u8>) } }
        [all] < collect < [n] < numbers < [text]
    };
    assert_eq!(run(&graph, "1,2"), [1, 2]);
    assert_eq!(graph.run("1,x").unwrap_err().kind(), ErrorKind::Operator);
}

fn write(x: u8) -> io::Result<()> {
    if x == 1 {
        Err(io::Error::other("the disk is full"))
    } else {
        Ok(())
    }
}

#[test]
fn no_result_of_a_closure_is_dropped_unseen() {
    let sink = ddq! { newop < [items]  { |x| write(x) } < [x] < each < [items] };
    let error = sink.run(0..3).unwrap_err();
    assert!(error.to_string().contains("the disk is full"), "{error}");

    let unread: Graph<u8, ()> = ddq! { newop < [x]  [_] < { |x| write(x) } < [x] };
    assert_load_error(&unread, "whose error would not fail the run");
    let counted: Graph<u8, i64> =
        ddq! { [n] < newop < [x]  [n] < count < [done] < { write } < [x] };
    assert_load_error(&counted, "whose error would not fail the run");

    let mut b = Builder::new();
    let x = b.object();
    b.map(write, x);
    assert_load_error(&b.finish(x, ()), "nothing reads the `Result`");

    let passed = ddq! {
        [ok] < newop < [x]
        [ok] < { |outcome| outcome.is_ok() } < [outcome] < { #[value] |x| write(x) } < [x]
    };
    assert!(!run(&passed, 1));
}

#[test]
fn a_closure_is_pure_by_attribute_or_property() {
    let graph: Graph<u8, u8> = ddq! {
        [d] < newop < [a]
        f = { |x| x + 1 }  f.pure = TRUE
        g = { u8::reverse_bits }  g.pure = TRUE
        [b] < f < [a]
        [d] < { |x: u8| x } < [e] < { #[pure] |x: u8| x } < [c] < g < [b]
    };
    assert_eq!(run(&graph, 0), 128);
    let pure = graph.draft().signatures().filter(|it| it.effects.is_pure());
    assert_eq!(pure.count(), 3);

    let mut b = Builder::new();
    let (x, y) = (b.object(), b.object::<u8>());
    b.connect(u8::reverse_bits, x, y).pure();
    assert!(
        b.finish(x, y)
            .draft()
            .signatures()
            .any(|it| it.effects.is_pure())
    );

    let number: Graph<u8, u8> =
        ddq! { [y] < newop < [x]  f = { |x| x }  f.pure = 2  [y] < f < [x] };
    assert_load_error(&number, "`pure` must be `TRUE` or `FALSE`");
}
