//! Words a result that is missing.

use super::state::State;
use crate::graph::draft::ObjectId;
use crate::operator::error::{Error, ErrorKind, Problem};
use crate::plan::stream::Plan;
use crate::runtime::failure::{self, Silence};
use crate::runtime::observer::End;

/// The error for a run that ended without some results, if it did.
pub(super) fn missing_results(plan: &Plan, state: &State) -> Option<Error> {
    let missing = plan
        .draft
        .results
        .iter()
        .filter(|&&result| state.channels.last_value(plan, result).is_none());
    let problems: Vec<_> = missing
        .map(|&result| missing_result(plan, state, result))
        .collect();
    (!problems.is_empty()).then(|| Error::new(ErrorKind::MissingResult, problems, None))
}

fn missing_result(plan: &Plan, state: &State, result: ObjectId) -> Problem {
    let draft = &*plan.draft;
    if state.channels.objects[result.index()].written > 0 {
        let takers = plan
            .readers(result)
            .map(|read| &plan.reads[read])
            .filter(|read| read.moves);
        let taken = failure::missing_result(draft, result, "an operator took its last value");
        return takers
            .fold(taken, |problem, read| {
                problem.at(
                    draft.node_origin(read.node),
                    format!("`{}` took it", draft.node_name(read.node)),
                )
            })
            .help("borrow it there as `&T`");
    }
    failure::never_written(draft, result, |object| {
        let writer = plan.writer_nodes(object).next()?;
        let own = &state.nodes[writer.index()];
        let silence = match own.ending {
            Some(End::Starved(input)) if !own.fired => Silence::Starved(ObjectId(input as u32)),
            Some(End::LoopEnded) if !own.fired => Silence::LoopNeverStarted,
            _ => Silence::Skipped,
        };
        Some((writer, silence))
    })
}
