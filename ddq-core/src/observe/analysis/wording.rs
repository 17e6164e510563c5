//! An analysis in words, and in JSON.

use std::fmt::{self, Display, Formatter};

use super::Analysis;
use super::bounds::Limit;
use super::costs::{Load, Unit};
use crate::observe::text::{Json, count, duration, json_list, printable};

/// A longer list is shown in part.
const SHOWN: usize = 20;

impl Analysis {
    fn time(&self, time: f64) -> String {
        match self.costs.threads {
            Some(_) => duration(time),
            None => format!("{time:.2}"),
        }
    }

    fn name(&self, (graph, operator): (usize, usize)) -> String {
        let operator = &self.sketches[graph].operators[operator];
        format!("`{}` ({})", operator.name(), operator.origin)
    }

    fn latency_binds(&self) -> bool {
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

    /// The operator with the most latency among these.
    fn slowest(&self, operators: &[usize]) -> String {
        let latency = |&&operator: &&usize| self.costs.graphs[0].operators[operator].latency;
        let slowest = (operators.iter().rev()).max_by(|a, b| latency(a).total_cmp(&latency(b)));
        slowest.map_or_else(String::new, |&operator| self.name((0, operator)))
    }

    fn advice(&self) -> String {
        let (latency, throughput) = (self.latency_bound(), self.throughput_bound());
        match &self.busiest {
            Some(load) if !self.latency_binds() => self.advice_on_throughput(load),
            _ if latency == 0.0 => "Nothing here costs any time.".into(),
            _ => self.advice_on_latency(latency / throughput),
        }
    }

    /// `slack` is how many times the units could do the work in the time that it takes.
    fn advice_on_latency(&self, slack: f64) -> String {
        let bounds = &self.bounds[0];
        match &bounds.limit {
            Limit::Loop(operators) => {
                let split = match (slack - 1e-9).ceil() {
                    ways @ 2.0..1e6 => format!(
                        ", or split it into independent loops: {ways} would reach the throughput bound"
                    ),
                    _ => String::new(),
                };
                let slowest = self.slowest(operators);
                format!("Take work out of the loop, where {slowest} costs most{split}.")
            }
            Limit::State(operator) => format!(
                "Make {} faster, or move the work that needs no state into a pure operator.",
                self.name((0, *operator))
            ),
            Limit::Path | Limit::Nothing => format!(
                "Shorten the critical path, where {} costs most, or split its operators into parts that can overlap.",
                self.slowest(&bounds.path)
            ),
        }
    }

    fn advice_on_throughput(&self, load: &Load) -> String {
        let (heaviest, time) = load.heaviest();
        let (name, share) = (self.name(heaviest), 100.0 * time / load.time);
        let more = match &load.unit {
            Unit::Own(operator) => {
                let operator = &self.sketches[0].operators[*operator];
                let basic = operator.callee.is_none() && !operator.signature.effects.declared;
                let or_pure = match self.costs.threads {
                    Some(_) if basic => ", declare it pure if it is",
                    _ => "",
                };
                return format!("Raise the `capacity` of {name}{or_pure}, or make it faster.");
            }
            Unit::Functional(unit) => format!("Add capacity to `{unit}`"),
            Unit::Resource(resource) => format!("Let `{resource}` admit more users"),
            Unit::Home => "Move operators to a processor that runs them in parallel".into(),
            Unit::Threads => "Use more threads".into(),
        };
        format!("{more}, or cut the work there: {name} has {share:.0}% of it.")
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
        if let (Some(time), Some(threads)) = (self.predicted_time(), self.costs.threads) {
            let (time, threads) = (
                duration(time.as_nanos() as f64),
                count(threads as u64, "thread"),
            );
            lines.push(format!("Predicted time on {threads}: {time}"));
        }
        if self.costs.cheap {
            lines.push("These firings are too short for a good prediction, which leaves out scheduling and fusion.".into());
        }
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

pub(super) fn json(analysis: &Analysis) -> impl Display {
    fmt::from_fn(move |f| {
        let bounds = &analysis.bounds[0];
        let steps = |operators| {
            json_list(operators, move |f, &index: &usize| {
                let operator = &analysis.sketches[0].operators[index];
                write!(
                    f,
                    r#"{{"operator":{},"place":{},"latency":{}}}"#,
                    Json(operator.name()),
                    Json(&operator.origin.to_string()),
                    analysis.costs.graphs[0].operators[index].latency
                )
            })
        };
        let notes: Vec<_> = analysis.notes().collect();
        let predicted = analysis.predicted_time();
        let fields: [(&str, &dyn Display); 10] = [
            ("latency_bound", &analysis.latency_bound()),
            ("throughput_bound", &analysis.throughput_bound()),
            ("critical_path", &steps(&bounds.path[..])),
            ("critical_path_latency", &bounds.path_latency),
            ("worst_loop", &steps(bounds.limit.operators())),
            ("binds", &Json(analysis.binding())),
            ("advice", &Json(&analysis.advice())),
            (
                "predicted_time",
                &predicted.map_or("null".into(), |time| time.as_nanos().to_string()),
            ),
            (
                "unknown",
                &json_list(&analysis.costs.unknown, |f, name| Json(name).fmt(f)),
            ),
            ("optimizer", &json_list(&notes, |f, note| Json(note).fmt(f))),
        ];
        for (index, (key, value)) in fields.iter().enumerate() {
            write!(f, "{}\"{key}\":{value}", if index == 0 { '{' } else { ',' })?;
        }
        f.write_str("}")
    })
}
