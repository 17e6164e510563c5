//! Rust values, closures, borrowed parameters and inference.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ddq_core::{ErrorKind, Graph, Ref, ddq, ddq_op};
use ddq_ops::int::{add, sub};
use ui_tests::{collect, numbers};

use crate::{assert_load_error, run};

#[ddq_op]
fn same<T: Send + 'static>(x: T) -> T {
    x
}

#[ddq_op]
fn pair<T: Send + 'static>(a: T, b: T) -> Vec<T> {
    vec![a, b]
}

#[ddq_op]
fn length(text: &str) -> usize {
    text.len()
}

#[test]
fn a_value_is_evaluated_once_and_shared_by_all_runs() {
    let mut evaluations = 0;
    let graph = ddq! {
        [all] < newop < [n]
        table = { evaluations += 1; vec![5, 7, 11] }
        [all] < collect < [y] < { |table: &[i32], i: i32| table[i as usize] } < [table i]
        [i] < numbers < [n]
    };
    assert_eq!(run(&graph, 3), [5, 7, 11]);
    assert_eq!(evaluations, 1);
}

#[test]
fn a_closure_captures_by_move_and_learns_its_types_from_its_objects() {
    fn make(suffix: String) -> Graph<i32, Vec<(usize, String)>> {
        ddq! {
            [all] < newop < [n]
            [text] < { |x| x.pow(2).to_string() + &suffix } < [x] < numbers < [n]
            [size] < { |text: &_| text.len() } < [text]
            [all] < collect < [both] < { |size, text| (size, text) } < [text:text size:size]
        }
    }
    assert_eq!(run(&make("!".into()), 5)[4], (3, "16!".to_owned()));
}

#[test]
fn a_closure_has_any_number_of_outputs() {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    let halve = |x: i32| x / 2;
    let graph = ddq! {
        [q r] < newop < [x]
        [q r] < { |x: i32| (x / 7, x % 7) } < [half] < { halve } < [x]
        { |_| { counter.fetch_add(1, Ordering::Relaxed); } } < [r]
    };
    assert_eq!(graph.run(60).unwrap(), (4, 2));
    assert_eq!(calls.load(Ordering::Relaxed), 1);
}

#[test]
fn a_closure_that_returns_a_result_fails_the_run_at_its_line() {
    let line = line!() + 3;
    let graph = ddq! {
        [n] < newop < [text]
        [n] < { |text: &str| -> Result<u8, _> { text.parse() } } < [text]
    };
    assert_eq!(graph.run("12".to_owned()).unwrap(), 12);
    let error = graph.run("twelve".to_owned()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Operator);
    let text = error.to_string();
    assert!(text.contains(&format!("{}:{line}:15", file!())), "{text}");
    assert!(text.contains("invalid digit"), "{text}");
}

#[test]
fn a_borrowed_parameter_outlives_only_its_run() {
    let graph: Graph<(Ref<Vec<i32>>, i32), i32> = ddq! {
        [item] < newop < [&data n]
        [item] < { |data: &[i32], i: i32| data[i as usize] } < [data i]
        [i] < numbers < [n]
    };
    for last in 0..3 {
        let short_lived = vec![9, last];
        assert_eq!(run(&graph, (&short_lived, 2)), last);
        assert_eq!(run(&graph, (&short_lived[1..], 1)), last);
    }
}

#[test]
fn a_value_that_cannot_be_cloned_is_borrowed_and_then_moved() {
    struct Unique(Box<u8>);
    let address = |value: &Unique| std::ptr::from_ref(&*value.0).addr();
    let graph = ddq! {
        [a b moved] < newop < [x]
        [moved] < same < [x]
        [a] < { |x: &Unique| address(x) } < [x]
        [b] < { |x: &Unique| address(x) } < [x]
    };
    let value = Unique(Box::new(1));
    let before = address(&value);
    let (a, b, moved) = graph.run(value).unwrap();
    assert_eq!([a, b, address(&moved)], [before; 3]);
}

#[test]
fn literals_take_the_type_of_their_port() {
    let graph = ddq! {
        [all size] < newop
        [all] < { |a: f64, b: u8, c: bool, d: i64, e: f32, f: char| (a, b, c, d, e, f) }
            < [3 0xff 1 -2.0 0.1 "x"]
        [size] < length < ["four"]
    };
    assert_eq!(run(&graph, ()), ((3.0, 255, true, -2, 0.1, 'x'), 4));
}

#[test]
fn a_literal_that_nothing_types_has_its_natural_type() {
    let graph = ddq! {
        [a b c d e] < newop
        [a] < same < [3]  [b] < same < [2.5]  [c] < same < [TRUE]  [d] < same < ["x"]  [e] < same < [7u8]
    };
    let name = std::any::type_name_of_val(&graph);
    assert!(
        name.contains("<(), (i32, f64, bool, alloc::string::String, u8), "),
        "{name}"
    );
    assert_eq!(run(&graph, ()), (3, 2.5, true, "x".to_owned(), 7));
}

#[test]
fn a_literal_out_of_range_is_a_load_error() {
    let graph = ddq! { [y] < newop  [y] < { |x: u8| x } < [300] };
    assert_load_error(&graph, "`300` is not a value of type `u8`");
}

#[test]
fn a_later_run_can_settle_the_types() {
    let floats = ddq! { [both] < newop < [x]  [both] < pair < [x 1] };
    assert_eq!(floats.run(2.5f32).unwrap(), [2.5, 1.0]);
    let strings = ddq! { [y] < newop < [x]  [y] < same < [x] };
    assert_eq!(strings.run("moved".to_owned()).unwrap(), "moved");
}

#[test]
fn copy_is_found_where_no_operator_names_the_type() {
    fn twice<T: Copy + Send + 'static>() -> Graph<T, Vec<T>> {
        ddq! { [both] < newop < [x]  [both] < pair < [x x] }
    }
    assert_eq!(run(&twice::<[u8; 2]>(), [1, 2]), [[1, 2]; 2]);
}

#[test]
fn declared_types_flow_to_generic_operators() {
    let graph = ddq! {
        [a b] < newop
        [a] < same < [1]  a = load_type(std/real)
        [b] < same < [1]  b = load_type(u16)
    };
    let name = std::any::type_name_of_val(&graph);
    assert!(name.contains("<(), (f64, u16), "), "{name}");
}

#[test]
fn ports_can_be_named_in_a_list_or_as_properties() {
    let graph = ddq! {
        [all] < newop < [n]
        [y] < sub < [b:x a:100]
        f = load_op(sub)  f.b = 1  f.a = y
        [all] < collect < [z] < f
        [x] < numbers < [n]
    };
    assert_eq!(
        run(&graph, 5000),
        Vec::from_iter((0..5000).map(|x| 100 - x - 1))
    );
}

#[test]
fn operators_take_once_repeat_after_and_capacity() {
    let depth = 3u8;
    let graph = ddq! {
        [first all] < newop
        [x] < numbers < [4]  x.depth = { depth }
        f = load_op(add)  f.once = TRUE  [first] < f < [x 10]
        g = load_op(add)  g.repeat = TRUE  g.after = x  g.capacity = 2
        [all] < collect < [y] < g < [1 2]
    };
    assert_eq!(run(&graph, ()), (10, vec![3; 4]));
}

#[test]
fn one_graph_runs_from_several_threads_at_once() {
    let graph = ddq! { [all] < newop < [n]  [all] < collect < [x] < numbers < [n] };
    std::thread::scope(|scope| {
        for n in 500..504 {
            let graph = &graph;
            scope.spawn(move || assert_eq!(run(graph, n), Vec::from_iter(0..n)));
        }
    });
}

#[test]
#[deny(unused_braces)]
fn a_closure_with_a_return_type_earns_no_warning() {
    let graph = ddq! {
        [y] < newop < [x]
        [y] < { |x| -> Result<u8, _> { u8::try_from(x) } } < [x]
    };
    assert_eq!(graph.run(7_i32).unwrap(), 7);
}
