//! The work of a firing, as `peers/peers.cpp` defines it.

use std::sync::LazyLock;
use std::time::Duration;

use crate::turns::timed;

#[inline]
pub fn mix(x: u64) -> u64 {
    (x ^ (x >> 29))
        .wrapping_mul(0xBF58_476D_1CE4_E5B9)
        .wrapping_add(1)
}

#[inline]
pub fn work(x: u64, rounds: u32) -> u64 {
    (0..rounds).fold(x, |x, _| mix(x))
}

/// How many rounds of work take about this long.
pub fn rounds_in(time: Duration) -> u32 {
    const TRIAL: u32 = 10_000_000;
    // Taken once, so that a workload that is measured again does the same work.
    static TRIAL_TIME: LazyLock<Duration> =
        LazyLock::new(|| timed(|| work(std::hint::black_box(1), TRIAL)).0);
    (f64::from(TRIAL) * time.div_duration_f64(*TRIAL_TIME)) as u32
}
