//! Warns of conflicting effects that nothing orders, and of a use after a free.
//!
//! The uses of each subject are taken in the order in which values flow. Each needs a path only from
//! the latest ones that it conflicts with, so there are about as many questions as uses.

use std::collections::{BTreeMap, HashSet};

use crate::graph::check::{Budget, Checked, Paths};
use crate::graph::draft::{Draft, NodeId};
use crate::operator::error::Problem;
use crate::operator::part::Part;

mod uses;

use uses::{Subject, Use};

const MOST_WARNINGS: usize = 50;

pub(crate) fn warnings(graphs: &[Checked]) -> Vec<Problem> {
    let resources = uses::Resources::new(graphs);
    let (mut warnings, mut places) = (Vec::new(), HashSet::new());
    for graph in graphs {
        let draft = &*graph.draft;
        let mut paths = Paths::new(graph);
        for (subject, mut uses) in uses::of(graph, graphs, &resources) {
            uses.sort_by_key(|it| paths.rank(it.node));
            let Some(hazards) = hazards(&uses, &mut paths) else {
                let message = "this graph is too large to check the order of all its effects";
                warnings.push(Problem::new(message));
                break;
            };
            for hazard in hazards {
                // A family or a composite has its fault many times.
                let place = |it: &Use| draft.node_origin(it.node).to_string();
                if !places.insert([hazard.first, hazard.second].map(place)) {
                    continue;
                }
                if warnings.len() >= MOST_WARNINGS {
                    warnings.push(Problem::new("further warnings are not shown"));
                    return warnings;
                }
                warnings.push(hazard.describe(draft, subject));
            }
        }
    }
    warnings
}

struct Hazard<'a> {
    first: &'a Use,
    second: &'a Use,
    /// There is a path from the first to the second.
    ordered: bool,
}

/// `None` if finding them would take too long.
fn hazards<'a>(uses: &'a [Use], paths: &mut Paths) -> Option<Vec<Hazard<'a>>> {
    let mut pairs = conflicts(uses, &mut paths.budget)?;
    pairs.retain(|&[a, b]| {
        let takes_turns = uses[a].output.is_some() && uses[a].output == uses[b].output;
        !takes_turns && paths.rank(uses[a].node) != paths.rank(uses[b].node)
    });
    let nodes: Vec<_> = pairs
        .iter()
        .map(|pair| pair.map(|at| uses[at].node))
        .collect();
    let all = (pairs.iter().zip(paths.exist(&nodes)?)).map(|(&[a, b], ordered)| Hazard {
        first: &uses[a],
        second: &uses[b],
        ordered,
    });
    let is_hazard = |it: &Hazard| !it.ordered || (it.first.frees && !it.second.allocates);
    Some(all.filter(is_hazard).collect())
}

/// Pairs of indices such that, if each is in order, all that conflict are.
fn conflicts(uses: &[Use], budget: &mut Budget) -> Option<Vec<[usize; 2]>> {
    // By the start of each stretch of the subject, its end and its latest writer.
    let mut writers = BTreeMap::<u128, (u128, usize)>::new();
    let (mut readers, mut pairs) = (Vec::new(), Vec::new());
    for (index, this) in uses.iter().enumerate() {
        let known = pairs.len();
        if let Some(part) = this.writes {
            let std::ops::Range { start, end } = part.bounds();
            pairs.extend(readers.iter().map(|&reader| [reader, index]));
            while let Some((&from, &(to, writer))) =
                (writers.range(..end).next_back()).filter(|(_, (to, _))| *to > start)
            {
                pairs.push([writer, index]);
                writers.remove(&from);
                writers.extend((from < start).then_some((from, (start, writer))));
                writers.extend((end < to).then_some((end, (to, writer))));
            }
            writers.insert(start, (end, index));
            if part == Part::WHOLE {
                readers.clear();
            }
        } else {
            if index > 0 && uses[index - 1].writes.is_some() {
                readers.clear();
            }
            readers.push(index);
            pairs.extend(writers.values().map(|&(_, writer)| [writer, index]));
        }
        budget.spend(pairs.len() - known)?;
    }
    Some(pairs)
}

impl Hazard<'_> {
    fn describe(&self, draft: &Draft, subject: Subject) -> Problem {
        let subject = subject.describe(draft);
        let (mut first, mut second) = (self.first, self.second);
        // The second is the one that ought to wait.
        let can_signal = |it: &Use| !draft.ports_of(it.node).outputs.is_empty();
        if !second.frees && (first.frees || (!can_signal(first) && can_signal(second))) {
            std::mem::swap(&mut first, &mut second);
        }
        let [a, b] = [first, second].map(|it| draft.node_name(it.node));
        let (message, remedy) = if self.ordered {
            let [freer, user] = [self.first, self.second].map(|it| draft.node_name(it.node));
            (
                format!("`{user}` uses {subject} after `{freer}` has freed it"),
                format!(
                    "make `{freer}` wait for `{user}` with `after`, and not the other way round"
                ),
            )
        } else if second.frees {
            (
                format!("`{a}` may use {subject} after `{b}` has freed it"),
                suggest_after(draft, first.node, second.node),
            )
        } else {
            (
                format!("`{a}` and `{b}` conflict on {subject}, and nothing orders them"),
                suggest_after(draft, first.node, second.node),
            )
        };
        let label = |problem: Problem, it: &Use| {
            problem.at(draft.node_origin(it.node), format!("this {} it", it.verb()))
        };
        ([first, second].into_iter())
            .fold(Problem::new(message), label)
            .help(remedy)
    }
}

fn suggest_after(draft: &Draft, first: NodeId, second: NodeId) -> String {
    let [a, b] = [first, second].map(|node| draft.node_name(node));
    let outputs = draft.ports_of(first).outputs.iter();
    let mut names = outputs.map(|&output| &*draft.object_origin(output).name);
    match names.find(|name| !matches!(*name, "" | "_")) {
        Some(output) => format!("to make `{b}` wait for `{a}`, give it `.after = {output}`"),
        None => format!("give `{a}` a named output `x`, and `{b}` the property `.after = x`"),
    }
}
