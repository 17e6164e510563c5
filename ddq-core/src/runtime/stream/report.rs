//! Words a deadlock, and a result that is missing.

use super::state::State;
use crate::graph::draft::{NodeId, ObjectId};
use crate::operator::error::{Error, ErrorKind, Problem};
use crate::plan::stream::Plan;
use crate::runtime::failure::{self, Calls, MOST_LISTED, Silence};
use crate::runtime::observer::End;

/// What keeps a live node from firing.
enum Wait {
    Value(ObjectId),
    /// For this node to read this object, or if it is a constant, to retire.
    Reader(NodeId, ObjectId),
}

pub(super) fn deadlock<'a>(plan: &Plan, state: &mut State, calls: impl Calls<'a>) -> Error {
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
        vec![failure::with_calls(problem, calls)],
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
        && !plan.is_shared(object)
        && state.channels.inputs[reader.index()].missing > 0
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
                .filter(|&read| plan.reads[read].node != node);
            let read = (others.filter(|&read| state.channels.unread(plan, read) > 0))
                .min_by_key(|&read| state.channels.reads[read].next);
            Wait::Reader(read.map_or(node, |read| plan.reads[read].node), object)
        };
        let (mut reads, mut writes) = (plan.node(node).reads(), plan.node(node).writes());
        if self.ending(node).is_none() && !self.nodes[node.index()].is_busy() {
            if let Some(read) = reads
                .clone()
                .find(|&read| self.channels.unread(plan, read) == 0)
            {
                return Some(Wait::Value(plan.reads[read].object));
            }
            if let Some(read) = reads.find(|&read| self.available(plan, read) == 0) {
                return Some(behind(self, plan.reads[read].object));
            }
        }
        if let Some(write) = writes.find(|&write| !self.has_room(plan, write, 1)) {
            return Some(behind(self, plan.writes[write].object));
        }
        let mut outputs = plan.writes_of(node).iter();
        let made =
            outputs.find_map(|it| self.channels.unread_in_place(plan, it.object, node, None))?;
        Some(behind(self, made))
    }
}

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
