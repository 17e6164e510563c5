//! The larger examples, on small sizes.

#[cfg(feature = "faer")]
mod cholesky;
mod gzip;
mod lqcd;
mod nersc;

use ddq_core::Options;

/// One thread, several, and several without optimisation.
fn schedules() -> [Options; 3] {
    let threads = |threads| Options::new().threads(threads);
    [threads(1), threads(3), threads(2).optimize(false)]
}
