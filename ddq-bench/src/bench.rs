//! Takes measurements and keeps them.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use ddq_core::Options;

use crate::goals::Verdict;
use crate::peers::Peers;

/// The thread counts that the goals speak of, and the default ones to measure on.
pub const THREADS: [usize; 2] = [1, 2];

/// A figure is the best of this many runs, as it is for the peers.
const RUNS: usize = 7;
/// A slow workload gets fewer runs, but no fewer than two.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Row {
    pub workload: String,
    pub engine: String,
    pub threads: usize,
    /// For one firing.
    pub ns: f64,
    pub checksum: u64,
}

pub struct Bench {
    pub threads: Vec<usize>,
    /// The best of each kind.
    rows: Vec<Row>,
    /// The workloads whose peers have run in this round.
    peers_timed: HashSet<String>,
    peers: LazyCell<Option<Peers>>,
    pub(crate) verdicts: Vec<Verdict>,
    faults: Vec<String>,
}

pub fn pool(threads: usize) -> rayon::ThreadPool {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(threads);
    builder.build().expect("the threads start")
}

impl Bench {
    pub fn new(threads: Vec<usize>, with_peers: bool) -> Self {
        Self {
            threads,
            rows: Vec::new(),
            peers_timed: HashSet::new(),
            peers: LazyCell::new(if with_peers { Peers::build } else { || None }),
            verdicts: Vec::new(),
            faults: Vec::new(),
        }
    }

    /// A busy spell of the host can outlast all the runs of a row, but seldom its next round.
    pub fn begin_round(&mut self) {
        self.peers_timed.clear();
        self.verdicts.clear();
    }

    /// Adds a row for each thread count. `run` does `firings` firings and returns the checksum.
    pub fn time(
        &mut self,
        workload: &str,
        engine: &str,
        firings: usize,
        mut run: impl FnMut(&Options) -> u64,
    ) {
        for threads in self.threads.clone() {
            let options = Options::new().threads(threads);
            self.time_on(workload, engine, threads, firings, || run(&options));
        }
    }

    /// The same for code that uses rayon.
    pub fn time_rayon(&mut self, workload: &str, firings: usize, run: impl Fn() -> u64 + Sync) {
        for threads in self.threads.clone() {
            let pool = pool(threads);
            self.time_on(workload, "rayon", threads, firings, || pool.install(&run));
        }
    }

    /// Adds one row, for code that sees to its own threads.
    pub fn time_on(
        &mut self,
        workload: &str,
        engine: &str,
        threads: usize,
        firings: usize,
        mut run: impl FnMut() -> u64,
    ) {
        let (begun, mut best, mut checksums) = (Instant::now(), Duration::MAX, Vec::new());
        while checksums.len() < if begun.elapsed() < PATIENCE { RUNS } else { 2 } {
            let start = Instant::now();
            checksums.push(run());
            best = best.min(start.elapsed());
        }
        if checksums.iter().any(|&other| other != checksums[0]) {
            (self.faults).push(format!("{workload}: the runs of {engine} disagree"));
        }
        self.add(Row {
            workload: workload.to_owned(),
            engine: engine.to_owned(),
            threads,
            ns: best.as_nanos() as f64 / firings as f64,
            checksum: checksums[0],
        });
    }

    /// Adds the rows of the C++ peers and their plain loop, once in a round.
    pub fn time_peers(&mut self, workload: &str) {
        if !self.peers_timed.insert(workload.to_owned()) {
            return;
        }
        for threads in self.threads.clone() {
            match (self.peers.as_ref()).map(|peers| peers.run(workload, threads)) {
                Some(Ok(rows)) => rows.into_iter().for_each(|row| self.add(row)),
                Some(Err(cause)) => self.faults.push(format!("{workload}: {cause}")),
                None => {}
            }
        }
    }

    /// Prints and keeps a row. All rows of a workload must have one checksum.
    pub fn add(&mut self, row: Row) {
        let Row {
            workload,
            engine,
            threads,
            ns,
            checksum,
        } = &row;
        println!("{workload:<16} {engine:<10} {threads} {ns:>10.1} {checksum:016x}");
        let first = self.rows.iter().find(|first| first.workload == *workload);
        if let Some(first) = first.filter(|first| first.checksum != *checksum) {
            let other = &first.engine;
            (self.faults).push(format!("{workload}: {engine} and {other} disagree"));
        }
        let is_same = |old: &&mut Row| {
            (&old.workload, &old.engine, old.threads) == (workload, engine, *threads)
        };
        match self.rows.iter_mut().find(is_same) {
            Some(old) => old.ns = old.ns.min(*ns),
            None => self.rows.push(row),
        }
    }

    /// Checks the rows of a workload so far against its known checksum.
    pub fn expect(&mut self, workload: &str, checksum: u64) {
        let wrong = (self.rows.iter())
            .filter(|row| row.workload == workload && row.checksum != checksum)
            .map(|row| format!("{workload}: {} did not give {checksum:016x}", row.engine));
        self.faults.extend(wrong);
    }

    /// Reports why a workload could not be measured, and fails the program at its end.
    pub fn fault(&mut self, fault: String) {
        self.faults.push(fault);
    }

    /// The figure of a row, if it was measured.
    pub fn ns(&self, workload: &str, engine: &str, threads: usize) -> Option<f64> {
        (self.rows.iter())
            .find(|row| row.workload == workload && row.engine == engine && row.threads == threads)
            .map(|row| row.ns)
    }

    /// Prints the ratios and the faults.
    pub fn finish(self) -> ExitCode {
        println!();
        (self.verdicts.iter()).for_each(|verdict| println!("{verdict}"));
        (self.faults.iter()).for_each(|fault| eprintln!("error: {fault}"));
        ExitCode::from(u8::from(!self.faults.is_empty()))
    }
}
