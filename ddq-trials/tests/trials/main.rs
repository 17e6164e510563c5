//! The scheduler against the reference interpreter, against faults, and against the pitfalls of its peers.

use std::time::{Duration, Instant};

mod ahead;
mod corners;
mod faults;
mod layout;
mod memory;
mod passes;
mod pitfalls;
mod random;
mod remote;
mod uneven;

/// Long enough to make a firing count as costly.
fn pause() {
    std::thread::sleep(Duration::from_micros(100));
}

/// Waits for another thread, and panics if that never comes.
fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(
            start.elapsed() < Duration::from_secs(30),
            "the other firing never came"
        );
        pause();
    }
}
