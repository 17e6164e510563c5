//! Running other programs.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use crate::program::{Folder, Outcome, command, interrupt, script, wait};

fn run(inputs: &str) -> Outcome {
    script(format!(
        "load_op(std/str/print) < [y] < load_op(std/process/run) < [{inputs}]"
    ))
}

#[test]
fn arguments_arrive_as_they_are() {
    run(r#""printf" "[%s]\r\n" "a b" "" "$HOME; * `x`""#).prints("[a b]\n[]\n[$HOME; * `x`]\n");
    run(r#""true""#).prints("\n");
}

#[test]
fn a_status_can_be_read() {
    script(
        r#"[out status] < load_op(std/process/status) < ["sh" "-c" "echo hi; exit 3"]
        [code] < load_op(std/int/to_str) < [status]
        load_op(std/str/print) < [y] < load_op(std/str/join) < [" " out code]"#,
    )
    .prints("hi 3\n");
}

#[test]
fn failures_name_the_program() {
    run(r#""no-such-program""#).says(1, &[r#"cannot run "no-such-program""#]);
    run(r#""ls -l""#).says(1, &["each argument"]);
    run(r#""sh" "-c" "echo why >&2; exit 3""#).says(1, &["why\n", r#""sh""#, "exit status: 3"]);
    run(r#""printf" "a\n\377""#).says(1, &[r#"line 2 of the output of "printf""#]);
}

/// Standard error ends only when the program and its own child have both gone.
#[test]
fn a_program_is_killed_with_the_run() {
    for first in ["", "exec >&-;"] {
        let text = format!(
            r#"[_] < load_op(std/process/run) < ["sh" "-c" "{first} (echo started; sleep 60; echo survived) >&2; true"]"#
        );
        let folder = Folder::new().file("main.ddq", text);
        let mut child = (command(&folder.path())
            .arg("main.ddq")
            .stderr(Stdio::piped()))
        .spawn()
        .unwrap();
        let (mut err, mut said) = (BufReader::new(child.stderr.take().unwrap()), String::new());
        err.read_line(&mut said).unwrap();
        interrupt(&child);
        assert_eq!(wait(&mut child).code(), Some(130));
        err.read_to_string(&mut said).unwrap();
        assert_eq!(said, "started\n");
    }
}
