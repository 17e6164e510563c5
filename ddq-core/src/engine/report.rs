//! Words the errors of a run.

use super::cells::Holder;
use super::frame::{CallSite, Frame, State};
use super::retirement::Reason;
use super::task::Task;
use crate::draft::{NodeId, ObjectId};
use crate::error::{Cause, Error, ErrorKind, Problem};
use crate::plan::{Plan, Plans};
use crate::sync::lock;

/// The most calls, and the most waiting operators, that an error lists.
const MOST_LISTED: usize = 12;

/// The user's code for an operator or a value has failed.
pub(super) fn failure(
    plans: &Plans,
    plan: &Plan,
    frame: &Frame,
    holder: Holder,
    cause: Cause,
) -> Error {
    let draft = &*plan.draft;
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
        vec![with_calls(problem, plans, frame)],
        Some(cause),
    )
}

pub(super) fn drop_failure(
    plans: &Plans,
    plan: &Plan,
    frame: &Frame,
    holder: Holder,
    cause: Cause,
) -> Error {
    let draft = &*plan.draft;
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
        vec![with_calls(problem, plans, frame)],
        Some(cause),
    )
}

fn with_sources(cause: &Cause) -> String {
    let sources = std::iter::successors(cause.source(), |source| source.source()).take(MOST_LISTED);
    sources
        .map(ToString::to_string)
        .fold(cause.to_string(), |text, source| {
            if text.contains(&source) {
                text
            } else {
                format!("{text}: {source}")
            }
        })
}

pub(super) fn too_deep(plans: &Plans, call: &Task, limit: u32) -> Error {
    let draft = &*plans.graphs[call.plan].draft;
    let mut problem = Problem::new(format!(
        "calls of `{}` nest deeper than the limit of {limit}",
        draft.node_name(call.node)
    ))
    .at(draft.node_origin(call.node), "this call is one too many")
    .help("a recursion needs a case in which its call gets no input, as after `std/branch`");
    if let Some(frame) = &call.frame {
        problem = with_calls(problem, plans, frame);
    }
    Error::new(ErrorKind::Limit, vec![problem], None)
}

/// Adds the calls that led to a frame, innermost first, and counts those that repeat.
fn with_calls(mut problem: Problem, plans: &Plans, frame: &Frame) -> Problem {
    let caller = |frame: &Frame| lock(&frame.caller).clone();
    let mut calls: Vec<((usize, NodeId), usize)> = Vec::new();
    for site in std::iter::successors(caller(frame), |site: &CallSite| caller(&site.frame)) {
        let site = (site.plan, site.node);
        match calls
            .iter_mut()
            .take(MOST_LISTED)
            .find(|(known, _)| *known == site)
        {
            Some((_, times)) => *times += 1,
            // The outermost call is always worth showing, so it takes the last place.
            None => {
                calls.truncate(MOST_LISTED);
                calls.push((site, 1));
            }
        }
    }
    for ((plan, node), times) in calls {
        let draft = &*plans.graphs[plan].draft;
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

/// What keeps a live node from firing.
enum Wait {
    Value(ObjectId),
    /// For this node to read this object, or if it is a constant, to retire.
    Reader(NodeId, ObjectId),
}

pub(super) fn deadlock(plans: &Plans, plan: &Plan, frame: &Frame, state: &mut State) -> Error {
    let draft = &*plan.draft;
    let live: Vec<_> = plan
        .order
        .iter()
        .copied()
        .filter(|node| !state.nodes[node.index()].retired)
        .collect();
    let mut waits: Vec<_> = live
        .iter()
        .filter_map(|&node| Some((node, state.wait(plan, node)?)))
        .collect();
    // Most nodes only wait for a value from those that are stuck.
    waits.sort_by_key(|(_, wait)| matches!(wait, Wait::Value(_)));

    let mut problem = Problem::new(format!(
        "deadlock: {} operators remain, and none can fire or retire",
        live.len()
    ));
    for (node, wait) in waits.iter().take(MOST_LISTED) {
        let what = match *wait {
            Wait::Value(object) => format!("a value in `{}`", draft.object_name(object)),
            Wait::Reader(reader, object) => {
                let verb = if plan.object(object).constant {
                    "be done with"
                } else {
                    "read"
                };
                format!(
                    "`{}` to {verb} `{}`",
                    draft.node_name(reader),
                    draft.object_name(object)
                )
            }
        };
        problem = problem.at(
            draft.node_origin(*node),
            format!("`{}` waits for {what}", draft.node_name(*node)),
        );
    }
    if waits.len() > MOST_LISTED {
        problem.message += &format!(" ({MOST_LISTED} are shown)");
    }
    for remedy in waits
        .iter()
        .filter_map(|(node, wait)| remedy(plan, state, *node, wait))
    {
        if !problem.help.contains(&remedy) && problem.help.len() < 3 {
            problem.help.push(remedy);
        }
    }
    Error::new(
        ErrorKind::Deadlock,
        vec![with_calls(problem, plans, frame)],
        None,
    )
}

fn remedy(plan: &Plan, state: &State, node: NodeId, wait: &Wait) -> Option<String> {
    let Wait::Reader(reader, object) = *wait else {
        return None;
    };
    let (name, facts) = (plan.draft.object_name(object), plan.object(object));
    let enters_loop = plan
        .writer_nodes(object)
        .any(|writer| plan.node(writer).in_loop.is_some())
        && plan.writer_nodes(object).any(|writer| {
            plan.node(writer).in_loop.is_none()
                && !plan.node(writer).once
                && !plan.node(writer).signature.can_finish
        });
    let fills = plan
        .writes_of(node)
        .iter()
        .any(|write| write.object == object);
    if enters_loop {
        Some(format!(
            "a stream enters a loop at `{name}`; to run the loop afresh for each value, make it a composite and call it with `:=`"
        ))
    } else if fills
        && !facts.constant
        && facts
            .storage
            .is_none_or(|storage| !plan.storages[storage as usize].shared)
        && state.nodes[reader.index()].missing > 0
    {
        let depth = facts.depth.saturating_mul(4).max(8);
        Some(format!(
            "let `{name}` queue more values, for example with `{name}.depth = {depth}`"
        ))
    } else {
        None
    }
}

impl State {
    fn wait(&mut self, plan: &Plan, node: NodeId) -> Option<Wait> {
        let behind = |state: &Self, object: ObjectId| {
            let others = plan
                .readers(object)
                .iter()
                .map(|&read| read as usize)
                .filter(|&read| plan.reads[read].node != node);
            let read = others
                .filter(|&read| state.reads[read].cursor.is_some())
                .min_by_key(|&read| state.reads[read].count);
            Wait::Reader(read.map_or(node, |read| plan.reads[read].node), object)
        };
        let (mut reads, mut writes) = (plan.node(node).reads(), plan.node(node).writes());
        if self.nodes[node.index()].ending.is_none() {
            if let Some(read) = reads
                .clone()
                .find(|&read| self.reads[read].cursor.is_none())
            {
                return Some(Wait::Value(plan.reads[read].object));
            }
            if let Some(read) = reads.find(|&read| !self.may_follow(plan, read)) {
                return Some(behind(self, plan.reads[read].object));
            }
        }
        if let Some(write) = writes.find(|&write| !self.has_room(plan, write)) {
            return Some(behind(self, plan.writes[write].object));
        }
        let made = plan
            .writes_of(node)
            .iter()
            .find_map(|write| self.unread_in_place(plan, write.object, node))?;
        Some(behind(self, made))
    }
}

/// The error for a run that ended without some results, if it did.
pub(super) fn missing_results(plan: &Plan, state: &State) -> Option<Error> {
    let missing = plan
        .draft
        .results
        .iter()
        .filter(|&&result| state.last_value(result).is_none());
    let problems: Vec<_> = missing
        .map(|&result| missing_result(plan, state, result))
        .collect();
    (!problems.is_empty()).then(|| Error::new(ErrorKind::MissingResult, problems, None))
}

fn missing_result(plan: &Plan, state: &State, result: ObjectId) -> Problem {
    let draft = &*plan.draft;
    let name = draft.object_name(result);
    let at = |why: &str| {
        Problem::new(format!("the result `{name}` is missing: {why}"))
            .at(draft.object_origin(result), "this result")
    };
    if state.objects[result.index()].written > 0 {
        let takers = plan
            .readers(result)
            .iter()
            .map(|&read| &plan.reads[read as usize])
            .filter(|read| read.moves);
        return takers
            .fold(at("an operator took its last value"), |problem, read| {
                problem.at(
                    draft.node_origin(read.node),
                    format!("`{}` took it", draft.node_name(read.node)),
                )
            })
            .help("borrow it there as `&T`");
    }
    // Follows starvation back to where values first failed to come.
    let mut problem = at("it was never written");
    let mut next = Some(result);
    while let Some(writer) = next
        .take()
        .and_then(|object| plan.writer_nodes(object).next())
    {
        let own = &state.nodes[writer.index()];
        let why = match own.ending {
            Some(Reason::Starved(input)) if !own.fired => {
                next = Some(input).filter(|_| problem.labels.len() < MOST_LISTED);
                format!("never got a value in `{}`", draft.object_name(input))
            }
            Some(Reason::LoopEnded) if !own.fired => "is in a loop that never got going".to_owned(),
            _ => "ended without writing a value".to_owned(),
        };
        problem = problem.at(
            draft.node_origin(writer),
            format!("`{}` {why}", draft.node_name(writer)),
        );
    }
    problem
}
