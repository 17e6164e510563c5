//! Flags, arguments, lookup and exit statuses.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Stdio};

use crate::program::{Folder, command, outcome, script, wait};

const PRINT_N: &str = "newop < [n]  load_op(std/int/print) < [n]";
const ENDLESS: &str =
    "n = 1  n.consumable = TRUE  load_op(std/int/print) < [n] < load_op(std/int/copy) < [n]";

fn constant(value: i32) -> String {
    format!("[y] < newop  [y] < load_op(std/int/copy) < [{value}]")
}

#[test]
fn files_run_in_order_each_with_its_arguments() {
    let folder = Folder::new().file("n.ddq", PRINT_N);
    folder
        .run(&["n.ddq", "n=2", "n.ddq", "n=-1", "--threads", "2"])
        .prints("2\n-1\n");
}

#[test]
fn a_bad_file_stops_all_and_a_failure_stops_the_rest() {
    let folder = Folder::new().file("n.ddq", PRINT_N).file("bad.ddq", "[");
    let folder = folder.file("fails.ddq", "[_] < load_op(std/int/div) < [1 0]");
    folder
        .run(&["n.ddq", "n=1", "bad.ddq", "absent.ddq"])
        .refused(&["bad.ddq:1:1", "cannot read absent.ddq"]);
    let outcome = folder.run(&["n.ddq", "n=1", "fails.ddq", "n.ddq", "n=2"]);
    outcome.says(1, &["fails.ddq:1:7"]);
    assert_eq!(outcome.out, "1\n");
}

#[test]
fn arguments_take_the_type_of_their_ports() {
    let text = "newop < [x go]  x = 0.5  load_op(std/real/print) < [y] < load_op(std/filter) < [go z]  [z] < load_op(std/real/copy) < [x]";
    let folder = Folder::new().file("x.ddq", text);
    folder.run(&["x.ddq", "go=true"]).prints("0.5\n");
    folder.run(&["x.ddq", "go=1", "x=3"]).prints("3\n");
    folder.run(&["x.ddq", "go=FALSE"]).prints("");
    folder
        .run(&["x.ddq", "go=1", "x=many"])
        .refused(&["`many` is not a value of type `std/real`"]);
    folder
        .run(&["x.ddq"])
        .refused(&["the parameter `go` has no value", "go=VALUE"]);
    folder
        .run(&["x.ddq", "go=1", "y=1"])
        .refused(&["no parameter `y`", "x, go"]);
    folder.run(&["go=1", "x.ddq"]).refused(&["must follow"]);
}

#[test]
fn an_argument_that_the_graph_writes_is_a_first_value() {
    let text = "newop < [n]  [n] < load_op(std/int/add) < [n 1]  load_op(std/int/print) < [y] < load_op(std/take) < [n 2]";
    Folder::new()
        .file("n.ddq", text)
        .run(&["n.ddq", "n=7"])
        .prints("7\n8\n");
}

#[test]
fn check_fires_nothing_and_needs_no_arguments() {
    let folder = Folder::new()
        .file("n.ddq", PRINT_N)
        .file("bad.ddq", "load_op(std/int/print) < [x]");
    folder.run(&["check", "n.ddq", "n.ddq", "n=1"]).prints("");
    folder
        .run(&["check", "bad.ddq"])
        .refused(&["nothing writes `x`"]);
}

#[test]
fn ops_lists_ports_and_types() {
    let folder = Folder::new();
    let all = folder.run(&["ops"]).out;
    assert!(
        all.contains("std/int/add < [a: std/int, b: std/int]\n    "),
        "{all}"
    );
    let one = folder.run(&["ops", "std/take"]).out;
    assert!(
        one.contains("std/take < [x: T, n: std/int]") && !one.contains("std/int/add"),
        "{one}"
    );
    folder
        .run(&["ops", "nothing/like/it"])
        .refused(&["no operator"]);
}

#[test]
fn bad_usage_has_status_2() {
    let folder = Folder::new().file("a.ddq", "");
    folder.run(&[]).refused(&["Usage"]);
    folder
        .run(&["a.ddq", "--threads", "0"])
        .refused(&["--threads", "a whole number from 1 to 65535"]);
    folder
        .run(&["--threads", "2", "check", "a.ddq"])
        .refused(&["the subcommand `check` must come first"]);
    let named_check = Folder::new().file("check", "load_op(std/int/print) < [1]");
    named_check.run(&["--threads", "2", "check"]).prints("1\n");
    folder
        .run(&["a.ddq", "-L", "absent"])
        .refused(&["no such directory"]);
    folder.run(&["."]).refused(&["cannot read ."]);
}

#[test]
fn lookup_goes_from_the_script_to_the_registry() {
    let mut folder = Folder::new().file(
        "s/main.ddq",
        "load_op(std/int/print) < [y] < load_op(std/int/add) < [2 3]",
    );
    let run = |folder: &Folder| {
        outcome(command(&folder.path()).env("DDQ_PATH", "variable").args([
            "-L",
            "flag",
            "s/main.ddq",
        ]))
    };
    folder = folder.file("flag/empty", "");
    run(&folder).prints("5\n");
    for (value, directory) in (1..).zip(["variable", "flag", ".", "s"]) {
        folder = folder.file(
            &format!("{directory}/std/int/add.ddq"),
            constant(value) + "  newop < [_a _b]",
        );
        run(&folder).prints(&format!("{value}\n"));
    }
}

#[test]
fn an_included_file_finds_its_neighbours_first() {
    let folder = Folder::new()
        .file("one.ddq", constant(1))
        .file("lib/one.ddq", constant(2))
        .file("lib/outer.ddq", "newop = load_op(one)");
    folder
        .main("load_op(std/int/print) < [y] < load_op(lib/outer)")
        .prints("2\n");
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_do_not_hide_a_cycle() {
    let folder = Folder::new()
        .file("elsewhere/one.ddq", constant(1))
        .file("a.ddq", "newop = load_op(here/a)");
    std::os::unix::fs::symlink("elsewhere", folder.path().join("lib")).unwrap();
    std::os::unix::fs::symlink(".", folder.path().join("here")).unwrap();
    folder.run(&["a.ddq"]).refused(&["includes itself"]);
    folder
        .main("load_op(std/int/print) < [y] < load_op(lib/one)")
        .prints("1\n");
}

#[test]
fn a_failure_does_not_wait_for_a_sleeper() {
    script("load_op(std/time/sleep) < [1000]  [_] < load_op(std/int/div) < [1 0]")
        .says(1, &["by zero"]);
}

/// Starts a script that prints without end, and waits for its first line.
fn endless(folder: &Folder) -> Child {
    let mut child = command(&folder.path())
        .arg("endless.ddq")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap())
        .read_line(&mut line)
        .unwrap();
    assert_eq!(line, "1\n");
    child
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let folder = Folder::new().file("endless.ddq", ENDLESS);
    let mut child = endless(&folder);
    drop(child.stdout.take());
    let (status, mut err) = (wait(&mut child), String::new());
    child.stderr.unwrap().read_to_string(&mut err).unwrap();
    assert_eq!((status.code(), &*err), (Some(0), ""));
}

/// Nothing drains the pipe, so the printer may be blocked, and cannot see that the run is ending.
#[cfg(unix)]
#[test]
fn an_interrupt_ends_even_a_blocked_run() {
    let folder = Folder::new().file("endless.ddq", ENDLESS);
    let mut child = endless(&folder);
    crate::program::interrupt(&mut child);
}
