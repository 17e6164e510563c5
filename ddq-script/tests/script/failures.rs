//! `retry`, `timeout`, `error` and `memo` in scripts.

use crate::program::{Folder, script};

#[cfg(unix)]
#[test]
fn a_program_is_retried_and_stopped_at_its_timeout() {
    let folder = Folder::new().file(
        "main.ddq",
        r#"newop < [tries]
        [line] < load_op(std/str/split) < ["echo >> n; test $(wc -l < n) = 2,sleep 1000,exit 3" ","]
        [_status] < job < ["sh" "-c" line]
        job = load_op(std/process/job)  job.retry = tries  job.backoff = 0.01  job.timeout = 1  job.error = e
        load_op(std/str/print) < [e]"#,
    );
    let outcome = folder.run(&["main.ddq", "tries=1"]);
    outcome.says(0, &[]);
    let lines = Vec::from_iter(outcome.out.lines());
    assert_eq!(lines.len(), 2, "{lines:?}");
    assert!(
        lines[0].ends_with(r#"2 times on "sleep 1000": it took longer than its timeout of 1s"#)
    );
    assert!(lines[1].contains(r#"2 times on "exit 3": "#));
    assert_eq!(folder.read("n"), "\n\n");
    folder.run(&["check", "main.ddq"]).says(0, &[]);
    (folder.run(&["main.ddq", "tries=many"])).refused(&["`retry` must be a whole number"]);
}

fn with_divide(main: &str) -> crate::program::Outcome {
    let divide = "[q r] < newop < [a b]  [q] < load_op(std/int/div) < [a b]
        [big] < load_op(std/int/lt) < [1 b]  [r] < load_op(std/filter) < [big b]";
    Folder::new().file("divide.ddq", divide).main(main)
}

#[test]
fn a_call_that_fails_gives_nothing_and_the_rest_go_on() {
    with_divide(
        "[x] < load_op(std/int/range) < [0 4]
        f := load_op(divide)  f.error = _  [q _] < f < [6 x]  load_op(std/int/print) < [q]",
    )
    .prints("6\n3\n2\n");
}

#[test]
fn a_failure_is_said_to_be_on_its_item_and_on_no_constant() {
    script(
        r#"[secret] < load_op(std/int/add) < [4000 242]  [x] < load_op(std/int/range) < [0 1]
        f = load_op(std/int/div)  f.error = e  [_q] < f < [secret x]  load_op(std/str/print) < [e]"#,
    )
    .prints("`std/int/div` failed on 0: division by zero in 4242 / 0\n");
}

#[test]
fn what_cannot_work_is_refused() {
    for (properties, words) in [
        (
            "f = load_op(divide)  f.retry = 1",
            "a composite that is expanded has no `retry`",
        ),
        ("f := load_op(divide)  f.error = e", "would be lost"),
        (
            "f := load_op(divide)  f.error = e  load_op(std/int/print) < [e]",
            "cannot be both",
        ),
        (
            "f := load_op(divide)  f.memo = 2",
            "`memo` must be `TRUE` or `FALSE`",
        ),
        (
            "f := load_op(divide)  f.timeout = -1",
            "a number of seconds",
        ),
    ] {
        with_divide(&format!("[_ _] < f < [1 2]  {properties}")).refused(&[words]);
    }
    script("f = load_op(std/int/add)  f.timeout = 1  [_] < f < [1 2]")
        .refused(&["cannot be stopped"]);
}
