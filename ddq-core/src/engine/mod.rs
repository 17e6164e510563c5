//! The scheduler. `README.md` beside this file explains its protocols.

mod baton;
mod blocking;
mod calls;
mod cells;
mod crew;
mod doubts;
mod firing;
mod frame;
mod gate;
mod guesses;
mod objects;
mod pace;
mod report;
mod retirement;
mod run;
mod storages;
mod sweeping;
mod task;
mod trip;
mod watch;
mod worker;

pub use blocking::next_firing_is_prompt;
pub(crate) use run::run;
pub use trip::{Arrival, Elsewhere, Idle, Remote, Returned, Trip};
