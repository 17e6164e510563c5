//! Frames of graphs in which everything fires once: a list of steps over fixed places.
//!
//! A *block* is the sole right to run some consecutive steps of a frame. A step is in one only if
//! each step that it comes after has ended or is earlier in that block, which makes plain loads and
//! stores sound. At first one block has the whole list, and a call only pushes a frame on the heap.
//!
//! When steps prove costly, or one must wait, its worker keeps the step that it stands at and gives
//! the rest to the frame's *ready set*, from which any worker takes blocks. If that does not pay, one
//! worker gets all that is left again. Whoever ends the last block of a frame goes on behind its call,
//! so no thread waits for one. A worker that is stuck in an operator has its steps given away by the
//! heartbeat, through a [biased lock](crate::base::biased).
//!
//! | Module | Its job |
//! |---|---|
//! | [`frame`], [`report`] | the memory of one run or call, and what it shows at the end |
//! | [`ready`], [`shared`] | which steps of a shared frame go to whom, and the lock around that |
//! | [`stack`] | the blocks that one worker holds, and when it gives them up |
//! | [`steps`], [`special`] | running steps, and those that have state, resources or a thread of their own |

mod frame;
mod ready;
mod report;
mod shared;
mod special;
mod stack;
mod steps;

pub(super) use steps::begin;
