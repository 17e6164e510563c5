//! Checks each instance against its signature.

use std::sync::Arc;

use crate::graph::draft::{Draft, NodeId};
use crate::operator::error::Problem;
use crate::operator::kernel::Outcome;

/// The most values that an object can queue, and the most firings that an operator can have under way.
pub const MAX_QUEUE: u32 = 1 << 24;

pub(super) fn check(
    draft: &Draft,
    callees: &[Option<u32>],
    drafts: &[Arc<Draft>],
    faults: &mut Vec<Problem>,
) {
    for node in draft.node_ids() {
        if let Some(callee) = callees[draft.nodes[node.index()].operator as usize] {
            let callee = &drafts[callee as usize];
            let mut ports = draft.ports_of(node);
            let results = ports.outputs.len() - usize::from(draft.signature_of(node).catches);
            ports.outputs = &ports.outputs[..results];
            faults.extend(draft.mismatch(callee, ports, draft.node_origin(node)));
        }
        if !is_ordinary(draft, node)
            && let Some(fault) = fault(draft, node)
        {
            let message = format!("`{}` {fault}", draft.node_name(node));
            faults.push(Problem::new(message).at(draft.node_origin(node), "used here"));
        }
    }
    for object in draft.object_ids() {
        let depth = draft.objects[object.index()].depth;
        if !(1..=MAX_QUEUE).contains(&depth) {
            let name = draft.object_name(object);
            let message = format!(
                "`{name}` has depth {}, but a depth is from 1 to {MAX_QUEUE}",
                shown(depth)
            );
            faults.push(Problem::new(message).at(draft.object_origin(object), "this object"));
        }
    }
}

/// A script's larger numbers arrive as the largest.
fn shown(count: u32) -> String {
    let more = if count == u32::MAX { " or more" } else { "" };
    format!("{count}{more}")
}

/// A quick test that most nodes pass, and none with a fault.
#[inline]
fn is_ordinary(draft: &Draft, node: NodeId) -> bool {
    let (signature, ports) = (draft.operator_of(node).signature, draft.ports_of(node));
    ports.inputs.len() == signature.inputs.len()
        && ports.outputs.len() == signature.outputs.len()
        && !signature.can_skip
        && draft.nodes[node.index()].capacity == 1
}

#[inline(never)]
fn fault(draft: &Draft, node: NodeId) -> Option<String> {
    let (signature, ports) = (draft.operator_of(node).signature, draft.ports_of(node));
    let (inputs, outputs) = (ports.inputs.len(), ports.outputs.len());
    let capacity = draft.nodes[node.index()].capacity;
    let most_outputs = Outcome::LAST_SEPARATE_OUTPUT + 1;
    let count = |wanted: usize, side: &str, given: usize| {
        let plural = if wanted == 1 { "" } else { "s" };
        format!("has {wanted} {side}{plural}, and was given {given}")
    };
    if !signature.accepts_inputs(inputs) {
        let given = inputs - signature.optional_inputs;
        Some(count(signature.required(), "input", given))
    } else if !signature.accepts_outputs(outputs) {
        Some(count(signature.outputs.len(), "output", outputs))
    } else if signature.can_skip && !signature.foreign && outputs > most_outputs {
        Some(format!(
            "may leave outputs unwritten, so it can have at most {most_outputs}"
        ))
    } else if !(1..=MAX_QUEUE).contains(&capacity) {
        Some(format!(
            "has capacity {}, but a capacity is from 1 to {MAX_QUEUE}",
            shown(capacity)
        ))
    } else if capacity > 1 && (signature.stateful || signature.generator) {
        Some("has state, so its firings cannot overlap and it cannot have a `capacity`".to_owned())
    } else {
        None
    }
}
