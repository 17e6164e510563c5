//! The scripts in `tests/cases`, each under every schedule.

use std::path::{Path, PathBuf};

use crate::program::{Outcome, SCHEDULES, command, outcome, repository};

fn cases(kind: &str) -> Vec<PathBuf> {
    let entries = repository()
        .join("ddq-script/tests/cases")
        .join(kind)
        .read_dir()
        .unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "ddq"));
    paths.sort();
    assert!(!paths.is_empty());
    paths
}

fn run(path: &Path, schedule: &[&str]) -> Outcome {
    println!("{} {schedule:?}", path.display());
    outcome(
        command(path.parent().unwrap())
            .arg(path.file_name().unwrap())
            .args(schedule),
    )
}

fn name(path: &Path) -> &str {
    path.file_stem().unwrap().to_str().unwrap()
}

#[test]
fn scripts_that_run() {
    for path in cases("run") {
        let expected = std::fs::read_to_string(path.with_extension("out")).unwrap();
        for schedule in SCHEDULES {
            let outcome = run(&path, schedule);
            if name(&path) == "unread_output" {
                outcome.says(0, &["warning: nothing reads `y`", "unread_output.ddq:3:2"]);
                assert_eq!(outcome.out, expected);
            } else {
                outcome.prints(&expected);
            }
        }
    }
}

#[test]
fn scripts_that_fail() {
    for path in cases("fail") {
        let parts: &[&str] = match name(&path) {
            "deadlock" => &[
                "deadlock",
                "`x`",
                "`y`",
                "std/int/add",
                "x.depth",
                "deadlock.ddq:",
            ],
            "divide_by_zero" => &["std/int/div", "divide_by_zero.ddq:3:", "by zero"],
            "overflow" => &["std/int/mul", "overflow.ddq:4:", "overflow"],
            other => panic!("say what {other} must report"),
        };
        for schedule in SCHEDULES {
            let outcome = run(&path, schedule);
            // An optimised run may get past a deadlock.
            if name(&path) == "deadlock"
                && !schedule.contains(&"--no-opt")
                && outcome.status == Some(0)
            {
                outcome.prints("3\n5\n7\n9\n11\n13\n15\n");
            } else {
                outcome.says(1, parts);
            }
        }
    }
}

#[test]
fn scripts_that_are_refused() {
    for path in cases("reject") {
        let parts: &[&str] = match name(&path) {
            "escapes_library" => &["may not contain `..`", "escapes_library.ddq:2:32"],
            "includes_itself" => &["includes_itself → includes_itself", ":="],
            "misspelt_object" => &["nothing writes `totl`", "did you mean `total`?"],
            "misspelt_operator" => &[
                "looked in the working directory",
                "registered operators",
                "did you mean `std/int/print`?",
            ],
            "no_initial_value" => &["the loop: `n` < `n`", "n.consumable = TRUE"],
            "no_loader" => &[
                "`ad` is not a known operator",
                "nothing writes its output `y`",
            ],
            "port_count" => &["`std/int/add` takes 2 inputs but was given 1"],
            "type_conflict" => &[
                "`x`",
                "`std/int`",
                "`std/real`",
                "2 | [x]",
                "3 | load_op(std/real/print)",
            ],
            "unclosed_list" => &["`[` is never closed", "unclosed_list.ddq:2:55"],
            "value_conflict" => &["`3` and `4`", "2 | a = 3", "3 | b = 4"],
            "written_constant" => &["n.consumable = TRUE"],
            other => panic!("say what {other} must report"),
        };
        SCHEDULES
            .iter()
            .for_each(|schedule| run(&path, schedule).refused(parts));
    }
}

#[test]
fn the_pi_example_converges_and_ends() {
    let error = |arguments: &[&str]| {
        let outcome = outcome(command(repository()).arg("examples/pi.ddq").args(arguments));
        assert_eq!((outcome.status, &*outcome.err), (Some(0), ""));
        (outcome.out.trim().parse::<f64>().unwrap() - std::f64::consts::PI).abs()
    };
    assert!((error(&["terms=1"]) - (3.0 + 1.0 / 6.0 - std::f64::consts::PI)).abs() < 1e-15);
    assert!(error(&[]) < 1e-12);
}
