//! Ratios, and whether they reach their goals.

use std::fmt;

use crate::bench::{Bench, THREADS};

#[derive(Clone, Copy)]
pub enum Goal {
    AtLeast(f64),
    AtMost(f64),
}

pub struct Verdict {
    workload: String,
    what: String,
    ratio: Option<f64>,
    goal: Goal,
}

impl Bench {
    /// Reports a ratio at the end. It is `None` if a figure is missing.
    pub fn goal(
        &mut self,
        workload: &str,
        what: impl Into<String>,
        ratio: Option<f64>,
        goal: Goal,
    ) {
        self.verdicts.push(Verdict {
            workload: workload.to_owned(),
            what: what.into(),
            ratio,
            goal,
        });
    }

    /// The usual goals: `engine` is `factor` times as fast as the faster peer at each thread
    /// count, and two threads are never more than 10% slower than one.
    pub fn goal_against_peers(&mut self, workload: &str, engine: &str, factor: f64) {
        for threads in THREADS {
            let peer = (["taskflow", "onetbb"].into_iter())
                .filter_map(|peer| Some((peer, self.ns(workload, peer, threads)?)))
                .min_by(|a, b| a.1.total_cmp(&b.1));
            let name = peer.map_or("peer", |(name, _)| name);
            let ratio = ratio(peer.map(|(_, ns)| ns), self.ns(workload, engine, threads));
            let what = format!("{name} / {engine}, threads: {threads}");
            self.goal(workload, what, ratio, Goal::AtLeast(factor));
        }
        self.goal_on_two_threads(workload, engine, 1.1);
    }

    /// On two threads, `engine` takes at most this many times as long as `peer`.
    pub fn goal_against(&mut self, workload: &str, engine: &str, peer: &str, factor: f64) {
        let ratio = ratio(self.ns(workload, engine, 2), self.ns(workload, peer, 2));
        let what = format!("{engine} / {peer}, threads: 2");
        self.goal(workload, what, ratio, Goal::AtMost(factor));
    }

    /// `engine` takes at most this share of its own time on one thread.
    pub fn goal_on_two_threads(&mut self, workload: &str, engine: &str, share: f64) {
        let ratio = ratio(self.ns(workload, engine, 2), self.ns(workload, engine, 1));
        let what = format!("{engine}, two threads / one");
        self.goal(workload, what, ratio, Goal::AtMost(share));
    }
}

pub fn ratio(above: Option<f64>, below: Option<f64>) -> Option<f64> {
    Some(above? / below?)
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<16} {:<44}", self.workload, self.what)?;
        let Some(ratio) = self.ratio else {
            return write!(f, " missing");
        };
        let (sign, bound, met) = match self.goal {
            Goal::AtLeast(bound) => (">=", bound, ratio >= bound),
            Goal::AtMost(bound) => ("<=", bound, ratio <= bound),
        };
        let word = if met { "met" } else { "MISSED" };
        write!(f, " {ratio:>7.2}  goal {sign} {bound:<5} {word}")
    }
}
