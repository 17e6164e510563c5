//! Lets tests drive the scheduler through all its modes, however fast the machine is.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// Makes up the costs of firings, in phases, and counts the paths that they took.
#[derive(Debug, Default)]
pub struct Shake {
    samples: AtomicU64,
    /// Firings in interpreted and in compiled sweeps.
    pub interpreted: AtomicU64,
    pub compiled: AtomicU64,
    /// Tasks of several firings.
    pub batches: AtomicU64,
    /// Tasks that started while another of their operator was under way.
    pub overlaps: AtomicU64,
    /// Runs on the fast path for acyclic graphs, the stretches that they offered to boards, and those
    /// that their helpers began with.
    pub straight: AtomicU64,
    pub shared: AtomicU64,
    pub helped: AtomicU64,
    /// Firings on a guess, and those of them that proved right.
    pub guesses: AtomicU64,
    pub adopted: AtomicU64,
}

impl Shake {
    /// So short that a stream goes through several sweeps.
    pub(crate) const SWEEP_BUDGET: u64 = 100;

    /// In turn everything is cheap, some operators are, and none is.
    pub(crate) fn cost(&self, node: usize) -> Duration {
        let phase = (self.samples.fetch_add(1, Relaxed) / 64) as usize;
        let kind = [0, 0, (node + phase / 4) % 3, 1 + node % 2][phase % 4];
        Duration::from_nanos([10, 5_000, 100_000][kind])
    }

    pub(crate) fn count(counter: &AtomicU64, amount: impl Into<u64>) {
        counter.fetch_add(amount.into(), Relaxed);
    }
}
