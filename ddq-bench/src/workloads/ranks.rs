//! Ranks of one thread on this machine. This program starts itself under `mpirun` for each workload.

use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use ddq_core::{Options, ddq_op};
use ddq_script::{Loader, Ranks, Script};
use examples as _;
use mpi::point_to_point::send_receive_into;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};

use super::Family;
use crate::bench::{Bench, Row};
use crate::goals::{Goal, ratio};
use crate::turns::timed;

pub const FAMILY: Family = Family {
    workloads: &[
        "ranks/farm",
        "ranks/8B",
        "ranks/8MiB",
        "ranks/stream",
        "ranks/stencil",
        "ranks/messages",
    ],
    run,
};

/// Names MPI's threading level, in a process that is a rank.
const LEVEL: &str = "DDQ_BENCH_MPI_LEVEL";

/// Shared memory and the loopback interface only.
const MPIRUN: &str = "--allow-run-as-root --oversubscribe --mca pml ob1 --mca osc sm \
    --mca btl self,vader --mca oob_tcp_if_include lo";

const TURNS: usize = 15;

const SOLVES: usize = 12;
const FARM: &str = "
    [conf] < load_op(lqcd/gauge/random) < [6 0.4 1]
    [source] < load_op(lqcd/fermion/makesource/point)
    [p] < load_op(lqcd/inverter/wilson/invert) < [source conf 0.1 1.0e-10]
    load_op(workloads/ranks/note) < [c] < load_op(lqcd/fermion/pion) < [p]";

static CHECKSUM: AtomicU64 = AtomicU64::new(0);

#[ddq_op]
fn note(x: f64) {
    CHECKSUM.fetch_xor(x.to_bits(), Ordering::Relaxed);
}

/// Ends a rally after `crossings`.
fn goes_on(count: u64, crossings: u64) -> bool {
    CHECKSUM.store(count, Ordering::Relaxed);
    count < crossings
}

#[ddq_op]
fn serve_word(x: u64, crossings: u64) -> Option<u64> {
    goes_on(x, crossings).then_some(x + 1)
}

#[ddq_op]
fn return_word(x: u64) -> u64 {
    x + 1
}

#[ddq_op]
fn new_buffer(words: usize) -> Vec<u64> {
    (0..words as u64).collect()
}

#[ddq_op]
fn serve_buffer(x: Vec<u64>, crossings: u64) -> Option<Vec<u64>> {
    goes_on(x[0], crossings).then(|| return_buffer(x))
}

#[ddq_op]
fn return_buffer(mut x: Vec<u64>) -> Vec<u64> {
    x[0] += 1;
    x
}

const WORDS: u64 = 2_000_000;

#[ddq_op]
fn words(count: u64) -> impl Iterator<Item = u64> {
    0..count
}

#[ddq_op(fold, at_end = |sum| -> u64 { *sum })]
fn add_up(x: u64, #[state] sum: &mut u64) {
    *sum += x;
}

#[ddq_op]
fn note_word(x: u64) {
    CHECKSUM.fetch_add(x, Ordering::Relaxed);
}

/// A slab of a periodic grid, on which a step takes 60 to 100 µs.
const WIDTH: usize = 256;
const ROWS: usize = 512;
const STEPS: usize = 1000;

/// Its rows lie between two of halo. The second grid is room for the next step.
struct Slab([Vec<f64>; 2]);

#[ddq_op]
fn new_slab(rank: usize, rows: usize) -> Slab {
    let grid = (0..(rows + 2) * WIDTH).map(|at| ((at * 31 + rank * 7) % 101) as f64);
    Slab([grid.clone().collect(), grid.collect()])
}

#[ddq_op]
fn edges(slab: &Slab, steps: usize, #[state] done: &mut usize) -> (Vec<f64>, Vec<f64>, bool) {
    let mut rows = slab.0[0].chunks(WIDTH).map(<[f64]>::to_vec);
    *done += 1;
    (
        rows.nth(1).unwrap(),
        rows.nth_back(1).unwrap(),
        *done < steps,
    )
}

#[ddq_op]
#[inline(never)]
fn relax(slab: &mut Slab, above: &[f64], below: &[f64]) {
    let [old, new] = &mut slab.0;
    let end = old.len() - WIDTH;
    old[..WIDTH].copy_from_slice(above);
    old[end..].copy_from_slice(below);
    let across = old.iter().zip(&old[2 * WIDTH..]);
    let along = old[WIDTH - 1..].iter().zip(&old[WIDTH + 1..]);
    for (new, ((up, down), (left, right))) in new[WIDTH..end].iter_mut().zip(across.zip(along)) {
        *new = (up + down + left + right) / 4.0;
    }
    slab.0.swap(0, 1);
}

#[ddq_op]
fn note_slab(slab: Slab) {
    note(slab.0[0][WIDTH..2 * WIDTH].iter().sum());
}

fn stencil(ranks: usize, rows: usize, steps: usize) -> String {
    format!(
        "n = {ranks}
        for i in 0..n {{
            make(i) = load_op(workloads/ranks/new_slab)  make(i).rank = i
            edges(i) = load_op(workloads/ranks/edges)  edges(i).rank = i
            relax(i) = load_op(workloads/ranks/relax)  relax(i).rank = i
            repeat(i) = load_op(std/branch)  repeat(i).rank = i
            note(i) = load_op(workloads/ranks/note_slab)  note(i).rank = i
            [u(i)] < make(i) < [i {rows}]
            [top(i) bottom(i) again(i)] < edges(i) < [u(i) {steps}]
            [v(i)] < relax(i) < [u(i) bottom((i + n - 1) % n) top((i + 1) % n)]
            [u(i) end(i)] < repeat(i) < [again(i) v(i)]
            note(i) < [end(i)]
        }}"
    )
}

fn load(text: &str) -> Script {
    Loader::new().load_text("bench.ddq", text).unwrap()
}

/// How many words go to and fro, and how many times they cross.
fn rally(workload: &str) -> (usize, usize) {
    match workload {
        "ranks/8B" => (1, 100_000),
        _ => (1 << 20, 100),
    }
}

/// The script, and how many solves, words, steps or crossings it has.
fn script(workload: &str) -> (Script, usize) {
    let (words, crossings) = rally(workload);
    let (kind, first) = match words {
        1 => ("word", "x = 0  x.consumable = TRUE".to_owned()),
        _ => (
            "buffer",
            format!("[x] < load_op(workloads/ranks/new_buffer) < [{words}]"),
        ),
    };
    let rally = format!(
        "{first}  far = load_op(workloads/ranks/return_{kind})  far.rank = 1
        [x] < far < [y] < load_op(workloads/ranks/serve_{kind}) < [x {crossings}]"
    );
    let stream = format!(
        "far = load_op(workloads/ranks/words)  far.rank = 1  [x] < far < [{WORDS}]
        load_op(workloads/ranks/note_word) < [sum] < load_op(workloads/ranks/add_up) < [x]"
    );
    match workload {
        "ranks/farm" => (load(FARM), SOLVES),
        "ranks/stream" => (load(&stream), WORDS as usize),
        "ranks/stencil" => (load(&stencil(2, ROWS, STEPS)), STEPS),
        _ => (load(&rally), crossings),
    }
}

fn run(bench: &mut Bench, workload: &str) {
    match std::env::var(LEVEL).as_deref() {
        Ok("single") => as_single_threaded_rank(workload),
        Ok(_) if workload == "ranks/messages" => count_messages(),
        Ok(_) => as_rank(workload),
        Err(_) => return launch_all(bench, workload),
    }
    std::process::exit(0)
}

fn launch_all(bench: &mut Bench, workload: &str) {
    if workload == "ranks/messages" {
        return [4, 16, 64]
            .into_iter()
            .for_each(|ranks| launch(bench, workload, "multiple", ranks));
    }
    launch(bench, workload, "multiple", 2);
    let ddq = bench.ns(workload, "ddq", 2);
    let (engines, most) = match workload {
        "ranks/farm" => {
            let gain = ratio(bench.ns(workload, "one", 1), ddq);
            return bench.goal(
                workload,
                "one process / two ranks",
                gain,
                Goal::AtLeast(1.85),
            );
        }
        "ranks/stream" => (&["mpi-multi"][..], 0.2),
        "ranks/stencil" => (&["mpi-multi"][..], 1.15),
        _ => {
            launch(bench, workload, "single", 2);
            (&["mpi-multi", "mpi-single"][..], 2.0)
        }
    };
    for engine in engines {
        let cost = ratio(ddq, bench.ns(workload, engine, 2));
        bench.goal(
            workload,
            format!("ddq / {engine}"),
            cost,
            Goal::AtMost(most),
        );
    }
}

/// Prints the messages at the busiest rank, for a step of the stencil and for a broadcast with a reduction.
fn count_messages() {
    let mut ranks = Ranks::join().unwrap();
    let (count, options) = (ranks.count(), Options::new().threads(1));
    let collectives = format!(
        "[n] < load_op(workloads/ranks/return_word) < [9]
        for i in 0..{count} {{ f(i) = load_op(workloads/ranks/words)  f(i).rank = i  [x] < f(i) < [n] }}
        [_] < load_op(std/count) < [x]"
    );
    let [short, long, collectives] = [stencil(count, 2, 32), stencil(count, 2, 96), collectives]
        .map(|text| {
            ranks.run(&load(&text), &options).unwrap();
            ranks.traffic().busiest as f64
        });
    if ranks.rank() == 0 {
        let step = (long - short) / 64.0;
        eprintln!(
            "ranks/messages at the busiest of {count} ranks: {step:.1} for a stencil's step, {collectives} for a broadcast and a reduction"
        );
    }
}

/// Adds the rows of a job.
fn launch(bench: &mut Bench, workload: &str, level: &str, ranks: usize) {
    let job = std::env::current_exe().and_then(|program| {
        Command::new("mpirun")
            .args(MPIRUN.split(' '))
            .args(["-n", &ranks.to_string()])
            .arg(program)
            .arg(workload)
            .env(LEVEL, level)
            .stderr(std::process::Stdio::inherit())
            .output()
    });
    let text = match job {
        Ok(job) if job.status.success() => String::from_utf8_lossy(&job.stdout).into_owned(),
        Ok(job) => return bench.fault(format!("{workload}: mpirun ended with {}", job.status)),
        Err(cause) => return eprintln!("{workload}: cannot start mpirun: {cause}"),
    };
    let row = |line: &str| {
        let mut words = line.split(' ');
        let engine = words.next()?;
        Some(Row {
            workload: workload.to_owned(),
            engine: engine.to_owned(),
            threads: if engine == "one" { 1 } else { 2 },
            ns: words.next()?.parse().ok()?,
            checksum: words.next()?.parse().ok()?,
        })
    };
    text.lines().filter_map(row).for_each(|row| bench.add(row));
}

/// Prints each engine's best time, on rank 0. They take turns, so that a busy spell of the host affects all alike.
fn report(count: usize, engines: &mut [(&str, &mut dyn FnMut() -> u64)]) {
    let mut best = vec![(Duration::MAX, 0); engines.len()];
    for _ in 0..TURNS {
        for ((_, run), best) in engines.iter_mut().zip(&mut best) {
            *best = timed(run).min(*best);
        }
    }
    if SimpleCommunicator::world().rank() == 0 {
        for ((engine, _), (time, checksum)) in engines.iter().zip(best) {
            println!(
                "{engine} {} {checksum}",
                time.as_nanos() as f64 / count as f64
            );
        }
    }
}

fn as_rank(workload: &str) {
    let (mut ranks, (script, count)) = (Ranks::join().unwrap(), script(workload));
    let (options, is_first) = (Options::new().threads(1), ranks.rank() == 0);
    let mut together = || {
        ranks.run(&script, &options).unwrap();
        CHECKSUM.swap(0, Ordering::Relaxed)
    };
    let mut alone = || {
        is_first.then(|| script.run(&options).unwrap());
        CHECKSUM.swap(0, Ordering::Relaxed)
    };
    match workload {
        "ranks/farm" => report(count, &mut [("ddq", &mut together), ("one", &mut alone)]),
        "ranks/stream" => report(
            count,
            &mut [("ddq", &mut together), ("mpi-multi", &mut bare_stream)],
        ),
        "ranks/stencil" => report(
            count,
            &mut [("ddq", &mut together), ("mpi-multi", &mut bare_stencil)],
        ),
        _ => report(
            count,
            &mut [("ddq", &mut together), ("mpi-multi", &mut bare(workload))],
        ),
    }
}

fn as_single_threaded_rank(workload: &str) {
    let _universe = mpi::initialize().unwrap();
    report(
        rally(workload).1,
        &mut [("mpi-single", &mut bare(workload))],
    );
}

/// `MPI_Send` and `MPI_Recv` on one buffer.
fn bare(workload: &str) -> impl FnMut() -> u64 + use<> {
    let (world, (words, crossings)) = (SimpleCommunicator::world(), rally(workload));
    let mut x = new_buffer(words);
    move || {
        let other = world.process_at_rank(1 - world.rank());
        x[0] = 0;
        for crossing in 0..crossings {
            if crossing % 2 == world.rank() as usize {
                x[0] += 1;
                other.send(&x[..]);
            } else {
                other.receive_into(&mut x[..]);
            }
        }
        x[0]
    }
}

/// One message for each word.
fn bare_stream() -> u64 {
    let world = SimpleCommunicator::world();
    let other = world.process_at_rank(1 - world.rank());
    match world.rank() {
        0 => (0..WORDS).map(|_| other.receive::<u64>().0).sum(),
        _ => (0..WORDS).inspect(|word| other.send(word)).sum(),
    }
}

/// Two exchanges in each step, from and into buffers that stay.
fn bare_stencil() -> u64 {
    let world = SimpleCommunicator::world();
    let other = world.process_at_rank(1 - world.rank());
    let mut slab = new_slab(world.rank() as usize, ROWS);
    let (mut above, mut below) = ([0.0; WIDTH], [0.0; WIDTH]);
    for _ in 0..STEPS {
        let row = |row: usize| &slab.0[0][row * WIDTH..][..WIDTH];
        send_receive_into(row(1), &other, &mut below[..], &other);
        send_receive_into(row(ROWS), &other, &mut above[..], &other);
        relax(&mut slab, &above, &below);
    }
    note_slab(slab);
    CHECKSUM.swap(0, Ordering::Relaxed)
}
