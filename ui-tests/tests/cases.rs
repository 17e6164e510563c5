//! The scripts of `cases/` as bodies of `ddq!`. They print, so each runs in a process of its own.

use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use ddq_core::{ErrorKind, Graph, Options, ddq};

type Case = (&'static str, fn() -> Graph<(), ()>);

#[expect(deprecated, reason = "`unread_output` earns a warning")]
const RUN: &[Case] = include!(concat!(env!("OUT_DIR"), "/run.rs"));
const FAIL: &[Case] = include!(concat!(env!("OUT_DIR"), "/fail.rs"));

const CHILD: &str = "DDQ_TEST_CASE";

fn graph(cases: &[Case], name: &str) -> Graph<(), ()> {
    cases.iter().find(|case| case.0 == name).unwrap().1()
}

fn main() {
    if let Ok(name) = env::var(CHILD) {
        let optimize = env::args().len() == 1;
        let options = Options::new()
            .optimize(optimize)
            .timeout(Duration::from_secs(60));
        return graph(RUN, &name).run_with((), &options).unwrap();
    }
    for (name, _) in RUN {
        let expected = fs::read_to_string(format!("cases/run/{name}.out")).unwrap();
        for threads in ["1", "2", "8"] {
            for flags in [&[][..], &["--no-opt"]] {
                let mut child = Command::new(env::current_exe().unwrap());
                child
                    .args(flags)
                    .env(CHILD, name)
                    .env("DDQ_THREADS", threads);
                let output = child.output().unwrap();
                let setting = format!("{name} on {threads} threads {flags:?}");
                let errors = String::from_utf8_lossy(&output.stderr);
                assert!(output.status.success(), "{setting}: {errors}");
                assert_eq!(
                    String::from_utf8_lossy(&output.stdout),
                    expected,
                    "{setting}"
                );
            }
        }
    }
    for (name, kind, words) in [
        ("deadlock", ErrorKind::Deadlock, "depth"),
        ("divide_by_zero", ErrorKind::Operator, "std/int/div"),
        ("overflow", ErrorKind::Operator, "std/int/mul"),
    ] {
        let as_written = Options::new().optimize(false);
        let error = graph(FAIL, name).run_with((), &as_written).unwrap_err();
        assert_eq!(error.kind(), kind, "{name}: {error}");
        assert!(error.to_string().contains(words), "{name}: {error}");
    }
    println!(
        "{} cases ran and {} failed as they should",
        RUN.len(),
        FAIL.len()
    );
}
