//! Bounds on how fast a graph can run, from what its operators cost.
//!
//! The costs are declared, in a script or a [`Machine`], or measured by a
//! [`Recorder`](crate::observe::Recorder).
//!
//! ```
//! use ddq_core::analysis::Machine;
//! use ddq_core::{ddq, ddq_op};
//!
//! #[ddq_op]
//! fn numbers(n: u32) -> impl Iterator<Item = f64> { (1..=n).map(f64::from) }
//!
//! #[ddq_op(pure, path = "times")]
//! fn times(a: f64, b: f64) -> f64 { a * b }
//!
//! let graph = ddq! {
//!     [product] < newop < [n]
//!     product = 1.0  product.consumable = TRUE
//!     [product] < times < [product x]
//!     [x] < numbers < [n]
//! };
//! let text = "unit multiplier capacity=2\noperator times unit=multiplier latency=5 issue=1";
//! let analysis = graph.analyze(&Machine::parse("two multipliers", text)?)?;
//! assert_eq!((analysis.latency_bound(), analysis.throughput_bound()), (5.0, 0.5));
//! # Ok::<(), ddq_core::Error>(())
//! ```

mod advice;
mod bounds;
mod costs;
mod dependences;
mod machine;
mod ratio;
mod usage;
mod wording;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use machine::Machine;

pub(crate) use bounds::Bounds;
pub(crate) use dependences::Dependences;

use crate::observe::timeline::Timeline;
use crate::observe::{Recorded, Sketch};
use crate::operator::error::Problem;
use costs::{Costs, Load};
use usage::Usage;

/// What limits a graph's speed. It displays the critical path, both bounds, which binds and what to change.
///
/// Times are in the unit of the declared costs, or in nanoseconds if they were measured. An *item* is
/// one firing of the busiest operator that repeats. A graph without streams is one item.
pub struct Analysis {
    sketches: Arc<[Sketch]>,
    costs: Costs,
    /// By graph.
    pub(crate) bounds: Vec<Bounds>,
    /// The busiest unit, if any has work.
    busiest: Option<Load>,
    /// What the measured run really did.
    usage: Option<Usage>,
    /// The optimiser's notes, and how many operators at one place each is about.
    notes: Vec<(String, usize)>,
}

impl Analysis {
    pub(crate) fn declared(sketches: Arc<[Sketch]>, machine: &Machine) -> Self {
        Self::new(Costs::declared(&sketches, machine), sketches)
    }

    pub(crate) fn measured(runs: &Recorded, timeline: &Timeline, threads: usize) -> Self {
        let usage = Usage::new(runs, timeline);
        let bounds = Self::new(
            Costs::measured(runs, &usage, threads),
            runs.sketches.clone(),
        );
        Self {
            usage: Some(usage),
            ..bounds
        }
    }

    fn new(mut costs: Costs, sketches: Arc<[Sketch]>) -> Self {
        let mut bounds: Vec<_> = sketches.iter().map(|_| Bounds::default()).collect();
        for graph in costs::callees_first(&sketches) {
            costs.price_calls(graph, &sketches[graph], &bounds);
            bounds[graph] = Bounds::new(&sketches[graph], &costs.graphs[graph]);
        }
        Self {
            busiest: costs.busiest(&sketches),
            sketches,
            costs,
            bounds,
            usage: None,
            notes: Vec::new(),
        }
    }

    /// Adds what the optimiser did, to be shown with the rest.
    #[doc(hidden)]
    pub fn with_notes(mut self, notes: &[Problem]) -> Self {
        let mut known = HashMap::new();
        for note in notes {
            let index = *known.entry(note.to_string()).or_insert(self.notes.len());
            match self.notes.get_mut(index) {
                Some((_, times)) => *times += 1,
                None => self.notes.push((note.to_string(), 1)),
            }
        }
        self
    }

    /// The least time for an item that dependences allow: the worst loop's latency for each value in it.
    /// An operator's state is such a loop. Without streams, it is the latency of the critical path.
    pub fn latency_bound(&self) -> f64 {
        self.bounds[0].latency
    }

    /// The least time for an item that the busiest unit allows.
    pub fn throughput_bound(&self) -> f64 {
        (self.busiest.as_ref()).map_or(0.0, |load| load.time / self.costs.graphs[0].items)
    }

    /// The names of the operators on the slowest way that one item takes through the graph.
    pub fn critical_path(&self) -> impl ExactSizeIterator<Item = &str> {
        (self.bounds[0].path.iter()).map(|&operator| self.sketches[0].operators[operator].name())
    }

    /// The least time that a run like those measured can take. Declared costs predict none.
    pub fn predicted_time(&self) -> Option<Duration> {
        let busiest = self.busiest.as_ref().map_or(0.0, |load| load.time);
        (self.costs.threads).map(|_| Duration::from_nanos(self.bounds[0].span.max(busiest) as u64))
    }

    /// How long the measured runs took, on average.
    pub fn measured_time(&self) -> Option<Duration> {
        (self.usage.as_ref()).map(|usage| Duration::from_nanos(usage.elapsed as u64))
    }

    /// The same as it displays, as one line of JSON.
    pub fn to_json(&self) -> String {
        self.json().to_string()
    }
}

impl fmt::Debug for Analysis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Analysis")
            .field("latency_bound", &self.latency_bound())
            .field("throughput_bound", &self.throughput_bound())
            .finish_non_exhaustive()
    }
}
