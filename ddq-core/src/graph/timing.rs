//! What is declared of an operator's speed.

/// An operator's times, in the unit of its machine file.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Timing {
    /// From the start of a firing to its results.
    pub latency: Option<f64>,
    /// From the start of a firing to the start of the next on the same unit.
    pub issue: Option<f64>,
}

impl Timing {
    /// Refuses what is not a time, or so large that sums could overflow.
    pub fn check(name: &str, time: Option<f64>) -> Result<f64, String> {
        (time
            .filter(|time| (0.0..=1e15).contains(time))
            .map(f64::abs))
        .ok_or_else(|| format!("`{name}` must be a number from 0 to 1e15"))
    }
}
