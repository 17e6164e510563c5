//! Seeded random graphs, run on the scheduler and on a plain reference interpreter.

use std::sync::Arc;
use std::time::Duration;

use ddq_core::raw::Shake;
use ddq_core::{ErrorKind, Graph, Options, Ref};

mod arithmetic;
mod build;
pub mod operators;
#[cfg(feature = "mpi")]
pub mod ranks;
mod reference;
mod source;
mod spec;

pub use build::build;
pub use operators::{Fault, Trial};
pub use reference::End;
pub use spec::Spec;

use spec::Kind;

pub type TrialGraph = Graph<(Ref<Trial>, u64), u64>;

/// Far beyond any run here. It turns a livelock into a failed test.
const TIMEOUT: Duration = Duration::from_secs(60);

/// A random graph and what the reference interpreter makes of it.
pub struct Case {
    pub seed: u64,
    pub spec: Spec,
    pub end: End,
    logs: Vec<Vec<u64>>,
    /// By node: the rules leave open how often it fires before it is abandoned.
    varies: Vec<bool>,
    fires_once: bool,
}

/// One way to run a graph.
#[derive(Clone, Debug)]
pub struct Setting {
    pub threads: usize,
    pub optimize: bool,
    /// Places firings by made-up costs instead of measured ones.
    pub shake: Option<Arc<Shake>>,
}

impl Setting {
    /// As written, optimised, and optimised with made-up costs.
    pub fn all(threads: usize, shake: &Arc<Shake>) -> [Self; 3] {
        [(false, None), (true, None), (true, Some(shake.clone()))].map(|(optimize, shake)| Self {
            threads,
            optimize,
            shake,
        })
    }
}

impl Case {
    /// A graph whose streams have up to `longest` items.
    pub fn new(seed: u64, longest: u64) -> Self {
        let spec = Spec::random(seed, longest);
        let (end, logs) = reference::run(&spec, seed);
        let feeds = reference::feeds(&spec);
        let nodes = 0..spec.nodes.len();
        let loose = |index: usize| {
            use Kind::*;
            let node = &spec.nodes[index];
            matches!(node.kind, Batch | Halve | Filter | Branch | Sieve)
                || node.kind.is_total()
                || (node.kind.is_generator() && node.kind != Count)
                || feeds[index][index]
                || node.capacity > 1
                || node
                    .outputs
                    .iter()
                    .any(|&output| spec.objects[output].depth > 1)
        };
        let varies = nodes
            .clone()
            .map(|node| {
                loose(node)
                    || nodes
                        .clone()
                        .any(|other| feeds[node][other] && loose(other))
            })
            .collect();
        Self {
            seed,
            spec,
            end,
            logs,
            varies,
            fires_once: false,
        }
    }

    /// A graph in which everything fires at most once. The rules leave nothing open about it.
    pub fn fire_once(seed: u64) -> Self {
        let spec = Spec::fire_once(seed);
        let (end, logs) = reference::run(&spec, seed);
        Self {
            seed,
            end,
            logs,
            varies: vec![false; spec.nodes.len()],
            spec,
            fires_once: true,
        }
    }

    fn trial(&self, setting: &Setting, fault: Option<(Fault, u64)>) -> Trial {
        let mut trial = Trial::new(self.spec.nodes.len(), fault);
        if self.fires_once && setting.optimize && setting.threads > 1 {
            trial.dawdle();
        }
        trial
    }

    fn run(
        &self,
        graph: &TrialGraph,
        setting: &Setting,
        trial: &Trial,
    ) -> Result<u64, ddq_core::Error> {
        let mut options = Options::new()
            .threads(setting.threads)
            .optimize(setting.optimize)
            .timeout(TIMEOUT)
            .cancel_with(&trial.cancel);
        if let Some(shake) = &setting.shake {
            options = options.shake(shake.clone());
        }
        let result = graph.run_with((trial, self.seed), &options);
        assert_eq!(
            trial.alive(),
            0,
            "values made less values dropped, for seed {} with {setting:?}",
            self.seed
        );
        result
    }

    /// Runs a graph made from the spec, and panics unless it does what the rules allow.
    pub fn check(&self, graph: &TrialGraph, setting: &Setting) {
        let trial = self.trial(setting, None);
        let result = self.run(graph, setting, &trial);
        self.judge(&result, &trial.logs(), setting);
    }

    /// Panics unless the rules allow a run to end so, with these logs.
    fn judge(&self, result: &Result<u64, ddq_core::Error>, logs: &[Vec<u64>], setting: &Setting) {
        let context = || {
            format!(
                "seed {} with {setting:?}\n{result:?}\n{}",
                self.seed,
                self.spec.source()
            )
        };
        let end = match result.as_ref().map_err(ddq_core::Error::kind) {
            Ok(&value) => End::Finished(Some(value)),
            Err(ErrorKind::MissingResult) => End::Finished(None),
            Err(ErrorKind::Operator) => End::Failed,
            Err(ErrorKind::Deadlock) => End::Deadlock,
            Err(_) => panic!("{}", context()),
        };
        let mut nodes = self.spec.nodes.iter().zip(&self.varies);
        let may_fail = nodes.any(|(node, &varies)| node.kind == Kind::Risky && varies);
        let unlucky = may_fail && [end, self.end].contains(&End::Failed);
        if !unlucky {
            assert_eq!(end, self.end, "{}", context());
        }

        let finished = end == self.end && matches!(end, End::Finished(_));
        for (node, (log, expected)) in logs.iter().zip(&self.logs).enumerate() {
            let length = if finished && !self.varies[node] {
                usize::MAX
            } else {
                log.len().min(expected.len())
            };
            assert!(
                log.iter().take(length).eq(expected.iter().take(length)),
                "node {node} logged {} values, not {}, or other ones, for {}",
                log.len(),
                expected.len(),
                context()
            );
        }
    }

    /// Runs with a fault at the nth event. Returns whether the run got that far.
    pub fn survives(&self, graph: &TrialGraph, setting: &Setting, fault: Fault, nth: u64) -> bool {
        let trial = self.trial(setting, Some((fault, nth)));
        let kind = self
            .run(graph, setting, &trial)
            .err()
            .map(|error| error.kind());
        let context = || {
            format!(
                "{fault:?} at {nth} gave {kind:?} for seed {} with {setting:?}\n{}",
                self.seed,
                self.spec.source()
            )
        };
        assert_ne!(kind, Some(ErrorKind::TimedOut), "{}", context());
        if trial.was_struck() && matches!(self.end, End::Finished(Some(_))) {
            let expected = if fault == Fault::Cancel {
                ErrorKind::Cancelled
            } else {
                ErrorKind::Operator
            };
            let unlucky = kind == Some(ErrorKind::Operator)
                && self.spec.nodes.iter().any(|node| node.kind == Kind::Risky);
            assert!(kind == Some(expected) || unlucky, "{}", context());
        }
        trial.was_struck()
    }
}

#[cfg(all(doctest, feature = "mpi"))]
#[doc = include_str!("../../docs/mpi.md")]
mod manual {}

#[cfg(all(doctest, feature = "mpi"))]
#[doc = include_str!("../../ddq-manual/released/mpi.md")]
mod released_manual {}
