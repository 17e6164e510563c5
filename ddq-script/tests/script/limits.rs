//! Large scripts load. `caps` has those that are far past a limit.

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

#[test]
fn a_loop_that_does_not_turn_adds_nothing() {
    let text = "for i in 0..0 { n = 4000000000 }  for i in 0..1 { n = 2 }
        for i in 0..n { for j in 2..i { load_op(std/noop) < [x(0..4000000000)] } }
        load_op(std/int/print) < [n]";
    script(text).prints("2\n");
}

#[test]
fn a_message_shows_only_the_start_of_a_long_string_or_family() {
    let long = "x".repeat(4000);
    for text in [
        format!("a = \"{long}\"\na = 1"),
        format!("{long} = y\nload_op(std/int/print) < [y(0)]"),
    ] {
        let outcome = script(text);
        outcome.refused(&[&format!("{}…", &long[..80])]);
        assert!(outcome.err.len() < 2000, "{}", outcome.err);
    }
}

#[test]
fn words_paths_and_types_are_limited() {
    let long = "x".repeat(4097);
    script(format!("{} = 1", &long[1..])).prints("");
    script(format!("{long} = 1")).refused(&["word is longer than the limit of 4096 bytes"]);
    script(format!("load_op({long})")).refused(&["path is longer than the limit of 4096 bytes"]);
    let types: String = (0..65).map(|i| format!("x = load_type(t{i}) ")).collect();
    let folder = (0..65).fold(Folder::new(), |folder, i| {
        folder.file(&format!("t{i}.ddq"), "newtype = load_type(std/int)")
    });
    folder.main(types).refused(&["more than 64 types"]);
}
