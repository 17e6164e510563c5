//! How long a thread leaves the wire alone after finding nothing on it.

use std::time::{Duration, Instant};

/// How long an idle core polls without a pause after the latest message.
const SPIN: Duration = Duration::from_micros(100);

/// The same while a transfer is under way, which moves only when it is polled, and its naps after that.
const BUSY_SPIN: Duration = Duration::from_millis(5);
const BUSY_NAP: Duration = Duration::from_micros(10);

/// The shortest nap of a thread that takes its core from a firing.
pub(crate) const SHARED_NAP: Duration = Duration::from_micros(100);
pub(crate) const LONGEST_NAP: Duration = Duration::from_millis(1);
/// The longest nap of the polling thread while workers do its job. Each end of one takes a core from them.
pub(crate) const STANDBY_NAP: Duration = Duration::from_millis(4);

/// Reading the clock takes longer than a poll, and so would delay a prompt answer.
const UNTIMED_POLLS: u32 = 32;

/// Where a thread polls.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Core {
    Idle,
    /// An operator is likely to be firing there.
    Shared,
}

/// The time since a message came or went.
#[derive(Default)]
pub(crate) struct Lull {
    polls: u32,
    since: Option<Instant>,
}

impl Lull {
    /// After one more poll. A nap adds little to a wait of this length, whereas yielding would
    /// cost a whole time slice on a busy core.
    pub fn nap(&mut self, core: Core, is_transferring: bool) -> Duration {
        if core == Core::Idle && self.polls < UNTIMED_POLLS {
            self.polls += 1;
            return Duration::ZERO;
        }
        let quiet = self.since.get_or_insert_with(Instant::now).elapsed();
        match (core, is_transferring) {
            (Core::Shared, true) => SHARED_NAP,
            (Core::Shared, false) => (quiet / 2).clamp(SHARED_NAP, LONGEST_NAP),
            (Core::Idle, true) if quiet < BUSY_SPIN => Duration::ZERO,
            (Core::Idle, true) => BUSY_NAP,
            (Core::Idle, false) if quiet < SPIN => Duration::ZERO,
            (Core::Idle, false) => LONGEST_NAP.min(quiet / 8),
        }
    }
}
