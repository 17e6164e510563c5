//! Graphs that cannot mean what they seem to. `ddq-script` tests the rules themselves.

use ddq_core::{Flow, Graph, ddq, ddq_op};
use ddq_ops::{collect, count, each, int};

use crate::{assert_load_error, run};

#[ddq_op]
fn both_or_neither(x: i32) -> Option<(i32, i32)> {
    (x % 2 == 0).then_some((x, 10 * x))
}

#[ddq_op]
fn one_and_maybe_another(x: i32) -> (i32, Option<i32>) {
    (x, (x % 2 == 0).then_some(x))
}

#[ddq_op]
fn until_three(x: i32) -> Flow<i32> {
    if x < 3 { Flow::Next(x) } else { Flow::Done }
}

#[test]
fn a_return_type_says_which_outputs_keep_step() {
    let together = ddq! {
        [all] < newop
        [all] < collect < [c] < int::add < [a b] < both_or_neither < [x] < int::range < [0 5]
    };
    assert_eq!(run(&together, ()), [0, 22, 44]);
    let in_step = ddq! {
        [all] < newop
        [a _] < one_and_maybe_another < [y] < until_three < [x] < int::range < [0 5]
        [all] < collect < [c] < int::add < [a x]
    };
    assert_eq!(run(&in_step, ()), [0, 2, 4]);

    let apart: Graph<(), i32> = ddq! {
        [c] < newop
        [c] < int::add < [a b] < one_and_maybe_another < [x] < int::range < [0 5]
    };
    assert_load_error(
        &apart,
        "`one_and_maybe_another` can skip items on the way to `b`",
    );
    let closure: Graph<(), i32> = ddq! {
        [c] < newop
        [y] < { #[filter_map] |x: i32| (x > 1).then_some(x) } < [x] < int::range < [0 5]
        [c] < int::add < [y x]
    };
    assert_load_error(&closure, "their rates differ");
}

#[test]
fn a_stream_cannot_wait_for_its_own_total() {
    let graph: Graph<Vec<i64>, i64> = ddq! {
        [share] < newop < [items]
        [n] < count < [x] < each < [items]
        [share] < { |x: i64, n: i64| x / n } < [x n]
    };
    assert_load_error(&graph, "`n` is known only when `x` has ended");
}

#[test]
fn a_loop_that_nothing_can_end_has_values_but_no_result() {
    #[ddq_op]
    fn store(row: i32, db: i32) -> i32 {
        db + row
    }
    let graph: Graph<(i32, i32), i32> = ddq! {
        [db] < newop < [row db]
        [db] < store < [row db]
    };
    assert_load_error(&graph, "nothing can end the loop");
    let values: Vec<_> = graph.values((2, 0)).take(3).map(Result::unwrap).collect();
    assert_eq!(values, [0, 2, 4]);
}
