//! What a macro gets for its tokens.

use ddq_syntax::flat::{Arithmetic, Expr, Graph, Index, Literal, LoopId, Operator, Side, Source};
use ddq_syntax::{Input, Loaded, RustId, Span, Token, TokenKind, load};

use crate::Files;

/// One token for each word, or for each character of a word of punctuation.
pub fn tokens(text: &str) -> Vec<Token> {
    let mut braces = 0..;
    let mut kinds = Vec::new();
    for word in text.split_whitespace() {
        match word.chars().next().unwrap() {
            '{' => kinds.push(TokenKind::RustBrace(RustId(braces.next().unwrap()))),
            '0'..='9' => kinds.push(TokenKind::Number(word.into())),
            first if first == '_' || first.is_alphabetic() => {
                kinds.push(TokenKind::Name(word.into()))
            }
            _ => kinds.extend(word.chars().map(TokenKind::Punct)),
        }
    }
    (0..)
        .zip(kinds)
        .map(|(index, kind)| Token {
            kind,
            span: Span::token(index),
        })
        .collect()
}

fn loaded(text: &str) -> Loaded {
    let files = [
        ("twice", "[z] < newop < [f g x]  [z] < g < [y] < f < [x]"),
        (
            "double",
            "[y] < newop < [x]  [y] < load_op(add) < [t t]  [t] < load_op(copy) < [x]",
        ),
        ("bad", "newop < [x]  load_op(f) < [y]"),
    ];
    load(Input::Tokens(&tokens(text)), &mut Files(&files))
}

fn graph(text: &str) -> Graph {
    let loaded = loaded(text);
    assert_eq!(loaded.diagnostics, []);
    loaded.flat.unwrap().graphs.remove(0)
}

fn title(operator: &Operator) -> String {
    match &operator.source {
        Source::RustPath(path) => path
            .iter()
            .map(|segment| &*segment.value)
            .collect::<Vec<_>>()
            .join("::"),
        Source::External(path) => path.to_string(),
        other => format!("{other:?}"),
    }
}

/// Each operator as `outputs < title < inputs`.
fn outline(graph: &Graph) -> Vec<String> {
    let list = |operator: &Operator, side| {
        operator
            .ports(side)
            .map(|port| graph[port.object].describe().replace('`', ""))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let mut lines: Vec<_> = graph
        .operators
        .iter()
        .map(|it| {
            format!(
                "{} < {} < {}",
                list(it, Side::Output),
                title(it),
                list(it, Side::Input)
            )
        })
        .collect();
    lines.sort();
    lines
}

#[test]
fn each_use_of_a_rust_operator_is_an_instance() {
    let graph = graph(
        "[ z ] < newop < [ & data n ]  [ z ] < f < [ y ] < f < [ x ] < :: a :: b < [ data , k : n ]",
    );
    assert_eq!(
        outline(&graph),
        ["x < ::a::b < data n", "y < f < x", "z < f < y"]
    );
    let parameters: Vec<_> = graph
        .parameters
        .iter()
        .map(|it| (it.name.as_deref(), it.borrowed))
        .collect();
    assert_eq!(parameters, [(Some("data"), true), (Some("n"), false)]);
}

#[test]
fn a_fragment_is_a_value_or_an_operator() {
    let graph = graph("{ | x | { x } } < [ { 1 + 2 } true ]");
    assert_eq!(outline(&graph), [" < Rust(RustId(0)) < { … } TRUE"]);
    assert_eq!(
        graph.objects[0].literal.as_ref().unwrap().value,
        Literal::Rust(RustId(2))
    );
}

#[test]
fn an_external_operator_is_an_argument() {
    let graph = graph(
        "[ b ] < newop < [ a ]  [ b ] < load_op ( twice ) < [ m :: f add10 a ]  add10 = load_op ( m :: add )  add10 . - 2 = 10",
    );
    assert_eq!(outline(&graph), ["b < m/add < y 10", "y < m::f < a"]);
}

#[test]
fn port_numbers_may_arrive_as_reals() {
    let graph =
        graph("f = load_op ( std / str / 2obj )  f . 1 = _y  f . - 1. depth = 4  f . - 1 = 0");
    assert_eq!(outline(&graph), ["_y < std/str/2obj < 0"]);
    assert_eq!(graph.objects[0].depth.as_ref().unwrap().value, Expr::Int(4));
}

#[test]
fn a_called_name_has_its_properties_at_each_use() {
    let graph = graph("f := fib  f . capacity = 4  [ _b ] < f < [ a ] < f < [ 1 ]");
    assert_eq!(outline(&graph), ["_b < fib < a", "a < fib < 1"]);
    assert!(
        graph
            .operators
            .iter()
            .all(|it| it.called && it.capacity.as_ref().unwrap().value == Expr::Int(4))
    );
}

#[test]
fn loops_stay_symbolic() {
    let graph = graph(
        "n = { size }  x ( 0 ) = 1  x . depth = 2  for i in 0 .. n { [ x ( i + 1 ) ] < load_op ( double ) < [ x ( i ) ] }  sum < [ x ( 0 .. n ) ]",
    );
    let (inside, n) = (Some(LoopId(0)), Expr::Rust(RustId(0)));
    assert_eq!(
        (graph.loops.len(), &graph.loops[0].end, graph.families.len()),
        (1, &n, 1)
    );
    let find = |name: &str| graph.operators.iter().find(|it| title(it) == name).unwrap();
    let object = |name: &str, side| &graph[find(name).ports(side).next().unwrap().object];
    let index = |name: &str, side| object(name, side).member.as_ref().unwrap().indices.clone();
    assert_eq!((find("add").scope, find("sum").scope), (inside, None));

    let i = Expr::Counter(LoopId(0));
    assert_eq!(index("copy", Side::Input), [Index::At(i.clone())]);
    assert_eq!(
        index("add", Side::Output),
        [Index::At(Expr::Binary(
            Arithmetic::Add,
            Box::new([i, Expr::Int(1)])
        ))]
    );
    assert_eq!(index("sum", Side::Input), [Index::Range(Expr::Int(0), n)]);
    assert_eq!(
        object("add", Side::Output).depth.as_ref().unwrap().value,
        Expr::Int(2)
    );
    let local = object("add", Side::Input);
    assert_eq!((local.scope, &local.member), (inside, &None));

    // No port names `x(0)`, but its value must reach the member that the loop reads.
    let first = graph
        .objects
        .iter()
        .find(|it| it.literal.is_some())
        .unwrap();
    assert_eq!(
        first.member.as_ref().unwrap().indices,
        [Index::At(Expr::Int(0))]
    );
}

#[test]
fn faults() {
    for (text, message) in [
        ("f < [ 1 ] ;", "found `;`"),
        ("f < [ 1 ]  f . once = TRUE", "`f` is not a known operator"),
        ("for i in 0 .. n { f < [ i ] }", "the size `n` has no value"),
        ("for i in 0 .. 2 { f < [ x ( i ) ] }", "nothing writes `x`"),
        (
            "for i in 0 .. 2 { y = x ( i ) }",
            "equal to something outside the loop",
        ),
        (
            "for i in 0 .. 2 { k = i }  f < [ k ]",
            "equal to something outside the loop",
        ),
        (
            "x ( 0 ) = y ( 0 )",
            "two members of families cannot be equal",
        ),
        (
            "[ n ] < load_op ( std / int / copy ) < [ n ]",
            "no first value",
        ),
    ] {
        let loaded = loaded(text);
        assert!(
            loaded.has_errors() && loaded.diagnostics[0].message.contains(message),
            "{text}: {:?}",
            loaded.diagnostics
        );
    }
}

#[test]
fn a_fault_in_a_file_is_anchored_at_its_loader() {
    let loaded = loaded("a = 1  load_op ( bad ) < [ a ]");
    let span = loaded.diagnostics[0].labels[0].span;
    assert_eq!(loaded.sources.locate(span).unwrap().to_string(), "bad:1:28");
    assert_eq!(
        loaded.sources.anchor(span),
        Span {
            end: 7,
            ..Span::token(3)
        }
    );
}

#[test]
fn an_object_that_all_turns_share_is_refused() {
    let text = |t| format!("for i in 0 .. {{ n }} {{ [ {t} ] < f < [ i ] g < [ {t} ] }}");
    let diagnostics = loaded(&text("t")).diagnostics;
    assert!(
        diagnostics[0].message.contains("`t` is one object"),
        "{diagnostics:?}"
    );
    assert_eq!(loaded(&text("t ( i )")).diagnostics, []);
}
