//! The fast path for acyclic graphs in which every operator fires at most once.
//! `README.md` explains its protocols.

mod barrier;
mod board;
mod crew;
mod desk;
mod frame;
mod order;
mod plan;
mod planner;
mod run;
mod strand;
mod worker;

pub(crate) use plan::Plans;
pub(crate) use run::run;
