//! Work done out of order: renaming, running ahead and guessing.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, Ordering::SeqCst};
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

/// Only an operator on plain numbers is fired on a guess, so these count in statics.
static HIGHEST: AtomicI32 = AtomicI32::new(0);

#[ddq_op(pure)]
fn fails_from(limit: i32, x: i32) -> Result<i32, String> {
    HIGHEST.fetch_max(x, SeqCst);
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
    let graph: Graph<i32, i32> = ddq! {
        [last] < newop < [limit]
        [x] < ddq_ops::int::range < [0 1000000]
        [z] < slowly < [y] < fails_from < [limit x]
        [last] < ddq_ops::take < [z 5]
    };
    for (threads, optimize) in [(1, false), (4, false), (1, true), (4, true)] {
        let options = Options::new().threads(threads).optimize(optimize);
        let error = graph.run_with(6, &options).unwrap_err();
        assert!(error.to_string().contains("6 is too much"), "{error}");
        assert_eq!(graph.run_with(7, &options).unwrap(), 4);
        if threads > 1 && optimize {
            wait_until(|| HIGHEST.load(SeqCst) > 6);
        } else {
            assert_eq!(HIGHEST.load(SeqCst), 6);
        }
    }
}

/// From this item on, the costs and the usual way of the branch are known.
const STEADY: i32 = 10;
static DIVIDED: [AtomicU32; 16] = [const { AtomicU32::new(0) }; 16];

/// Ends only once the division has been tried, so the run ends only if that is fired on a guess.
#[ddq_op]
fn is_safe(x: i32) -> bool {
    pause();
    wait_until(|| x < STEADY || DIVIDED[x as usize].load(SeqCst) > 0);
    x != 15
}

#[ddq_op(pure)]
fn divide(x: i32) -> Result<i32, &'static str> {
    DIVIDED[x as usize].fetch_add(1, SeqCst);
    pause();
    12i32.checked_div(15 - x).ok_or("division by zero")
}

#[test]
fn a_guess_is_adopted_or_leaves_no_trace() {
    let graph: Graph<(), i32> = ddq! {
        [y] < newop
        x = 0  x.consumable = TRUE
        [safe] < is_safe < [x]
        [divisor _] < ddq_ops::branch < [safe x]
        [y] < divide < [divisor]
        [x] < { |x: i32, _: i32| x + 1 } < [divisor y]
    };
    assert_eq!(graph.run_with((), &Options::new().threads(8)).unwrap(), 12);
    assert!(DIVIDED.iter().all(|count| count.load(SeqCst) == 1));
}

static HAS_ENDED: AtomicBool = AtomicBool::new(false);

#[ddq_op(pure)]
fn fib(n: i32) -> i64 {
    fn naive(n: i32) -> i64 {
        match n {
            // These stand for items that would take years.
            12.. => {
                wait_until(|| HAS_ENDED.load(SeqCst));
                0
            }
            2.. => naive(n - 1) + naive(n - 2),
            _ => n.into(),
        }
    }
    pause();
    naive(n)
}

#[test]
fn a_run_does_not_wait_for_firings_that_it_never_needed() {
    let graph = ddq! {
        [last] < newop
        [last] < ddq_ops::take < [y 10]
        [y] < fib < [x] < ddq_ops::int::range < [0 100]
    };
    let options = Options::new().threads(4).timeout(Duration::from_secs(20));
    assert_eq!(graph.run_with((), &options).unwrap(), 34);
    HAS_ENDED.store(true, SeqCst);
}

#[test]
fn a_run_does_not_wait_for_a_wrong_guess() {
    static WAS_GUESSED: AtomicBool = AtomicBool::new(false);
    static HAS_RETURNED: AtomicBool = AtomicBool::new(false);
    #[ddq_op]
    fn is_small(x: i32) -> bool {
        pause();
        wait_until(|| x < STEADY || WAS_GUESSED.load(SeqCst));
        x < STEADY
    }
    #[ddq_op(pure)]
    fn next_if_small(x: i32) -> i32 {
        pause();
        WAS_GUESSED.fetch_or(x >= STEADY, SeqCst);
        wait_until(|| x < STEADY || HAS_RETURNED.load(SeqCst));
        x + 1
    }
    let graph: Graph<(), i32> = ddq! {
        [large] < newop
        x = 0  x.consumable = TRUE
        [keep] < is_small < [x]
        [small large] < ddq_ops::branch < [keep x]
        [x] < next_if_small < [small]
    };
    let options = Options::new().threads(16).timeout(Duration::from_secs(20));
    assert_eq!(graph.run_with((), &options).unwrap(), STEADY);
    HAS_RETURNED.store(true, SeqCst);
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

/// Only the join's hold on `x` keeps the two writers of `merged` in order, so `x` must not run ahead.
#[test]
fn two_ways_of_a_branch_merge_in_the_order_of_their_items() {
    #[ddq_op(pure)]
    fn late(x: i32) -> i32 {
        pause();
        x
    }
    let graph = ddq! {
        newop < [&all]
        [x] < ddq_ops::int::range < [0 60]
        [is_even] < { #[pure] |x: i32| x % 2 == 0 } < [x]
        [even odd] < ddq_ops::branch < [is_even x]
        [merged] < late < [even]
        [merged] < { #[pure] |x: i32| x } < [odd]
        [difference] < { #[pure] |x: i32, merged: i32| x - merged } < [x merged]
        collect < [difference all]
    };
    for threads in [1, 2, 8] {
        let (all, options) = (Mutex::default(), Options::new().threads(threads));
        graph.run_with(&all, &options).unwrap();
        assert_eq!(all.into_inner().unwrap(), [0; 60]);
    }
}
