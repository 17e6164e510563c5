//! Moves work that is the same in every firing of a call out to the caller, where it is done once.
//!
//! The call then goes to a copy of the callee that takes those values as further parameters.

use std::sync::Arc;

use super::{Notes, READS_MEMORY, Rewrite, frozen, is_plain_output, obstacle};
use crate::graph::check::{Checked, Link};
use crate::graph::draft::{Draft, NodeId, ObjectId, Ports};
use crate::operator::signature::Access;

pub(super) fn run(graphs: &[Checked], index: usize, rewrite: &mut Rewrite, notes: &mut Notes) {
    let caller = &graphs[index];
    let (mut outer, mut replaced) = (None, Vec::new());
    for call in caller
        .draft
        .node_ids()
        .filter(|call| !caller.cadence[call.index()].is_once())
    {
        let Some(callee) = caller.callee(call) else {
            continue;
        };
        let nodes = invariant_nodes(graphs, caller, call, &graphs[callee], notes);
        if nodes.is_empty() {
            continue;
        }
        let outer = outer.get_or_insert_with(|| frozen(caller));
        let inner = hoist(&caller.draft, call, &graphs[callee], &nodes, outer);
        rewrite.drafts.push(Arc::new(inner));
        rewrite.callees.push(graphs[callee].callees.clone());
        // The new call is the latest operator.
        rewrite.callees[index].resize(outer.operators.len() - 1, None);
        rewrite.callees[index].push(Some(rewrite.drafts.len() as u32 - 1));
        replaced.push(call);
    }
    if let Some(mut outer) = outer {
        let mut gone = vec![false; outer.nodes.len()];
        replaced.iter().for_each(|call| gone[call.index()] = true);
        outer.remove_nodes(&gone);
        rewrite.replace(index, outer);
    }
}

/// The callee's nodes that can move out, in the order in which values flow.
fn invariant_nodes(
    graphs: &[Checked],
    caller: &Checked,
    call: NodeId,
    callee: &Checked,
    notes: &mut Notes,
) -> Vec<NodeId> {
    let stays_put = |graph: &Checked, object: ObjectId| {
        graph.objects[object.index()].constant && graph.storages.of(object).is_none()
    };
    let mut invariant: Vec<_> = callee
        .draft
        .object_ids()
        .map(|object| callee.literal(object).is_some())
        .collect();
    let arguments = caller
        .draft
        .ports_of(call)
        .inputs
        .iter()
        .zip(&callee.passing);
    for (parameter, (&argument, &passing)) in callee.draft.parameters().zip(arguments) {
        invariant[parameter.index()] =
            passing != Access::Take && stays_put(caller, argument) && stays_put(callee, parameter);
    }

    let mut nodes = callee.loops().order.clone();
    nodes.retain(|&node| {
        let ports = callee.draft.ports_of(node);
        if ports.outputs.is_empty()
            || !callee.cadence[node.index()].is_once()
            || !ports.reads().all(|read| invariant[read.index()])
        {
            return false;
        }
        let place = caller.draft.node_origin(call);
        if let Some(why) = why_stays(graphs, callee, node) {
            notes.add(
                callee,
                node,
                format_args!("is the same in every call at {place}, but was not hoisted: {why}"),
            );
            return false;
        }
        notes.add(
            callee,
            node,
            format_args!("was hoisted out of the call at {place}, and fires once"),
        );
        ports
            .outputs
            .iter()
            .for_each(|output| invariant[output.index()] = true);
        true
    });
    nodes
}

fn why_stays(graphs: &[Checked], callee: &Checked, node: NodeId) -> Option<&'static str> {
    let (draft, ports) = (&*callee.draft, callee.draft.ports_of(node));
    let is_copy = |object| draft.type_of(object).copy;
    let takes = |(port, &input): (usize, &ObjectId)| {
        !is_copy(input) && callee.takes(Link::new(node, port), input, graphs)
    };
    let can_lend = |&output: &ObjectId| {
        is_plain_output(callee, output)
            && callee.objects[output.index()].constant
            && (is_copy(output) || callee.takers(output, graphs).next().is_none())
    };
    if let Some(why) = obstacle(callee, node) {
        Some(why)
    } else if callee.conduct(node).reads_memory {
        Some(READS_MEMORY)
    } else if callee.conduct(node).can_fail || callee.signature(node).can_skip {
        Some("it can fail or skip, and the call might never have happened")
    } else if callee.conduct(node).allocates
        || callee.changed_in_place(node).next().is_some()
        || ports.inputs.iter().enumerate().any(takes)
        || !ports.outputs.iter().all(can_lend)
    {
        Some("each call needs a value of its own from it")
    } else {
        None
    }
}

/// Adds `nodes` and a new call to `outer`, and returns the callee without them.
fn hoist(
    caller: &Draft,
    call: NodeId,
    callee: &Checked,
    nodes: &[NodeId],
    outer: &mut Draft,
) -> Draft {
    let (mut inner, ports) = (frozen(callee), caller.ports_of(call));
    let mut outside = vec![None; inner.objects.len()];
    for (parameter, &argument) in inner.parameters().zip(ports.inputs) {
        outside[parameter.index()] = Some(argument);
        // What was copied inside must not be taken outside.
        outer.refine(argument, *inner.type_of(parameter));
    }
    let mut gone = vec![false; inner.nodes.len()];
    for &node in nodes {
        let own = inner.ports_of(node);
        let [inputs, outputs] = [own.inputs, own.outputs].map(|objects| -> Vec<_> {
            objects
                .iter()
                .map(|&object| {
                    *outside[object.index()]
                        .get_or_insert_with(|| outer.copy_object(&inner, object))
                })
                .collect()
        });
        let copy = Ports {
            inputs: &inputs,
            outputs: &outputs,
            after: &[],
        };
        outer.copy_node(&inner, node, copy);
        gone[node.index()] = true;
    }

    let mut inputs = ports.inputs.to_vec();
    for &output in nodes
        .iter()
        .flat_map(|&node| callee.draft.ports_of(node).outputs)
    {
        if callee
            .links
            .readers(output)
            .iter()
            .any(|reader| !gone[reader.node.index()])
        {
            inner.parameter(output, true);
            inputs.extend(outside[output.index()]);
        }
    }
    outer.copy_node(
        caller,
        call,
        Ports {
            inputs: &inputs,
            ..ports
        },
    );
    inner.remove_nodes(&gone);
    inner
}
