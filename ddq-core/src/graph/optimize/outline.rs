//! Moves the streams of a large graph into a callee, so that the rest is a plain list of steps.
//!
//! The call starts when all its inputs have come, and gives its outputs at its end. No value or
//! ending depends on that, if the inputs are sure to come and the streams' direct readers move too.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Notes, Rewrite, frozen};
use crate::graph::check::Checked;
use crate::graph::draft::{Callee, Draft, Fusion, NodeId, ObjectId, Ports};
use crate::graph::flow::Flow;
use crate::graph::rules::FirstValue;

/// With fewer steps left outside, little is gained, and they could have overlapped with the streams.
const LEAST_STEPS: usize = 256;

pub(super) fn run(graphs: &[Checked], index: usize, rewrite: &mut Rewrite, notes: &mut Notes) {
    let (graph, draft) = (&graphs[index], &*graphs[index].draft);
    let steps = graph.cadence.iter().filter(|it| it.is_once()).count();
    if steps < LEAST_STEPS || steps == draft.nodes.len() || !draft.shares.is_empty() {
        return;
    }
    let flow = Flow::new(graph);
    let inside = hull(graph, &flow);
    let nodes: Vec<_> = draft.node_ids().filter(|it| inside[it.index()]).collect();
    if draft.nodes.len() - nodes.len() < LEAST_STEPS {
        return;
    }
    let mut objects: Vec<_> = (nodes.iter().map(|&node| draft.ports_of(node)))
        .flat_map(|ports| ports.reads().chain(ports.outputs.iter().copied()))
        .collect();
    objects.sort_unstable();
    objects.dedup();
    let Some([inputs, outputs]) = boundary(graphs, graph, &flow, &inside, &objects) else {
        return;
    };

    let (mut outer, mut inner) = (frozen(graph), Draft::new());
    let mut copies = HashMap::new();
    let mut copy = |inner: &mut Draft, object| {
        *(copies.entry(object)).or_insert_with(|| inner.copy_object(&outer, object))
    };
    let (mut callees, mut numbers) = (Vec::new(), HashMap::new());
    for &node in &nodes {
        let own = draft.ports_of(node);
        let [inputs, outputs, after] = [own.inputs, own.outputs, own.after]
            .map(|list| Vec::from_iter(list.iter().map(|&it| copy(&mut inner, it))));
        let ports = Ports {
            inputs: &inputs,
            outputs: &outputs,
            after: &after,
        };
        numbers.insert(node, inner.copy_node(&outer, node, ports));
        callees.push(graph.callee(node).map(|it| it as u32));
    }
    for Fusion {
        nodes,
        objects,
        code,
    } in &draft.fusions
    {
        let number = |node| numbers.get(node).copied().unwrap_or(NodeId::GONE);
        if nodes.iter().any(|node| numbers.contains_key(node)) {
            let objects = objects.iter().map(|&it| copy(&mut inner, it)).collect();
            let (nodes, code) = (nodes.iter().map(number).collect(), code.clone());
            inner.fusions.push(Fusion {
                nodes,
                objects,
                code,
            });
        }
    }
    for &input in &inputs {
        let is_taken = !draft.type_of(input).copy && graph.takers(input, graphs).next().is_some();
        inner.parameter(copies[&input], !is_taken);
    }
    for &output in &outputs {
        inner.result(copies[&output]);
        outer.set_consumable(output, false);
        outer.set_depth(output, 1);
    }

    let (inner, origin) = (Arc::new(inner), draft.node_origin(nodes[0]).clone());
    let ports = Ports {
        inputs: &inputs,
        outputs: &outputs,
        after: &[],
    };
    outer.remove_nodes(&inside);
    outer.call(Callee::of("its streams", inner.clone()), ports, origin);
    rewrite.callees[index].push(Some(rewrite.drafts.len() as u32));
    rewrite.drafts.push(inner);
    rewrite.callees.push(callees);
    rewrite.replace(index, outer);
    notes.add(
        graph,
        nodes[0],
        format_args!("and the other streams run as a call, apart from the steps that fire once"),
    );
}

/// By node, whether it works on a stream, reads from one that does, or lies between two such.
fn hull(graph: &Checked, flow: &Flow) -> Vec<bool> {
    let (draft, order) = (&*graph.draft, &flow.loops.order);
    let is_fixed = |object: ObjectId| {
        graph.objects[object.index()].constant && graph.links.writers(object).len() <= 1
    };
    let is_step = |node: NodeId| {
        let (signature, ports) = (graph.signature(node), draft.ports_of(node));
        graph.cadence[node.index()].is_once()
            && !(signature.generator || signature.emits_at_end || flow.loops.of(node).is_some())
            && ports
                .reads()
                .chain(ports.outputs.iter().copied())
                .all(is_fixed)
    };
    let before = |node| {
        (draft.ports_of(node).reads())
            .flat_map(|it| graph.links.writers(it))
            .map(|link| link.node)
    };
    let steps: Vec<_> = draft.node_ids().map(is_step).collect();
    let is_seed = |node: NodeId| !steps[node.index()] || before(node).any(|it| !steps[it.index()]);
    let mut follows: Vec<_> = draft.node_ids().map(is_seed).collect();
    let mut precedes = follows.clone();
    for &node in order {
        follows[node.index()] |= before(node).any(|it| follows[it.index()]);
    }
    for &node in order.iter().rev() {
        if precedes[node.index()] {
            before(node).for_each(|it| precedes[it.index()] = true);
        }
    }
    (follows.into_iter().zip(precedes))
        .map(|(follows, precedes)| follows && precedes)
        .collect()
}

/// The call's inputs and outputs among the `objects` that the nodes `inside` use, if it can be made.
fn boundary(
    graphs: &[Checked],
    graph: &Checked,
    flow: &Flow,
    inside: &[bool],
    objects: &[ObjectId],
) -> Option<[Vec<ObjectId>; 2]> {
    let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
    for &object in objects {
        let facts = graph.objects[object.index()];
        let is_inside = |link: &crate::graph::check::Link| inside[link.node.index()];
        let is_written = graph.links.writers(object).iter().any(is_inside);
        let is_seen = facts.result || !graph.links.readers(object).iter().all(is_inside);
        let is_taken =
            !graph.draft.type_of(object).copy && graph.takers(object, graphs).next().is_some();
        let is_taken_inside = is_taken && graph.takers(object, graphs).any(|it| is_inside(&it));
        let fits = match (is_written, facts.first) {
            (true, first) => {
                outputs.extend(is_seen.then_some(object));
                first == FirstValue::None || (first == FirstValue::Literal && !is_seen)
            }
            (false, FirstValue::Literal) => !(is_seen && is_taken),
            (false, _) => {
                inputs.push(object);
                facts.constant && flow.is_sure[object.index()] && is_taken == is_taken_inside
            }
        };
        if !fits || (is_seen && is_taken_inside) {
            return None;
        }
    }
    Some([inputs, outputs])
}
