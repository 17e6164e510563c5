//! What crosses between ranks, and what must hold although no rank sees the whole graph.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use ddq_core::{Flow, ddq_op};
use ddq_script::Loader;
use ddq_trials::ranks::sum;

use crate::launch::{FOUR, TWO, TWO_OVER_TCP, on_ranks, one_thread, printed};
use crate::values::prints;

static TICKS: AtomicU64 = AtomicU64::new(0);

#[ddq_op]
fn tick() -> impl Iterator<Item = i32> {
    std::iter::repeat_with(|| TICKS.fetch_add(1, Relaxed) as i32)
}

#[ddq_op(pure, fold, combine = |sum, more| *sum += more)]
fn total(x: i32, #[state] sum: &mut i64) {
    *sum += i64::from(x);
}

#[ddq_op(pure)]
fn shown(x: i64) -> String {
    x.to_string()
}

const PRINT_SUM: &str = "load_op(std/str/print) < [text] < load_op(channels/shown) < [sum]";

#[test]
fn small_items_travel_in_chunks() {
    on_ranks(&[TWO, TWO_OVER_TCP], |ranks| {
        let text = format!(
            "numbers = load_op(std/int/range)  numbers.rank = 1
            [sum] < load_op(channels/total) < [x] < numbers < [0 100000]  {PRINT_SUM}"
        );
        prints(ranks, &text, "4999950000\n");
        assert!(ranks.traffic().messages < 10_000, "{:?}", ranks.traffic());
    });
}

#[test]
fn a_producer_on_another_rank_runs_one_firing_past_its_readers() {
    on_ranks(&[FOUR], |ranks| {
        let text = "
            tick = load_op(channels/tick)  tick.rank = 1
            take = load_op(std/take)  take.rank = 2
            load_op(std/int/print) < [y] < take < [x 3]  [x] < tick";
        prints(ranks, text, "0\n1\n2\n");
        assert_eq!(sum(&[TICKS.swap(0, Relaxed)]), [4]);
    });
}

#[test]
fn a_loop_across_ranks_ends_while_the_rest_of_the_graph_is_busy() {
    on_ranks(&[TWO], |ranks| {
        // Only the loop's end, through `last`, stops the endless stream on each rank.
        let text = "
            n = 0  n.consumable = TRUE
            next = load_op(std/int/add)  next.rank = 1
            [n] < next < [again 1]
            [again] < load_op(std/filter) < [more n]  [more] < load_op(std/int/lt) < [n 5]
            load_op(std/int/print) < [end] < load_op(std/last) < [n]
            for i in 0..2 {
                tick(i) = load_op(channels/tick)  tick(i).rank = i
                until(i) = load_op(channels/until_told)  until(i).rank = i
                tell(i) = load_op(channels/tell)  tell(i).rank = i
                until(i) < [x(i)] < tick(i)  tell(i) < [end]
            }";
        prints(ranks, text, "5\n");
    });
}

#[test]
fn a_stream_ends_although_its_last_value_waits_to_be_read() {
    on_ranks(&[TWO], |ranks| {
        let script = "
            numbers = load_op(std/int/range)  numbers.rank = 1  [x] < numbers < [1 4]  x.depth = 3
            load_op(std/int/print) < [y] < load_op(std/int/mul) < [x end]  [end] < load_op(std/last) < [x]";
        let script = Loader::new().load_text("end.ddq", script).unwrap();
        for optimize in [false, true] {
            let text = printed(|| {
                ranks
                    .run(&script, &one_thread().optimize(optimize))
                    .unwrap()
            });
            assert_eq!(text, if ranks.rank() == 0 { "3\n6\n9\n" } else { "" });
        }
    });
}

static TOLD: AtomicU64 = AtomicU64::new(0);

#[ddq_op]
fn tell(_end: i32) {
    TOLD.store(1, Relaxed);
}

#[ddq_op]
fn until_told(_x: i32) -> Flow<()> {
    match TOLD.load(Relaxed) {
        0 => Flow::Next(()),
        _ => Flow::Done,
    }
}

#[test]
fn constants_go_down_a_tree_and_folds_merge_up_one() {
    on_ranks(&[(8, "vader")], |ranks| {
        let graph = |reader: &str| {
            format!(
                "[n] < load_op(std/int/add) < [60 40]
                for i in 0..8 {{ f(i) = load_op(std/int/range)  f(i).rank = i  [x] < f(i) < [0 n] }}
                {reader}  {PRINT_SUM}"
            )
        };
        prints(
            ranks,
            &graph("[sum] < load_op(channels/total) < [x]"),
            "39600\n",
        );
        // Rank 0 sends the constant to two ranks, and gets three states.
        let traffic = ranks.traffic();
        assert_eq!((traffic.messages, traffic.busiest), (7 + 7, 2 + 3));

        let reader = "[sum] < load_op(channels/total) < [y] < load_op(std/int/copy) < [x]";
        prints(ranks, &graph(reader), "39600\n");
    });
}

/// Gives the times at which it began and ended.
#[ddq_op(write("tape"))]
fn record(_x: i32) -> Vec<u128> {
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos();
    let start = now();
    std::thread::sleep(Duration::from_millis(1));
    vec![start, now()]
}

#[ddq_op]
fn overlaps(a: &[u128], b: &[u128]) -> i32 {
    (a[0] < b[1] && b[0] < a[1]).into()
}

#[test]
fn a_named_resource_admits_one_writer_of_all_ranks() {
    on_ranks(&[FOUR], |ranks| {
        let text = format!(
            "[x] < load_op(std/int/range) < [0 20]
            for i in 1..3 {{ f(i) = load_op(channels/record)  f(i).rank = i  [time(i)] < f(i) < [x] }}
            [sum] < load_op(channels/total) < [both] < load_op(channels/overlaps) < [time(1) time(2)]
            {PRINT_SUM}"
        );
        // It has a warning, since nothing orders the two.
        let script = Loader::new().load_text("tape.ddq", text).unwrap();
        let overlaps = printed(|| ranks.run(&script, &one_thread()).unwrap());
        assert_eq!(overlaps, if ranks.rank() == 0 { "0\n" } else { "" });
    });
}
