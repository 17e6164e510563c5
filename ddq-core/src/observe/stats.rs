//! A recording as a table.

use std::cmp::Reverse;
use std::fmt::{self, Display, Formatter};

use super::recording::{RecordedGraph, Recording};
use super::sketch::Sketch;
use super::text::{count, duration, printable};

/// A longer cell pushes the rest of its own row aside, and not every row.
const WIDEST: usize = 48;

impl Display for Recording {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, program) in self.programs.iter().enumerate() {
            let gap = if index == 0 { "" } else { "\n" };
            writeln!(f, "{gap}{}", program.summary())?;
            for (sketch, graph) in program.sketches.iter().zip(&program.graphs) {
                if !sketch.name.is_empty() {
                    let calls = count(graph.frames, "call");
                    writeln!(f, "\n`{}`: {calls}", printable(&sketch.name))?;
                }
                operators(sketch, graph, f)?;
                (graph.unread(sketch))
                    .try_for_each(|it| writeln!(f, "Left unread: {}", printable(&it)))?;
            }
        }
        (self.excerpts.iter()).try_for_each(|it| write!(f, "\n{}", it.table()))?;
        match self.unrecorded {
            0 => Ok(()),
            runs => writeln!(f, "\nThe recorder had no room for {}.", count(runs, "run")),
        }
    }
}

fn operators(sketch: &Sketch, graph: &RecordedGraph, f: &mut Formatter<'_>) -> fmt::Result {
    let mut pairs: Vec<_> = sketch.operators.iter().zip(&graph.operators).collect();
    pairs.sort_by_key(|(_, tally)| Reverse(tally.time));
    let rows = || {
        let head = [
            "operator", "at", "writes", "firings", "time", "each", "retired",
        ]
        .map(String::from);
        std::iter::once(head).chain(pairs.iter().map(|(operator, tally)| {
            let time = |divisor: u64| match (operator.callee, tally.firings) {
                (None, 1..) => duration(tally.time as f64 / divisor as f64),
                _ => "-".into(),
            };
            [
                printable(operator.name()),
                printable(&operator.origin.to_string()),
                match sketch.outputs(operator) {
                    names if names.is_empty() => "-".into(),
                    names => printable(&names),
                },
                tally.firings.to_string(),
                time(1),
                time(tally.firings),
                printable(&tally.retirement(sketch, graph.frames)),
            ]
        }))
    };
    let mut widths = [0; 7];
    for row in rows() {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().clamp(*width, WIDEST);
        }
    }
    let [a, b, c, d, e, g, _] = widths;
    rows().try_for_each(|[name, at, writes, firings, time, each, end]| {
        writeln!(
            f,
            "{name:a$}  {at:b$}  {writes:c$}  {firings:>d$}  {time:>e$}  {each:>g$}  {end}"
        )
    })
}
