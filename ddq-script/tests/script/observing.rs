//! Statistics, traces, diagrams and progress.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::fd::FromRawFd;
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::Arc;

use ddq_core::analysis::Machine;
use ddq_core::observe::Recorder;
use ddq_core::{Builder, Graph, Options, ddq, ddq_op};
use ddq_script::Loader;
use serde_json::Value;

use crate::program::{Folder, SCHEDULES, command, interrupt, outcome};

pub const HOSTILE: &str = "</script><b>\"";

/// A script that calls an operator named [`HOSTILE`].
pub fn hostile() -> Folder {
    let main = r#"f := load_op("</script><b>\"")
        load_op(std/int/print) < [y] < f < [x] < load_op(std/int/range) < [0 3]"#;
    let called = "[y] < newop < [x]  [y] < load_op(std/int/add) < [x 1]";
    (Folder::new().file("main.ddq", main)).file(&format!("{HOSTILE}.ddq"), called)
}

const ENDLESS: &str = "x = 0  x.consumable = TRUE  [x] < load_op(std/int/copy) < [x]
    load_op(std/int/print) < [1]";

/// The firings of an operator in a table, and why it retired.
#[track_caller]
fn row(table: &str, name: &str) -> (u64, String) {
    let line = table
        .lines()
        .find(|line| line.starts_with(&format!("{name} ")));
    let cells = line.expect(table).split("  ").filter(|it| !it.is_empty());
    let cells: Vec<_> = cells.map(str::trim).collect();
    (cells[3].parse().unwrap(), cells[6].to_owned())
}

/// The firings in a trace. Those of one thread are in order, and do not overlap.
fn slices(path: &Path) -> Vec<Value> {
    let mut trace: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let mut events = std::mem::take(trace["traceEvents"].as_array_mut().unwrap());
    events.retain(|event| event["ph"] == "X");
    let nanoseconds = |event: &Value, key| (event[key].as_f64().unwrap() * 1e3).round() as u64;
    for pair in events.windows(2).filter(|it| it[0]["tid"] == it[1]["tid"]) {
        let end = nanoseconds(&pair[0], "ts") + nanoseconds(&pair[0], "dur");
        assert!(end <= nanoseconds(&pair[1], "ts"));
    }
    events
}

fn firings(slices: &[Value], name: &str) -> u64 {
    let own = slices.iter().filter(|slice| slice["name"] == name);
    own.filter_map(|it| it["args"]["firings"].as_u64()).sum()
}

fn files(folder: &Folder) -> Vec<String> {
    let entries = folder.path().read_dir().unwrap();
    let mut names: Vec<_> =
        (entries.map(|it| it.unwrap().file_name().into_string().unwrap())).collect();
    names.sort();
    names
}

#[test]
fn statistics_and_traces_count_every_firing() {
    let script = "[x] < load_op(std/int/range) < [0 1000]  [y] < load_op(std/int/mul) < [x x]
        load_op(std/int/print) < [z] < load_op(std/last) < [y]";
    let folder = Folder::new().file("main.ddq", script);
    for schedule in SCHEDULES {
        let run = folder.run(&[&["main.ddq", "--stats", "--trace", "t.json"], schedule].concat());
        assert_eq!((run.status, &*run.out), (Some(0), "998001\n"));
        assert_eq!(
            row(&run.err, "std/int/mul"),
            (1000, "starved of `x`".into())
        );
        assert_eq!(row(&run.err, "std/int/range").1, "done");
        assert_eq!(row(&run.err, "std/int/print"), (1, "fired once".into()));
        assert!(!run.err.contains("unread"), "{}", run.err);
        assert_eq!(
            firings(&slices(&folder.path().join("t.json")), "std/int/mul"),
            1000
        );
    }
}

#[test]
fn statistics_show_what_was_abandoned_and_left_unread() {
    let script = "load_op(std/int/print) < [y] < load_op(std/take) < [x 3]
        [x] < load_op(std/int/range) < [0 100]";
    let run = (Folder::new().file("main.ddq", script)).run(&["main.ddq", "--stats", "--no-opt"]);
    assert_eq!(row(&run.err, "std/int/range"), (4, "abandoned".into()));
    assert_eq!(row(&run.err, "std/take"), (3, "done".into()));
    run.says(0, &["Left unread: 1 of 4 values of `x`"]);
}

#[test]
fn a_failed_run_is_reported_and_recorded() {
    let script = "load_op(std/int/print) < [y] < load_op(std/int/div) < [6 x]
        [x] < load_op(std/int/range) < [-2 3]";
    let folder = Folder::new().file("main.ddq", script);
    let run = folder.run(&[
        "main.ddq", "--no-opt", "--stats", "--trace", "t", "--report", "r",
    ]);
    run.says(1, &["division by zero"]);
    assert_eq!(
        row(&run.err, "std/int/div"),
        (3, "no: the run ended first".into())
    );
    assert_eq!(firings(&slices(&folder.path().join("t")), "std/int/div"), 3);
    assert_eq!(files(&folder), ["main.ddq", "r", "t"]);
}

/// Starts [`ENDLESS`], and waits for its first line.
fn started(command: &mut std::process::Command) -> Child {
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut out = BufReader::new(child.stdout.as_mut().unwrap());
    out.read_line(&mut String::new()).unwrap();
    child
}

#[test]
fn an_interrupted_run_still_writes_its_files() {
    let folder = Folder::new().file("main.ddq", ENDLESS);
    let arguments = ["main.ddq", "--trace", "t", "--report", "r"];
    interrupt(&mut started(command(&folder.path()).args(arguments)));
    assert_eq!(
        firings(&slices(&folder.path().join("t")), "std/int/print"),
        1
    );
    assert_eq!(files(&folder), ["main.ddq", "r", "t"]);
}

#[test]
fn a_file_that_cannot_be_written_is_refused_before_the_run() {
    let folder = Folder::new().file("main.ddq", "load_op(std/int/print) < [1]");
    (folder.run(&["main.ddq", "--trace", "no/t"])).refused(&["cannot write no/t"]);
    (folder.run(&["main.ddq", "--report", "."])).refused(&["cannot write ."]);
    (folder.run(&["--trace", "main.ddq", "main.ddq"])).refused(&["that is a script"]);
    assert_eq!(files(&folder), ["main.ddq"]);
}

#[test]
fn a_write_that_fails_half_way_leaves_the_old_file() {
    let folder = (Folder::new().file("main.ddq", "")).file("r", "old");
    let limited = "trap '' XFSZ; ulimit -f 4; exec \"$0\" main.ddq --report r";
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", limited, env!("CARGO_BIN_EXE_ddq-script")]);
    outcome(shell.current_dir(folder.path())).says(1, &["cannot write r"]);
    assert_eq!(std::fs::read(folder.path().join("r")).unwrap(), b"old");
    assert_eq!(files(&folder), ["main.ddq", "r"]);
}

#[test]
fn the_environment_observes_a_program_that_did_not_ask() {
    let folder = hostile();
    let variables = [("DDQ_STATS", "1"), ("DDQ_TRACE", "t"), ("DDQ_REPORT", "r")];
    let run = outcome(
        command(&folder.path())
            .args(["main.ddq"; 2])
            .envs(variables),
    );
    assert_eq!(run.out, "1\n2\n3\n".repeat(2));
    assert_eq!(row(&run.err, HOSTILE).0, 3);
    assert_eq!(firings(&slices(&folder.path().join("t")), "std/int/add"), 6);
    assert!(folder.path().join("r").is_file());
}

#[test]
fn a_long_run_shows_progress_on_a_terminal() {
    let (mut ours, mut theirs) = (0, 0);
    let none = std::ptr::null_mut;
    // SAFETY: the last three may be null, and the descriptors are new and have no other owner.
    let (mut ours, theirs) = unsafe {
        assert_eq!(
            libc::openpty(
                &mut ours,
                &mut theirs,
                none(),
                std::ptr::null_mut(),
                std::ptr::null_mut()
            ),
            0
        );
        (File::from_raw_fd(ours), File::from_raw_fd(theirs))
    };
    let script = "load_op(std/time/sleep) < [60.0]  load_op(std/int/print) < [1]";
    let folder = Folder::new().file("main.ddq", script);
    let arguments = ["main.ddq", "--progress"];
    let mut child = started(
        command(&folder.path())
            .args(arguments)
            .env("TERM", "xterm")
            .stderr(theirs),
    );
    let (mut shown, mut byte) = (Vec::new(), [0]);
    while !shown.ends_with(b", 1 firing, in std/time/sleep") {
        ours.read_exact(&mut byte).unwrap();
        shown.extend(byte);
    }
    interrupt(&mut child);
    let _ = ours.read_to_end(&mut shown);
    assert!(shown.ends_with(b"\x1b8\x1b[J"), "the line is erased");
}

#[test]
fn names_stay_text_in_diagrams() {
    let folder = hostile();
    let dot = folder.run(&["graph", "main.ddq"]).out;
    assert!(
        dot.contains(r#"peripheries=2 label="</script><b>\""]"#),
        "{dot}"
    );
    assert_eq!(dot.matches(" -> ").count(), 9, "{dot}");
    let mermaid = folder
        .run(&["graph", "--format", "mermaid", "main.ddq"])
        .out;
    assert!(
        mermaid.contains(r##"[["#60;#47;script#62;#60;b#62;#34;"]]"##),
        "{mermaid}"
    );
    assert_eq!(mermaid.matches(" --> ").count(), 9, "{mermaid}");
    let analysis = folder.run(&["analyze", "main.ddq", "--json"]).out;
    let analysis: Value = serde_json::from_str(&analysis).unwrap();
    assert_eq!(analysis["critical_path"][1]["operator"], HOSTILE);
}

#[ddq_op(path = "observing/next")]
fn next(x: u64) -> u64 {
    x + 1
}

#[test]
fn a_long_chain_is_drawn_and_analysed_on_a_small_stack() {
    const LENGTH: usize = 100_000;
    let work = || {
        let mut builder = Builder::new();
        let first = builder.object();
        let last = (0..LENGTH).fold(first, |x, _| builder.map(next::op(), x));
        let graph: Graph<u64, u64> = builder.finish(first, last);
        let diagram = graph.diagram().unwrap();
        assert_eq!(diagram.dot().to_string().matches("->").count(), 2 * LENGTH);
        assert_eq!(
            diagram.mermaid().to_string().matches("-->").count(),
            2 * LENGTH
        );
        let analysis = graph.analyze(&Machine::default()).unwrap();
        assert_eq!(analysis.critical_path().len(), LENGTH);
    };
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    thread.spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_long_run_has_a_bounded_timeline_and_exact_totals() {
    let text = "load_op(std/noop) < [x] < load_op(std/int/range) < [0 200000]";
    let script = Loader::new().load_text("long.ddq", text).unwrap();
    let recorder = Recorder::new();
    (script.run(&Options::new().threads(1).record(&recorder))).unwrap();
    assert_eq!(
        row(&recorder.recording().to_string(), "std/noop").0,
        200_000
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    recorder.recording().write_trace(file.path()).unwrap();
    // One event stands on each line, and the whole is too long to parse quickly.
    let trace = std::fs::read_to_string(file.path()).unwrap();
    let spans = Vec::from_iter(trace.lines().filter(|line| line.contains(r#""ph":"X""#)));
    let firings = |span: &&str| {
        let count = span.rsplit_once(r#""firings":"#).unwrap().1;
        count.split_once('}').unwrap().0.parse::<u64>().unwrap()
    };
    assert!(spans.len() <= 1 << 18);
    assert!(spans.iter().map(firings).sum::<u64>() >= 400_000);
}

#[test]
fn a_recorder_adds_up_runs_and_keeps_no_value_alive() {
    let (recorder, value) = (Recorder::new(), Arc::new(1u64));
    let held = value.clone();
    let graph = ddq! {
        [z] < newop < [x]
        [z] < { move |y: u64| y + *held } < [y] < next < [x]
    };
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                graph
                    .run_with(1, &Options::new().record(&recorder))
                    .unwrap()
            });
        }
    });
    let table = recorder.recording().to_string();
    assert!(table.starts_with("4 runs"), "{table}");
    assert_eq!(row(&table, "next").0, 4);
    drop(graph);
    assert_eq!(Arc::strong_count(&value), 1);
}

#[test]
fn help_explains_every_flag_and_completions_know_them() {
    let folder = Folder::new();
    let completions = folder.run(&["completions", "bash"]).out;
    for subcommand in [&[][..], &["check"], &["graph"], &["analyze"]] {
        let help = folder.run(&[subcommand, &["-h"]].concat()).out;
        let flags: Vec<_> =
            (help.lines().map(str::trim).filter(|it| it.starts_with('-'))).collect();
        assert!(flags.len() > 1, "{help}");
        for line in flags {
            let (flag, _) = line.split_once("  ").expect(line);
            assert!(
                completions.contains(flag.split([' ', ',']).next().unwrap()),
                "{flag}"
            );
        }
    }
}
