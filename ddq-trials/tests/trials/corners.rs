//! Features that are each fine alone, and must stay so together.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use ddq_core::{Builder, ErrorKind, Graph, Object, Options, called, ddq, ddq_op};
use ddq_ops::int;

/// The results as written and optimised.
fn both_ways<R>(graph: &Graph<i32, R>, argument: i32) -> [R; 2] {
    [false, true].map(|optimize| {
        let options = Options::new().threads(1).optimize(optimize);
        graph.run_with(argument, &options).unwrap()
    })
}

#[ddq_op(pure)]
fn double(x: i32) -> i32 {
    2 * x
}

#[ddq_op(pure)]
fn bump(x: &mut i32) {
    *x += 1;
}

#[ddq_op]
fn sum(x: i32, #[state] sum: &mut i32) -> i32 {
    *sum += x;
    *sum
}

fn count_to(b: &mut Builder, n: Object<i32>) -> Object<i32> {
    let zero = b.constant(0);
    b.map(int::range::op(), (zero, n))
}

#[test]
fn equal_values_that_are_changed_in_place_stay_apart() {
    let graph: Graph<i32, (i32, i32)> = ddq! {
        [c d] < newop < [x]
        [c] < bump < [a] < double < [x]
        [d] < bump < [b] < double < [x]
    };
    assert_eq!(both_ways(&graph, 1), [(3, 3); 2]);
}

#[ddq_op]
fn add_bumped() -> Graph<(i32, i32), i32> {
    ddq! {
        [y] < newop < [k x]
        [j] < bump < [k]
        [y] < int::add < [j x]
    }
}

#[test]
fn two_calls_change_their_own_copies_of_an_argument() {
    let graph: Graph<i32, (i32, i32)> = ddq! {
        [a b] < newop < [k]
        f := load_op(add_bumped)
        [x] < int::range < [0 3]
        [a] < f < [k x]
        [b] < f < [k x]
    };
    assert_eq!(both_ways(&graph, 10), [(13, 13); 2]);
}

#[derive(Clone, Copy)]
struct Step(i32);

#[ddq_op(pure)]
fn size(step: Step) -> i32 {
    step.0
}

#[test]
fn work_is_hoisted_to_a_caller_that_does_not_know_a_type_is_copy() {
    let callee: Graph<(Step, i32), i32> = ddq! {
        [y] < newop < [step x]
        [k] < size < [step]
        [y] < int::add < [k x]
    };
    let mut b = Builder::new();
    let (n, step) = (b.object(), b.constant(Step(10)));
    let x = count_to(&mut b, n);
    let y: Object<i32> = b.map(called(&callee), (step, x));
    assert_eq!(both_ways(&b.finish(n, y), 3), [12; 2]);
}

#[ddq_op(outputs(counter), allocate(counter), speculatable)]
fn new_counter(start: i32) -> AtomicU32 {
    AtomicU32::new(start.unsigned_abs())
}

#[ddq_op]
fn tick(counter: &AtomicU32, _when: i32) -> u32 {
    counter.fetch_add(1, Relaxed)
}

#[ddq_op]
fn tick_anew() -> Graph<(i32, i32), u32> {
    ddq! {
        [y] < newop < [start x]
        [counter] < new_counter < [start]
        [y] < tick < [counter x]
    }
}

#[test]
fn an_allocation_is_not_merged() {
    let graph: Graph<i32, (u32, u32)> = ddq! {
        [c d] < newop < [start]
        [a] < new_counter < [start]  [c] < tick < [a 0]
        [b] < new_counter < [start]  [d] < tick < [b 0]
    };
    assert_eq!(both_ways(&graph, 7), [(7, 7); 2]);
}

#[test]
fn an_allocation_is_not_hoisted() {
    let graph: Graph<i32, u32> = ddq! {
        [y] < newop < [start]
        f := load_op(tick_anew)
        [x] < int::range < [0 3]
        [y] < f < [start x]
    };
    assert_eq!(both_ways(&graph, 7), [7; 2]);
}

/// One twin's reader cannot start until the other twin has written six values.
#[test]
fn merged_twins_keep_the_room_that_either_had() {
    for (roomy, capacity) in [(0, 8), (1, 8), (1, 1 << 24)] {
        let mut b = Builder::new();
        let n = b.object();
        let x = count_to(&mut b, n);
        let twins: [Object<i32>; 2] = [b.object(), b.object()];
        for (index, &twin) in twins.iter().enumerate() {
            b.connect(double::op(), x, twin)
                .capacity(if index == roomy { capacity } else { 1 });
            b.map(sum::op(), twin);
        }
        let six = b.constant(6);
        let first_six = b.map(ddq_ops::take::op::<i32>(), (twins[1 - roomy], six));
        let sixth = b.map(ddq_ops::last::op::<i32>(), first_six);
        let y = b.map(int::add::op(), (twins[roomy], sixth));
        assert_eq!(both_ways(&b.finish(n, y), 10), [28; 2]);
    }
}

/// It is not `Copy`.
#[derive(Default)]
struct Ticket(i32);

#[ddq_op]
fn issue(number: i32) -> Ticket {
    Ticket(number)
}

#[ddq_op]
fn reissue(number: i32, #[out] ticket: &mut Ticket) {
    ticket.0 = number;
}

#[ddq_op]
fn punch(ticket: Ticket, #[state] seen: &mut Vec<i32>) -> Vec<i32> {
    seen.push(ticket.0);
    seen.clone()
}

#[test]
fn a_storage_holds_one_value_whatever_the_capacity_of_its_writer() {
    let mut b = Builder::new();
    let (n, ticket, seen) = (b.object(), b.object::<Ticket>(), b.object::<Vec<i32>>());
    let x = count_to(&mut b, n);
    b.depth(x, 4);
    b.share(ticket, ticket);
    b.connect(issue::op(), x, ticket).capacity(2);
    let end = b.map(ddq_ops::last::op::<i32>(), x);
    b.connect(punch::op(), ticket, seen).after(end);
    assert_eq!(both_ways(&b.finish(n, seen), 2), [[0, 1]; 2]);
}

#[test]
fn a_call_cannot_write_one_stored_object_twice() {
    let pair: Graph<i32, (Ticket, Ticket)> = ddq! {
        [a b] < newop < [n]
        [a] < issue < [n]
        [b] < issue < [n]
    };
    let mut b = Builder::new();
    let (n, ticket) = (b.object::<i32>(), b.object::<Ticket>());
    b.connect(called(&pair), n, (ticket, ticket));
    b.connect(reissue::op(), n, ticket);
    let seen = b.map(punch::op(), ticket);
    let error = b.finish(n, seen).check().unwrap_err();
    assert!(error.to_string().contains("the same storage"), "{error}");
}

#[derive(Debug)]
struct Speechless;

impl std::fmt::Display for Speechless {
    fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Err(std::fmt::Error)
    }
}

impl std::error::Error for Speechless {}

#[ddq_op]
fn refuse(_x: i32) -> Result<i32, Speechless> {
    Err(Speechless)
}

#[test]
fn an_error_that_cannot_be_worded_still_only_ends_the_run() {
    let graph: Graph<i32, i32> = ddq! {
        [y] < newop < [x]
        [y] < refuse < [x]
    };
    for optimize in [false, true] {
        let options = Options::new().optimize(optimize);
        let error = graph.run_with(0, &options).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Operator);
        assert!(error.to_string().contains("`refuse` failed"), "{error}");
    }
}

/// It runs itself again in a process whose threads would need more stack than there are addresses.
#[test]
fn a_pool_that_cannot_start_is_an_error() {
    const TOO_MUCH: &str = "900000000000000000";
    if std::env::var("RUST_MIN_STACK").is_ok_and(|size| size == TOO_MUCH) {
        let graph: Graph<(), ()> = Builder::new().finish((), ());
        let error = graph.run_with((), &Options::new().threads(2)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
        return graph.run_with((), &Options::new().threads(1)).unwrap();
    }
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["--test-threads=1", "a_pool_that_cannot_start"])
        .env("RUST_MIN_STACK", TOO_MUCH)
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(text.contains("1 passed"), "{text}");
}

#[test]
fn each_of_many_writers_of_a_storage_gets_its_turn_behind_a_reader() {
    #[ddq_op]
    fn bump(x: &mut i32) {
        *x += 1;
    }
    #[ddq_op]
    fn look(x: &i32) -> i32 {
        crate::pause();
        *x
    }
    let graph: Graph<i32, (i32, i32)> = ddq! {
        [before after] < newop < [v]
        for i in 0..40 { [done(i)] < bump < [v] }
        [before] < look < [v]
        [after] < ddq_ops::noop < [done(0..40)]
        after ~ v
    };
    for threads in [1, 2, 8] {
        let ended = graph.run_with(5, &Options::new().threads(threads));
        assert_eq!(ended.unwrap(), (5, 45));
    }
}
