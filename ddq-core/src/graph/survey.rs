//! What a layer that moves firings to other processes must know of a program, and may change in a draft.

use std::sync::Arc;

use crate::graph::check::Checked;
use crate::graph::draft::{Body, Callee, Draft, NodeId, ObjectId, Operator, Ports};
use crate::operator::kernel::Kernel;
use crate::operator::origin::Origin;
use crate::operator::signature::{Access, Signature};
use crate::operator::value::{Value, ValueType};

/// One checked graph of a [`Program`](crate::program::Program).
#[derive(Clone, Copy)]
pub struct Survey<'a>(pub(crate) &'a Checked);

/// One operator instance of a [`Survey`].
#[derive(Clone, Copy)]
pub struct Surveyed<'a> {
    pub id: NodeId,
    pub name: &'a str,
    pub origin: &'a Origin,
    pub signature: &'static Signature,
    pub ports: Ports<'a>,
    pub runs: Runs<'a>,
    /// It fires at most once.
    pub once: bool,
    /// It does no more than read its inputs and write its outputs.
    pub contained: bool,
}

/// What an operator instance runs.
#[derive(Clone, Copy)]
pub enum Runs<'a> {
    Kernel(&'a Arc<dyn Kernel>),
    /// A callee, with its index among the program's graphs.
    Call(usize, &'a Callee),
}

impl<'a> Survey<'a> {
    /// The graph as written.
    pub fn draft(self) -> &'a Arc<Draft> {
        &self.0.draft
    }

    /// Its operator instances, in order.
    pub fn nodes(self) -> impl Iterator<Item = Surveyed<'a>> {
        let draft = &*self.0.draft;
        draft.node_ids().map(move |id| Surveyed {
            id,
            name: draft.node_name(id),
            origin: draft.node_origin(id),
            signature: self.0.signature(id),
            ports: draft.ports_of(id),
            runs: match &draft.operator_of(id).body {
                Body::Kernel(kernel) => Runs::Kernel(kernel),
                Body::Call(callee) => {
                    Runs::Call(self.0.callee(id).expect("a call has a callee"), callee)
                }
            },
            once: self.0.cadence[id.index()].is_once(),
            contained: self.0.conduct(id).contained,
        })
    }

    /// Its objects in order, each with its literal if it has one.
    pub fn objects(self) -> impl Iterator<Item = (ObjectId, Option<&'a Value>)> {
        let draft = &*self.0.draft;
        draft.object_ids().map(|id| (id, draft.value_of(id)))
    }

    /// Whether an object has a literal, and never any other value.
    pub fn is_fixed_literal(self, object: ObjectId) -> bool {
        self.0.draft.value_of(object).is_some() && !self.0.changes(object)
    }

    /// An object's name in messages.
    pub fn object_name(self, object: ObjectId) -> String {
        self.0.draft.object_name(object)
    }

    /// Each `a ~ b`.
    pub fn shares(self) -> &'a [(ObjectId, ObjectId)] {
        &self.0.draft.shares
    }

    /// Each `rank` that was set. Of two for one node, the first counts.
    pub fn ranks(self) -> &'a [(NodeId, u32)] {
        &self.0.draft.ranks
    }

    /// How a call of it reads each argument.
    pub fn passing(self) -> &'a [Access] {
        &self.0.passing
    }
}

impl Draft {
    /// Sets `rank` on these nodes, unless they have one. One process ignores it.
    pub fn set_rank(&mut self, nodes: impl Iterator<Item = NodeId>, rank: u32) {
        self.ranks.extend(nodes.map(|node| (node, rank)));
    }

    /// Gives an object another type.
    ///
    /// # Safety
    /// Its value, and each operator that looks at it, are replaced by ones for that type.
    pub unsafe fn retype(&mut self, object: ObjectId, ty: ValueType) {
        self.objects[object.index()].ty = self.intern_type(ty);
    }

    /// Gives a node other code.
    ///
    /// # Safety
    /// As for [`operator`](Self::operator).
    pub unsafe fn replace_kernel(
        &mut self,
        node: NodeId,
        signature: &'static Signature,
        kernel: Arc<dyn Kernel>,
    ) {
        self.replace(node, signature, Body::Kernel(kernel));
    }

    /// Makes a call call another graph.
    pub fn replace_callee(&mut self, node: NodeId, callee: Callee) {
        let old = self.operator_of(node);
        assert!(matches!(old.body, Body::Call(_)), "it is a call");
        self.replace(node, old.signature, Body::Call(callee));
    }

    fn replace(&mut self, node: NodeId, signature: &'static Signature, body: Body) {
        self.fusions.retain(|fusion| !fusion.nodes.contains(&node));
        self.nodes[node.index()].operator = self.operators.len() as u32;
        self.operators.push(Operator { signature, body });
    }
}
