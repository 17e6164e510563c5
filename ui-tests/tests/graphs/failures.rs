//! `retry`, `backoff`, `timeout` and `error`.

use std::num::ParseIntError;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};

use ddq_core::{Builder, Context, Error, ErrorKind, Graph, Options, ddq, ddq_op};
use ddq_ops::{collect, each};

use crate::{assert_load_error, run};

const FOR_EVER: Duration = Duration::from_secs(3600);

#[ddq_op]
fn parse(text: &str) -> Result<i32, ParseIntError> {
    text.parse()
}

fn texts(items: &[&str]) -> Vec<String> {
    items.iter().map(|&item| item.to_owned()).collect()
}

fn first_lines(errors: &[Error]) -> Vec<String> {
    let line = |error: &Error| error.to_string().lines().next().unwrap().to_owned();
    errors.iter().map(line).collect()
}

#[test]
fn a_failure_goes_to_its_object_and_names_its_item() {
    let graph = ddq! {
        [numbers errors] < newop < [texts]
        [numbers] < collect < [n] < f < [text] < each < [texts]
        f = load_op(parse)  f.error = e
        [errors] < collect < [e]
    };
    for threads in [1, 4] {
        let options = Options::new().threads(threads);
        let (numbers, errors) = graph
            .run_with(texts(&["1", "x", "3", ""]), &options)
            .unwrap();
        assert_eq!(numbers, [1, 3]);
        assert_eq!(
            first_lines(&errors),
            [
                r#"`parse` failed on "x": invalid digit found in string"#,
                r#"`parse` failed on "": cannot parse integer from empty string"#
            ]
        );
        assert!(errors[0].operator_error().unwrap().is::<ParseIntError>());
    }
}

#[test]
fn an_item_is_named_after_it_has_passed_through_another_graph() {
    let trim = ddq! { [y] < newop < [x]  [y] < { |x: String| x.trim().to_owned() } < [x] };
    let graph = ddq! {
        [errors] < newop < [texts]
        [_] < f < [trimmed] < { trim } < [text] < each < [texts]
        f = load_op(parse)  f.error = e  [errors] < collect < [e]
    };
    let errors = graph.run(texts(&["1", " x "])).unwrap();
    assert!(first_lines(&errors)[0].starts_with(r#"`parse` failed on "x": "#));
}

#[test]
fn a_panic_is_a_failure_and_what_it_took_is_dropped_once() {
    let shared = std::sync::Arc::new(());
    let graph = ddq! {
        [good bad] < newop < [items]
        [good] < collect < [n] < f < [item] < each < [items]
        f = { |item: (u8, std::sync::Arc<()>)| 12 / item.0 }  f.error = e
        [bad] < collect < [kind] < { |e: Error| e.kind() } < [e]
    };
    let items = [3, 0, 4].map(|n| (n, shared.clone()));
    assert_eq!(run(&graph, items), (vec![4, 3], vec![ErrorKind::Operator]));
    assert_eq!(std::sync::Arc::strong_count(&shared), 1);
}

#[test]
fn a_generator_that_fails_goes_on_with_its_next_inputs() {
    #[ddq_op]
    fn numbers(line: String) -> impl Iterator<Item = Result<i32, ParseIntError>> {
        Vec::from_iter(line.split(' ').map(str::parse)).into_iter()
    }
    let graph = ddq! {
        [all] < newop < [lines]
        [all] < collect < [n] < f < [line] < each < [lines]
        f = load_op(numbers)  f.error = _
    };
    assert_eq!(run(&graph, texts(&["1 x 2", "3 4"])), [1, 3, 4]);
}

#[test]
fn a_firing_is_tried_once_more_for_each_retry_with_doubling_waits() {
    for (retry, expected) in [(1, None), (2, Some(7)), (5, Some(7))] {
        let times = Mutex::new(Vec::new());
        let times = &times;
        let graph = ddq! {
            [y] < newop < [x]
            [y] < f < [x]
            f = { |x: i32| -> Result<i32, &str> {
                let mut times = times.lock().unwrap();
                times.push(Instant::now());
                if times.len() < 3 { Err("not yet") } else { Ok(x) }
            } }
            f.retry = { retry }  f.backoff = 0.01
        };
        assert_eq!(graph.run(7).ok(), expected);
        let times = times.lock().unwrap();
        assert_eq!(times.len(), 3.min(retry + 1));
        for (index, pair) in times.windows(2).enumerate() {
            assert!(pair[1] - pair[0] >= Duration::from_millis(10 << index));
        }
    }
}

#[test]
fn a_backoff_ends_with_the_run() {
    let graph = ddq! {
        [y] < newop < [text]
        [y] < f < [text]  f = load_op(parse)  f.retry = 1  f.backoff = { FOR_EVER }
    };
    let options = Options::new().timeout(Duration::from_millis(20));
    let error = graph.run_with("x".to_owned(), &options).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TimedOut);
}

/// Gives its text even if it was cut short.
#[ddq_op(blocking)]
fn hangs_on_odd(x: u32, context: &Context) -> String {
    if x % 2 == 1 {
        context.sleep(FOR_EVER);
    }
    x.to_string()
}

#[test]
fn what_a_firing_gives_after_its_timeout_does_not_count() {
    let graph = ddq! {
        [good bad] < newop < [items]
        [good] < collect < [y] < f < [x] < each < [items]
        f = load_op(hangs_on_odd)  f.timeout = 0.3  f.retry = 1  f.error = e  f.capacity = 4
        [bad] < collect < [e]
    };
    let (good, bad) = graph.run(0..3).unwrap();
    assert_eq!(good, ["0", "2"]);
    let message = "`hangs_on_odd` failed 2 times on 1: it took longer than its timeout of 300ms";
    assert_eq!(first_lines(&bad), [message]);
    assert_eq!(bad[0].kind(), ErrorKind::TimedOut);
}

#[test]
fn an_async_attempt_is_dropped_at_its_timeout_and_tried_again() {
    let attempts = &AtomicU32::new(0);
    let graph = ddq! {
        [n] < newop < [text]
        [n] < f < [text]  f.timeout = 0.01  f.retry = 3  f.backoff = 0.001
        f = { async |text: &str| {
            if attempts.fetch_add(1, SeqCst) < 2 {
                std::future::pending::<()>().await;
            }
            text.len()
        } }
    };
    assert_eq!(graph.run("four").unwrap(), 4);
    assert_eq!(attempts.load(SeqCst), 3);
}

#[ddq_op]
fn parse_and_wait() -> Graph<String, String> {
    ddq! {
        [y] < newop < [text]
        [y] < hangs_on_odd < [x] < { |n: i32| n.unsigned_abs() } < [n] < parse < [text]
    }
}

#[test]
fn a_call_fails_or_times_out_alone() {
    let graph = ddq! {
        [good bad] < newop < [texts]
        [good] < collect < [y] < f < [text] < each < [texts]
        f := load_op(parse_and_wait)  f.timeout = 0.3  f.retry = 1  f.error = e  f.capacity = 4
        [bad] < collect < [e]
    };
    let (good, bad) = graph.run(texts(&["2", "x", "1", "4"])).unwrap();
    assert_eq!(good, ["2", "4"]);
    let kinds = Vec::from_iter(bad.iter().map(Error::kind));
    assert_eq!(kinds, [ErrorKind::Operator, ErrorKind::TimedOut]);
    assert!(
        first_lines(&bad)[0].ends_with(r#"on "x": `parse` failed: invalid digit found in string"#)
    );
}

#[test]
fn calls_that_are_runs_of_their_own_end_with_their_caller() {
    let (shared, here) = (std::sync::Arc::new(()), std::thread::current().id());
    let waits = ddq! {
        newop < [&x]
        { async |_x: &std::sync::Arc<()>| {
            assert_eq!(std::thread::current().id(), here);
            std::future::pending::<()>().await
        } } < [x]
    };
    let graph = ddq! {
        newop < [items]
        [x] < each < [items]
        f < [x]  f := { waits }  f.retry = 1  f.backoff = { FOR_EVER }  f.capacity = 40
        [_] < g < ["1" after:x]  g := load_op(parse_and_wait)  g.error = _  g.capacity = 8
    };
    for threads in [1, 2] {
        let options = Options::new()
            .threads(threads)
            .timeout(Duration::from_millis(50));
        let error = graph
            .run_with(vec![shared.clone(); 50], &options)
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TimedOut);
        assert_eq!(std::sync::Arc::strong_count(&shared), 1);
    }
}

#[test]
fn calls_that_are_runs_of_their_own_still_take_turns_at_a_resource() {
    #[ddq_op(blocking, write("turns"))]
    fn alone(_x: u32) -> bool {
        static INSIDE: AtomicU32 = AtomicU32::new(0);
        let others = INSIDE.fetch_add(1, SeqCst);
        std::thread::sleep(Duration::from_millis(2));
        INSIDE.fetch_sub(1, SeqCst);
        others == 0
    }
    let inner = ddq! { [y] < newop < [x]  [y] < alone < [x] };
    let graph = ddq! {
        [all] < newop < [items]
        [all] < collect < [y] < f < [x] < each < [items]
        f := { inner }  f.retry = 1  f.capacity = 8
    };
    assert_eq!(graph.run(0..8).unwrap(), [true; 8]);
}

#[test]
fn the_builder_has_the_same_properties() {
    let mut builder = Builder::new();
    let (text, number, error) = (builder.object(), builder.object(), builder.object());
    (builder.connect(parse::op(), text, number))
        .retry(2)
        .backoff(Duration::from_millis(1))
        .error(error);
    let error: Error = builder.finish(text, error).run("x".to_owned()).unwrap();
    assert!(error.to_string().starts_with("`parse` failed 3 times: "));
}

#[ddq_op]
fn retries_itself() -> Graph<u32, u32> {
    ddq! { [y] < newop < [x]  [y] < f < [x]  f := load_op(retries_itself)  f.retry = 1 }
}

#[test]
fn what_cannot_work_is_refused() {
    macro_rules! refused {
        ($words:literal, $($graph:tt)*) => { assert_load_error(&ddq! { $($graph)* }, $words) };
    }
    refused!("cannot be stopped", [y] < newop  [y] < f < ["1"]  f = load_op(parse)  f.timeout = 1);
    refused!("no `retry`", [y] < newop  [y] < f < ["1"]  f = load_op(parse)  f.backoff = 1);
    refused!("a whole number", [y] < newop  [y] < f < ["1"]  f = load_op(parse)  f.retry = -1);
    refused!("would be lost", [y] < newop  [y] < f < ["1"]  f = load_op(parse)  f.error = e);
    refused!("`timeout` of 0", [y] < newop  [y] < f < [1]  f = load_op(hangs_on_odd)  f.timeout = 0);
    refused!("is not `Copy`", [y] < newop  [y] < f < ["1"]  f = { |s: String| s.len() }  f.retry = 1);
    refused!("is a generator", [y] < newop  [y] < f < [{ [1, 2] }]  f = load_op(each)  f.retry = 1);
    refused!("expanded", [y] < newop  [y] < f < ["1"]  f = load_op(parse_and_wait)  f.retry = 1);
    assert_load_error(&retries_itself(), "is recursive");
    refused!(
        "their rates differ",
        [z] < newop  [x] < each < [{ [1, 2] }]
        [y] < f < [x]  f = { |x: i32| 1 / x }  f.error = _
        [z] < { |x: i32, y: i32| x + y } < [x y]
    );
}

#[test]
fn a_port_comes_before_a_property_of_its_name() {
    #[ddq_op(outputs(error))]
    fn difference(x: f64, timeout: f64) -> f64 {
        x - timeout
    }
    let graph = ddq! {
        [e] < newop < [x]
        f = load_op(difference)  f < [x]  f.timeout = 2.0  f.error = e
    };
    assert_eq!(run(&graph, 5.0), 3.0);
}
