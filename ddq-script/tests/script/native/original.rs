//! The original's scripts on its own operators. `DDQ_ORIGINAL` names a checkout of it, and
//! `DDQ_ORIGINAL_OPLIB` its installed operator library.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::program::{Folder, Outcome, command, outcome, outside};

/// A copy of its test scripts, which write into their directory.
fn scripts() -> Folder {
    let files = outside("DDQ_ORIGINAL")
        .join("tests/script")
        .read_dir()
        .unwrap();
    files
        .map(Result::unwrap)
        .fold(Folder::new(), |folder, file| {
            folder.file(
                file.file_name().to_str().unwrap(),
                std::fs::read(file.path()).unwrap(),
            )
        })
}

fn with_library(folder: &Folder, script: &str) -> Command {
    let mut command = command(&folder.path());
    command
        .arg("-L")
        .arg(outside("DDQ_ORIGINAL_OPLIB"))
        .arg(script);
    command
}

fn run(script: &str) -> Outcome {
    outcome(&mut with_library(&scripts(), script))
}

/// The first lines of a script that never ends.
fn head(script: &str, lines: usize) -> Vec<String> {
    let folder = scripts();
    let mut child = with_library(&folder, script)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let out = BufReader::new(child.stdout.take().unwrap());
    let head = out.lines().take(lines).map(Result::unwrap).collect();
    child.kill().unwrap();
    child.wait().unwrap();
    head
}

fn sorted<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<i32> {
    let mut numbers: Vec<i32> = lines.map(|line| line.parse().unwrap()).collect();
    numbers.sort();
    numbers
}

fn fibonacci() -> impl Iterator<Item = i32> {
    std::iter::successors(Some((1, 1)), |&(a, b)| Some((b, a + b))).map(|pair| pair.0)
}

#[test]
#[ignore = "needs DDQ_ORIGINAL and DDQ_ORIGINAL_OPLIB"]
fn scripts_that_end() {
    let int = run("test_int.ddq");
    int.prints("8\n");
    run("test_real.ddq").prints("0.59999999999999998\n1.8221188003905089\n");
    for (script, skipped) in [
        ("fib", 4181),
        ("fib_copy", 4181),
        ("fib_dup_call", 0),
        ("fib_dup_wrap", 0),
        ("fib_dup_wrap_call", 0),
    ] {
        let outcome = run(&format!("{script}.ddq"));
        let expected: Vec<_> = fibonacci().take(20).filter(|&n| n != skipped).collect();
        assert_eq!(
            (outcome.status, sorted(outcome.out.lines())),
            (Some(0), expected),
            "{script}"
        );
    }
}

#[test]
#[ignore = "needs DDQ_ORIGINAL and DDQ_ORIGINAL_OPLIB"]
fn scripts_that_never_end() {
    let numbers = head("fib_dup.ddq", 30);
    let expected: Vec<_> = fibonacci().take(26).collect();
    assert_eq!(sorted(numbers.iter().map(String::as_str))[..26], expected);
    std::thread::scope(|scope| {
        for (script, expected) in [
            ("pi.ddq", &["3", "3.1666666666666665"][..]),
            ("pi_bug.ddq", &["3", "3.1666666666666665"]),
            ("test_sleep.ddq", &["3", "3"]),
            ("call_init_bug.ddq", &["1000"]),
        ] {
            scope.spawn(move || assert_eq!(head(script, expected.len()), expected));
        }
    });
}

#[test]
#[ignore = "needs DDQ_ORIGINAL and DDQ_ORIGINAL_OPLIB"]
fn scripts_that_cannot_run() {
    for (script, reason) in [
        ("test_io.ddq", "std/io/fileread"),
        ("test_io_bug.ddq", "std/io/fileread"),
        ("add2.ddq", "`in1` has no value"),
        ("add2_bug.ddq", "`in1` has no value"),
        ("add2_simple.ddq", "`i1` has no value"),
        ("wrap.ddq", "`f` is an operator"),
    ] {
        let outcome = run(script);
        outcome.refused(&[reason]);
    }
}

#[test]
#[ignore = "needs DDQ_ORIGINAL and DDQ_ORIGINAL_OPLIB"]
fn a_file_is_copied_by_its_operators_and_by_ours() {
    let folder = scripts();
    let mut ours = command(&folder.path());
    ours.arg("test_cmd.ddq");
    for mut command in [with_library(&folder, "test_cmd.ddq"), ours] {
        outcome(&mut command).prints("");
        let [from, to] = ["t_a.txt", "t_b.txt"].map(|name| folder.path().join(name));
        assert_eq!(std::fs::read(from).unwrap(), std::fs::read(&to).unwrap());
        std::fs::remove_file(to).unwrap();
    }
}

#[test]
#[ignore = "needs DDQ_ORIGINAL and DDQ_ORIGINAL_OPLIB"]
fn the_chroma_script_passes_the_check() {
    let (original, library) = (outside("DDQ_ORIGINAL"), outside("DDQ_ORIGINAL_OPLIB"));
    let mut check = command(&original);
    check
        .args(["check", "tests/chroma/test.chroma.ddq", "-L"])
        .arg(library);
    outcome(&mut check).says(0, &["warning: there is no processor `pthread_qmp`"]);
}
