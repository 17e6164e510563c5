//! Loops, indexed names and runs.

use crate::program::{Folder, SCHEDULES, script};

#[test]
fn a_wavefront_counts_lattice_paths() {
    let text = "
        newop < [n]
        for i in 0..n + 1 { a(i, 0) = 1  a(0, i) = 1 }
        for i in 1..n + 1 { for j in 1..n + 1 {
            [a(i, j)] < load_op(std/int/add) < [a(i - 1, j) a(i, j - 1)]
        } }
        load_op(std/int/print) < [a(n, n)]";
    let folder = Folder::new().file("paths.ddq", text);
    for schedule in SCHEDULES {
        folder
            .run(&[&["paths.ddq", "n=10"], schedule].concat())
            .prints("184756\n");
    }
    folder.run(&["paths.ddq", "n=0"]).prints("1\n");
    folder
        .run(&["paths.ddq"])
        .refused(&["the size `n` has no value", "n=8"]);
    folder
        .run(&["paths.ddq", "n=ten"])
        .refused(&["the size `n` must be an integer"]);
}

#[test]
fn a_stream_goes_through_a_chain_and_the_counter_is_a_literal() {
    let text = "
        [x(0)] < load_op(std/int/range) < [0 3]
        x.depth = 2
        for i in 0..5 { f(i) = load_op(std/int/add)  f(i).b = i  [x(i + 1)] < f(i) < [x(i)] }
        load_op(std/int/print) < [x(5)]";
    script(text).prints("10\n11\n12\n");
}

#[test]
fn index_arithmetic() {
    for (index, value) in [
        ("2 + 3 * 2", 8),
        ("(2 + 3) * 2", 10),
        ("9 - 3 - 2", 4),
        ("-1 % 7", 6),
        ("7 / 2", 3),
        ("min(4, max(2, 3))", 3),
    ] {
        script(format!(
            "for i in 0..11 {{ x(i) = i }}  load_op(std/int/print) < [x({index})]"
        ))
        .prints(&format!("{value}\n"));
    }
}

#[test]
fn a_composite_takes_a_family_and_its_size() {
    let sum = "[s(n)] < newop < [v n]  s(0) = 0  for i in 0..n { [s(i + 1)] < load_op(std/int/add) < [s(i) v(i)] }";

    let main = "for i in 0..10 { x(i) = i }  load_op(std/int/print) < [y] < load_op(sum) < [x 10]";
    Folder::new().file("sum.ddq", sum).main(main).prints("45\n");
}

#[test]
fn a_run_fills_ports() {
    let prelude = "for i in 0..3 { for j in 0..3 { [x(i, j)] < load_op(std/int/mul) < [i j]  x(i, j) = _x(i, j) } }";
    script(format!(
        "{prelude}  load_op(std/int/print) < [y] < load_op(std/int/sub) < [x(2, 1..3)]"
    ))
    .prints("-2\n");
    script(format!(
        "{prelude}  load_op(std/noop) < [x(0..3, 0..3) x(0..0, 1)]"
    ))
    .prints("");
    script(format!(
        "{prelude}  load_op(std/int/print) < [x(0..2, 0..2)]"
    ))
    .refused(&["takes 1 input but was given 4"]);
}

#[test]
fn faults() {
    for (text, part) in [
        (
            "for i in 0..3 { load_op(std/int/print) < [x(i + 1)]  x(i) = 1 }",
            "nothing writes `x(3)`",
        ),
        ("x(0) = 1  x(0, 0) = 1", "different numbers of indices"),
        ("x(0) = 1  load_op(std/int/print) < [x]", "`x` is a family"),
        (
            "x = 1  load_op(std/int/print) < [x(0)]",
            "a whole family cannot have a value",
        ),
        ("x(0..2) = 1", "only in a list"),
        ("x(1 / 0) = 1", "divides by zero"),
        ("x(9223372036854775807 + 1) = 1", "overflows"),
        ("x(1.5) = 1", "must be an integer"),
        ("for i in 0..2 { k = i }", "`k` cannot be both `0` and `1`"),
        (
            "f = load_op(std/int/print)  for i in 0..2 { f < [i] }",
            "each turn of the loop would connect it",
        ),
        ("for i in 0..2 { x(i) = 1", "`{` is never closed"),
        (
            "[n] < load_op(std/int/add) < [1 2]  for i in 0..n { x(i) = 1 }",
            "the size `n` has no value",
        ),
    ] {
        script(text).refused(&[part]);
    }
}

#[test]
fn a_fault_in_a_loop_is_reported_once() {
    let outcome = script("for i in 0..1000 { load_op(std/int/print) < [x(i)] }");
    assert_eq!(outcome.err.matches("error").count(), 1, "{}", outcome.err);
}
