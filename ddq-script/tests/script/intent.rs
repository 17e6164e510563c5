//! Graphs that cannot mean what they seem to, and their neighbours that can.

use crate::program::{Folder, Outcome};

/// Runs a script in which `x` is 0 to 6, and `keep` is true for 0, 3 and 6.
fn script(text: &str) -> Outcome {
    let ints = "print add sub mul div rem eq lt range copy init".split(' ');
    let mut prelude: String = ints
        .map(|name| format!("{name} := load_op(std/int/{name}) "))
        .collect();
    for name in ["filter", "branch", "last", "take"] {
        prelude += &format!("{name} := load_op(std/{name}) ");
    }
    let third = "[y] < newop < [x]  [y] < load_op(std/filter) < [keep x]
        [keep] < load_op(std/int/eq) < [r 0]  [r] < load_op(std/int/rem) < [x 3]";
    let size = "[y] < newop < [x]  [low] < load_op(std/int/lt) < [x 0]
        [minus y] < load_op(std/branch) < [low x]  [y] < load_op(std/int/sub) < [0 minus]";
    Folder::new()
        .file("third.ddq", third)
        .file("size.ddq", size)
        .main(format!(
            "{text}\n{prelude} third := load_op(third)  size := load_op(size)
        [x] < range < [0 7]  [_keep] < eq < [r 0]  [r] < rem < [x 3]  keep = _keep"
        ))
}

#[test]
fn streams_of_different_rates_may_not_meet_again() {
    script("[y] < filter < [keep x]\nprint < [d] < sub < [y x]").refused(&[
        "`std/int/sub` would pair `y` and `x`",
        "1 | [y] < filter",
        "2 | print < [d] < sub",
        "filter both",
    ]);
    for text in [
        "[y _] < branch < [keep x]  print < [d] < sub < [x y]",
        "[y n] < branch < [keep x]  print < [d] < sub < [y n]",
        "[z] < copy < [y] < filter < [keep x]  [w] < mul < [x 2]  print < [d] < sub < [z w]",
        "[y] < filter < [keep x]  print < [z] < filter < [keep y]",
        "[y] < filter < [keep x]  [z] < filter < [low x]  [low] < lt < [x 4]  print < [d] < sub < [y z]",
        "[y] < filter < [keep x]  print < [x after:y]",
        "[y] < third < [x]  print < [d] < sub < [y x]",
        "[y] < load_op(third) < [x]  print < [d] < sub < [y x]",
        "[i] < range < [0 x]  print < [d] < mul < [i x]",
        "[t] < take < [y 2]  [y] < filter < [keep x]  print < [d] < sub < [t x]",
        "[y] < filter < [keep x]  s = 0  s.consumable = TRUE  [s] < add < [s y]  print < [d] < sub < [s x]",
        // Two sources, which one operator pairs in step and another does not.
        "[w] < range < [0 7]  print < [a] < add < [w x]  [y] < filter < [keep x]  print < [d] < sub < [y w]",
        // Both ways of a branch make its input's rate again, and that is the filtered one.
        "[y] < filter < [keep x]  [low] < lt < [y 2]  [a b] < branch < [low y]
            [m] < copy < [a]  [m] < copy < [b]  print < [d] < sub < [m x]",
    ] {
        println!("{text}");
        let outcome = script(text);
        outcome.refused(&["their rates differ", "on the way to"]);
        assert_eq!(outcome.err.matches("error").count(), 1, "{}", outcome.err);
    }
}

#[test]
fn results_in_any_order_may_not_meet_their_items_again() {
    script(
        "f = load_op(std/int/mul)  f.ordered = FALSE  [y] < f < [x x]  print < [d] < sub < [y x]",
    )
    .refused(&["gives its results in any order"]);
}

#[test]
fn streams_that_keep_step_may() {
    for (text, out) in [
        (
            "[y] < filter < [keep x]  [z] < filter < [keep w]  [w] < mul < [x 2]  print < [d] < add < [y z]",
            "0 9 18",
        ),
        (
            "[y] < filter < [keep x]  [z _] < branch < [keep x]  print < [d] < add < [y z]",
            "0 6 12",
        ),
        (
            "[y] < filter < [keep x]  [z] < load_op(third) < [x]  print < [d] < add < [y z]",
            "0 6 12",
        ),
        (
            "[y] < third < [x]  [z] < third < [x]  print < [d] < add < [y z]",
            "0 6 12",
        ),
        (
            "[y] < filter < [not x]  [not] < load_op(std/bool/not) < [keep]  [_ z] < branch < [keep x]  print < [d] < add < [y z]",
            "2 4 8 10",
        ),
        (
            "[a b] < branch < [keep x]  [m] < mul < [a 0]  [m] < copy < [b]  print < [d] < sub < [x m]",
            "0 0 0 3 0 0 6",
        ),
        (
            "[y] < size < [x]  print < [d] < sub < [y x]",
            "0 0 0 0 0 0 0",
        ),
        (
            "[y] < filter < [TRUE x]  print < [d] < sub < [y x]",
            "0 0 0 0 0 0 0",
        ),
        ("[y] < take < [x 2]  print < [d] < add < [y x]", "0 2"),
        (
            "[y] < filter < [k x]  [k] < load_expr(\"x > 4\") < [x]  [z] < filter < [l x]  [l] < load_expr(\"x > 4\") < [x]
                print < [d] < add < [y z]",
            "10 12",
        ),
        // By position, on purpose.
        (
            "[y] < filter < [keep x]  x.depth = 8  print < [d] < sub < [y x]",
            "0 2 4",
        ),
        (
            "[y] < filter < [keep x]  [i] < range < [0 9]  print < [d] < sub < [y i]",
            "0 2 4",
        ),
        // A total of another stream, of a queue, and of the first item alone.
        (
            "[n] < last < [w] < range < [0 3]  print < [d] < div < [x n]",
            "0 0 1 1 2 2 3",
        ),
        (
            "[n] < last < [x]  x.depth = 8  print < [d] < sub < [n x]",
            "6 5 4 3 2 1 0",
        ),
        (
            "[n] < last < [t] < take < [x 1]  print < [d] < mul < [x n]",
            "0 0 0 0 0 0 0",
        ),
    ] {
        println!("{text}");
        script(text).prints(&(out.replace(' ', "\n") + "\n"));
    }
}

#[test]
fn a_stream_may_not_wait_for_its_own_end() {
    script("print < [d] < sub < [y x]  [y] < load_op(std/sort) < [x]")
        .refused(&["`std/int/sub` needs `y` for its first item"]);
    for text in [
        "[n] < last < [x]  print < [d] < div < [x n]",
        "[n] < last < [y] < filter < [keep x]  [m] < add < [n 1]  print < [d] < div < [x m]",
        "[n] < last < [x]  [i] < range < [0 n]  print < [d] < add < [i x]",
        "[n] < load_op(std/count) < [x]  print < [x after:n]",
        "[w] < range < [1 9]  [m] < last < [w]  [n] < last < [x]  print < [a] < div < [x m]  print < [b] < div < [w n]",
    ] {
        println!("{text}");
        script(text).refused(&[
            "is known only when",
            "waits for the end of",
            "make the stream twice",
        ]);
    }
}

#[test]
fn a_call_must_be_able_to_give_its_results() {
    let call = |callee: &str, argument: &str| {
        let main = format!("f := load_op(g)  [_ _] < f < [{argument}]");
        Folder::new()
            .file("g.ddq", format!("[r n] < newop < [x]  {callee}"))
            .main(main)
    };
    call(
        "[r] < load_op(std/str/upper) < [x]  [n] < load_op(std/last) < [r]",
        "\"a\"",
    )
    .refused(&[
        "never give its result `r`",
        "`std/last` takes it",
        "std/clone",
    ]);
    call("r = x  n = x  [x] < load_op(std/int/mul) < [x 1]", "1")
        .refused(&["nothing can end the loop"]);
    call(
        "n = r  [r] < load_op(std/last) < [x] < load_op(std/int/mul) < [x 1]",
        "1",
    )
    .refused(&["nothing can end the loop"]);
    call(
        "n = r  [r] < load_op(std/take) < [x 3]  [x] < load_op(std/int/mul) < [x 1]",
        "1",
    )
    .prints("");
}

#[test]
fn operators_get_what_they_require() {
    let print = "load_op(std/str/print)";
    let (stdin, file) = ("load_op(std/stdin/lines)", "load_op(std/file/lines)");
    for second in [
        stdin.to_owned(),
        format!("{file} < [\"-\"]"),
        format!("{file} < [\"/dev/stdin\"]"),
    ] {
        crate::program::script(format!("{print} < [a] < {stdin}\n{print} < [b] < {second}"))
            .refused(&[
                "each read a part of standard input",
                "1 | ",
                "2 | ",
                "read that object twice",
            ]);
    }
    Folder::new()
        .file("g.ddq", format!("[a] < newop < [_i]  [a] < {stdin}"))
        .main(format!(
            "f := load_op(g)  {print} < [a] < f < [i] < load_op(std/int/range) < [0 2]"
        ))
        .refused(&["several calls would each read a part of standard input"]);
    crate::program::script(
        "[_] < load_op(std/file/write_lines) < [path path]
        [path] < load_op(std/int/to_str) < [i] < load_op(std/int/range) < [0 2]",
    )
    .refused(&[
        "`path` is a stream",
        "`std/int/to_str` can write many",
        "std/file/write`",
    ]);
}

#[test]
fn an_object_of_one_turn_needs_an_index() {
    script("for i in 1..4 { [t] < mul < [i i]\n[_y(i)] < add < [t 100] }").refused(&[
        "`t` is one object",
        "1 | ",
        "2 | ",
        "`t(i)`",
    ]);
    for text in [
        "for i in 1..4 { print < [t] < mul < [i i] }",
        "for i in 1..4 { f(i) = load_op(std/int/copy)  f(i) < [i]  f(i).1 = t  print < [t] }",
        "for i in 0..2 { for j in 0..2 { print < [t(i)] < mul < [i j] } }",
        "for i in 0..2 { for j in 0..2 { print < [t(j)] < mul < [i j] } }",
    ] {
        script(text).refused(&["is one object", "give each turn its own"]);
    }
    for (text, out) in [
        ("for i in 3..4 { print < [t] < mul < [i i] }", "9\n"),
        ("for i in 0..2 { [t] < mul < [i 0] }  print < [t]", "0\n0\n"),
        (
            "for i in 0..2 { for j in i..i + 1 { print < [t(j)] < mul < [j 0] } }",
            "0\n0\n",
        ),
    ] {
        script(text).prints(out);
    }
}

#[test]
fn a_number_that_was_rounded_is_no_integer() {
    let print = |ty: &str, number: &str| {
        let print = format!("load_op(std/{ty}/print)");
        let folder = Folder::new().file("given.ddq", format!("newop < [x]  {print} < [x]"));
        [
            folder.run(&["given.ddq", &format!("x={number}")]),
            folder.main(format!("{print} < [{number}]")),
        ]
    };
    for (ty, number) in [
        ("long", "9007199254740993.0"),
        ("int", "1e-999"),
        ("int", "-2.00000000000000000001"),
        ("bool", "0.99999999999999999999"),
        ("real", "1e-999"),
        ("real", "1e999"),
    ] {
        print(ty, number)
            .iter()
            .for_each(|outcome| outcome.refused(&[]));
    }
    for (ty, number, out) in [
        ("long", "9007199254740992.0", "9007199254740992\n"),
        ("long", "-1.50e18", "-1500000000000000000\n"),
        ("int", "0e-999", "0\n"),
        ("real", "9007199254740993.0", "9007199254740992\n"),
    ] {
        print(ty, number)
            .iter()
            .for_each(|outcome| outcome.prints(out));
    }
}

#[test]
fn two_readers_of_one_pipe_fail_the_run() {
    let text = r#"for i in 0..2 { [_line(i)] < load_op(std/file/lines) < ["pipe"] }"#;
    // The shell holds the pipe open, so that neither reader can finish before the other starts.
    (Folder::new().file("main.ddq", text))
        .shell("mkfifo pipe; exec 3<> pipe; seq 10 >&3; ddq --threads 2 main.ddq")
        .says(1, &["another operator is reading it", "main.ddq:1"]);
}
