//! A stencil and two farms.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use ddq_core::ddq_op;
use ddq_script::Ranks;
use ddq_trials::ranks::sum;
use examples as _;

use crate::launch::{FOUR, TWO, TWO_OVER_TCP, load, on_ranks, one_thread, printed};

const WIDTH: usize = 256;

#[ddq_op(pure)]
fn first_rows(slab: i32) -> Vec<f64> {
    (0..8 * WIDTH)
        .map(|at| ((at * 31 + slab as usize * 7) % 101) as f64)
        .collect()
}

#[ddq_op(pure)]
fn edges(u: &[f64], steps: i32, #[state] done: &mut i32) -> (Vec<f64>, Vec<f64>, bool) {
    *done += 1;
    (
        u[..WIDTH].to_vec(),
        u[u.len() - WIDTH..].to_vec(),
        *done < steps,
    )
}

#[ddq_op(pure)]
fn relax(u: &mut Vec<f64>, above: Vec<f64>, below: Vec<f64>) {
    let (size, old) = (u.len(), [above, std::mem::take(u), below].concat());
    u.extend((0..size).map(|at| {
        let beside = |step: usize| old[WIDTH + at / WIDTH * WIDTH + (at + step) % WIDTH];
        (old[at] + old[at + 2 * WIDTH] + beside(1) + beside(WIDTH - 1)) / 4.0
    }));
}

#[ddq_op(pure)]
fn digest(u: Vec<f64>) -> f64 {
    u.iter()
        .zip(1..)
        .map(|(x, weight)| x * f64::from(weight))
        .sum()
}

/// Runs a script on all ranks, and checks that it prints what it does in one process.
fn agrees(ranks: &mut Ranks, text: &str) -> Vec<String> {
    let lines = |text: String| Vec::from_iter(text.lines().map(String::from));
    let script = load(text);
    let together = lines(printed(|| ranks.run(&script, &one_thread()).unwrap()));
    if ranks.rank() == 0 {
        assert_eq!(
            together,
            lines(printed(|| script.run(&one_thread()).unwrap()))
        );
        assert!(!together.is_empty());
    }
    together
}

#[test]
fn a_stencil_trades_only_its_halos() {
    on_ranks(&[TWO, FOUR, TWO_OVER_TCP], |ranks| {
        let slabs = ranks.count() as u64;
        let [short, long] = [10, 20].map(|steps| {
            let text = format!(
                "n = {slabs}  sum(0) = 0.0
                for i in 0..n {{
                    slab(i) = load_op(slab)  slab(i).rank = i
                    [top(i) bottom(i) total(i)] < slab(i) < [i {steps} bottom((i + n - 1) % n) top((i + 1) % n)]
                    [sum(i + 1)] < load_op(std/real/add) < [sum(i) total(i)]
                }}
                load_op(std/real/print) < [sum(n)]"
            );
            agrees(ranks, &text);
            ranks.traffic()
        });
        // A step has two halos from each rank, and no rank has more to do than another.
        assert_eq!(long.values - short.values, 10 * 2 * slabs);

        assert!(
            long.busiest - short.busiest <= 10 * 4 + 8,
            "{short:?} {long:?}"
        );
    });
}

#[test]
fn a_farm_of_wilson_solves_gets_the_gauge_field_once() {
    on_ranks(&[TWO, FOUR], |ranks| {
        let text = "
            [conf] < load_op(lqcd/gauge/random) < [2 0.4 1]
            [source] < load_op(lqcd/fermion/makesource/point)
            [p] < load_op(lqcd/inverter/wilson/invert) < [source conf 0.5 1.0e-8]
            load_op(std/real/print) < [c] < load_op(lqcd/fermion/pion) < [p]";
        agrees(ranks, text);
        // Each other rank gets the field, and each solve there a column and a solution.
        let (traffic, others) = (ranks.traffic(), ranks.count() as u64 - 1);
        let solves = (traffic.values - others) / 2;
        assert!((others..12).contains(&solves), "{traffic:?}");
        assert_eq!(traffic.values, others + 2 * solves);
        assert_eq!(traffic.messages, traffic.values);
    });
}

static DAWDLED: AtomicU64 = AtomicU64::new(0);
static SLOWNESS: AtomicU64 = AtomicU64::new(0);

#[ddq_op(pure)]
fn dawdling(x: i32) -> i32 {
    DAWDLED.fetch_add(1, Ordering::Relaxed);
    std::thread::sleep(Duration::from_millis(
        SLOWNESS.load(Ordering::Relaxed) + x as u64 % 3,
    ));
    x * x
}

#[test]
fn pure_calls_go_where_there_is_room_and_stay_in_order() {
    on_ranks(&[FOUR], |ranks| {
        SLOWNESS.store(if ranks.rank() == 3 { 200 } else { 1 }, Ordering::Relaxed);
        let mut calls_by_rank = |setting: &str| {
            let script = load(&format!(
                "f := load_op(dawdle)  {setting}
                load_op(std/int/print) < [y] < f < [x] < load_op(std/int/range) < [0 40]"
            ));
            let text = printed(|| ranks.run(&script, &one_thread()).unwrap());
            let squares = String::from_iter((0..40).map(|x| format!("{}\n", x * x)));
            assert!(ranks.rank() != 0 || text == squares, "{text}");
            let mut calls = [0; 4];
            calls[ranks.rank()] = DAWDLED.swap(0, Ordering::Relaxed);
            sum(&calls)
        };
        let calls = calls_by_rank("");
        assert_eq!(calls.iter().sum::<u64>(), 40);
        assert!(calls[3] < 10 && !calls.contains(&0), "{calls:?}");
        assert_eq!(calls_by_rank("f.rank = 2"), [0, 0, 40, 0]);
        assert_eq!(calls_by_rank("f.rank = 0"), [40, 0, 0, 0]);
    });
}
