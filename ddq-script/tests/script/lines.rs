//! Strings, 64-bit integers, and lines of files and of standard input.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus, Stdio};

use crate::program::{Folder, SCHEDULES, command, repository, script, send, wait};

const COPY: &str = r#"write := load_op(std/file/write_lines)
    [line] < load_op(std/file/lines) < ["in"]
    load_op(std/long/print) < [n] < write < ["out" line]"#;

#[test]
fn operators_give_their_values() {
    let cases = [
        ("long/mul", "3000000000 -3", "long", "-9000000000"),
        ("long/rem", "-7 2", "long", "-1"),
        ("long/min", "2 1", "long", "1"),
        ("long/max", "2 1", "long", "2"),
        ("long/le", "2 2", "bool", "true"),
        ("long/parse", r#"" +5000000000 ""#, "long", "5000000000"),
        ("long/from_real", "-2.9", "long", "-2"),
        ("long/from_int", "-2", "long", "-2"),
        ("long/to_int", "-2147483648", "int", "-2147483648"),
        ("int/parse", r#""-12""#, "int", "-12"),
        ("int/to_str", "-12", "str", "-12"),
        ("real/to_str", "0.6", "str", "0.6"),
        ("bool/and", "TRUE FALSE", "bool", "false"),
        ("bool/or", "TRUE FALSE", "bool", "true"),
        ("bool/not", "TRUE", "bool", "false"),
        ("bool/parse", r#""True""#, "bool", "true"),
        ("bool/to_str", "FALSE", "str", "false"),
        ("str/len", r#""中文a""#, "long", "3"),
        ("str/eq", r#""a" "A""#, "bool", "false"),
        ("str/le", r#""a" "a""#, "bool", "true"),
        ("str/starts_with", r#""abc" "bc""#, "bool", "false"),
        ("str/ends_with", r#""abc" "bc""#, "bool", "true"),
        ("str/join", r#""-" "a" "" "b""#, "str", "a--b"),
        ("str/format", r#""<{}|{}>" "{}" "b""#, "str", "<{}|b>"),
        ("str/replace", r#""a.b.c" "." "::""#, "str", "a::b::c"),
        ("str/lower", r#""ÀB""#, "str", "àb"),
        ("str/split", r#""a,,b" ",""#, "str", "a\n\nb"),
        ("str/field", r#"" a \t b c" "" 2"#, "str", "b"),
        ("str/field", r#""a,b,c" "," -3"#, "str", "a"),
    ];
    for (path, inputs, ty, value) in cases {
        script(format!(
            "load_op(std/{ty}/print) < [y] < load_op(std/{path}) < [{inputs}]"
        ))
        .prints(&format!("{value}\n"));
    }
}

#[test]
fn faults_name_their_cause() {
    let cases = [
        ("long/add", "9223372036854775807 1", "64-bit overflow"),
        ("long/to_int", "2147483648", "2147483648 does not fit"),
        ("long/from_real", "9223372036854775808.0", "does not fit"),
        ("long/parse", r#""1,000""#, r#""1,000" is not a 64-bit"#),
        ("real/fixed", "1.0 -1", "-1 digits"),
        ("str/field", r#""a b" "" 0"#, "no field 0"),
        ("str/field", r#""a b" "" 3"#, "it has 2"),
        ("str/format", r#""{} {}" "a""#, "has 2 of"),
        ("file/lines", r#""missing""#, "cannot read missing"),
        ("file/lines", r#"".""#, "cannot read ."),
        ("file/write_lines", r#""no/out" "a""#, "cannot write no/out"),
    ];
    for (path, inputs, cause) in cases {
        script(format!("[_] < load_op(std/{path}) < [{inputs}]")).says(1, &[cause]);
    }
}

#[test]
fn a_file_is_copied_line_by_line() {
    let long: String = (0..9000).map(|i| format!("行 {i} of many\n")).collect();
    let windows = format!("\u{feff}{}", long.trim_end().replace('\n', "\r\n"));
    let wide: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases = [
        (long.as_bytes(), &*long),
        (&wide, &long),
        (b"", ""),
        (b"\n\na", "\n\na\n"),
    ];
    for (bytes, clean) in cases {
        let folder = Folder::new().file("in", bytes).file("main.ddq", COPY);
        for schedule in SCHEDULES {
            std::fs::write(folder.path().join("out"), "old").unwrap();
            (folder.run(&[&["main.ddq"], schedule].concat()))
                .prints(&format!("{}\n", clean.lines().count()));
            assert!(folder.read("out") == clean && folder.names().len() == 3);
        }
    }
}

#[test]
fn bytes_that_are_not_text_are_placed_and_the_old_file_stays() {
    let bytes = [&b"a line\r\n".repeat(20_000)[..], b"caf\xe9\n"].concat();
    let folder = (Folder::new().file("in", bytes).file("out", "old")).file("main.ddq", COPY);
    (folder.run(&["main.ddq"])).says(1, &["line 20001 of in is not text", "encoding:"]);
    assert_eq!((&*folder.read("out"), folder.names().len()), ("old", 3));
}

#[test]
fn the_example_sums_a_column() {
    let folder = Folder::new().file("in", "2024,a,1.5\n\n2023,b,7\n2024,c, 3\n");
    let example = repository().join("examples/column.ddq");
    let arguments = ["file=in", "separator=,", "column=-1", "containing=2024"];
    (folder.run(&[&[example.to_str().unwrap()], &arguments[..]].concat()))
        .prints("2 rows, sum 4.50, mean 2.25\n");
}

/// Starts a script, and has it answer some lines while its input stays open.
fn converse(folder: &Folder) -> Child {
    let mut child = (command(&folder.path()).args(["main.ddq", "--trace", "trace"]))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    for line in ["\n", "a\n", "one more\n"] {
        let mut answer = String::new();
        (child.stdin.as_mut().unwrap().write_all(line.as_bytes())).unwrap();
        (BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut answer)).unwrap();
        assert_eq!(answer, line);
    }
    child
}

/// The signal 0 stands for a success.
fn ends_quietly(mut child: Child, signal: i32) {
    let (ended, mut err) = (wait(&mut child), String::new());
    child.stderr.unwrap().read_to_string(&mut err).unwrap();
    assert_eq!((ended, &*err), (ExitStatus::from_raw(signal), ""));
}

const ECHO: &str = r#"load_op(std/str/print) < [line] < load_op(std/stdin/lines)
    [_] < load_op(std/file/write_lines) < ["out" line]"#;

#[cfg(unix)]
#[test]
fn input_that_nobody_reads_is_not_waited_for() {
    let text =
        "load_op(std/str/print) < [y] < load_op(std/take) < [x 3]  [x] < load_op(std/stdin/lines)";
    ends_quietly(converse(&Folder::new().file("main.ddq", text)), 0);
}

#[cfg(unix)]
#[test]
fn a_signal_or_a_closed_pipe_ends_a_wait_for_input() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, 0] {
        let folder = Folder::new().file("main.ddq", ECHO).file("out", "old");
        let mut child = converse(&folder);
        if signal == 0 {
            drop(child.stdout.take());
            child.stdin.as_mut().unwrap().write_all(b"x\n").unwrap();
        } else {
            send(signal, &child);
        }
        ends_quietly(child, signal);
        assert_eq!((&*folder.read("out"), folder.names().len()), ("old", 3));
        let trace: serde_json::Value = serde_json::from_str(&folder.read("trace")).unwrap();
        assert!(trace.to_string().contains("std/str/print"));
    }
}

/// The producer dies of the same Ctrl-C, so the input seems to end.
#[test]
fn an_interrupted_pipeline_leaves_the_old_file() {
    for _ in 0..30 {
        let folder = Folder::new().file("main.ddq", ECHO).file("out", "old");
        let (input, mut output) = std::io::pipe().unwrap();
        output.write_all(b"first\n").unwrap();
        let mut consumer = command(&folder.path());
        consumer.arg("main.ddq").stdin(input);
        let mut child = (consumer.stdout(Stdio::piped()).stderr(Stdio::piped()))
            .spawn()
            .unwrap();
        (child.stdout.as_mut().unwrap().read_exact(&mut [0; 6])).unwrap();
        send(libc::SIGINT, &child);
        drop(output);
        ends_quietly(child, libc::SIGINT);
        assert_eq!((&*folder.read("out"), folder.names().len()), ("old", 2));
    }
}

#[test]
fn input_is_abandoned_even_before_its_first_line() {
    let text = r#"[x] < load_op(std/stdin/lines)  [none] < load_op(std/str/split) < ["" ""]
        load_op(std/str/print) < [y] < load_op(std/str/join) < [x none]"#;
    let folder = Folder::new().file("main.ddq", text);
    folder.shell("mkfifo open; ddq main.ddq <> open").prints("");
}
