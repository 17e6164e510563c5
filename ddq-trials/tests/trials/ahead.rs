//! Work done out of order: renaming, running ahead and guessing.

use std::sync::Mutex;
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use ddq_core::{Graph, Options, Ref, ddq, ddq_op};

use crate::{pause, wait_until};

/// The first two firings wait for each other, and earlier items take longer than later ones.
#[ddq_op(pure)]
fn together(begun: &AtomicU32, x: i32) -> i32 {
    begun.fetch_add(1, SeqCst);
    wait_until(|| begun.load(SeqCst) >= 2);
    std::thread::sleep(Duration::from_micros(400 - 100 * (x as u64 % 4)));
    x
}

#[ddq_op]
fn collect(x: i32, all: &Mutex<Vec<i32>>) {
    all.lock().unwrap().push(x);
}

#[test]
fn a_pure_stage_works_on_several_items_and_publishes_in_order() {
    let graph = ddq! {
        newop < [&begun &all]
        [x] < ddq_ops::int::range < [0 40]
        [y] < together < [begun x]
        collect < [y all]
    };
    let all = Mutex::default();
    graph
        .run_with((&AtomicU32::new(0), &all), &Options::new().threads(4))
        .unwrap();
    assert_eq!(all.into_inner().unwrap(), Vec::from_iter(0..40));
}

#[test]
fn capacity_does_the_same_as_written() {
    let graph = ddq! {
        newop < [&begun &all]
        [x] < ddq_ops::int::range < [0 40]
        f = load_op(together)  f.capacity = 3
        [y] < f < [begun x]
        collect < [y all]
    };
    let all = Mutex::default();
    graph
        .run_with(
            (&AtomicU32::new(0), &all),
            &Options::new().threads(4).optimize(false),
        )
        .unwrap();
    assert_eq!(all.into_inner().unwrap(), Vec::from_iter(0..40));
}

#[ddq_op(pure)]
fn fails_from(highest: &AtomicI32, limit: i32, x: i32) -> Result<i32, String> {
    highest.fetch_max(x, SeqCst);
    pause();
    if x < limit {
        Ok(x)
    } else {
        Err(format!("{x} is too much"))
    }
}

#[ddq_op]
fn slowly(x: i32) -> i32 {
    std::thread::sleep(Duration::from_millis(5));
    x
}

/// `take` reads five values, so `slowly` fires six times and `fails_from` seven, on 0 to 6.
#[test]
fn a_failure_ahead_of_time_counts_only_if_the_firing_would_have_happened() {
    let graph: Graph<(Ref<AtomicI32>, i32), i32> = ddq! {
        [last] < newop < [&highest limit]
        [x] < ddq_ops::int::range < [0 1000000]
        [z] < slowly < [y] < fails_from < [highest limit x]
        [last] < ddq_ops::take < [z 5]
    };
    for (threads, optimize) in [(1, false), (4, false), (1, true), (4, true)] {
        let (options, highest) = (
            Options::new().threads(threads).optimize(optimize),
            AtomicI32::new(0),
        );
        let error = graph.run_with((&highest, 6), &options).unwrap_err();
        assert!(error.to_string().contains("6 is too much"), "{error}");
        assert_eq!(graph.run_with((&highest, 7), &options).unwrap(), 4);
        let highest = highest.into_inner();
        match threads > 1 && optimize {
            true => assert!((7..2000).contains(&highest), "it got to {highest}"),
            false => assert_eq!(highest, 6),
        }
    }
}

/// Ends only once the division has been tried, so the run ends only if that is fired on a guess.
#[ddq_op]
fn is_safe(tried: &AtomicU32, x: i32) -> bool {
    wait_until(|| tried.load(SeqCst) > 0);
    x != 0
}

#[ddq_op(pure)]
fn divide(tried: &AtomicU32, x: i32) -> Result<i32, &'static str> {
    tried.fetch_add(1, SeqCst);
    12i32.checked_div(x).ok_or("division by zero")
}

#[test]
fn a_guess_is_adopted_or_leaves_no_trace() {
    for (x, expected) in [(0, 0), (4, 3)] {
        let graph: Graph<(Ref<AtomicU32>, i32), i32> = ddq! {
            [y] < newop < [&tried first]
            [x] < ddq_ops::int::range < [first end]
            [end] < ddq_ops::int::add < [first 1]
            [safe] < is_safe < [tried x]
            [divisor y] < ddq_ops::branch < [safe x]
            [y] < divide < [tried divisor]
        };
        let tried = AtomicU32::new(0);
        assert_eq!(
            graph
                .run_with((&tried, x), &Options::new().threads(2))
                .unwrap(),
            expected
        );
        assert_eq!(tried.into_inner(), 1);
    }
}

#[test]
fn a_read_of_memory_is_not_fired_on_a_guess() {
    #[ddq_op(write(cell))]
    fn store(cell: &AtomicI32, x: i32) -> bool {
        std::thread::sleep(Duration::from_millis(20));
        cell.store(x, SeqCst);
        true
    }
    #[ddq_op(read(cell), speculatable)]
    fn load(cell: &AtomicI32, _x: i32) -> i32 {
        cell.load(SeqCst)
    }
    let graph: Graph<Ref<AtomicI32>, i32> = ddq! {
        [y] < newop < [&cell]
        [x] < ddq_ops::int::range < [7 8]
        [stored] < store < [cell x]
        [passed] < ddq_ops::filter < [stored x]
        [y] < load < [cell passed]
    };
    let options = Options::new().threads(2);
    assert_eq!(graph.run_with(&AtomicI32::new(0), &options).unwrap(), 7);
}
