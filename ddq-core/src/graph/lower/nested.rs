//! Makes a call with `retry`, `timeout` or `error` a run of its own, which can end while its caller goes on.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Around, Edited, TAKES_FIRST, check, ports};
use crate::base::intern;
use crate::graph::check::Checked;
use crate::graph::draft::NodeId;
use crate::operator::effects::{Effects, Target};
use crate::operator::error::{Error, ErrorKind, Problem};
use crate::operator::kernel::Kernel;
use crate::operator::outbox::{Outbox, Post};
use crate::operator::signature::{Access, Fill, Input, Placement, Signature};
use crate::operator::supervised::Attempts;
use crate::operator::value::ValueType;

pub(super) fn lower(
    graphs: &[Checked],
    run: fn(Vec<Checked>) -> Arc<dyn Kernel>,
) -> Result<Vec<Checked>, Error> {
    let mut all: Vec<_> = graphs.iter().map(Edited::new).collect();
    let mut sites = Vec::new();
    for (index, graph) in all.iter().enumerate() {
        for (node, callee) in graph.calls() {
            let Some(attempts) = attempts(graph, node) else {
                continue;
            };
            let inside = reachable(&all, callee);
            if inside.contains(&index) {
                return Err(in_recursion(graph, node));
            }
            sites.push((inside.len(), index, node, callee, attempts));
        }
    }
    // A site inside another's callee reaches fewer graphs, so it comes first.
    sites.sort_by_key(|site| site.0);
    let mut items = HashMap::new();
    for (_, index, node, callee, attempts) in sites {
        let passing = &graphs[callee].passing;
        all.push(root(&all, index, node, callee, passing));
        let inner = program(&all, all.len() - 1);
        let inputs = passing.iter().map(|&access| Input { name: "", access });
        let draft = &mut all[index].draft;
        let signature = intern::one(Signature {
            name: intern::one(draft.node_name(node).to_owned()),
            inputs: intern::one(Vec::from_iter(inputs)),
            more_outputs: Some(Fill::Fresh),
            placement: Placement::Async,
            portable: signatures(&inner).all(is_portable),
            awaited: true,
            effects: effects(&inner),
            can_skip: true,
            can_fail: true,
            ..Signature::PLAIN
        });
        let catches = draft.signature_of(node).catches;
        // SAFETY: a run reads its parameters as the call did, and writes the same results.
        unsafe { draft.replace_kernel(node, signature, run(check(inner)?)) };
        let items = items.entry(index).or_insert_with(|| draft.items());
        draft.supervise(node, attempts, catches.then_some(items));
    }
    check(program(&all, 0))
}

/// The first graph of the run: it makes the call, and posts each result that this gives.
fn root(all: &[Edited], caller: usize, node: NodeId, callee: usize, passing: &[Access]) -> Edited {
    let caller = &all[caller].draft;
    let Around {
        mut draft,
        origin,
        arguments,
        made,
    } = Around::new(caller, node, &all[callee].draft);
    for (index, &access) in passing.iter().enumerate() {
        let is_copied = draft.type_of(arguments[index]).copy;
        draft.parameters[index].borrowed = access != Access::Take && !is_copied;
    }
    let outbox = draft.object(ValueType::of::<Outbox>(), origin.clone());
    draft.parameter(outbox, true);
    for (index, &result) in made.iter().enumerate() {
        let post = Post(index, *draft.type_of(result));
        // SAFETY: it takes a value of that type, and borrows an outbox.
        unsafe {
            draft.operator(
                &TAKES_FIRST,
                post,
                ports(&[result, outbox], &[]),
                origin.clone(),
            )
        };
    }
    Edited::calling(draft, (caller, node), callee, ports(&arguments, &made))
}

fn signatures(graphs: &[Edited]) -> impl Iterator<Item = &'static Signature> {
    graphs.iter().flat_map(|graph| graph.draft.signatures())
}

fn is_portable(signature: &Signature) -> bool {
    signature.portable || matches!(signature.placement, Placement::Pool | Placement::Blocking)
}

/// A run shares no named resource with another, so the call holds all that are used inside it.
fn effects(inside: &[Edited]) -> Effects {
    let mut list = Vec::new();
    for effect in signatures(inside).flat_map(|it| it.effects.list) {
        if matches!(effect.target, Target::Resource { .. }) && !list.contains(effect) {
            list.push(*effect);
        }
    }
    Effects {
        list: intern::one(list),
        ..Effects::UNDECLARED
    }
}

fn attempts(graph: &Edited, node: NodeId) -> Option<Attempts> {
    let attempts = graph.draft.policies.get(&node)?.attempts;
    (attempts.retry > 0 || attempts.timeout.is_some() || graph.draft.signature_of(node).catches)
        .then_some(attempts)
}

/// `root`, and then all that it calls.
fn reachable(all: &[Edited], root: usize) -> Vec<usize> {
    let (mut found, mut seen, mut next) = (vec![root], vec![false; all.len()], 0);
    seen[root] = true;
    while let Some(&index) = found.get(next) {
        let callees = all[index].calls().into_iter().map(|(_, callee)| callee);
        found.extend(callees.filter(|&callee| !std::mem::replace(&mut seen[callee], true)));
        next += 1;
    }
    found
}

/// The same as a program of its own.
fn program(all: &[Edited], root: usize) -> Vec<Edited> {
    let members = reachable(all, root);
    let mut places = vec![None; all.len()];
    for (place, &index) in members.iter().enumerate() {
        places[index] = Some(place as u32);
    }
    let renumbered = |&index: &usize| {
        let mut graph = all[index].clone();
        for callee in &mut graph.callees {
            *callee = callee.and_then(|callee| places[callee as usize]);
        }
        graph
    };
    members.iter().map(renumbered).collect()
}

/// Each level would be polled inside the one above, on one thread's stack.
fn in_recursion(graph: &Edited, node: NodeId) -> Error {
    let name = graph.draft.node_name(node);
    let message = format!(
        "this call of `{name}` is recursive, so it cannot have `retry`, `timeout` or `error`"
    );
    let problem = Problem::new(message)
        .at(graph.draft.node_origin(node), "this call")
        .help("set it on the outermost call, or on the operator inside that fails");
    Error::new(ErrorKind::Load, vec![problem], None)
}
