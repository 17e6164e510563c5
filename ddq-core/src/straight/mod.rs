//! The fast path for acyclic graphs in which every operator fires at most once.
//!
//! A graph becomes a list of [steps](plan) in dataflow order, and a run of it one
//! [frame](frame) with a fixed place for every value. A [worker](worker) goes through a *stretch*
//! of consecutive steps with plain loads and stores, and at first the stretch is the whole list.
//!
//! When its steps prove costly, it gives the rest of the stretch to a [board](board), from which
//! the whole [crew](crew) takes shorter ones. When that does not pay, the board hands all that is
//! left to one worker again. If a worker is stuck in an operator, the clock's thread gives its
//! steps away for it, through the [desk](desk).
//!
//! What makes the raw memory sound is that a step belongs to one stretch, and is in it only if
//! each step that it [comes after](order) has ended or is earlier in that stretch.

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
