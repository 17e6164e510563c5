//! Two ranks of one thread on this machine. This program starts itself under `mpirun` for each row.

use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use ddq_core::{Options, ddq_op};
use ddq_script::{Loader, Ranks, Script};
use examples as _;
use mpi::Threading;
use mpi::traits::{Communicator, Destination, Source};

use super::Family;
use crate::bench::{Bench, Row};
use crate::goals::{Goal, ratio};

pub const FAMILY: Family = Family {
    workloads: &["ranks/farm", "ranks/8B", "ranks/8MiB"],
    run,
};

/// Names the engine, in a process that is a rank.
const ENGINE: &str = "DDQ_BENCH_ENGINE";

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
    match std::env::var(ENGINE).as_deref() {
        Ok("ddq") => as_ddq_rank(workload),
        Ok("mpi-single") => as_bare_rank(workload, Threading::Single),
        Ok(_) => as_bare_rank(workload, Threading::Multiple),
        Err(_) => return launch_all(bench, workload),
    }
    std::process::exit(0)
}

fn launch_all(bench: &mut Bench, workload: &str) {
    let ddq = launch(bench, workload, "ddq");
    if workload == "ranks/farm" {
        let (script, solves) = script(workload);
        bench.time_on(workload, "one", 1, solves, || {
            script.run(&Options::new().threads(1)).unwrap();
            CHECKSUM.swap(0, Ordering::Relaxed)
        });
        let gain = ratio(bench.ns(workload, "one", 1), ddq);
        return bench.goal(
            workload,
            "one process / two ranks",
            gain,
            Goal::AtLeast(1.7),
        );
    }
    for engine in ["mpi-single", "mpi-multi"] {
        let cost = ratio(ddq, launch(bench, workload, engine));
        bench.goal(workload, format!("ddq / {engine}"), cost, Goal::AtMost(2.0));
    }
}

/// Adds the row of a job, and gives its figure.
fn launch(bench: &mut Bench, workload: &str, engine: &str) -> Option<f64> {
    let output = Command::new("mpirun")
        .args(["--allow-run-as-root", "--oversubscribe", "-n", "2"])
        .args([
            "--mca",
            "pml",
            "ob1",
            "--mca",
            "osc",
            "sm",
            "--mca",
            "btl",
            "self,vader",
        ])
        .args(["--mca", "oob_tcp_if_include", "lo"])
        .arg(std::env::current_exe().ok()?)
        .arg(workload)
        .env(ENGINE, engine)
        .stderr(std::process::Stdio::inherit())
        .output()
        .inspect_err(|cause| eprintln!("error: cannot start mpirun: {cause}"))
        .ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    let (ns, checksum) = text.trim().split_once(' ')?;
    bench.add(Row {
        workload: workload.to_owned(),
        engine: engine.to_owned(),
        threads: 2,
        ns: ns.parse().ok()?,
        checksum: checksum.parse().ok()?,
    });
    ns.parse().ok()
}

/// Prints the best of some runs, on rank 0.
fn report(is_first: bool, count: usize, runs: usize, mut run: impl FnMut() -> u64) {
    let (mut best, mut checksum) = (Duration::MAX, 0);
    for _ in 0..runs {
        let start = Instant::now();
        checksum = run();
        best = best.min(start.elapsed());
    }
    if is_first {
        println!("{} {checksum}", best.as_nanos() as f64 / count as f64);
    }
}

fn as_ddq_rank(workload: &str) {
    let (mut ranks, (script, count)) = (Ranks::join().unwrap(), script(workload));
    let runs = if count == SOLVES { 2 } else { 7 };
    report(ranks.rank() == 0, count, runs, || {
        ranks.run(&script, &Options::new().threads(1)).unwrap();
        CHECKSUM.swap(0, Ordering::Relaxed)
    });
}

/// `MPI_Send` and `MPI_Recv` on one buffer.
fn as_bare_rank(workload: &str, threading: Threading) {
    let (universe, _) = mpi::initialize_with_threading(threading).unwrap();
    let (world, (words, crossings)) = (universe.world(), rally(workload));
    let (other, mut x) = (world.process_at_rank(1 - world.rank()), new_buffer(words));
    report(world.rank() == 0, crossings, 7, || {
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
    });
}
