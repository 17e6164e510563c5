//! Times engines that leave their own set-up out of the figure.

use std::hint::black_box;
use std::time::{Duration, Instant};

use crate::bench::{Bench, Row};

const PERIOD: Duration = Duration::from_secs(3);
const TURN: Duration = Duration::from_millis(50);

/// An engine, its threads, and one run of it, which gives its time and its checksum.
pub type Entrant<'a> = (String, usize, Box<dyn FnMut() -> (Duration, u64) + 'a>);

pub fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let start = Instant::now();
    let result = black_box(work());
    (start.elapsed(), result)
}

impl Bench {
    /// Adds a row with the best time of each. Turns are short and alternate, so that a busy spell
    /// of the host affects all alike.
    pub fn time_in_turns(&mut self, workload: &str, firings: u64, mut entrants: Vec<Entrant>) {
        let mut best: Vec<_> = entrants.iter_mut().map(|(.., run)| run()).collect();
        let start = Instant::now();
        while start.elapsed() < PERIOD * entrants.len() as u32 / 2 {
            for ((engine, _, run), (best, checksum)) in entrants.iter_mut().zip(&mut best) {
                let turn = Instant::now();
                while turn.elapsed() < TURN {
                    let (time, again) = run();
                    assert_eq!(
                        again, *checksum,
                        "{workload}: the runs of {engine} disagree"
                    );
                    *best = time.min(*best);
                }
            }
        }
        for ((engine, threads, _), (time, checksum)) in entrants.into_iter().zip(best) {
            self.add(Row {
                workload: workload.to_owned(),
                engine,
                threads,
                ns: time.as_nanos() as f64 / firings as f64,
                checksum,
            });
        }
    }
}
