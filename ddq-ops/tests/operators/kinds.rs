//! One test for each thing that `#[ddq_op]` can declare.

#![forbid(unsafe_code)]

use std::num::ParseIntError;
use std::sync::atomic::{AtomicUsize, Ordering};

use ddq_core::{Builder, ErrorKind, Flow, Graph, Many, Object, Ref, called, ddq_op};
use ddq_ops::{branch, int};

use crate::common::{all_of, assert_fails, assert_gives, collect, range};

#[ddq_op]
fn numbers(n: i64) -> impl Iterator<Item = i64> {
    0..n
}

/// Multiplies `x`
/// by itself.
#[ddq_op(pure)]
fn square(x: i64) -> i64 {
    x * x
}

#[ddq_op]
fn total(x: i64, #[state] sum: &mut i64) -> i64 {
    *sum += x;
    *sum
}

#[test]
fn a_generator_a_plain_and_a_stateful_operator_make_a_pipeline() {
    let mut b = Builder::new();
    let n = b.object();
    let x = b.add(numbers::op(), n);
    let y = b.add(square::op(), x);
    let sum = b.add(total::op(), y);
    assert_gives(&b.finish(n, sum), 4, 14);
    assert_eq!(square(3), 9);
}

#[test]
fn kernels_have_no_size() {
    assert_eq!(size_of_val(square::op().body()), 0);
    assert_eq!(size_of_val(numbers::op().body()), 0);
    assert_eq!(size_of_val(collect::op::<String>().body()), 0);
}

#[test]
fn an_operator_is_registered_with_its_ports_and_doc() {
    use ddq_core::registry::{PortType, find};
    let [entry] = find("kinds/square")[..] else {
        panic!("not found once")
    };
    assert_eq!(entry.path(), "operators/kinds/square");
    assert_eq!(entry.doc, "Multiplies `x`\nby itself.");
    assert_eq!(entry.signature.inputs[0].name, "x");
    assert!(
        matches!((entry.inputs)()[..], [PortType::Is(ty)] if ty.name() == "i64" && ty.is_copy())
    );
    assert!(find("common/collect").is_empty());
}

type Parsed<T> = Result<T, ParseIntError>;

#[ddq_op(fallible)]
fn parse(text: &str) -> Parsed<i32> {
    text.parse()
}

#[ddq_op(value)]
fn attempt(text: &str) -> Result<i32, ParseIntError> {
    text.parse()
}

#[test]
fn an_error_fails_the_run_and_keeps_its_type() {
    let mut b = Builder::new();
    let text = b.object();
    let n = b.add(parse::op(), text);
    let graph = b.finish(text.borrowed(), n);
    assert_gives(&graph, "12", 12);
    let error = assert_fails(&graph, "twelve", "invalid digit");
    assert_eq!(error.kind(), ErrorKind::Operator);
    assert!(error.operator_error().unwrap().is::<ParseIntError>());
}

#[test]
fn a_result_can_be_declared_a_value() {
    let mut b = Builder::new();
    let text = b.object();
    let n = b.add(attempt::op(), text);
    assert_gives(&b.finish(text.borrowed(), n), "x", "x".parse());
}

#[ddq_op(outputs(quotient, remainder))]
fn divide<const BY: i32>(x: i32) -> (i32, Option<i32>) {
    (x / BY, Some(x % BY).filter(|&rest| rest != 0))
}

#[test]
fn outputs_are_named_and_skipped_separately() {
    assert_eq!(divide::SIGNATURE.outputs[1].name, "remainder");
    let mut b = Builder::new();
    let x = range(&mut b, 0, 5);
    let (quotient, remainder) = b.add(divide::op::<3>(), x);
    let results: (Object<_>, Object<_>) = (
        b.add(collect::op(), quotient),
        b.add(collect::op(), remainder),
    );
    assert_gives(
        &b.finish((), results),
        (),
        (vec![0, 0, 0, 1, 1], vec![1, 2, 1]),
    );
}

#[ddq_op]
fn odd_half(x: i32) -> Option<Option<i32>> {
    (x % 2 == 1).then_some((x > 1).then_some(x / 2))
}

#[test]
fn only_the_outer_option_skips() {
    let mut b = Builder::new();
    let x = range(&mut b, 0, 6);
    let y = b.add(odd_half::op(), x);
    assert_gives(&all_of(b, y), (), vec![None, Some(1), Some(2)]);
}

#[ddq_op]
fn until(x: i32, stop: i32, keep: bool) -> Flow<Option<i32>> {
    match (x == stop, keep) {
        (false, _) => Flow::Next(Some(x).filter(|&x| x != 1)),
        (true, true) => Flow::Last(Some(x)),
        (true, false) => Flow::Done,
    }
}

#[test]
fn done_comes_with_or_without_a_last_value() {
    for (keep, expected) in [(true, vec![0, 2, 3]), (false, vec![0, 2])] {
        let mut b = Builder::new();
        let inputs = (range(&mut b, 0, i32::MAX), b.constant(3), b.constant(keep));
        let y = b.add(until::op(), inputs);
        assert_gives(&all_of(b, y), (), expected);
    }
}

#[ddq_op]
fn append(list: &mut Vec<i32>, x: i32) -> Option<usize> {
    list.push(x);
    (x % 2 == 0).then_some(list.len())
}

#[test]
fn an_in_place_port_is_published_even_when_the_rest_is_skipped() {
    let mut b = Builder::new();
    let (list, x) = (b.object(), b.object());
    let (longer, _) = b.add(append::op(), (list, x));
    let graph = b.finish((list, x), longer);
    assert_gives(&graph, (vec![1], 2), vec![1, 2]);
    assert_gives(&graph, (vec![1], 3), vec![1, 3]);
}

#[test]
fn a_loop_updates_one_value_in_place() {
    let mut b = Builder::new();
    let (list, length) = (b.object(), b.object());
    let x = range(&mut b, 0, 5);
    b.connect(append::op(), (list, x), (list, length));
    assert_gives(
        &b.finish(list, (list, length)),
        vec![9],
        (vec![9, 0, 1, 2, 3, 4], 6),
    );
}

#[ddq_op]
fn log(x: i32, #[out] text: &mut String) {
    text.push_str(&x.to_string());
}

#[test]
fn an_output_finds_its_storage_as_it_left_it() {
    let mut b = Builder::new();
    let x = range(&mut b, 0, 3);
    let text = b.add(log::op(), x);
    let copy = b.add(ddq_ops::clone::op(), text);
    assert_gives(
        &all_of(b, copy),
        (),
        ["0", "01", "012"].map(String::from).to_vec(),
    );
}

#[ddq_op]
fn fields(
    line: &str,
) -> Result<impl Iterator<Item = Result<(usize, i32), ParseIntError>> + use<>, &'static str> {
    if line.is_empty() {
        return Err("the line is empty");
    }
    let parsed = line
        .split(',')
        .enumerate()
        .map(|(index, field)| Ok((index, field.parse()?)));
    Ok(parsed.collect::<Vec<_>>().into_iter())
}

#[test]
fn a_generator_yields_tuples_and_fails_at_its_start_or_at_an_item() {
    let mut b = Builder::new();
    let line = b.object();
    let results = b.add(fields::op(), line);
    let graph = b.finish(line.borrowed(), results);
    assert_gives(&graph, "5,6,7", (2, 7));
    assert_fails(&graph, "", "the line is empty");
    assert_fails(&graph, "5,x", "invalid digit");
}

#[ddq_op]
fn evens_below(n: i32) -> impl Iterator<Item = i32> {
    (0..n).filter(|x| x % 2 == 0)
}

#[test]
fn a_generator_starts_afresh_for_each_input() {
    let mut b = Builder::new();
    let n = range(&mut b, 0, 5);
    let x = b.add(evens_below::op(), n);
    assert_gives(&all_of(b, x), (), vec![0, 0, 0, 2, 0, 2]);
}

#[ddq_op(at_end = |held| Some(std::mem::take(held)), holds = |held| !held.is_empty())]
fn pairs(x: i32, #[state] held: &mut Vec<i32>) -> Option<Vec<i32>> {
    held.push(x);
    (held.len() == 2).then(|| std::mem::take(held))
}

#[test]
fn the_end_of_input_emits_only_what_is_held() {
    for (n, expected) in [(2, vec![vec![0, 1]]), (3, vec![vec![0, 1], vec![2]])] {
        let mut b = Builder::new();
        let x = range(&mut b, 0, n);
        let pair = b.add(pairs::op(), x);
        assert_gives(&all_of(b, pair), (), expected);
    }
}

#[ddq_op(fold, combine = |text, more| *text += &more)]
fn digits(x: i32, #[state] text: &mut String) -> Result<(), String> {
    text.push(char::from_digit(x as u32, 10).ok_or("not a digit")?);
    Ok(())
}

#[ddq_op(fold, at_end = |&mut (sum, n)| -> Option<i32> { sum.checked_div(n) })]
fn mean(x: i32, #[state] totals: &mut (i32, i32)) {
    *totals = (totals.0 + x, totals.1 + 1);
}

#[test]
fn a_fold_gives_its_state_when_its_input_ends() {
    let of_range = |n| {
        let mut b = Builder::new();
        let x = range(&mut b, 0, n);
        let text = b.add(digits::op(), x);
        b.finish((), text)
    };
    assert_gives(&of_range(4), (), "0123".to_owned());
    assert_gives(&of_range(0), (), String::new());
    assert_fails(&of_range(11), (), "not a digit");

    let mut b = Builder::new();
    let x = b.object();
    let text = b.add(digits::op(), x);
    assert_gives(&b.finish(x, text), 7, "7".to_owned());

    let mut b = Builder::new();
    let x = range(&mut b, 0, 9);
    let mean = b.add(mean::op(), x);
    assert_gives(&b.finish((), mean), (), 4);
}

#[test]
fn a_fold_that_combines_has_no_effects() {
    use ddq_core::raw::Signature;
    let declares = |signature: &Signature| (signature.combines, signature.effects.is_empty());
    assert_eq!(declares(digits::SIGNATURE), (true, true));
    assert_eq!(declares(mean::SIGNATURE), (false, false));
}

#[ddq_op]
fn join(gap: &str, parts: Many<String>) -> (String, usize) {
    (
        parts.iter().cloned().collect::<Vec<_>>().join(gap),
        parts.len(),
    )
}

#[test]
fn a_variadic_port_takes_any_number_of_objects() {
    for count in [0, 1, 100] {
        let words: Vec<_> = (0..count).map(|i| i.to_string()).collect();
        let mut b = Builder::new();
        let gap = b.constant("-".to_owned());
        let parts: Vec<_> = words.iter().map(|word| b.constant(word.clone())).collect();
        let results = b.add(join::op(), (gap, &parts));
        assert_gives(&b.finish((), results), (), (words.join("-"), count));
    }
}

static TABLES: AtomicUsize = AtomicUsize::new(0);

struct Table(Vec<i32>);

impl Default for Table {
    fn default() -> Self {
        TABLES.fetch_add(1, Ordering::Relaxed);
        Self(Vec::new())
    }
}

#[ddq_op(pure)]
fn triangle(n: i32, #[scratch] table: &mut Table) -> i32 {
    table.0.clear();
    table.0.extend(1..=n);
    table.0.iter().sum()
}

#[test]
fn scratch_is_reused_and_is_not_state() {
    const { assert!(!triangle::SIGNATURE.stateful) };
    let mut b = Builder::new();
    let (n, y) = (range(&mut b, 0, 200), b.object());
    b.connect(triangle::op(), n, y).capacity(4);
    assert_gives(
        &all_of(b, y),
        (),
        (0..200).map(|n| n * (n + 1) / 2).collect(),
    );
    assert!((1..=8).contains(&TABLES.load(Ordering::Relaxed)));
}

#[ddq_op(inputs(n), outputs(value))]
fn fib() -> Graph<i32, i32> {
    let mut b = Builder::new();
    let (n, value, big) = (b.object(), b.object(), b.object());
    let (one, two) = (b.constant(1), b.constant(2));
    let small = b.add(int::lt::op(), (n, two));
    b.connect(branch::op(), (small, n), (value, big));
    let [x, y] = [one, two].map(|step| {
        let smaller = b.add(int::sub::op(), (big, step));
        b.map(called(fib::op()), smaller)
    });
    b.connect(int::add::op(), (x, y), value);
    b.finish(n, value)
}

#[test]
fn a_named_graph_calls_itself_and_is_expanded() {
    assert_eq!(fib::SIGNATURE.outputs[0].name, "value");
    assert_gives(&fib(), 10, 55);
    let mut b = Builder::new();
    let n = b.object();
    let value = b.add(fib::op(), n);
    assert_gives(&b.finish(n, value), 7, 13);
}

#[ddq_op]
fn endless<T: Send + Sync + 'static>() -> Graph<Ref<T>, usize> {
    let mut b = Builder::new();
    let x = b.object();
    let y = b.add(endless::op::<T>(), x);
    b.finish(x.borrowed(), y)
}

#[test]
fn a_graph_that_expands_itself_is_a_load_error() {
    let error = endless::<u8>().check().unwrap_err();
    assert!(
        error.to_string().contains("`endless` includes itself"),
        "{error}"
    );
}

#[ddq_op(pure)]
fn wrap(
    n: i32,
    #[optional] open: &str,
    #[optional] close: &str,
    more: ddq_core::Many<i32>,
) -> String {
    format!("{open}{n}{more:?}{close}")
}

#[test]
fn optional_inputs_go_by_name_and_take_no_position() {
    let graph = ddq_core::ddq! {
        [bare named set] < newop < [text]
        [n] < ddq_ops::int::range < [0 3]
        [bare] < wrap < [n]
        [named] < wrap < [n 5 6 close:text]
        f = load_op(wrap)  f.open = "<"
        [set] < f < [n 7]
    };
    let (bare, named, set) = graph.run(">".to_owned()).unwrap();
    assert_eq!([bare, named, set], ["2[]", "2[5, 6]>", "<2[7]"]);
}
