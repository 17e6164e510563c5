//! Graphs that run as lists of steps, mostly against the same graphs as networks of queues.

mod calls;
mod placement;
mod random;

use ddq_core::Options;

/// The fast path at each thread count.
fn fast() -> [Options; 3] {
    [1, 2, 8].map(|threads| Options::new().threads(threads))
}

fn general() -> Options {
    Options::new().threads(1).optimize(false)
}
