//! Two ranks of one thread on this machine. This program starts itself under `mpirun` for each workload.

use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use ddq_core::{Options, ddq_op};
use ddq_script::{Loader, Ranks, Script};
use examples as _;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};

use super::Family;
use crate::bench::{Bench, Row};
use crate::goals::{Goal, ratio};
use crate::turns::timed;

pub const FAMILY: Family = Family {
    workloads: &["ranks/farm", "ranks/8B", "ranks/8MiB"],
    run,
};

/// Names MPI's threading level, in a process that is a rank.
const LEVEL: &str = "DDQ_BENCH_MPI_LEVEL";

/// Shared memory and the loopback interface only.
const MPIRUN: &str = "--allow-run-as-root --oversubscribe -n 2 --mca pml ob1 --mca osc sm \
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

/// How many words go to and fro, and how many times they cross.
fn rally(workload: &str) -> (usize, usize) {
    match workload {
        "ranks/8B" => (1, 100_000),
        _ => (1 << 20, 100),
    }
}

/// The script, and how many solves or crossings it has.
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
    let (text, count) = match workload {
        "ranks/farm" => (FARM, SOLVES),
        _ => (&*rally, crossings),
    };
    (Loader::new().load_text("bench.ddq", text).unwrap(), count)
}

fn run(bench: &mut Bench, workload: &str) {
    match std::env::var(LEVEL).as_deref() {
        Ok("single") => as_single_threaded_rank(workload),
        Ok(_) => as_rank(workload),
        Err(_) => return launch_all(bench, workload),
    }
    std::process::exit(0)
}

fn launch_all(bench: &mut Bench, workload: &str) {
    launch(bench, workload, "multiple");
    let ddq = bench.ns(workload, "ddq", 2);
    if workload == "ranks/farm" {
        let gain = ratio(bench.ns(workload, "one", 1), ddq);
        return bench.goal(
            workload,
            "one process / two ranks",
            gain,
            Goal::AtLeast(1.7),
        );
    }
    launch(bench, workload, "single");
    for engine in ["mpi-multi", "mpi-single"] {
        let cost = ratio(ddq, bench.ns(workload, engine, 2));
        bench.goal(workload, format!("ddq / {engine}"), cost, Goal::AtMost(2.0));
    }
}

/// Adds the rows of a job.
fn launch(bench: &mut Bench, workload: &str, level: &str) {
    let job = std::env::current_exe().and_then(|program| {
        Command::new("mpirun")
            .args(MPIRUN.split(' '))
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
