//! A program's own operators, types and composites, through the library.

use std::sync::Mutex;

use ddq_core::{Builder, ErrorKind, Graph, Options, ddq_op};
use ddq_script::{Error, Loader};

/// Neither `Clone` nor `Copy`.
pub struct Ticket(i64);

static RECORDED: Mutex<Vec<(String, i64)>> = Mutex::new(Vec::new());

#[ddq_op]
fn issue(count: u8) -> impl Iterator<Item = Ticket> {
    (0..count).map(|number| Ticket(number.into()))
}

#[ddq_op]
fn number(ticket: &Ticket) -> i64 {
    ticket.0
}

#[ddq_op]
fn redeem(ticket: Ticket) -> i64 {
    ticket.0
}

#[ddq_op]
fn record(key: &str, value: i64) {
    RECORDED.lock().unwrap().push((key.to_owned(), value));
}

#[ddq_op]
fn below(n: i64) -> impl Iterator<Item = i64> {
    0..n
}

#[ddq_op]
fn parse(text: &str) -> Result<i64, std::num::ParseIntError> {
    text.parse()
}

#[ddq_op]
fn count_up() -> Graph<i64, i64> {
    let mut builder = Builder::new();
    let x = builder.object();
    let y = builder.map(below::op(), x);
    builder.finish(x, y)
}

fn run(text: &str) -> Result<(), Error> {
    let prelude = ["issue", "number", "redeem", "record", "parse"]
        .map(|name| format!("{name} := load_op(registered/{name})"));
    Loader::new()
        .load_text("test.ddq", format!("{text}\n{}", prelude.join(" ")))?
        .run(&Options::new())
}

fn recorded(key: &str) -> Vec<i64> {
    RECORDED
        .lock()
        .unwrap()
        .iter()
        .filter(|entry| entry.0 == key)
        .map(|entry| entry.1)
        .collect()
}

#[test]
fn the_generic_operators_move_an_opaque_type() {
    run(
        r#"[all] < issue < [9]  all = load_type(script/registered/Ticket)
        [some] < load_op(std/take) < [all 6]
        [n] < number < [some]
        [kept] < load_op(std/filter) < [TRUE some]
        [final] < load_op(std/last) < [kept]
        record < ["seen" n]  record < ["final" m]  [m] < redeem < [final]"#,
    )
    .unwrap();
    assert_eq!(
        (recorded("seen"), recorded("final")),
        (vec![0, 1, 2, 3, 4, 5], vec![5])
    );
}

#[test]
fn a_composite_is_expanded_or_called() {
    run(r#"[x] < redeem < [t] < issue < [4]
        called := load_op(registered/count_up)
        [a] < load_op(registered/count_up) < [x]  record < ["expanded" a]
        [b] < called < [x]  record < ["called" b]"#)
    .unwrap();
    assert_eq!(
        (recorded("expanded"), recorded("called")),
        (vec![0, 0, 1, 0, 1, 2], vec![0, 1, 2])
    );
}

#[test]
fn strings_have_escapes() {
    run(r#"record < ["\t\"字\"\\\n\d" 1]"#).unwrap();
    assert_eq!(recorded("\t\"字\"\\\n\\d"), [1]);
}

#[test]
fn a_rule_that_needs_signatures_is_shown_with_an_excerpt() {
    let error = run("[t] < issue < [1]\n[_] < redeem < [t]\n[_] < redeem < [t]").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Load);
    let text = error.to_string();
    assert!(
        text.contains("3 | [_] < redeem < [t]") && text.contains("std/clone"),
        "{text}"
    );
}

#[test]
fn a_literal_must_fit_its_port() {
    let text = run("[_] < issue < [256]").unwrap_err().to_string();
    assert!(text.contains("`256` is not a value of type `u8`"), "{text}");
}

#[test]
fn an_operators_error_reaches_the_caller() {
    let error = run(r#"[_] < parse < ["x"]"#).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Operator);
    assert!(
        error
            .operator_error()
            .unwrap()
            .is::<std::num::ParseIntError>()
    );
    assert!(error.to_string().contains("test.ddq:1:7"), "{error}");
}
