//! How values travel, and which cannot.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use ddq_core::{Context, ErrorKind, Graph, ddq, ddq_op};
use ddq_script::Ranks;
use ddq_trials::ranks::sum;
use mpi::topology::{Communicator, SimpleCommunicator};
use serde::{Deserialize, Serialize};

use crate::launch::{FOUR, TWO, TWO_OVER_TCP, load, on_ranks, one_thread, printed, scripts};

static PARCELS_OPENED: AtomicU64 = AtomicU64::new(0);

#[derive(Serialize, Deserialize)]
#[serde(try_from = "Vec<i32>")]
struct Parcel(Vec<i32>);

impl TryFrom<Vec<i32>> for Parcel {
    type Error = &'static str;

    fn try_from(items: Vec<i32>) -> Result<Self, Self::Error> {
        PARCELS_OPENED.fetch_add(1, Ordering::Relaxed);
        (!items.is_empty())
            .then_some(Parcel(items))
            .ok_or("it is empty")
    }
}

type Table = [u64; 512];

ddq_script::sendable!(Parcel);
ddq_script::sendable!(buffers of Table);

struct Secret(i32);

#[ddq_op]
fn pack(n: i32) -> Parcel {
    Parcel((0..n).collect())
}

#[ddq_op]
fn look_up(parcel: &Parcel, table: Table, x: i32) -> i32 {
    parcel.0[x as usize] + table[x as usize] as i32
}

#[ddq_op]
fn table() -> Table {
    std::array::from_fn(|at| 10 * at as u64)
}

#[ddq_op]
fn hide(x: i32) -> Secret {
    Secret(x)
}

#[ddq_op]
fn reveal(secret: Secret) -> i32 {
    secret.0
}

#[ddq_op]
fn whereabouts(_x: i32) -> i32 {
    SimpleCommunicator::world().rank()
}

#[ddq_op]
fn fill(length: u64) -> Vec<u8> {
    let mut bytes = vec![1; length as usize];
    (bytes.iter_mut().step_by(4093).zip(0u64..)).for_each(|(byte, at)| *byte = at as u8);
    bytes
}

#[ddq_op]
fn verify(bytes: Vec<u8>, length: u64) {
    assert!(bytes == fill(length));
}

#[ddq_op]
fn width(line: &str) -> i32 {
    line.len() as i32
}

#[ddq_op]
fn complain(length: u64) -> Result<(), String> {
    Err("x".repeat(length as usize))
}

#[ddq_op(blocking)]
fn wait(context: &Context) {
    assert!(!context.sleep(Duration::from_secs(100)));
}

pub fn prints(ranks: &mut Ranks, text: &str, expected: &str) {
    let script = load(text);
    let text = printed(|| ranks.run(&script, &one_thread()).unwrap());
    assert_eq!(text, if ranks.rank() == 0 { expected } else { "" });
}

fn fails(ranks: &mut Ranks, text: &str, kind: ErrorKind, parts: &[&str]) {
    let (script, mut error) = (load(text), None);
    let text = printed(|| error = ranks.run(&script, &one_thread()).err());
    let error = error.unwrap();
    assert_eq!((error.kind(), &*text), (kind, ""), "{error}");
    (parts.iter()).for_each(|part| assert!(error.to_string().contains(part), "{part}: {error}"));
}

#[test]
fn constants_go_once_to_each_rank_that_reads_them() {
    on_ranks(&[FOUR], |ranks| {
        let text = "
            pack = load_op(values/pack)  pack.rank = 1  [parcel] < pack < [1000]
            make = load_op(values/table)  make.rank = 1  [table] < make
            first = load_op(values/look_up)  first.rank = 2
            second = load_op(values/look_up)  second.rank = 3
            [y] < first < [parcel table x]  [z] < second < [parcel table y]
            [x] < load_op(std/int/range) < [0 4]  load_op(std/int/print) < [z]";
        prints(ranks, text, "0\n121\n242\n363\n");
        let mut opened = [0; 4];
        opened[ranks.rank()] = PARCELS_OPENED.swap(0, Ordering::Relaxed);
        assert_eq!(sum(&opened), [0, 0, 1, 1]);

        // The innermost rank counts, whether a composite is expanded or called.
        for sign in ["=", ":="] {
            let text = format!(
                "f {sign} load_op(inner)  f.rank = 3  [y z] < f < [0]
                load_op(std/int/print) < [s] < load_op(std/int/add) < [t z]
                [t] < load_op(std/int/mul) < [y 10]"
            );
            prints(ranks, &text, "32\n");
        }
    });
}

/// Where four operators fire, as the digits of a number. Only the last has no rank of its own.
#[ddq_op]
fn tour() -> Graph<i32, i32> {
    ddq! {
        [digits(4)] < newop < [digits(0)]
        for i in 0..3 {
            f(i) = load_op(append_rank)  f(i).rank = i
            [digits(i + 1)] < f(i) < [digits(i)]
        }
        last = load_op(append_rank)
        [digits(4)] < last < [digits(3)]
    }
}

#[ddq_op]
fn append_rank(digits: i32) -> i32 {
    10 * digits + whereabouts(0)
}

#[ddq_op]
fn squares(v: &mut [u64], context: &Context) {
    (v.iter_mut().zip(context.offset() as u64..)).for_each(|(x, i)| *x = i * i);
}

#[ddq_op]
fn zeros(length: usize) -> Vec<u64> {
    vec![0; length]
}

#[ddq_op]
fn listed(v: &[u64]) -> String {
    format!("{v:?}")
}

#[test]
fn rust_graphs_and_parts_of_a_storage_are_placed() {
    on_ranks(&[FOUR], |ranks| {
        for sign in ["=", ":="] {
            let text = format!(
                "f {sign} load_op(values/tour)  f.rank = 3  load_op(std/int/print) < [y] < f < [9]"
            );
            prints(ranks, &text, "90123\n");
        }
        let text = "
            [v] < load_op(values/zeros) < [7]
            for i in 0..3 {
                f(i) = load_op(values/squares)  f(i).part = i  f(i).parts = 3  f(i).rank = i
                [done(i)] < f(i) < [v]
            }
            [whole] < load_op(std/noop) < [done(0..3)]  whole ~ v
            load_op(std/str/print) < [text] < load_op(values/listed) < [whole]";
        prints(ranks, text, "[0, 1, 4, 9, 16, 25, 36]\n");
    });
}

#[ddq_op]
fn never() -> Option<u64> {
    None
}

#[ddq_op]
fn peek(_bytes: &[u8], _never: u64) {
    println!("it fired");
}

#[test]
fn a_value_that_is_never_read_stays_in_its_run() {
    on_ranks(&[TWO, TWO_OVER_TCP], |ranks| {
        for length in [1, 8 << 20] {
            let text = format!(
                "f = load_op(values/fill)  f.rank = 1  [bytes] < f < [{length}]
                late = load_op(values/never)  late.after = bytes
                load_op(values/peek) < [bytes nothing]  [nothing] < late"
            );
            prints(ranks, &text, "");
            assert!(ranks.rank() != 0 || ranks.traffic().values == 1);
            buffers(ranks, &[length + 1]);
        }
    });
}

#[ddq_op]
fn gather_three(x: i32, #[out] list: &mut Vec<u64>) -> Option<()> {
    list.push(x as u64);
    (list.len() == 3).then_some(())
}

#[test]
fn an_output_travels_only_when_it_is_published() {
    on_ranks(&[TWO], |ranks| {
        let text = "
            f = load_op(values/gather_three)  f.rank = 1
            numbers = load_op(std/int/range)  numbers.rank = 1  [list] < f < [x] < numbers < [0 3]
            load_op(std/str/print) < [text] < load_op(values/listed) < [list]";
        prints(ranks, text, "[0, 1, 2]\n");
        assert!(ranks.rank() != 0 || ranks.traffic().values == 1);
    });
}

fn buffers(ranks: &mut Ranks, lengths: &[u64]) {
    for length in lengths {
        for (from, to) in [(0, 1), (1, 0)] {
            let text = format!(
                "fill = load_op(values/fill)  fill.rank = {from}  [bytes] < fill < [{length}]
                verify = load_op(values/verify)  verify.rank = {to}  verify < [bytes {length}]"
            );
            prints(ranks, &text, "");
            let traffic = ranks.traffic();
            assert!(ranks.rank() != 0 || (*length..length + 200).contains(&traffic.bytes));
        }
    }
}

#[test]
fn buffers_and_messages_of_any_length_arrive() {
    on_ranks(&[TWO, TWO_OVER_TCP], |ranks| {
        buffers(ranks, &[0, 1, 1024, 1025, 8 << 20]);
        for length in [3, 100_000] {
            let text = format!(
                "b = load_type(std/buffer/f64)  [b] < load_op(std/buffer/new) < [{length} 1.5]
                get = load_op(std/buffer/get)  get.rank = 1
                load_op(std/real/print) < [x] < get < [b {}]",
                length - 1
            );
            prints(ranks, &text, "1.5\n");
        }
        let file = scripts().join("inner.ddq");
        let text = format!(
            "f = load_op(values/width)  f.rank = 1
            load_op(std/int/print) < [n] < f < [line] < load_op(std/file/lines) < [{file:?}]"
        );
        let lines = std::fs::read_to_string(file).unwrap();
        let widths = lines.lines().map(|line| format!("{}\n", line.len()));
        prints(ranks, &text, &String::from_iter(widths));
        for length in (2020..2050).chain([100_000]) {
            let text = format!("f = load_op(values/complain)  f.rank = 1  f < [{length}]");
            let cause = format!(": {} (on rank 1)", "x".repeat(length));
            fails(ranks, &text, ErrorKind::Operator, &[&cause]);
        }
    });
}

#[test]
#[ignore = "it needs 8 GiB of memory"]
fn a_buffer_above_2_gib_arrives() {
    on_ranks(&[TWO], |ranks| buffers(ranks, &[(5 << 29) + 3]));
}

#[test]
fn memo_calls_can_be_placed_if_they_stay_together() {
    on_ranks(&[TWO], |ranks| {
        let text = |rank: u32| {
            format!(
                "f := load_op(dawdle)  f.memo = TRUE  f.rank = 1  [a] < f < [3]
                g := load_op(dawdle)  g.memo = TRUE  g.rank = {rank}  [b] < g < [4]
                load_op(std/int/print) < [sum] < load_op(std/int/add) < [a b]"
            )
        };
        prints(ranks, &text(1), "25\n");
        fails(
            ranks,
            &text(0),
            ErrorKind::Load,
            &["must all be on one rank"],
        );
    });
}

#[test]
fn what_cannot_work_is_refused_on_every_rank() {
    on_ranks(&[TWO], |ranks| {
        let secret = |hide, reveal| {
            format!(
                "hide = load_op(values/hide)  hide.rank = {hide}
                reveal = load_op(values/reveal)  reveal.rank = {reveal}
                load_op(std/int/print) < [y] < reveal < [secret] < hide < [7]"
            )
        };
        prints(ranks, &secret(1, 1), "7\n");
        let parts = [
            "`secret` must travel",
            "Secret` cannot be sent",
            "on rank 1",
            "sendable!",
        ];
        fails(ranks, &secret(0, 1), ErrorKind::Load, &parts);
        let parts = [
            "on rank 2, but the job has only ranks 0 to 1",
            "test.ddq:3:",
        ];
        fails(ranks, &secret(2, 2), ErrorKind::Load, &parts);
        let text = format!("load_op(std/int/print) < [{}]", ranks.rank());
        fails(
            ranks,
            &text,
            ErrorKind::Load,
            &["rank 1 has another script"],
        );

        let text = "pack = load_op(values/pack)  [parcel] < pack < [0]
            f = load_op(values/look_up)  f.rank = 1  [_] < f < [parcel t 0]  [t] < load_op(values/table)";
        fails(
            ranks,
            text,
            ErrorKind::Operator,
            &["on rank 1", "Parcel` could not travel"],
        );

        let script = load("f = load_op(values/wait)  f.rank = 1  f < []");
        let error = ranks.run(&script, &one_thread().timeout(Duration::from_millis(100)));
        assert_eq!(error.unwrap_err().kind(), ErrorKind::TimedOut);

        if ranks.rank() == 0 {
            fails(
                ranks,
                &secret(0, 0),
                ErrorKind::Load,
                &["rank 1 has left the job"],
            );
        }
    });
}

/// Writes a file of this name, slowly.
#[ddq_op(blocking)]
fn save(path: &str) {
    std::thread::sleep(std::time::Duration::from_millis(20));
    std::fs::write(path, "").unwrap();
}

#[ddq_op]
fn remove(path: String) -> std::io::Result<()> {
    std::fs::remove_file(path)
}

#[ddq_op]
fn temporary_paths(count: i32) -> impl Iterator<Item = String> {
    let name = |index| format!("ddq-taken-{}-{index}", std::process::id());
    (0..count).map(move |index| std::env::temp_dir().join(name(index)).display().to_string())
}

#[test]
fn a_taker_comes_after_the_readers_on_other_ranks() {
    on_ranks(&[TWO], |ranks| {
        let [save, remove] = ["save < [path]", "remove < [path]"];
        // The one that comes first in the script decides which rank schedules both.
        for (first, second) in [(save, remove), (remove, save)] {
            for (rank, other) in [(0, 1), (1, 0)] {
                let text = format!(
                    "save = load_op(values/save)  save.rank = {rank}
                    remove = load_op(values/remove)  remove.rank = {other}
                    {first}  {second}  [path] < load_op(values/temporary_paths) < [2]"
                );
                prints(ranks, &text, "");
            }
        }
    });
}
