//! Bounds on how fast a graph can run.

/// What is declared of an operator's speed.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Timing {
    /// From the start of a firing to its results.
    pub latency: Option<f64>,
    /// From the start of a firing to the start of the next on the same unit.
    pub issue: Option<f64>,
}
