//! Has a generator give its items in blocks, which a pure operator after it takes apart on any worker.

use std::sync::Arc;

use super::{Notes, Rewrite, frozen, is_plain_output};
use crate::base::intern;
use crate::graph::check::Checked;
use crate::graph::draft::{Body, NodeId, Operator, Ports};
use crate::graph::flow::Flow;
use crate::operator::scoped::Scoped;
use crate::operator::signature::{Fill, Placement, Signature};

pub(super) fn run(graphs: &[Checked], index: usize, rewrite: &mut Rewrite, notes: &mut Notes) {
    let (graph, draft) = (&graphs[index], &*graphs[index].draft);
    if (draft.operators.iter()).all(|it| it.signature.splitter.is_none()) {
        return;
    }
    let flow = Flow::new(graph);
    let drained = flow.drained(graph, &vec![false; draft.nodes.len()]);
    let (mut edited, mut gone) = (None, vec![false; draft.nodes.len()]);
    for node in draft.node_ids() {
        let (Operator { signature, body }, ports) = (draft.operator_of(node), draft.ports_of(node));
        let (Some(splitter), Body::Kernel(kernel)) = (signature.splitter, body) else {
            continue;
        };
        if !(drained[node.index()] && flow.loops.of(node).is_none() && can_split(graph, node)) {
            continue;
        }
        let (edited, origin) = (
            edited.get_or_insert_with(|| frozen(graph)),
            draft.node_origin(node),
        );
        let blocks = [edited.copy_object(draft, ports.outputs[0])];
        edited.set_consumable(blocks[0], true);
        let source = edited.copy_node(
            draft,
            node,
            Ports {
                outputs: &blocks,
                ..ports
            },
        );
        let in_blocks = Operator {
            signature: intern::one(Signature {
                splitter: None,
                ..**signature
            }),
            body: Body::Kernel(Arc::new(Scoped::in_blocks(kernel.clone()))),
        };
        edited.replace_operator(source, in_blocks);
        let (signature, kernel) = splitter.0();
        edited.operators.push(Operator {
            signature,
            body: Body::Kernel(kernel),
        });
        let ports = Ports {
            inputs: &blocks,
            after: &[],
            ..ports
        };
        let apart = edited.node(edited.operators.len() as u32 - 1, ports, origin.clone());
        if let Some(&(_, rank)) = draft.ranks.iter().find(|it| it.0 == node) {
            edited.set_rank([source, apart].into_iter(), rank);
        }
        gone[node.index()] = true;
        notes.add(
            graph,
            node,
            format_args!("gives blocks, which `{}` takes apart", signature.name),
        );
    }
    if let Some(mut edited) = edited {
        gone.resize(edited.nodes.len(), false);
        edited.remove_nodes(&gone);
        rewrite.callees[index].resize(edited.operators.len(), None);
        rewrite.replace(index, edited);
    }
}

/// Whether nothing can tell that it gets ahead of its items.
fn can_split(graph: &Checked, node: NodeId) -> bool {
    let (signature, ports) = (graph.signature(node), graph.draft.ports_of(node));
    let is_constant =
        |object: crate::graph::draft::ObjectId| graph.objects[object.index()].constant;
    signature.generator
        && signature.placement != Placement::Async
        && !(signature.emits_at_end || graph.stops_early(node))
        && signature.fill(0) == Some(Fill::Fresh)
        && matches!(*ports.outputs, [it] if is_plain_output(graph, it) && !is_constant(it))
        && (ports.reads()).all(|it| is_constant(it) || graph.links.readers(it).len() == 1)
}
