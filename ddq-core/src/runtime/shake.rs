//! Lets tests drive the scheduler through all its modes, however fast the machine is.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Makes up the costs of firings and the heartbeat, in phases, and counts the paths that they took.
#[derive(Debug, Default)]
pub struct Shake {
    samples: AtomicU64,
    /// Firings in interpreted and in compiled sweeps.
    pub interpreted: AtomicU64,
    pub compiled: AtomicU64,
    /// Tasks of several firings, those of pipelines, and those that left a rest.
    pub batches: AtomicU64,
    pub pipelines: AtomicU64,
    pub rests: AtomicU64,
    /// Tasks that started while another of their operator was under way.
    pub overlaps: AtomicU64,
    /// Runs that began as a list of steps, the blocks that workers gave up, and those that others took.
    pub lists: AtomicU64,
    pub shared: AtomicU64,
    pub helped: AtomicU64,
    /// Firings on a guess, and those of them that proved right.
    pub guesses: AtomicU64,
    pub adopted: AtomicU64,
}

impl Shake {
    /// So short that a stream goes through several sweeps.
    pub(super) const SWEEP_BUDGET: u64 = 100;

    /// In nanoseconds. In turn everything is cheap, some operators are, and none is.
    pub(super) fn cost(&self, node: usize) -> u64 {
        let phase = (self.samples.fetch_add(1, Relaxed) / 64) as usize;
        [10, 20_000, 200_000][[0, 0, (node + phase / 4) % 3, 1 + node % 2][phase % 4]]
    }

    /// Whether the heart should beat now.
    pub(super) fn beats(&self) -> bool {
        self.samples.load(Relaxed).is_multiple_of(5)
    }
}
