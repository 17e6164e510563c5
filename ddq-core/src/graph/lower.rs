//! Turns calls that have a policy into plain calls and kernels, so that nothing later knows of policies.

mod memo;
mod nested;

use std::sync::Arc;

use crate::graph::check::{Checked, check_gathered};
use crate::graph::draft::{Body, Draft, NodeId, ObjectId, Ports};
use crate::graph::rules::Repetition;
use crate::operator::error::Error;
use crate::operator::kernel::Kernel;
use crate::operator::origin::Origin;
use crate::operator::signature::{Access, Fill, Input, Signature};

/// `run` makes a kernel whose firings are runs of a program, whose last parameter is an `Outbox`.
pub(crate) fn lower(
    mut graphs: Vec<Checked>,
    run: fn(Vec<Checked>) -> Arc<dyn Kernel>,
) -> Result<Vec<Checked>, Error> {
    if graphs.iter().all(|graph| graph.draft.policies.is_empty()) {
        return Ok(graphs);
    }
    // A timeout or a retry is around the lookup, so that a failure is not remembered.
    graphs = check(memo::lower(&graphs))?;
    nested::lower(&graphs, run)
}

/// A graph while it is changed, and the callee of each of its operators.
#[derive(Clone)]
struct Edited {
    draft: Draft,
    callees: Vec<Option<u32>>,
}

impl Edited {
    fn new(graph: &Checked) -> Self {
        Self {
            draft: Draft::clone(&graph.draft),
            callees: graph.callees.clone(),
        }
    }

    /// `draft` with one call of `callee`, the graph that `node` of `caller` calls.
    fn calling(
        mut draft: Draft,
        (caller, node): (&Draft, NodeId),
        callee: usize,
        ports: Ports,
    ) -> Self {
        let Body::Call(body) = caller.operator_of(node).body.clone() else {
            unreachable!("only a call keeps its policy")
        };
        let call = draft.call(body, ports, caller.node_origin(node).clone());
        draft.set_repetition(call, Repetition::Once);
        let callees = Vec::new();
        let mut this = Self { draft, callees };
        this.set_callee(call, callee);
        this
    }

    fn callee(&self, node: NodeId) -> Option<usize> {
        let operator = self.draft.nodes[node.index()].operator as usize;
        Some((*self.callees.get(operator)?)? as usize)
    }

    /// Each call, and its callee.
    fn calls(&self) -> Vec<(NodeId, usize)> {
        let nodes = self.draft.node_ids();
        nodes
            .filter_map(|node| Some((node, self.callee(node)?)))
            .collect()
    }

    fn set_callee(&mut self, node: NodeId, callee: usize) {
        let operator = self.draft.operator_of(node).clone();
        self.callees.resize(self.draft.operators.len(), None);
        self.draft.replace_operator(node, operator);
        self.callees.push(Some(callee as u32));
    }
}

/// The start of a graph that stands between a call and its callee, and has the callee's parameters.
struct Around {
    draft: Draft,
    /// The call's name and place.
    origin: Origin,
    arguments: Vec<ObjectId>,
    /// An object for each result of the callee.
    made: Vec<ObjectId>,
}

impl Around {
    fn new(caller: &Draft, node: NodeId, callee: &Draft) -> Self {
        let (mut draft, mut origin) = (Draft::new(), caller.node_origin(node).clone());
        origin.name = caller.node_name(node).to_owned().into();
        let arguments = Vec::from_iter(callee.parameters().map(|it| like(&mut draft, callee, it)));
        for (&argument, parameter) in arguments.iter().zip(&callee.parameters) {
            draft.parameter(argument, parameter.borrowed);
        }
        let made = callee
            .results()
            .iter()
            .map(|&it| like(&mut draft, callee, it))
            .collect();
        Self {
            draft,
            origin,
            arguments,
            made,
        }
    }
}

/// Adds an object with the type and name of one in another graph.
fn like(draft: &mut Draft, other: &Draft, object: ObjectId) -> ObjectId {
    draft.object(*other.type_of(object), other.object_origin(object).clone())
}

fn ports<'a>(inputs: &'a [ObjectId], outputs: &'a [ObjectId]) -> Ports<'a> {
    Ports {
        inputs,
        outputs,
        after: &[],
    }
}

/// A kernel that takes a result, and borrows what follows it.
const TAKES_FIRST: Signature = Signature {
    name: "result",
    inputs: &[Input {
        name: "result",
        access: Access::Take,
    }],
    more_inputs: Some(Access::Borrow),
    more_outputs: Some(Fill::Fresh),
    ..Signature::PLAIN
};

fn check(graphs: Vec<Edited>) -> Result<Vec<Checked>, Error> {
    // Operators that have been replaced go, since a call among them may have lost its callee.
    let finish = |Edited { mut draft, callees }| {
        let (old, mut kept) = (std::mem::take(&mut draft.operators), Vec::new());
        let mut places = vec![None; old.len()];
        for node in &mut draft.nodes {
            let index = node.operator as usize;
            node.operator = *places[index].get_or_insert_with(|| {
                draft.operators.push(old[index].clone());
                kept.push(callees.get(index).copied().flatten());
                kept.len() as u32 - 1
            });
        }
        (Arc::new(draft), kept)
    };
    let (drafts, callees) = graphs.into_iter().map(finish).unzip();
    check_gathered(drafts, callees)
}
