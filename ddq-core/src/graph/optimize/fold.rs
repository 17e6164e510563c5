//! Replaces an operator on literals by the literals that it gives.
//!
//! That happens on one thread and cannot be cancelled, so an operator must say that it is `foldable`.

use std::mem::MaybeUninit;

use super::{Notes, READS_MEMORY, Rewrite, frozen};
use crate::graph::check::{Checked, Link};
use crate::graph::draft::{Body, NodeId, ObjectId};
use crate::operator::kernel::{Context, Outcome};
use crate::operator::signature::Fill;
use crate::operator::value::Value;

pub(super) fn run(graphs: &[Checked], index: usize, rewrite: &mut Rewrite, notes: &mut Notes) {
    let graph = &graphs[index];
    let draft = &*graph.draft;
    if notes.0.is_none()
        && !draft
            .operators
            .iter()
            .any(|operator| operator.signature.foldable)
    {
        return;
    }
    let mut known: Vec<_> = draft
        .object_ids()
        .map(|object| graph.literal(object).cloned())
        .collect();
    let mut gone = vec![false; draft.nodes.len()];
    for &node in &graph.loops().order {
        let ports = draft.ports_of(node);
        if !graph.cadence[node.index()].is_once()
            || ports.outputs.is_empty()
            || ports.reads().any(|read| known[read.index()].is_none())
        {
            continue;
        }
        match evaluate(graphs, graph, node, &known) {
            Ok(values) => {
                ports
                    .outputs
                    .iter()
                    .zip(values)
                    .for_each(|(output, value)| known[output.index()] = Some(value));
                gone[node.index()] = true;
                notes.add(
                    graph,
                    node,
                    format_args!("was folded: it ran at load time, and its outputs are literals"),
                );
            }
            Err(why) => notes.add(
                graph,
                node,
                format_args!("has only literal inputs, but was not folded: {why}"),
            ),
        }
    }
    if !gone.contains(&true) {
        return;
    }
    let mut folded = frozen(graph);
    for &output in draft
        .node_ids()
        .filter(|node| gone[node.index()])
        .flat_map(|node| draft.ports_of(node).outputs)
    {
        // SAFETY: the output's own writer made the value.
        unsafe {
            folded.set_value(
                output,
                known[output.index()].take().expect("it was evaluated"),
            )
        };
    }
    folded.remove_nodes(&gone);
    rewrite.replace(index, folded);
}

fn evaluate(
    graphs: &[Checked],
    graph: &Checked,
    node: NodeId,
    known: &[Option<Value>],
) -> Result<Vec<Value>, &'static str> {
    let draft = &*graph.draft;
    let (signature, ports) = (graph.signature(node), draft.ports_of(node));
    let fits = |(port, &output): (usize, &ObjectId)| {
        let plain = graph.objects[output.index()].constant && graph.storages.of(output).is_none();
        plain
            && signature.fill(port) == Some(Fill::Fresh)
            && Value::fits_word(draft.type_of(output))
    };
    let moves = |(port, &input): (usize, &ObjectId)| {
        !draft.type_of(input).copy && graph.takes(Link::new(node, port), input, graphs)
    };
    let kernel = match &draft.operator_of(node).body {
        _ if !graph.conduct(node).contained => {
            return Err("it has effects, or does not declare that it has none");
        }
        _ if graph.conduct(node).reads_memory => return Err(READS_MEMORY),
        Body::Kernel(kernel)
            if signature.foldable && kernel.state_type().is_none() && !signature.generator =>
        {
            kernel
        }
        _ => return Err("it does not declare that it is `foldable`"),
    };
    if !ports.outputs.iter().enumerate().all(fits) || ports.inputs.iter().enumerate().any(moves) {
        return Err("it takes or gives something other than a small constant that is `Copy`");
    }

    let mut words = vec![MaybeUninit::<u64>::zeroed(); ports.outputs.len()];
    let inputs = ports
        .inputs
        .iter()
        .filter_map(|input| known[input.index()].as_ref());
    let places: Vec<_> = (inputs
        .map(|value| value.as_ptr().cast_mut())
        .chain(words.iter_mut().map(|word| word.as_mut_ptr().cast())))
    .collect();
    // SAFETY: it has no state, only copies or borrows its inputs, and each output fits its word.
    let outcome = Context::default()
        .guard(|context| unsafe { kernel.fire(std::ptr::null_mut(), &places, context) });
    match outcome {
        Outcome::OK => Ok(words.into_iter().map(Value::word).collect()),
        _ => Err("it fails or writes nothing, which is left to the run"),
    }
}
