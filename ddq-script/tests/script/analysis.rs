//! `ddq-script analyze`, and the same from Rust.

use std::time::Duration;

use ddq_core::analysis::Machine;
use ddq_core::observe::Recorder;
use ddq_core::{Options, ddq, ddq_op};
use serde_json::Value;

use crate::program::{Folder, Outcome, command, outcome, repository};

#[path = "../../../ddq-core/fuzz/properties.rs"]
mod properties;

#[track_caller]
fn parsed(outcome: Outcome) -> Value {
    assert_eq!(outcome.status, Some(0), "{}", outcome.err);
    serde_json::from_str(outcome.out.lines().last().unwrap()).unwrap()
}

#[track_caller]
fn analyzed(script: &str) -> Value {
    let folder = Folder::new().file("main.ddq", script);
    parsed(folder.run(&["analyze", "main.ddq", "--json"]))
}

fn bounds(analysis: &Value) -> [f64; 2] {
    ["latency_bound", "throughput_bound"].map(|key| analysis[key].as_f64().unwrap())
}

fn names<'a>(analysis: &'a Value, key: &str) -> Vec<&'a str> {
    let steps = analysis[key].as_array().unwrap().iter();
    steps.map(|it| it["operator"].as_str().unwrap()).collect()
}

#[test]
fn the_haswell_examples_have_the_textbook_bounds() {
    let run = |arguments: &[&str]| {
        outcome(command(&repository().join("examples/haswell")).args(arguments))
    };
    for (file, expected, result) in [
        ("product.ddq", [5.0, 0.5], "1024\n"),
        ("sum.ddq", [3.0, 1.0], "20\n"),
        ("integer_sum.ddq", [1.0, 0.5], "20\n"),
        ("horner.ddq", [8.0, 1.0], "1023\n"),
        ("polynomial.ddq", [5.0, 1.0], "1023\n"),
    ] {
        run(&[file]).prints(result);
        let analysis = parsed(run(&[
            "analyze",
            file,
            "--machine",
            "haswell.machine",
            "--json",
        ]));
        assert_eq!(bounds(&analysis), expected, "{file}");
        assert_eq!(analysis["binds"], "latency");
    }
    let text = run(&["analyze", "product.ddq", "--machine", "haswell.machine"]).out;
    for part in [
        "Latency bound: 5.00",
        "Throughput bound: 0.50",
        "loops: 10 would",
    ] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn a_loop_counts_its_latency_for_each_value_in_it() {
    let ring = "f = load_op(std/int/copy)  f.latency = 6  f.issue = 1  [b] < f < [a]
        g = load_op(std/int/copy)  g.latency = 4  g.issue = 2  [a] < g < [b]";
    let one = "a = 0  a.consumable = TRUE";
    let by_init = "[a] < load_op(std/int/init) < [0]";
    let two = "a = 0  a.consumable = TRUE  b = 0  b.consumable = TRUE";
    for (start, latency) in [(one, 10.0), (by_init, 10.0), (two, 5.0)] {
        let analysis = analyzed(&format!("{ring} {start}"));
        assert_eq!(bounds(&analysis), [latency, 2.0], "{start}");
        assert_eq!(names(&analysis, "worst_loop").len(), 2);
    }
}

#[test]
fn a_loop_inside_another_does_not_divide_by_zero() {
    let analysis = analyzed(
        "a = 0  a.consumable = TRUE
         enter = load_op(std/int/copy)  enter.latency = 1  [b] < enter < [a]
         step = load_op(std/int/add)  step.latency = 7  [c] < step < [b 1]
         [a b] < load_op(std/branch) < [TRUE c]",
    );
    assert_eq!(bounds(&analysis)[0], 8.0);
}

#[test]
fn a_pipeline_is_bound_by_its_slowest_stage_until_that_has_capacity() {
    let pipeline = "slow = load_op(std/int/copy)  slow.latency = 12
        source = load_op(std/int/range)  source.latency = 4
        load_op(std/int/print) < [y] < slow < [x] < source < [0 9]";
    let analysis = analyzed(pipeline);
    assert_eq!(
        (bounds(&analysis), &analysis["binds"]),
        ([4.0, 12.0], &"throughput".into())
    );
    assert!(
        analysis["advice"]
            .as_str()
            .unwrap()
            .contains("`capacity` of `std/int/copy` (main.ddq:3:40) from 1 to 3")
    );
    let path = ["std/int/range", "std/int/copy", "std/int/print"];
    assert_eq!(names(&analysis, "critical_path"), path);
    assert_eq!(
        bounds(&analyzed(&format!("{pipeline} slow.capacity = 6"))),
        [4.0, 4.0]
    );
}

#[test]
fn without_streams_the_critical_path_is_the_latency_bound() {
    let folder = Folder::new()
        .file(
            "twice.ddq",
            "[y] < newop < [x]  f := load_op(std/int/mul)  f.latency = 5  [y] < f < [t 2]  [t] < f < [x 2]",
        )
        .file(
            "main.ddq",
            "quick = load_op(std/int/sub)  quick.latency = 3  slow := load_op(twice)
             join = load_op(std/int/add)  join.latency = 1
             [a] < quick < [2 1]  [b] < slow < [1]  [_c] < join < [a b]",
        );
    let analysis = parsed(folder.run(&["analyze", "--json", "main.ddq"]));
    assert_eq!(names(&analysis, "critical_path"), ["twice", "std/int/add"]);
    assert_eq!(bounds(&analysis)[0], 11.0);
}

#[test]
fn the_optimiser_says_what_it_did_once_for_a_family() {
    let analysis = analyzed("for i in 0..3 { [_y(i)] < load_op(std/real/mul) < [i 2.0] }");
    let notes = analysis["optimizer"].as_array().unwrap();
    let about = |note: &&Value| note.as_str().unwrap().contains("std/real/mul");
    let note = notes.iter().find(about).unwrap().as_str().unwrap();
    assert!(note.starts_with("3× "), "{notes:?}");
}

#[test]
fn bad_costs_are_refused_at_their_place() {
    for value in ["-1", "\"slow\"", "1.0e300"] {
        let script = format!("f = load_op(std/int/print)  f < [1]\nf.latency = {value}");
        let outcome = Folder::new().main(script);
        outcome.refused(&["`latency` must be a number", "main.ddq:2:13"]);
    }
    for (text, says, place) in [
        ("units a", "starts with `unit` or `operator`", "m:1:1"),
        ("unit", "has no name", "m:1:1"),
        ("unit a\nunit a", "described twice", "m:2:6"),
        ("unit a capacity=0", "whole number from 1", "m:1:17"),
        ("operator é unit=b", "no line `unit b`", "m:1:17"),
        ("operator f latency=NaN", "must be a number", "m:1:20"),
        ("operator f issue=1 issue=1", "given twice", "m:1:20"),
        ("operator f speed=1", "`speed=1` is none of", "m:1:12"),
    ] {
        let folder = Folder::new().file("main.ddq", "").file("m", text);
        let outcome = folder.run(&["analyze", "main.ddq", "--machine", "m"]);
        outcome.refused(&[says, place]);
    }
}

#[test]
fn damaged_machine_files_are_read_or_refused() {
    let good = std::fs::read(repository().join("examples/haswell/haswell.machine")).unwrap();
    assert!(properties::machine(&good));
    let mut refused = 0;
    for at in 0..good.len() {
        for byte in [b' ', b'=', b'#', b'\n', b'9', 0xff] {
            let mut bytes = good.clone();
            bytes[at] = byte;
            refused += usize::from(!properties::machine(&bytes));
        }
    }
    assert!(refused > good.len());
}

#[test]
fn a_measured_script_is_run_and_its_slow_operator_found() {
    let script = "load_op(std/time/sleep) < [t] < load_op(std/real/mul) < [0.01 2.0]
        load_op(std/int/print) < [7]";
    let folder = Folder::new().file("main.ddq", script);
    (folder.run(&["analyze", "main.ddq", "--measure", "--json", "-o", "out"])).prints("7\n");
    let text = std::fs::read_to_string(folder.path().join("out")).unwrap();
    let analysis: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(
        names(&analysis, "critical_path").last(),
        Some(&"std/time/sleep")
    );
    assert!(analysis["predicted_time"].as_f64().unwrap() >= 20e6);
    assert!(analysis["measured_time"].as_f64() >= analysis["predicted_time"].as_f64());
    assert_eq!(names(&analysis, "idle_during")[0], "std/time/sleep");
}

#[ddq_op(pure, path = "analysis/nap")]
fn nap(x: i32) -> i32 {
    std::thread::sleep(Duration::from_millis(5));
    x
}

#[test]
fn one_measured_run_predicts_for_any_number_of_threads() {
    let graph = ddq! {
        [y] < newop < [n]
        [y] < nap < [x] < load_op(std/int/range) < [0 n]
    };
    let recorder = Recorder::new();
    assert!(recorder.recording().analyze(1).is_none());
    (graph.run_with(16, &Options::new().threads(1).record(&recorder))).unwrap();
    // All of these come from the same measurement, so their ratios do not depend on the clock.
    let time = |threads| {
        let analysis = recorder.recording().analyze(threads).unwrap();
        analysis.predicted_time().unwrap()
    };
    assert!(time(1) >= Duration::from_millis(80));
    assert_eq!(time(0), time(1));
    // Two and four threads tie if one nap was so long that it alone sets the bound.
    assert!(time(4) >= time(1) / 4 && time(4) <= time(2) && time(2) < time(1));
    let measured = recorder.recording().analyze(2).unwrap();
    assert!(measured.measured_time().unwrap() >= time(1));
    let text = measured.to_string();
    assert!(
        text.contains("with `--threads`") || text.contains("longest item"),
        "{text}"
    );
    assert!(
        !text.contains("capacity") && !text.contains("pure"),
        "{text}"
    );
    let machine = Machine::parse("m", "operator analysis/nap latency=7").unwrap();
    let declared = graph.analyze(&machine).unwrap();
    assert_eq!(declared.throughput_bound(), 7.0);
    assert_eq!(declared.predicted_time(), None);
    assert!(declared.critical_path().eq(["std/int/range", "nap"]));
}
