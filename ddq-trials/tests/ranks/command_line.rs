//! `mpirun ddq-script FILE`.

use std::process::Command;

use tempfile::TempDir;

use crate::launch::{Ended, mpirun, scripts};

const PROGRAM: &str = env!("CARGO_BIN_EXE_ranked-script");

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

/// Each of `ranks` is the command line of one.
fn run(folder: &TempDir, ranks: &[&str]) -> Ended {
    mpirun("vader", |command| {
        for (rank, line) in ranks.iter().enumerate() {
            command
                .args((rank > 0).then_some(":"))
                .args(["-n", "1", PROGRAM])
                .args(line.split(' '));
        }
        command.current_dir(folder)
    })
}

impl Ended {
    /// Each of `parts` is said once, not once for each rank.
    #[track_caller]
    fn is(&self, status: i32, out: &str, parts: &[&str]) {
        let Ended { err, .. } = self;
        assert_eq!((self.status, &*self.out), (Some(status), out), "{err}");
        assert!(!parts.is_empty() || err.is_empty(), "{err}");
        (parts.iter()).for_each(|part| assert_eq!(err.matches(part).count(), 1, "{part}: {err}"));
    }
}

const HELLO: &str = "newop < [n]  n = 1  load_op(std/int/print) < [n]";

#[test]
fn a_closed_output_ends_one_process_quietly() {
    let endless = "load_op(std/int/print) < [x] < load_op(std/int/range) < [0 2000000000]";
    let folder = folder(&[("endless.ddq", endless)]);
    // The signal and the failed write race to end the run.
    for _ in 0..20 {
        let mut shell = Command::new("sh");
        shell.args(["-c", r#""$0" endless.ddq | head -n 1"#, PROGRAM]);
        let output = shell.current_dir(&folder).output().unwrap();
        assert_eq!((&*output.stdout, &*output.stderr), (&b"0\n"[..], &b""[..]));
    }
}

#[test]
fn the_manuals_script_runs_on_ranks_and_the_trace_shows_them() {
    let manual = include_str!("../../../docs/mpi.md");
    let block = |fence: &str| {
        manual
            .split(fence)
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap()
    };
    let folder = folder(&[("squares.ddq", block("```ddq\n"))]);
    run(&folder, &["--trace trace.json squares.ddq"; 3]).is(0, block("```text\n"), &[]);
    let trace = std::fs::read_to_string(folder.path().join("trace.json")).unwrap();
    for part in [
        "rank 1, worker 0",
        "rank 2, worker 0",
        "std/int/range",
        "std/int/print",
    ] {
        assert!(trace.contains(part), "{part}: {trace}");
    }
    let squared = trace
        .lines()
        .filter(|event| event.contains("std/int/mul"))
        .map(|event| {
            let firings = event.split("\"firings\":").nth(1).unwrap();
            firings[..1].parse::<u32>().unwrap()
        });
    assert_eq!(squared.sum::<u32>(), 4, "{trace}");
    let Ended { err, .. } = run(&folder, &["--stats --report report.html squares.ddq"; 3]);
    let report = std::fs::read_to_string(folder.path().join("report.html")).unwrap();
    for part in ["Rank 1: ", "Rank 2: ", "std/int/mul"] {
        assert!(err.contains(part) && report.contains(part), "{part}: {err}");
    }
}

#[test]
fn a_rank_that_dies_or_fails_ends_the_job() {
    let die = |rank| {
        format!("f = load_op(ranks/die)  f.rank = {rank}  f < [x] < load_op(std/int/range) < [0 9]")
    };
    let fail = "div = load_op(std/int/div)  div.rank = 1  [_] < div < [1 0]";
    let hang = r#"f = load_op(ranks/hang)  f.rank = 1  f < ["hung"]
        [x] < load_op(ranks/await_file) < ["hung"]  [_] < load_op(std/int/div) < [1 x]"#;
    let folder = folder(&[
        ("0.ddq", &die(0)),
        ("1.ddq", &die(1)),
        ("fail.ddq", fail),
        ("hang.ddq", hang),
    ]);
    run(&folder, &["0.ddq"; 2]).is(137, "", &["signal 9"]);
    run(&folder, &["1.ddq"; 2]).is(137, "", &["signal 9"]);
    run(&folder, &["fail.ddq"; 2]).is(
        1,
        "",
        &["division by zero in 1 / 0 (on rank 1)", "fail.ddq:1:"],
    );
    run(&folder, &["hang.ddq"; 2]).is(1, "", &["division by zero", "was not waited for"]);
}

#[test]
fn a_signal_or_a_failure_on_another_rank_leaves_files_as_they_were() {
    let write = |source: &str| {
        format!(
            r#"numbers = load_op(std/int/range)  [x] < numbers < [0 9]  {source}  f.rank = 1
            [_] < load_op(std/file/write_lines) < ["out.txt" line]"#
        )
    };
    let signal = write("f = load_op(ranks/terminate)  [line] < f < [x]");
    let failure = write(
        "f = load_op(std/int/div)  [y] < f < [1 d]  [d] < load_op(std/int/sub) < [x 2]
        [line] < load_op(ranks/terminate) < [y]",
    );
    let folder = folder(&[
        ("signal.ddq", &signal),
        ("failure.ddq", &failure),
        ("out.txt", "old"),
    ]);
    let messages = ["the run was cancelled (on rank 1)", "division by zero"];
    for (script, message) in ["signal.ddq", "failure.ddq"].into_iter().zip(messages) {
        // The status is that of whichever rank ends first.
        let Ended { status, err, .. } = run(&folder, &[script; 2]);
        assert!(
            status != Some(0) && err.matches(message).count() == 1,
            "{err}"
        );
        assert_eq!(
            std::fs::read_to_string(folder.path().join("out.txt")).unwrap(),
            "old"
        );
        assert_eq!(folder.path().read_dir().unwrap().count(), 3);
    }
}

#[test]
fn nothing_fires_unless_every_script_can_run_on_every_rank() {
    let far = "f = load_op(std/int/print)  f.rank = 2  f < [1]";
    let plain = "newop < [n]  load_op(std/int/print) < [n]";
    let folder = folder(&[("hello.ddq", HELLO), ("far.ddq", far), ("plain.ddq", plain)]);
    let refusals = [
        (["hello.ddq far.ddq"; 2], "only ranks 0 to 1"),
        (["hello.ddq", "far.ddq"], "rank 1 has another script"),
        (["plain.ddq n=1", "plain.ddq n=2"], "other arguments"),
        (
            ["hello.ddq", "hello.ddq hello.ddq"],
            "rank 1 has other scripts",
        ),
        (["hello.ddq", "missing.ddq"], "cannot read missing.ddq"),
        (["missing.ddq"; 2], "cannot read missing.ddq"),
    ];
    for (ranks, message) in refusals {
        run(&folder, &ranks).is(2, "", &[message]);
    }
    let alone = Command::new(PROGRAM)
        .arg("far.ddq")
        .current_dir(&folder)
        .output()
        .unwrap();
    assert_eq!(
        (alone.status.code(), &*alone.stdout),
        (Some(0), &b"1\n"[..])
    );
}

#[test]
fn an_mpi_call_that_fails_ends_the_job_and_is_named() {
    let refuse = "#include <mpi.h>
        int MPI_Isend(const void *b, int n, MPI_Datatype t, int to, int tag, MPI_Comm c, MPI_Request *r)
        { return MPI_ERR_COUNT; }";
    let folder = folder(&[("hello.ddq", HELLO), ("refuse.c", refuse)]);
    let mut compiler = Command::new("mpicc");
    compiler.args(["-shared", "-fPIC", "-o", "refuse.so", "refuse.c"]);
    assert!(compiler.current_dir(&folder).status().unwrap().success());
    let ended = mpirun("vader", |command| {
        command.args([
            "-x",
            "LD_PRELOAD=./refuse.so",
            "-n",
            "2",
            PROGRAM,
            "hello.ddq",
        ]);
        command.current_dir(&folder)
    });
    let message = "error: MPI_Isend failed on rank 0: MPI_ERR_COUNT";
    assert_eq!(
        (ended.status, ended.err.matches(message).count()),
        (Some(1), 1),
        "{}",
        ended.err
    );
}

fn with_library(files: &[(&str, &str)]) -> TempDir {
    let folder = folder(files);
    let include = concat!(env!("CARGO_MANIFEST_DIR"), "/../ddq-script/include");
    let mut compiler = Command::new("mpicc");
    compiler.args(["-shared", "-fPIC", "-o", "ranked.so", "-I", include]);
    compiler
        .arg(scripts().join("ranked.c"))
        .current_dir(&folder);
    assert!(compiler.status().unwrap().success());
    folder
}

#[test]
fn c_types_travel_by_their_functions_or_their_size() {
    let chain = |list: &str| {
        format!(
            "append = load_so(ranked/append)  append.rank = 1
            repeat = load_so(ranked/repeat)  repeat.rank = 2  repeat.processor = \"pthread\"
            to_mem = load_so(ranked/to_mem)
            total = load_so(ranked/total)  total.rank = 1
            list = load_type({list})  block = load_type(block)  mem = load_type(std/mem)
            [sum] < total < [mem] < to_mem < [block] < repeat < [list] < append < [x]
            [x] < load_op(std/int/range) < [1 5]  load_op(std/int/print) < [sum]"
        )
    };
    let bare = "newtype.new = load_so(ranked/new_list)  newtype.del = load_so(ranked/del_list)";
    let list = format!(
        "{bare}  newtype.ser = load_so(ranked/ser_list)  newtype.deser = load_so(ranked/deser_list)"
    );
    let folder = with_library(&[
        ("bare.ddq", bare),
        ("list.ddq", &list),
        ("block.ddq", "newtype.size = 4000"),
        ("good.ddq", &chain("list")),
        ("bad.ddq", &chain("bare")),
    ]);
    run(&folder, &["good.ddq"; 3]).is(0, "1000\n1500\n1999\n2500\n", &[]);
    run(&folder, &["bad.ddq"; 3]).is(
        2,
        "",
        &["`list` must travel between ranks, but its type `bare`"],
    );
}

#[test]
fn operators_can_call_mpi_themselves() {
    let placed = "[x] < load_op(std/int/range) < [1 4]
        for i in 0..2 {
            f(i) = load_so(ranked/reduce)  f(i).processor = \"pthread_mpi\"  f(i).rank = i
            [sum(i)] < f(i) < [x]
        }
        load_op(std/int/print) < [both] < load_op(std/int/add) < [sum(0) sum(1)]";
    let everywhere = "newop < [x]  x = load_type(std/int)
        f = load_so(ranked/reduce)  f.processor = \"pthread_mpi\"  f.once = TRUE
        load_op(std/int/print) < [sum] < f < [x]";
    let folder = with_library(&[("placed.ddq", placed), ("everywhere.ddq", everywhere)]);
    run(&folder, &["placed.ddq"; 2]).is(0, "6\n12\n18\n", &[]);
    run(&folder, &["everywhere.ddq x=5"; 2]).is(0, "15\n15\n", &[]);
    run(&folder, &["everywhere.ddq x=-1"; 2]).is(1, "", &["returned the error code 5"]);
    let alone = Command::new(PROGRAM)
        .arg("placed.ddq")
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&alone.stderr).contains("start it with `mpirun`"));
    assert_eq!(alone.status.code(), Some(2));
}
