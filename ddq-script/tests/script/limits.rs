//! Large scripts load, and those past a limit are refused.

use std::fmt::Write;

use ddq_syntax::limits;

use crate::program::{Folder, script};

#[test]
fn a_long_chain_needs_no_stack() {
    let mut text = String::from("x0 = 0  load_op(std/int/print) < [x100000]");
    (0..100_000)
        .for_each(|i| write!(text, " [x{}] < load_op(std/int/add) < [x{i} 1]", i + 1).unwrap());
    script(text).prints("100000\n");
}

#[test]
fn long_chains_of_properties_and_equalities_need_no_stack() {
    let properties = ".p".repeat(100_000);
    script(format!("a{properties} = 1  b{properties} = n  a = b = 0  load_op(std/int/print) < [n]  [_] < load_op(std/int/copy) < [a]")).prints("1\n");
}

#[test]
fn inclusion_that_multiplies_is_refused() {
    let mut folder = Folder::new().file("f20.ddq", "newop = load_op(std/noop)");
    for level in 0..20 {
        folder = folder.file(
            &format!("f{level}.ddq"),
            format!(
                "newop < []  {}",
                format!("load_op(f{}) < [] ", level + 1).repeat(10)
            ),
        );
    }
    folder.run(&["f0.ddq"]).refused(&["the graph is too large"]);
    folder
        .main("for i in 0..100000 { load_op(f15) }")
        .refused(&["the graph is too large", "main.ddq:1:22"]);
}

#[test]
fn loops_and_runs_that_multiply_are_refused() {
    for text in [
        "for i in 0..9223372036854775807 { }",
        "for i in 0..100000 { for j in 0..100000 { x(i, j) = 1 } }",
        "load_op(std/noop) < [x(0..4000000000, 0..4000000000, -9223372036854775807..9223372036854775807)]",
    ] {
        script(text).refused(&["the graph is too large"]);
    }
}

#[test]
fn inclusion_is_refused_only_past_its_depth() {
    let mut folder = Folder::new().file("f0.ddq", "newop < []  load_op(std/int/print) < [1]");
    for level in 1..=limits::INCLUSION_DEPTH + 1 {
        folder = folder.file(
            &format!("f{level}.ddq"),
            format!("newop < []  load_op(f{})", level - 1),
        );
    }
    folder
        .run(&[&format!("f{}.ddq", limits::INCLUSION_DEPTH)])
        .prints("1\n");
    folder
        .run(&[&format!("f{}.ddq", limits::INCLUSION_DEPTH + 1)])
        .refused(&["more than 256 deep"]);
}

#[test]
fn deep_nesting_is_refused() {
    script("for i in 0..1 {".repeat(100_000)).refused(&["nested more than 32 deep"]);
    script(format!("x({}", "(".repeat(100_000))).refused(&["more than 100 parts"]);
    script(format!("x({}1) = 1", "1 + ".repeat(100_000))).refused(&["more than 100 parts"]);
}

#[test]
fn a_huge_file_is_refused() {
    let folder = Folder::new();
    std::fs::File::create(folder.path().join("huge.ddq"))
        .unwrap()
        .set_len(limits::FILE_SIZE + 1)
        .unwrap();
    folder
        .run(&["huge.ddq"])
        .refused(&["larger than the limit of 64 MiB"]);
    folder
        .main("load_op(huge) < []")
        .refused(&["larger than the limit of 64 MiB", "main.ddq:1:1"]);
}

#[test]
fn errors_are_capped() {
    let outcome = script("a = ;\n".repeat(10_000));
    outcome.refused(&["further errors are not shown"]);
    assert_eq!(
        outcome
            .err
            .lines()
            .filter(|line| line.starts_with("error"))
            .count(),
        limits::DIAGNOSTICS + 1
    );
}
