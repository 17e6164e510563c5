//! The standard operators.

use std::io::{self, BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use ddq_core::{Builder, ErrorKind, Options};
use ddq_ops::{filter, int, real, take, time};

use crate::common::{all_of, assert_fails, assert_gives, range};

#[test]
fn integer_faults_name_their_cause() {
    let faults = [
        (int::add(i32::MAX, 1), "32-bit overflow in 2147483647 + 1"),
        (int::sub(i32::MIN, 1), "32-bit overflow in -2147483648 - 1"),
        (int::mul(65536, 65536), "32-bit overflow in 65536 * 65536"),
        (
            int::div(i32::MIN, -1),
            "32-bit overflow in -2147483648 / -1",
        ),
        (int::div(1, 0), "division by zero in 1 / 0"),
        (int::rem(1, 0), "division by zero in 1 % 0"),
    ];
    for (result, text) in faults {
        assert_eq!(result.unwrap_err().to_string(), text);
    }
    assert_eq!((int::div(-7, 2), int::rem(-7, 2)), (Ok(-3), Ok(-1)));
    assert_eq!(real::inv(real::mul4(1.0, 2.0, 4.0, 0.5)), 0.25);
}

#[test]
fn take_passes_on_at_most_n() {
    for (n, expected) in [
        (-1, vec![]),
        (0, vec![]),
        (2, vec![0, 1]),
        (9, vec![0, 1, 2]),
    ] {
        let mut b = Builder::new();
        let inputs = (range(&mut b, 0, 3), b.constant(n));
        let y = b.add(take::op(), inputs);
        assert_gives(&all_of(b, y), (), expected);
    }
}

#[test]
fn filter_passes_on_where_its_condition_holds() {
    let mut b = Builder::new();
    let (x, two) = (range(&mut b, 0, 6), b.constant(2));
    let small = b.add(int::le::op(), (x, two));
    let y = b.add(filter::op(), (small, x));
    assert_gives(&all_of(b, y), (), vec![0, 1, 2]);
}

#[test]
fn lessthan_publishes_a_token_when_it_is_done_too() {
    let mut b = Builder::new();
    let inputs = (range(&mut b, 0, 100), b.constant(3));
    let token = b.add(int::lessthan::op(), inputs);
    assert_gives(&all_of(b, token), (), vec![(); 4]);
}

#[test]
fn sleep_waits_but_not_beyond_its_run() {
    let mut b = Builder::new();
    let seconds = b.object();
    b.connect(time::sleep::op(), seconds, ());
    let graph = b.finish(seconds, ());
    let start = Instant::now();
    graph.run(0.02).unwrap();
    assert!(start.elapsed() >= Duration::from_millis(20));
    let error = graph
        .run_with(600.0, &Options::new().timeout(Duration::from_millis(20)))
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TimedOut);
    assert!(start.elapsed() < Duration::from_secs(600));
    assert_fails(&graph, -1.0, "cannot sleep for -1 seconds");
}

/// Runs itself in a child process, whose output it closes.
#[test]
fn print_returns_the_error_of_a_closed_pipe() {
    const CHILD: &str = "DDQ_TEST_PRINT_CHILD";
    const SAW_BROKEN_PIPE: i32 = 42;
    if std::env::var_os(CHILD).is_some() {
        let mut b = Builder::new();
        let x = range(&mut b, 0, i32::MAX);
        b.connect(int::print::op(), x, ());
        let error = b.finish((), ()).run(()).unwrap_err();
        let cause = error.operator_error().unwrap().downcast_ref::<io::Error>();
        assert_eq!(cause.unwrap().kind(), io::ErrorKind::BrokenPipe);
        std::process::exit(SAW_BROKEN_PIPE);
    }
    let mut child = Command::new(std::env::current_exe().unwrap())
        .arg("print_returns_the_error_of_a_closed_pipe")
        .env(CHILD, "1")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let printed = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .any(|line| line.unwrap() == "7");
    assert_eq!(
        (printed, child.wait().unwrap().code()),
        (true, Some(SAW_BROKEN_PIPE))
    );
}
