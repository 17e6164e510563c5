//! Graphs as operators: files, named graphs and local ones, expanded or called.

use ddq_core::{Graph, ddq, ddq_op};
use ui_tests::{collect, fib, numbers, parabola};

use crate::{assert_load_error, run};

#[test]
fn a_file_is_expanded_with_the_rust_operators_that_it_names() {
    let graph = ddq! {
        [all] < newop < [n]
        [all] < collect < [y] < load_op(lib/squares) < [count:n]
    };
    assert_eq!(run(&graph, 4), [0, 1, 4, 9]);
}

#[test]
fn files_call_one_another() {
    let graph = ddq! {
        [all] < newop < [n]
        even := load_op(lib/even)
        [all] < collect < [y] < even < [x] < numbers < [n]
    };
    assert_eq!(run(&graph, 5), [true, false, true, false, true]);
}

#[test]
fn a_failure_in_a_file_names_the_file() {
    let graph = ddq! { [y] < newop < [n]  [y] < load_op(lib/squares) < [n] };
    let error = graph.run(50_000).unwrap_err().to_string();
    assert!(error.contains("std/int/mul"), "{error}");
    assert!(error.contains("lib/squares.ddq:2:"), "{error}");
}

#[test]
fn a_named_graph_from_another_crate_is_expanded_or_called() {
    let graph = ddq! {
        [all] < newop < [n]
        call := load_op(ui_tests/parabola)
        [y] < parabola < [offset:1 x:x]
        [all] < collect < [z] < call < [y 2]
        [x] < numbers < [n]
    };
    assert_eq!(run(&graph, 3), [3, 6, 27]);
}

#[test]
fn a_named_graph_calls_itself() {
    assert_eq!(run(&fib(), 15), 610);
}

#[test]
fn a_named_graph_that_expands_itself_is_a_load_error() {
    #[ddq_op]
    fn endless() -> Graph<i32, i32> {
        ddq! { [y] < newop < [x]  [y] < endless < [x] }
    }
    assert_load_error(&endless(), "includes itself");
}

#[test]
fn a_local_graph_is_expanded_or_called() {
    let below = ddq! { [x] < newop < [n]  [x] < numbers < [n] };
    let graph = ddq! {
        [streamed lasts] < newop < [n]
        call := { &below }
        [m] < ddq_ops::int::range < [1 n]
        [streamed] < collect < [a] < { &below } < [m]
        [lasts] < collect < [b] < call < [m]
    };
    assert_eq!(run(&graph, 4), (vec![0, 0, 1, 0, 1, 2], vec![0, 1, 2]));
    assert_eq!(run(&below, 9), 8);
}

#[test]
fn ownership_across_macro_calls_is_checked_at_load() {
    let consume = ddq! { [n] < newop < [text]  [n] < { |text: String| text.len() } < [text] };
    let graph = ddq! {
        [a b] < newop < [text]
        [a] < { &consume } < [text]
        [b] < { &consume } < [text]
    };
    assert_load_error(&graph, "`text` is taken by value more than once");
}

#[test]
fn an_expanded_graph_cannot_fire_once() {
    let graph = ddq! { [y] < newop  f = load_op(parabola)  f.once = TRUE  [y] < f < [1 2] };
    assert_load_error(&graph, "call it with `:=`");
}

#[test]
fn cargo_is_told_to_rebuild_when_a_file_changes() {
    let dependencies = std::env::current_exe().unwrap().with_extension("d");
    let dependencies = std::fs::read_to_string(dependencies).unwrap();
    for file in ["squares.ddq", "even.ddq", "odd.ddq"] {
        assert!(
            dependencies.contains(file),
            "{file} is not in {dependencies}"
        );
    }
}
