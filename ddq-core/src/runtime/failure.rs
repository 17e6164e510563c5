//! Words the errors that a frame of either kind can end with.

use crate::graph::draft::{Draft, Holder, NodeId, ObjectId};
use crate::operator::error::{Cause, Error, ErrorKind, Problem, with_sources};

/// The most calls, and the most waiting operators, that an error lists.
pub(crate) const MOST_LISTED: usize = 12;

/// The calls that led to a frame, innermost first.
pub(crate) trait Calls<'a>: Iterator<Item = (&'a Draft, NodeId)> {}

impl<'a, I: Iterator<Item = (&'a Draft, NodeId)>> Calls<'a> for I {}

/// The user's code for an operator or a value has failed.
pub(crate) fn failed<'a>(
    draft: &Draft,
    holder: Holder,
    cause: Cause,
    calls: impl Calls<'a>,
) -> Error {
    let problem = match holder {
        Holder::State(node) => Problem::new(format!(
            "`{}` failed: {}",
            draft.node_name(node),
            with_sources(&cause)
        ))
        .at(draft.node_origin(node), "this operator"),
        Holder::Object(object) => Problem::new(format!(
            "making `{}` failed: {cause}",
            draft.object_name(object)
        ))
        .at(draft.object_origin(object), "this object"),
    };
    Error::new(
        ErrorKind::Operator,
        vec![with_calls(problem, calls)],
        Some(cause),
    )
}

pub(crate) fn drop_failed<'a>(
    draft: &Draft,
    holder: Holder,
    cause: Cause,
    calls: impl Calls<'a>,
) -> Error {
    let (what, origin) = match holder {
        Holder::State(node) => (
            format!("the state of `{}`", draft.node_name(node)),
            draft.node_origin(node),
        ),
        Holder::Object(object) => (
            format!("a value of `{}`", draft.object_name(object)),
            draft.object_origin(object),
        ),
    };
    let problem =
        Problem::new(format!("dropping {what} failed: {cause}")).at(origin, "it belongs here");
    Error::new(
        ErrorKind::Operator,
        vec![with_calls(problem, calls)],
        Some(cause),
    )
}

pub(crate) fn too_deep<'a>(
    draft: &Draft,
    call: NodeId,
    limit: u32,
    calls: impl Calls<'a>,
) -> Error {
    let name = draft.node_name(call);
    let problem = Problem::new(format!(
        "calls of `{name}` nest deeper than the limit of {limit}"
    ))
    .at(draft.node_origin(call), "this call is one too many")
    .help("a recursion needs a case in which its call gets no input, as after `std/branch`");
    Error::new(ErrorKind::Limit, vec![with_calls(problem, calls)], None)
}

/// Adds the calls, and counts those that repeat.
pub(crate) fn with_calls<'a>(mut problem: Problem, calls: impl Calls<'a>) -> Problem {
    let mut listed: Vec<(&Draft, NodeId, usize)> = Vec::new();
    for (draft, node) in calls {
        let mut known = listed.iter_mut().take(MOST_LISTED);
        // A graph that calls itself is there twice: as the root, and as its callee.
        let is_same = |other: &Draft, call: NodeId| {
            other.node_origin(call).same_as(draft.node_origin(node))
                && other.node_name(call) == draft.node_name(node)
        };
        match known.find(|known| is_same(known.0, known.1)) {
            Some((.., times)) => *times += 1,
            // The outermost call is always worth showing, so it takes the last place.
            None => {
                listed.truncate(MOST_LISTED);
                listed.push((draft, node, 1));
            }
        }
    }
    for (draft, node, times) in listed {
        let times = if times > 1 {
            format!(" ({times} times)")
        } else {
            String::new()
        };
        problem = problem.at(
            draft.node_origin(node),
            format!("in this call of `{}`{times}", draft.node_name(node)),
        );
    }
    problem
}

pub(crate) fn missing_result(draft: &Draft, result: ObjectId, why: &str) -> Problem {
    let name = draft.object_name(result);
    Problem::new(format!("the result `{name}` is missing: {why}"))
        .at(draft.object_origin(result), "this result")
}

/// Why a writer wrote nothing.
pub(crate) enum Silence {
    Starved(ObjectId),
    LoopNeverStarted,
    Skipped,
}

/// Follows starvation back from a result to where values first failed to come. `first_writer`
/// gives an object's first writer and why it was silent.
pub(crate) fn never_written(
    draft: &Draft,
    result: ObjectId,
    first_writer: impl Fn(ObjectId) -> Option<(NodeId, Silence)>,
) -> Problem {
    let mut problem = missing_result(draft, result, "it was never written");
    let mut next = Some(result);
    while let Some((writer, silence)) = next.take().and_then(&first_writer) {
        let why = match silence {
            Silence::Starved(input) => {
                next = Some(input).filter(|_| problem.labels.len() < MOST_LISTED);
                format!("never got a value in `{}`", draft.object_name(input))
            }
            Silence::LoopNeverStarted => "is in a loop that never got going".to_owned(),
            Silence::Skipped => "ended without writing a value".to_owned(),
        };
        problem = problem.at(
            draft.node_origin(writer),
            format!("`{}` {why}", draft.node_name(writer)),
        );
    }
    problem
}
