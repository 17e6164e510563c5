//! Past each limit the program says so, with little memory and time to do it in.

use std::os::unix::process::CommandExt;

use ddq_syntax::limits;

use crate::program::{Folder, Outcome, command, outcome};

/// Far less than a script at the limit takes, even in a release build.
const MEBIBYTES: u64 = 128;
const CPU_SECONDS: u64 = 20;
const TOO_LARGE: &str = "the graph is too large";

/// Runs `main.ddq`. The system ends a program that passes a cap, which then has no exit status.
fn capped(folder: &Folder, mebibytes: u64, arguments: &[&str]) -> Outcome {
    let caps = [
        (libc::RLIMIT_DATA, mebibytes << 20),
        (libc::RLIMIT_CPU, CPU_SECONDS),
        (libc::RLIMIT_CORE, 0),
    ];
    let set_caps = move || {
        caps.into_iter().try_for_each(|(resource, cap)| {
            let limit = libc::rlimit {
                rlim_cur: cap,
                rlim_max: cap,
            };
            // SAFETY: `limit` is valid for the call.
            match unsafe { libc::setrlimit(resource, &limit) } {
                0 => Ok(()),
                _ => Err(std::io::Error::last_os_error()),
            }
        })
    };
    let mut command = command(&folder.path());
    // SAFETY: `set_caps` only makes system calls, which is safe between fork and exec.
    unsafe { command.pre_exec(set_caps) };
    let command = command.env("RAYON_NUM_THREADS", "2");
    outcome(command.args(["--threads", "2", "main.ddq"]).args(arguments))
}

fn main(folder: Folder, text: impl AsRef<[u8]>) -> Outcome {
    capped(&folder.file("main.ddq", text), MEBIBYTES, &[])
}

fn script(text: impl AsRef<[u8]>) -> Outcome {
    main(Folder::new(), text)
}

/// `f0` to `f20`, of which each but the last is `text` with `NEXT` for the loader of the next.
fn twenty_files(text: &str) -> Folder {
    let last = Folder::new().file("f20.ddq", "newop < [n]  n = 10");
    (0..20).fold(last, |folder, level| {
        let next = format!("load_op(f{})", level + 1);
        folder.file(&format!("f{level}.ddq"), text.replace("NEXT", &next))
    })
}

#[test]
fn the_cap_ends_a_program_that_needs_more() {
    assert_eq!(script("for i in 0..2000000 { x(i) = i }").status, None);
}

#[test]
fn file_size() {
    for name in ["main.ddq", "huge.ddq"] {
        let folder = Folder::new().file("main.ddq", "load_op(huge) < []");
        let file = std::fs::File::create(folder.path().join(name)).unwrap();
        file.set_len(100 * limits::FILE_SIZE).unwrap();
        let outcome = capped(&folder, MEBIBYTES, &[]);
        outcome.refused(&[&format!("{name} is larger than the limit of 64 MiB")]);
        assert_eq!(outcome.err.contains("main.ddq:1:1"), name == "huge.ddq");
    }
}

#[test]
fn terms_that_are_written_out() {
    let text = format!("load_op(std/noop) < [{}]", "x ".repeat(10_000_001));
    // An unoptimised program takes some seconds to read it.
    script(text).refused(&[TOO_LARGE]);
}

#[test]
fn nesting() {
    script("for i in 0..1 {".repeat(100_000)).refused(&["nested more than 32 deep"]);
    script(format!("x({}", "(".repeat(100_000))).refused(&["more than 100 parts"]);
    script(format!("x({}1) = 1", "1 + ".repeat(100_000))).refused(&["more than 100 parts"]);
    let files = (0..300).fold(Folder::new(), |folder, level| {
        folder.file(
            &format!("f{level}.ddq"),
            format!("newop < []  load_op(f{})", level + 1),
        )
    });
    main(files.file("f300.ddq", "newop < []"), "load_op(f0)").refused(&["more than 256 deep"]);
}

#[test]
fn twenty_files_that_each_include_the_next_ten_times() {
    let written_out = format!("newop < []  {}", "NEXT < [] ".repeat(10));
    for text in [
        &written_out,
        "newop < []  for i in 0..10 { NEXT }",
        "newop < [n]  n = 10  for i in 0..n { NEXT }",
    ] {
        main(twenty_files(text), "load_op(f0)").refused(&[TOO_LARGE]);
    }
    let handed_down = twenty_files("newop < [n]  for i in 0..n { NEXT < [n] }");
    let folder = handed_down.file("main.ddq", "newop < [n]  load_op(f0) < [n]");
    capped(&folder, MEBIBYTES, &["n=10"]).refused(&[TOO_LARGE]);

    // Each `f14` is within the limit.
    let text = "\nfor i in 0..100 { load_op(f14) }";
    main(twenty_files(&written_out), text).refused(&[TOO_LARGE, "main.ddq:2:1"]);
}

#[test]
fn loops_and_runs_that_multiply_or_add_up() {
    for text in [
        "for i in 0..9223372036854775807 { }",
        "for i in 0..100000 { for j in 0..100000 { x(i, j) = 1 } }",
        "for i in 0..100000 { for j in 0..i { x(i, j) = 1 } }",
        "for i in 0..3000000 { x(i) = 1 }  for i in 0..3000000 { y(i) = 1 }",
        "for i in 0..4000 { load_op(std/noop) < [x(i, 0..4000)] }",
        "load_op(std/noop) < [x(0..4000000000, 0..4000000000, -9223372036854775807..9223372036854775807)]",
        "for i in 0..100000 { load_op(row) < [i] }",
        "f := load_op(large)  f < []  load_op(row) < [3000000]",
        &format!(
            "for i in 0..100000 {{ x(i) = \"{}\" }}",
            "long".repeat(10_000)
        ),
    ] {
        let folder = Folder::new()
            .file("row.ddq", "newop < [n]  for j in 0..n { x(j) = 1 }")
            .file("large.ddq", "newop < []  load_op(row) < [3000000]");
        main(folder, text).refused(&[TOO_LARGE]);
    }
}

#[test]
fn ports_that_multiply() {
    for text in [
        "load_op(readers) < [x(0..4000)]",
        "load_op(sources) < [after:x(0..4000)]",
        "for i in 0..100000 { load_op(std/noop).-1024 = i }",
    ] {
        let each = |inputs| format!("for i in 0..4000 {{ load_op(std/noop) < [{inputs}] }}");
        let folder = Folder::new()
            .file("readers.ddq", format!("newop < [all]  {}", each("all")))
            .file("sources.ddq", format!("newop < []  {}", each("")));
        main(folder, text).refused(&[TOO_LARGE]);
    }
}

#[test]
fn call_depth() {
    let folder = Folder::new().file("main.ddq", "newop < []  f := load_op(main)  f < []");
    // Only a run can reach this limit, and each call on the way there takes memory.
    capped(&folder, 768, &[]).says(1, &["deeper than the limit of 1048576", "main.ddq:1:33"]);
}

#[test]
fn queue_depth() {
    let graph = "print = load_op(std/int/print)  print < [x] < load_op(std/int/range) < [0 3]";
    for setting in ["x.depth", "print.capacity"] {
        for size in [16_777_217_i64, 1 << 62] {
            script(format!("{graph}\n{setting} = {size}"))
                .refused(&["from 1 to 16777216", "main.ddq:"]);
        }
    }
}

#[test]
fn device_memory() {
    // Each argument has addresses of its own, so one buffer of 8 MiB is enough.
    let parameters: Vec<_> = (0..129).map(|i| format!("const long *p{i}")).collect();
    let text = format!(
        "f = load_ventus(k/k)  f.parameters = \"{}\"  f.global = 1
         [x] < load_op(std/buffer/new) < [1048576 0]  f < [{}]",
        parameters.join(", "),
        "x ".repeat(129)
    );
    let outcome = main(Folder::new().file("k.s", "k: ret"), text);
    outcome.says(
        1,
        &["argument 128 passes the limit of 1024 MiB of device memory"],
    );
}
