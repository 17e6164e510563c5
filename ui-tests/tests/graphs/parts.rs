//! Operators that write parts of one storage.

use std::ops::Range;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use ddq_core::{Builder, Context, Graph, Object, Options, ddq, ddq_op};
use ddq_ops::noop;
use ui_tests::{collect, numbers};

use crate::{assert_load_error, run};

#[ddq_op]
fn zeros(length: i32) -> Vec<usize> {
    vec![0; length as usize]
}

/// Adds to each element its index in the whole vector.
#[ddq_op(pure)]
fn index(v: &mut [usize], context: &Context) {
    (v.iter_mut().zip(context.offset()..)).for_each(|(x, index)| *x += index);
}

#[ddq_op]
fn copy(v: &[usize]) -> Vec<usize> {
    v.to_vec()
}

/// Counts its visitors, and lets none go until it has had enough.
#[derive(Default)]
pub struct Meeting(Mutex<usize>, Condvar);

impl Meeting {
    pub fn attend(&self, quorum: usize) {
        let mut arrived = self.0.lock().unwrap();
        *arrived += 1;
        self.1.notify_all();
        let waited = (self.1).wait_timeout_while(arrived, Duration::from_secs(60), |n| *n < quorum);
        assert!(!waited.unwrap().1.timed_out(), "the others never came");
    }
}

#[ddq_op]
fn meet(v: &mut [usize], meeting: &Meeting, mark: usize) {
    meeting.attend(2);
    v.fill(mark);
}

#[test]
fn two_parts_are_written_at_the_same_time() {
    for optimize in [false, true] {
        let graph = ddq! {
            [whole] < newop < [&meeting]
            [v] < zeros < [5]
            left = load_op(meet)   left.part = 0   left.parts = 2
            right = load_op(meet)  right.part = 1  right.parts = 2
            [a] < left < [v meeting 1]
            [b] < right < [v meeting 2]
            [whole] < noop < [a b]
            whole ~ v
        };
        let options = Options::new().threads(2).optimize(optimize);
        let whole = graph.run_with(&Meeting::default(), &options).unwrap();
        assert_eq!(whole, [1, 1, 2, 2, 2]);
        assert_eq!(graph.warnings().unwrap(), [""; 0]);
    }
}

#[test]
fn a_family_of_parts_covers_each_vector_of_a_stream_once() {
    for count in [1, 3, 16_usize] {
        let graph: Graph<(), Vec<Vec<usize>>> = ddq! {
            [all] < newop
            n = { count }
            [v] < zeros < [length] < numbers < [40]
            for i in 0..n {
                f(i) = load_op(index)  f(i).part = i  f(i).parts = n
                [done(i)] < f(i) < [v]
            }
            [whole] < noop < [done(0..n)]
            whole ~ v
            [all] < collect < [each] < copy < [whole]
        };
        let expected = Vec::from_iter((0..40).map(|length| Vec::from_iter(0..length)));
        assert_eq!(run(&graph, ()), expected);
        assert_eq!(graph.warnings().unwrap(), [""; 0]);
    }
}

#[test]
fn a_part_holds_without_a_storage_and_for_its_own_operator_only() {
    let once = ddq! {
        [z] < newop
        f = load_op(index)  f.part = 1  f.parts = 2
        [z] < index < [y] < f < [x] < zeros < [4]
    };
    assert_eq!(run(&once, ()), [0, 1, 4, 6]);

    let hot = ddq! {
        [z] < newop
        f = load_op(index)  f.part = 1  f.parts = 2
        [z] < index < [y] < f < [x] < { |_: i32| vec![0_usize; 4] } < [i] < numbers < [5000]
    };
    assert_eq!(run(&hot, ()), [0, 1, 4, 6]);
}

/// The elements that are in use, each with whether it is being written.
type Ledger = Arc<Mutex<Vec<(Range<usize>, bool)>>>;

fn hold(ledger: &Ledger, range: Range<usize>, writes: bool) {
    let mut held = ledger.lock().unwrap();
    for (other, other_writes) in held.iter() {
        let apart = other.end <= range.start || range.end <= other.start;
        assert!(apart || !(writes || *other_writes), "{other:?} {range:?}");
    }
    held.push((range.clone(), writes));
    drop(held);
    std::thread::sleep(Duration::from_micros(200));
    let mut held = ledger.lock().unwrap();
    let own = held.iter().position(|it| *it == (range.clone(), writes));
    held.swap_remove(own.unwrap());
}

#[ddq_op]
fn bump(v: &mut [usize], ledger: &Ledger, context: &Context) {
    hold(ledger, context.offset()..context.offset() + v.len(), true);
    v.iter_mut().for_each(|x| *x += 1);
}

#[ddq_op]
fn look(v: &[usize], ledger: &Ledger) -> bool {
    hold(ledger, 0..v.len(), false);
    true
}

#[test]
fn overlapping_parts_and_whole_readers_never_meet() {
    let mut b = Builder::new();
    let (ledger, length) = (b.constant(Ledger::default()), b.constant(12));
    let v = b.add(zeros::op(), length);
    let whole: Object<Vec<usize>> = b.object();
    b.share(v, whole);
    let mut done = Vec::new();
    for (part, parts) in (1..=6).flat_map(|parts| (0..parts).map(move |part| (part, parts))) {
        let output = b.object();
        b.connect(bump::op(), (v, ledger), output).part(part, parts);
        done.push(b.add(look::op(), (output, ledger)));
    }
    b.connect(noop::op(), &done[..], &[whole][..]);
    let graph = b.finish((), whole);
    for _ in 0..3 {
        assert_eq!(run(&graph, ()), [6; 12]);
    }
    let warnings = graph.warnings().unwrap().concat();
    assert!(
        warnings.contains("`bump` and `bump` conflict on the storage"),
        "{warnings}"
    );
}

#[ddq_op]
fn grow(v: &mut Vec<usize>) {
    v.push(0);
}

#[test]
fn a_part_that_cannot_be_kept_to_is_refused() {
    let graph = ddq! { f = load_op(grow)  f.part = 0  f.parts = 2  [_] < f < [v] < zeros < [4] };
    assert_load_error(&graph, "exactly one `&mut [T]` port");
    let graph = ddq! { f = load_op(index)  f.part = 2  f.parts = 2  [_] < f < [v] < zeros < [4] };
    assert_load_error(&graph, "cannot have part 2 of 2");
    let graph = ddq! { f = load_op(index)  f.part = 0  [_] < f < [v] < zeros < [4] };
    assert_load_error(&graph, "must be set together");
    let graph = ddq! { f = load_op(index)  f.part = 0.5  f.parts = 2  [_] < f < [v] < zeros < [4] };
    assert_load_error(&graph, "`part` must be an integer");
}
