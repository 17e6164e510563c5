//! The Ventus simulator on Rodinia's nn and bfs, beside the same work in plain Rust. A row gives
//! the time for one warp instruction. The kernels come from the folder in `DDQ_VENTUS_CORPUS`.

mod bfs;
mod nn;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ddq_ventus::{Dump, Error, Options, Program, Replay, Simd};

use super::Family;
use crate::bench::{Bench, THREADS};
use crate::goals::{Goal, ratio};
use crate::turns::{Entrant, timed};
use crate::work::mix;

pub const FAMILY: Family = Family {
    workloads: &[
        "ventus/nn",
        "ventus/bfs",
        "ventus/nn-dump",
        "ventus/bfs-dump",
    ],
    run,
};

const RODINIA: &str = "ventus-gpgpu-cpp-simulator/testcase/gpu-rodinia";

trait Work: Send {
    /// Runs the launches. Gives their time, their warp instructions and the checksum.
    fn simulate(&mut self, options: &Options) -> Result<(Duration, u64, u64), Error>;

    /// The time and the checksum of plain Rust, if that can do the work.
    fn plain(&mut self) -> Option<(Duration, u64)> {
        None
    }
}

fn checksum(words: impl IntoIterator<Item = u32>) -> u64 {
    (words.into_iter()).fold(0, |all, word| mix(all ^ u64::from(word)))
}

fn load(workload: &str, rodinia: &Path) -> Result<Box<dyn Work>, Error> {
    let is_nn = workload.starts_with("ventus/nn");
    let folder = rodinia.join(if is_nn { "nn" } else { "bfs/first_success" });
    let program = Program::load(folder.join("object.riscv"))?;
    let dumps = match (is_nn, workload.ends_with("-dump")) {
        (true, false) => return Ok(Box::new(nn::Nearest::new(&program)?)),
        (false, false) => return Ok(Box::new(bfs::Search::new(&program)?)),
        (true, true) => vec!["NearestNeighbor_0".to_owned()],
        (false, true) => Vec::from_iter((0..16).map(|n| format!("BFS_{}_{}", n % 2 + 1, n / 2))),
    };
    let load = |name| Dump::load(folder.join(name).with_extension("metadata"));
    Ok(Box::new(Recorded {
        replay: Replay::new(&program),
        dumps: dumps.into_iter().map(load).collect::<Result<_, _>>()?,
    }))
}

fn run(bench: &mut Bench, workload: &str) {
    let Some(corpus) = std::env::var_os("DDQ_VENTUS_CORPUS").map(PathBuf::from) else {
        return bench.goal(
            workload,
            "needs DDQ_VENTUS_CORPUS",
            None,
            Goal::AtLeast(100.0),
        );
    };
    let first = load(workload, &corpus.join(RODINIA))
        .and_then(|mut work| Ok((work.simulate(&Options::new())?.1, work)));
    let (instructions, work) = match first {
        Ok((instructions, work)) => (instructions, &RefCell::new(work)),
        Err(error) => return bench.fault(format!("{workload}: {error}")),
    };

    let best = Simd::available()
        .last()
        .expect("every host has the portable kind");
    let name = |simd: Simd| format!("{simd:?}").to_lowercase();
    let kinds = Simd::available()
        .map(|simd| (simd, 1))
        .chain([(best, THREADS[1])]);
    let entrant = |(simd, threads)| -> Entrant {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let pool = pool.expect("threads can be started");
        let run = move || {
            let (work, options) = (&mut **work.borrow_mut(), Options::new().simd(simd));
            let (time, _, checksum) = pool
                .install(|| work.simulate(&options))
                .expect("it ran before");
            (time, checksum)
        };
        (name(simd), threads, Box::new(run))
    };
    let mut entrants: Vec<_> = kinds.map(entrant).collect();
    if work.borrow_mut().plain().is_some() {
        let run = || work.borrow_mut().plain().expect("it ran before");
        entrants.push(("serial".into(), 1, Box::new(run)));
    }
    bench.time_in_turns(workload, instructions, entrants);

    let [one, two] = THREADS.map(|threads| bench.ns(workload, &name(best), threads));
    if let Some(slowdown) = ratio(one, bench.ns(workload, "serial", 1)) {
        println!("{workload:<16} takes {slowdown:.1} times as long as plain Rust");
    }
    let rate = ratio(Some(1000.0), one);
    bench.goal(
        workload,
        "million warp instructions a second, 1 thread",
        rate,
        Goal::AtLeast(100.0),
    );
    bench.goal(
        workload,
        "gain on two threads",
        ratio(one, two),
        Goal::AtLeast(1.7),
    );
}

/// Recorded launches. The time includes copying their buffers into device memory.
struct Recorded {
    replay: Replay,
    dumps: Vec<Dump>,
}

impl Work for Recorded {
    fn simulate(&mut self, options: &Options) -> Result<(Duration, u64, u64), Error> {
        let run = |dump| Ok(self.replay.run(dump, options)?.instructions);
        let (time, count) = timed(|| self.dumps.iter().map(run).sum::<Result<u64, Error>>());
        count.map(|count| (time, count, count))
    }
}
