//! What follows from declared effects: exclusion, and warnings.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use ddq_core::{Builder, Graph, Options, ddq, ddq_op};
use ui_tests::numbers;

use crate::parts::Meeting;
use crate::{assert_load_error, run};

/// Counts the firings that are inside at once. A writer counts as many.
#[derive(Default)]
struct Room {
    inside: AtomicUsize,
    most: AtomicUsize,
    meeting: Meeting,
}

const WRITER: usize = 1000;

impl Room {
    fn visit(&self, weight: usize, quorum: usize) {
        let inside = self.inside.fetch_add(weight, SeqCst) + weight;
        self.most.fetch_max(inside, SeqCst);
        self.meeting.attend(quorum);
        std::thread::sleep(Duration::from_micros(300));
        self.inside.fetch_sub(weight, SeqCst);
    }
}

#[ddq_op(write("database", users = 3))]
fn query(room: &Arc<Room>, _: i32) {
    room.visit(1, 3);
}

#[ddq_op(read("table"))]
fn select(room: &Arc<Room>, _: i32, quorum: usize) {
    room.visit(1, quorum);
}

#[ddq_op(write("table"))]
fn update(room: &Arc<Room>, _: i32) {
    room.visit(WRITER, 0);
}

#[ddq_op]
fn transaction() -> Graph<(Arc<Room>, i32), ()> {
    ddq! {
        newop < [room x]
        update < [room x]
        select < [room x 0]
    }
}

/// The most that were in the room at once.
fn crowd(graph: &Graph<Arc<Room>, ()>) -> [usize; 2] {
    [false, true].map(|optimize| {
        let (room, options) = (Arc::<Room>::default(), Options::new().threads(8));
        (graph.run_with(room.clone(), &options.optimize(optimize))).unwrap();
        room.most.load(SeqCst)
    })
}

#[test]
fn a_resource_admits_as_many_as_it_has_users_and_no_more() {
    let graph = ddq! { newop < [room]  for i in 0..24 { query < [room i] } };
    assert_eq!(crowd(&graph), [3, 3]);
    assert_eq!(warnings(&graph), "");
}

#[test]
fn readers_of_a_resource_overlap() {
    let graph = ddq! { newop < [room]  for i in 0..4 { select < [room i 4] } };
    assert_eq!(crowd(&graph), [4, 4]);
    assert_eq!(warnings(&graph), "");
}

#[test]
fn a_writer_of_a_resource_is_alone_even_across_calls() {
    let graph = ddq! {
        newop < [room]
        call := load_op(transaction)
        [x] < numbers < [12]
        update < [room x]
        for i in 0..3 { call < [room x]  select < [room x 0] }
    };
    assert_eq!(crowd(&graph), [WRITER, WRITER]);
}

#[ddq_op(write("log"))]
fn note(x: i32) -> i32 {
    x
}

#[ddq_op(read("log"))]
fn review(x: i32) -> i32 {
    x
}

#[ddq_op]
fn noting() -> Graph<i32, i32> {
    ddq! { [y] < newop < [x]  [y] < note < [x] }
}

fn warnings<A, R>(graph: &Graph<A, R>) -> String {
    graph.warnings().unwrap().join("\n")
}

#[track_caller]
fn assert_warns<A, R>(graph: &Graph<A, R>, words: &[&str]) {
    let all = graph.warnings().unwrap();
    assert_eq!(all.len(), 1, "{all:#?}");
    words
        .iter()
        .for_each(|word| assert!(all[0].contains(word), "{}", all[0]));
}

#[test]
fn a_conflict_that_nothing_orders_gets_a_warning_and_after_mends_it() {
    let graph = ddq! { [_a] < note < [1]  [_a2] < review < [2] };
    assert_warns(
        &graph,
        &[
            "conflict on the resource \"log\"",
            ".after = _a",
            "effects.rs",
        ],
    );

    let graph = ddq! { [a] < note < [1]  f = load_op(review)  f.after = a  [_] < f < [2] };
    assert_eq!(warnings(&graph), "");
}

#[test]
fn each_reader_must_come_before_the_next_writer() {
    let graph = ddq! {
        [a] < note < [1]
        [b] < review < [a]
        [_c] < review < [a]
        [_] < note < [b]
    };
    assert_warns(&graph, &["`review`", "`note`"]);
}

#[test]
fn a_loop_orders_its_members() {
    let graph = ddq! {
        x = 0  x.consumable = TRUE
        [x] < note < [y] < review < [x]
    };
    assert_eq!(warnings(&graph), "");
}

#[test]
fn a_call_has_the_effects_of_its_callee() {
    let graph = ddq! { f := load_op(noting)  [_a] < f < [1]  [_b] < review < [2] };
    assert_warns(&graph, &["`noting`", "\"log\""]);
    let graph = ddq! { f := load_op(noting)  [_b] < review < [a] < f < [1] };
    assert_eq!(warnings(&graph), "");
}

#[ddq_op(free(handle))]
fn close(handle: u32) -> bool {
    handle > 0
}

#[ddq_op(read(handle))]
fn poll(handle: u32) -> bool {
    handle > 0
}

#[test]
fn a_use_must_come_before_the_free() {
    let graph = ddq! { h = 3  [_closed] < close < [h]  [_polled] < poll < [h] };
    let advice = "to make `close` wait for `poll`, give it `.after = _polled`";
    assert_warns(
        &graph,
        &["`poll` may use `h` after `close` has freed it", advice],
    );

    let graph =
        ddq! { h = 3  [closed] < close < [h]  f = load_op(poll)  f.after = closed  [_] < f < [h] };
    assert_warns(&graph, &["`poll` uses `h` after `close` has freed it"]);

    let graph =
        ddq! { h = 3  [polled] < poll < [h]  f = load_op(close)  f.after = polled  [_] < f < [h] };
    assert_eq!(warnings(&graph), "");
}

#[ddq_op(free("log"))]
fn shut(x: i32) -> i32 {
    x
}

#[ddq_op(allocate("log"), write("log", stage = 1))]
fn reopen(x: i32) -> i32 {
    x
}

#[test]
fn a_freed_resource_can_be_allocated_again() {
    let graph = ddq! { [_] < note < [a] < shut < [1] };
    assert_warns(
        &graph,
        &["`note` uses the resource \"log\" after `shut` has freed it"],
    );
    let graph = ddq! { [_] < note < [b] < reopen < [a] < shut < [1] };
    assert_eq!(warnings(&graph), "");
}

#[ddq_op]
fn double(x: &mut i32) {
    *x *= 2;
}

#[test]
fn updates_of_a_storage_need_an_order_but_its_earlier_readers_have_one() {
    let graph = ddq! {
        [c seen] < newop
        b ~ a
        [a] < numbers < [3]
        [seen] < ddq_ops::int::copy < [a]
        [c] < double < [b] < double < [a]
    };
    assert_eq!((run(&graph, ()), warnings(&graph)), ((8, 2), String::new()));

    let graph = ddq! { [a] < numbers < [3]  [_b] < double < [a]  [_c] < double < [a] };
    assert_warns(
        &graph,
        &["`double` and `double` conflict on the storage of"],
    );
}

#[test]
fn a_large_graph_is_checked_to_its_end() {
    let mut b = Builder::new();
    let mut x = b.constant(0);
    for _ in 0..20_000 {
        x = b.add(note::op(), x);
    }
    // Many readers, all far from the last writer.
    for _ in 0..20_000 {
        x = b.add(ddq_ops::int::copy::op(), x);
    }
    for _ in 0..20_000 {
        let _: ddq_core::Object<i32> = b.add(review::op(), x);
    }
    let last = b.add(shut::op(), x);
    assert_warns(
        &b.finish((), last),
        &["`review` may use the resource \"log\" after `shut`"],
    );
}

#[test]
fn a_macro_does_not_ignore_the_effects_of_a_script() {
    let graph = ddq! { f = load_op(note)  f.effects = "write('x')"  [_] < f < [1] };
    assert_load_error(&graph, "declare them in `#[ddq_op(..)]`");
}
