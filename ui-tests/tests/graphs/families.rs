//! Loops and indexed names, with sizes given at run time.

use ddq_core::{Graph, Many, ddq, ddq_op};
use ddq_ops::int::{add, mul};
use ui_tests::{collect, numbers};

use crate::{assert_load_error, run};

#[ddq_op]
fn gather(items: Many<i32>) -> Vec<i32> {
    items.into_iter().copied().collect()
}

#[test]
fn a_pipeline_has_as_many_stages_as_asked() {
    let pipeline = |stages: usize| -> Graph<i32, Vec<i32>> {
        ddq! {
            [all] < newop < [items]
            n = { stages }
            [x(0)] < numbers < [items]
            for i in 0..n { [x(i + 1)] < add < [x(i) i] }
            [all] < collect < [x(n)]
        }
    };
    assert_eq!(run(&pipeline(0), 2), [0, 1]);
    assert_eq!(run(&pipeline(100), 2), [4950, 4951]);
}

#[test]
fn a_stencil_wraps_around_and_a_run_feeds_a_variadic_port() {
    let (width, steps) = (5, 3);
    let graph = ddq! {
        [row] < newop
        w = { width }
        for i in 0..w { [a(0, i)] < mul < [i i] }
        for t in 0..{ steps } {
            for i in 0..w {
                [a(t + 1, i)] < { |l: i32, r: i32| l + 2 * r } < [a(t, (i - 1) % w) a(t, min(i + 1, w - 1))]
            }
        }
        [row] < gather < [a({ steps }, 0..w)]
    };
    let mut row = Vec::from_iter((0..width).map(|i| (i * i) as i32));
    for _ in 0..steps {
        let next = |i: usize| row[(i + width - 1) % width] + 2 * row[(i + 1).min(width - 1)];
        row = (0..width).map(next).collect();
    }
    assert_eq!(run(&graph, ()), row);
}

#[test]
fn a_file_is_expanded_once_for_each_turn() {
    let graph = ddq! {
        [all] < newop
        for i in 1..5 { [top(i)] < ddq_ops::last < [y(i)] < load_op(lib/squares) < [i] }
        [all] < gather < [top(1..5)]
    };
    assert_eq!(run(&graph, ()), [0, 1, 4, 9]);
}

#[test]
fn members_take_values_and_properties() {
    let graph = ddq! {
        [all] < newop
        [x] < numbers < [4]
        for i in 0..3 {
            sum(i) = 100  sum(i).consumable = TRUE
            [sum(i)] < { |sum: i32, x: i32, i: i32| sum + x * i } < [sum(i) x i]
            [total(i)] < ddq_ops::last < [sum(i)]
        }
        [all] < gather < [total(0..3)]
    };
    assert_eq!(run(&graph, ()), [100, 106, 112]);
}

#[test]
fn a_run_fills_declared_ports_of_its_type() {
    #[ddq_op]
    fn scale(x: i32, by: f64) -> f64 {
        f64::from(x) * by
    }
    let sum = |n: i32| ddq! { [y] < newop  x(0) = 3  x(1) = 4  [y] < add < [x(0..{ n })] };
    assert_eq!(run(&sum(2), ()), 7);
    assert_load_error(&sum(1), "`add`");
    let mixed = ddq! { [y] < newop  x(0) = 3  x(1) = 4  [y] < scale < [x(0..2)] };
    assert_load_error(
        &mixed,
        "`x(1)` is `i32`, which is not the type of input 2 of `scale`",
    );
}

#[test]
fn faults_that_depend_on_sizes_are_load_errors() {
    let graph = |(end, divisor, other): (u64, i32, i32)| {
        ddq! {
            [y] < newop
            x(0) = 1  x({ other }) = 2
            [y] < add < [x(0) x({ end } / { divisor })]
        }
    };
    assert_eq!(run(&graph((1, 1, 1)), ()), 3);
    assert_load_error(&graph((7, 1, 1)), "`x(7)`");
    assert_load_error(&graph((1, 0, 1)), "divided by zero");
    assert_load_error(&graph((u64::MAX, 1, 1)), "does not fit");
    assert_load_error(&graph((0, 1, 0)), "`x(0)` has two values");
}
