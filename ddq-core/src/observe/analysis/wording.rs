//! An analysis in words, and in JSON.

use std::fmt::{self, Display, Formatter};

use serde_json::{Value, json};

use super::Analysis;
use super::bounds::Limit;
use super::costs::{Load, Unit};
use super::usage::{Place, Usage};
use crate::observe::text::{count, duration, printable};

/// A longer list is shown in part.
const SHOWN: usize = 20;
const SHOWN_WAITS: usize = 5;

impl Analysis {
    fn time(&self, time: f64) -> String {
        match self.costs.threads {
            Some(_) => duration(time),
            None => format!("{time:.2}"),
        }
    }

    pub(super) fn name(&self, (graph, operator): Place) -> String {
        let operator = &self.sketches[graph].operators[operator];
        format!("`{}` ({})", operator.name(), operator.origin)
    }

    pub(super) fn latency_binds(&self) -> bool {
        self.latency_bound() >= self.throughput_bound() * (1.0 - 1e-9)
    }

    fn binding(&self) -> &'static str {
        if self.latency_binds() {
            "latency"
        } else {
            "throughput"
        }
    }

    fn latency_cause(&self, graph: usize) -> String {
        match &self.bounds[graph].limit {
            Limit::Nothing => "no loop, since none costs any time".into(),
            Limit::Path => "the critical path".into(),
            Limit::State(operator) => format!("the state of {}", self.name((graph, *operator))),
            Limit::Firing(operator) => {
                format!("the longest firing of {}", self.name((graph, *operator)))
            }
            Limit::Loop(operators) => {
                let names = operators.iter().map(|&it| self.name((graph, it)));
                format!("the loop through {}", some_of(names))
            }
        }
    }

    fn throughput_cause(&self) -> String {
        let Some(Load { unit, capacity, .. }) = &self.busiest else {
            return "no unit, since none is busy".into();
        };
        match unit {
            Unit::Own(operator) => format!("{}, {capacity} at a time", self.name((0, *operator))),
            Unit::Functional(name) => format!("the unit `{name}`, of capacity {capacity}"),
            Unit::Resource(name) => format!("the resource `{name}`, {capacity} at a time"),
            Unit::Home => "the thread that started the run".into(),
            Unit::Threads => format!("all the work on {}", count(*capacity as u64, "thread")),
        }
    }

    /// Both bounds, which binds, and what to change.
    pub(crate) fn verdict(&self) -> Vec<String> {
        let each = match self.costs.graphs[0].streams {
            true => "per item",
            false => "per run",
        };
        let [latency, throughput] =
            [self.latency_bound(), self.throughput_bound()].map(|time| self.time(time));
        let mut lines = vec![
            format!(
                "Latency bound: {latency} {each}, from {}",
                self.latency_cause(0)
            ),
            format!(
                "Throughput bound: {throughput} {each}, from {}",
                self.throughput_cause()
            ),
            format!("The {} bound binds. {}", self.binding(), self.advice()),
        ];
        lines.extend(self.usage.iter().flat_map(|usage| self.comparison(usage)));
        lines
    }

    /// The real time beside the bound, and where the workers were idle.
    fn comparison(&self, usage: &Usage) -> Vec<String> {
        let threads = |threads: usize| count(threads as u64, "thread");
        let bound = self.predicted_time().unwrap_or_default().as_nanos() as f64;
        let percent = |time| 100.0 * usage.share(time);
        let mut lines = vec![
            format!(
                "The run took {} on {}. Its bound on {} is {}.",
                duration(usage.elapsed),
                threads(usage.threads),
                threads(self.costs.threads.unwrap_or_default()),
                duration(bound),
            ),
            format!(
                "Workers were idle for {:.0}% of their time.",
                percent(usage.idle)
            ),
        ];
        let waits = usage.waits.iter().take(SHOWN_WAITS).map(|wait| {
            let (name, [from, to]) = (self.name(wait.operator), wait.during.map(duration));
            (
                wait.idle,
                format!("while {name} fired, longest from {from} to {to}"),
            )
        });
        let parts = waits.chain([(usage.between_firings(), "between firings".into())]);
        let parts = parts.filter(|&(time, _)| percent(time) >= 1.0);
        lines.extend(parts.map(|(time, when)| format!("{:>4.0}% {when}", percent(time))));
        lines.extend(self.advice_on_the_gap(usage));
        lines
    }

    fn notes(&self) -> impl Iterator<Item = String> {
        self.notes.iter().map(|(note, times)| match times {
            1 => note.clone(),
            _ => format!("{times}× {note}"),
        })
    }

    fn remarks(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (graph, bounds) in self.bounds.iter().enumerate().skip(1).take(SHOWN) {
            let (name, call) = (&self.sketches[graph].name, self.time(bounds.span));
            lines.push(format!("A call of `{name}` takes at least {call}."));
            if !bounds.limit.operators().is_empty() {
                let (time, cause) = (self.time(bounds.latency), self.latency_cause(graph));
                lines.push(format!(
                    "  Its latency bound is {time} per item, from {cause}"
                ));
            }
        }
        if self.costs.uniform {
            lines.push("No `latency` or `issue` is given, so each firing counts as 1.".into());
        } else if !self.costs.unknown.is_empty() {
            let names = some_of(self.costs.unknown.iter().map(|name| format!("`{name}`")));
            lines.push(format!(
                "These have no `latency` or `issue`, and count as 0: {names}"
            ));
        }
        lines
    }
}

fn some_of(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().saturating_sub(SHOWN);
    let shown = items.take(SHOWN).collect::<Vec<_>>().join(", ");
    match more {
        0 => shown,
        _ => format!("{shown} and {more} more"),
    }
}

impl Display for Analysis {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let bounds = &self.bounds[0];
        let length = count(bounds.path.len() as u64, "operator");
        writeln!(
            f,
            "Critical path: {} through {length}",
            self.time(bounds.path_latency)
        )?;
        for (step, &index) in bounds.path.iter().enumerate() {
            if step < SHOWN / 2 || step + SHOWN / 2 >= bounds.path.len() {
                let operator = &self.sketches[0].operators[index];
                let time = self.time(self.costs.graphs[0].operators[index].latency);
                let line = format!("{time:>10}  {}  {}", operator.name(), operator.origin);
                writeln!(f, "{}", printable(&line))?;
            } else if step == SHOWN / 2 {
                writeln!(f, "{:>10}  {} more", "…", bounds.path.len() - SHOWN)?;
            }
        }
        for lines in [self.verdict(), self.remarks()] {
            f.write_str(if lines.is_empty() { "" } else { "\n" })?;
            (lines.iter()).try_for_each(|line| writeln!(f, "{}", printable(line)))?;
        }
        if !self.notes.is_empty() {
            writeln!(f, "\nOptimiser:")?;
        }
        for note in self.notes() {
            (note.lines()).try_for_each(|line| writeln!(f, "  {}", printable(line)))?;
        }
        Ok(())
    }
}

impl Analysis {
    pub(super) fn json(&self) -> Value {
        let named = |(graph, index): Place, key: &str, time: f64| {
            let operator = &self.sketches[graph].operators[index];
            json!({"operator": operator.name(), "place": operator.origin.to_string(), key: time})
        };
        let steps = |operators: &[usize]| {
            let costs = &self.costs.graphs[0].operators;
            Value::from_iter(
                (operators.iter()).map(|&index| named((0, index), "latency", costs[index].latency)),
            )
        };
        let (bounds, usage) = (&self.bounds[0], self.usage.as_ref());
        let waits = usage.iter().flat_map(|usage| &usage.waits).take(SHOWN);
        let gap = usage.and_then(|usage| self.advice_on_the_gap(usage));
        let nanoseconds = |time: std::time::Duration| time.as_nanos() as u64;
        json!({
            "latency_bound": self.latency_bound(),
            "throughput_bound": self.throughput_bound(),
            "critical_path": steps(&bounds.path),
            "critical_path_latency": bounds.path_latency,
            "worst_loop": steps(bounds.limit.operators()),
            "binds": self.binding(),
            "advice": Vec::from_iter([self.advice()].into_iter().chain(gap)).join(" "),
            "predicted_time": self.predicted_time().map(nanoseconds),
            "measured_time": self.measured_time().map(nanoseconds),
            "idle_time": usage.map(|usage| usage.idle),
            "idle_during": Value::from_iter(waits.map(|wait| named(wait.operator, "idle_time", wait.idle))),
            "unknown": self.costs.unknown,
            "optimizer": Value::from_iter(self.notes()),
        })
    }
}
