//! What crosses between ranks, and what must hold although no rank sees the whole graph.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use ddq_core::{Context, ErrorKind, Flow, Options, ddq_op};
use ddq_script::Loader;
use ddq_trials::ranks::sum;

use crate::launch::{FOUR, TWO, TWO_OVER_TCP, load, on_ranks, one_thread, printed};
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

/// From no bytes to more than a chunk holds and than follows a header.
fn length_of(index: i32) -> usize {
    [3, 0, 40, 1, 497, 500, 9, 1024, 1025, 2, 5000][index as usize / 7 % 11]
}

#[ddq_op(pure)]
fn buffer(index: i32) -> Vec<i64> {
    vec![index.into(); length_of(index)]
}

#[ddq_op(pure)]
fn texts(index: i32) -> Vec<String> {
    vec![index.to_string(); length_of(index)]
}

/// Gives 1 for each pair, having checked that it is the next.
#[ddq_op]
fn in_order(numbers: &Vec<i64>, names: &Vec<String>, #[state] index: &mut i32) -> i32 {
    assert_eq!((numbers, names), (&buffer(*index), &texts(*index)));
    *index += 1;
    1
}

#[test]
fn short_and_long_values_keep_their_order() {
    on_ranks(&[TWO, TWO_OVER_TCP], |ranks| {
        let text = format!(
            "count = load_op(std/int/range)  count.rank = 1  [i] < count < [0 1000]
            buffer = load_op(channels/buffer)  buffer.rank = 1  [numbers] < buffer < [i]
            texts = load_op(channels/texts)  texts.rank = 1  [names] < texts < [i]
            [sum] < load_op(channels/total) < [one] < load_op(channels/in_order) < [numbers names]
            {PRINT_SUM}"
        );
        prints(ranks, &text, "1000\n");
    });
}

/// Its length changes at times, and it counts its crossings.
#[ddq_op]
fn ball(ball: Vec<i64>, fails_at: i64) -> Result<Vec<i64>, String> {
    match ball[0] + 1 {
        count if count == fails_at => Err(format!("dropped at {count}")),
        count => Ok(vec![count; 1 + length_of(count as i32 / 16)]),
    }
}

#[ddq_op]
fn goes_on(ball: &[i64], crossings: i64) -> (bool, i64) {
    assert!(ball.iter().all(|&count| count == ball[0]));
    (ball[0] < crossings, ball[0])
}

/// So many rounds are swept, and each long value interrupts that.
#[test]
fn a_long_loop_across_ranks_ends_or_fails_as_in_one_process() {
    on_ranks(&[TWO, TWO_OVER_TCP], |ranks| {
        for (threads, fails_at) in [(1, 0), (2, 0), (1, 1401), (2, 1402)] {
            let text = format!(
                "near = load_op(channels/ball)  far = load_op(channels/ball)  far.rank = 1
                start = load_op(channels/buffer)  start.rank = 1  [x] < start < [0]
                [more count] < load_op(channels/goes_on) < [x 3000]
                [x] < far < [y {fails_at}]  [y] < near < [again {fails_at}]
                [again] < load_op(std/filter) < [more x]
                [sum] < load_op(std/last) < [count]  {PRINT_SUM}"
            );
            let (script, mut ended) = (load(&text), Ok(()));
            let text = printed(|| ended = ranks.run(&script, &Options::new().threads(threads)));
            match ended {
                Ok(()) => assert_eq!(fails_at, 0),
                Err(error) => assert!(
                    error
                        .to_string()
                        .contains(&format!("dropped at {fails_at}"))
                ),
            }
            let prints = ranks.rank() == 0 && fails_at == 0;
            assert_eq!(text, if prints { "3000\n" } else { "" });
        }
    });
}

#[ddq_op(pure)]
fn repeated(x: i32) -> impl Iterator<Item = i32> {
    std::iter::repeat_n(x, 100_000)
}

#[test]
fn a_deadlock_is_found_behind_operators_that_have_run_ahead() {
    on_ranks(&[TWO], |ranks| {
        let text = "
            count = load_op(std/int/range)  count.rank = 1
            repeat = load_op(channels/repeated)  repeat.rank = 1
            [x] < load_op(std/int/copy) < [w] < repeat < [i] < count < [0 100000]
            load_op(std/int/print) < [y] < load_op(std/int/mul) < [x end]
            [end] < load_op(std/last) < [x]";
        let script = Loader::new()
            .lenient()
            .load_text("stuck.ddq", text)
            .unwrap();
        let options = one_thread().timeout(Duration::from_secs(60));
        let error = ranks.run(&script, &options).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Deadlock, "{error}");
        assert!(
            error
                .to_string()
                .contains("`std/int/mul` waits for a value in `end`"),
            "{error}"
        );
    });
}

#[ddq_op(pure)]
fn halves(block: String) -> impl Iterator<Item = String> {
    let rank = std::env::var("OMPI_COMM_WORLD_RANK").unwrap();
    std::iter::repeat_n(format!("{block} on rank {rank}"), 2)
}

#[ddq_op(split = halves)]
fn two_lines(context: &Context) -> impl Iterator<Item = String> + use<> {
    match context.wants_blocks() {
        true => vec!["from a block".to_owned()].into_iter(),
        false => vec!["by itself".to_owned(); 2].into_iter(),
    }
}

#[test]
fn a_source_gives_blocks_and_those_are_taken_apart_on_its_rank() {
    on_ranks(&[TWO], |ranks| {
        let text =
            "f = load_op(channels/two_lines)  f.rank = 1  load_op(std/str/print) < [line] < f";
        prints(ranks, text, &"from a block on rank 1\n".repeat(2));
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

/// Many short values, which make the sender's tasks large, and then some that each use up all credit.
#[ddq_op(pure)]
fn burst(_round: i32) -> impl Iterator<Item = Vec<u8>> {
    (0..100).map(|index| vec![0; if index < 88 { 1 } else { 256 << 10 }])
}

#[ddq_op(blocking)]
fn next_in_a_while(round: i32) -> i32 {
    std::thread::sleep(Duration::from_millis(20));
    round + 1
}

/// Waves pass while it is at its first value.
#[ddq_op(blocking)]
fn ponder(_value: &[u8], #[state] has_begun: &mut bool) -> i32 {
    if !std::mem::replace(has_begun, true) {
        std::thread::sleep(Duration::from_millis(100));
    }
    1
}

#[test]
fn values_that_wait_for_credit_outlast_the_loop_that_made_them() {
    on_ranks(&[TWO], |ranks| {
        let text = format!(
            "n = 0  n.consumable = TRUE
            next = load_op(channels/next_in_a_while)  next.rank = 1  [n] < next < [again]
            [again] < load_op(std/filter) < [more n]  [more] < load_op(std/int/lt) < [n 1]
            burst = load_op(channels/burst)  burst.rank = 1  [value] < burst < [again]  value.depth = 94
            [sum] < load_op(channels/total) < [one] < load_op(channels/ponder) < [value]  {PRINT_SUM}"
        );
        (0..4).for_each(|_| prints(ranks, &text, "100\n"));
    });
}

#[ddq_op(pure)]
fn numbered(first: i32) -> impl Iterator<Item = (i32, Vec<i64>)> {
    (first..first + 200).map(|index| (index, buffer(index)))
}

#[ddq_op(pure)]
fn belongs(index: i32, value: &Vec<i64>) -> i32 {
    (*value == buffer(index)).into()
}

#[test]
fn the_outputs_of_a_firing_stay_together_among_those_of_other_ranks() {
    on_ranks(&[TWO, FOUR], |ranks| {
        let count = ranks.count();
        let text = format!(
            "for i in 0..{count} {{ f(i) = load_op(channels/numbered)  f(i).rank = i  [index value] < f(i) < [i] }}
            [sum] < load_op(channels/total) < [one] < load_op(channels/belongs) < [index value]  {PRINT_SUM}"
        );
        prints(ranks, &text, &format!("{}\n", 200 * count));
    });
}

struct Scale(i64);

#[ddq_op]
fn scale(factor: i64) -> Scale {
    Scale(factor)
}

#[ddq_op(pure, fold, combine = |sum, more| *sum += more)]
fn scaled_total(x: i32, scale: &Scale, #[state] sum: &mut i64) {
    *sum += i64::from(x) * scale.0;
}

#[test]
fn a_fold_stays_with_a_constant_that_cannot_travel() {
    on_ranks(&[TWO], |ranks| {
        let text = format!(
            "for i in 0..2 {{ f(i) = load_op(std/int/range)  f(i).rank = i  [x] < f(i) < [0 5] }}
            [sum] < load_op(channels/scaled_total) < [x s]  [s] < load_op(channels/scale) < [3]  {PRINT_SUM}"
        );
        prints(ranks, &text, "60\n");
    });
}

#[ddq_op]
fn attempt(job: i32) -> Flow<i32> {
    match job {
        5.. => Flow::Done,
        _ => Flow::Next(job),
    }
}

#[test]
fn a_loop_that_is_done_abandons_the_stream_that_feeds_it() {
    on_ranks(&[TWO], |ranks| {
        let script = load(
            "[job] < load_op(channels/tick)
            work = load_op(channels/attempt)  work.rank = 1  [result] < work < [job]
            [job] < load_op(std/filter) < [failed result]  [failed] < load_op(std/int/lt) < [result 0]
            result.depth = 8  failed.depth = 8",
        );
        for optimize in [false, true] {
            let options = one_thread()
                .optimize(optimize)
                .timeout(Duration::from_secs(60));
            ranks.run(&script, &options).unwrap();
        }
    });
}

#[ddq_op(pure)]
fn whole_window(byte: i32) -> Vec<u8> {
    vec![byte as u8; 256 << 10]
}

#[ddq_op(pure)]
fn first_byte(value: &[u8], plus: i32) -> i32 {
    i32::from(value[0]) + plus
}

#[test]
fn an_edge_of_a_loop_ends_although_its_sender_waits_for_credit() {
    on_ranks(&[TWO], |ranks| {
        let text = "
            [n] < load_op(std/int/range) < [0 2]  n.depth = 8
            make = load_op(channels/whole_window)  make.rank = 1  [made] < make < [n]
            take = load_op(std/take)  take.rank = 1  [x] < take < [made 2]  x.depth = 2
            [end] < load_op(std/last) < [byte] < load_op(channels/first_byte) < [x 0]
            [n] < load_op(channels/first_byte) < [x end]
            load_op(std/int/print) < [end]";
        prints(ranks, text, "1\n");
    });
}
