//! Makes a `memo` call one of a small graph that looks its inputs up, and calls the callee if they are new.
//!
//! The root makes the table, and it reaches each such call as a hidden last parameter.

use std::sync::Arc;

use super::{Around, Edited, TAKES_FIRST, like, ports};
use crate::graph::check::Checked;
use crate::graph::draft::{Draft, NodeId, ObjectId};
use crate::operator::error::Problem;
use crate::operator::memo::{Await, Keep, LookUp, Memo, Memoable, NewTable, Scope};
use crate::operator::origin::Origin;
use crate::operator::signature::{Access, Fill, Placement, Signature};
use crate::operator::value::ValueType;

const LOOK_UP: Signature = Signature {
    name: "memo",
    more_inputs: Some(Access::Borrow),
    more_outputs: Some(Fill::Fresh),
    can_skip: true,
    can_fail: true,
    ..Signature::PLAIN
};
const AWAIT: Signature = Signature {
    placement: Placement::Async,
    portable: true,
    ..LOOK_UP
};
const NEW_TABLE: Signature = Signature {
    can_skip: false,
    can_fail: false,
    ..LOOK_UP
};

pub(super) fn lower(graphs: &[Checked]) -> Vec<Edited> {
    let mut all: Vec<_> = graphs.iter().map(Edited::new).collect();
    let has_scope = with_scope(&all);
    for index in (0..graphs.len()).filter(|&index| has_scope[index]) {
        let calls = all[index].calls();
        let scope = add_scope(&mut all[index].draft, index == 0);
        for (node, callee) in calls.into_iter().filter(|&(_, callee)| has_scope[callee]) {
            all[index].draft.add_input(node, scope);
            if !is_memo(&all[index].draft, node) {
                continue;
            }
            let (caller, inner) = (&graphs[index].draft, &graphs[callee].draft);
            match types(caller, node, callee, inner) {
                Ok(memo) => {
                    let wrapper = all.len();
                    all.push(wrap(caller, node, inner, memo));
                    all[index].set_callee(node, wrapper);
                }
                Err(problem) => all[index].draft.fault(problem),
            }
        }
    }
    all
}

fn is_memo(draft: &Draft, node: NodeId) -> bool {
    draft.policies.get(&node).is_some_and(|policy| policy.memo)
}

/// Which graphs need a scope: the callees of `memo` calls, and whatever calls a graph that needs one.
fn with_scope(graphs: &[Edited]) -> Vec<bool> {
    let (mut callers, mut pending) = (vec![Vec::new(); graphs.len()], Vec::new());
    for (index, graph) in graphs.iter().enumerate() {
        for (node, callee) in graph.calls() {
            callers[callee].push(index);
            pending.extend(is_memo(&graph.draft, node).then_some(callee));
        }
    }
    let mut needs = vec![false; graphs.len()];
    while let Some(index) = pending.pop() {
        if !std::mem::replace(&mut needs[index], true) {
            pending.extend(&callers[index]);
        }
    }
    needs
}

fn scope_object(draft: &mut Draft) -> ObjectId {
    draft.object(ValueType::of::<Scope>(), Origin::new("memo", "", 0, 0))
}

fn add_scope(draft: &mut Draft, is_root: bool) -> ObjectId {
    let scope = scope_object(draft);
    if is_root {
        let origin = draft.object_origin(scope).clone();
        // SAFETY: it writes a scope.
        unsafe { draft.operator(&NEW_TABLE, NewTable, ports(&[], &[scope]), origin) };
    } else {
        draft.parameter(scope, true);
    }
    scope
}

fn types(caller: &Draft, node: NodeId, callee: usize, inner: &Draft) -> Result<Memo, Problem> {
    let standard = Memoable::standard();
    let find = |object: ObjectId, is_input: bool| {
        let mut known = caller.policies[&node].types.iter().chain(&standard);
        let ty = inner.type_of(object);
        let found = known.find(|it| it.ty.id() == ty.id() && (it.is_input() || !is_input));
        found.copied().ok_or_else(|| {
            let (name, ty) = (caller.node_name(node), ty.name());
            let verb = if is_input { "compare" } else { "copy" };
            Problem::new(format!(
                "`{name}` cannot have `memo`, which cannot {verb} a `{ty}`"
            ))
            .at(caller.node_origin(node), "this call")
            .at(inner.object_origin(object), "this object")
            .help("in a script, its inputs and results must be numbers, bools or texts")
        })
    };
    Ok(Memo {
        callee,
        inputs: inner
            .parameters()
            .map(|it| find(it, true))
            .collect::<Result<_, _>>()?,
        results: inner
            .results()
            .iter()
            .map(|&it| find(it, false))
            .collect::<Result<_, _>>()?,
    })
}

/// The graph that stands between the call `node` and its callee, `inner`.
fn wrap(caller: &Draft, node: NodeId, inner: &Draft, memo: Memo) -> Edited {
    let Around {
        mut draft,
        origin,
        arguments,
        made,
    } = Around::new(caller, node, inner);
    let memo = Arc::new(memo);
    let results = Vec::from_iter(
        inner
            .results()
            .iter()
            .map(|&it| like(&mut draft, inner, it)),
    );
    results.iter().for_each(|&result| draft.result(result));
    let scope = add_scope(&mut draft, false);
    let [owner, asker] = [(); 2].map(|()| scope_object(&mut draft));
    let with = |list: &[ObjectId], more: &[ObjectId]| [list, more].concat();

    // SAFETY: each kernel has the ports that its type names, and `memo` has the types of `inner`.
    unsafe {
        let (inputs, outputs) = (with(&arguments, &[scope]), with(&results, &[owner, asker]));
        draft.operator(
            &LOOK_UP,
            LookUp(memo.clone()),
            ports(&inputs, &outputs),
            origin.clone(),
        );
        let outputs = with(&results, &[owner]);
        draft.operator(
            &AWAIT,
            Await(memo.clone()),
            ports(&[asker], &outputs),
            origin.clone(),
        );
        for (index, &ty) in memo.results.iter().enumerate() {
            let (inputs, outputs) = ([made[index], owner], [results[index]]);
            draft.operator(
                &TAKES_FIRST,
                Keep(index, ty),
                ports(&inputs, &outputs),
                origin.clone(),
            );
        }
    }
    let arguments = with(&arguments, &[owner]);
    Edited::calling(draft, (caller, node), memo.callee, ports(&arguments, &made))
}
