//! What a layer that divides a program among processes must know of its graphs, and may change in them.

use std::collections::{HashMap, VecDeque};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use crate::graph::check::{Checked, Link, check_gathered};
use crate::graph::deadlock;
use crate::graph::draft::{Body, Callee, Draft, NodeId, ObjectId, Operator, Ports};
use crate::graph::rules::FirstValue;
use crate::operator::error::{Error, Problem};
use crate::operator::kernel::Kernel;
use crate::operator::origin::Origin;
use crate::operator::remote::Waiting;
use crate::operator::signature::{Access, Signature};
use crate::operator::value::ValueType;

/// One checked graph of a [`Program`](crate::program::Program).
#[derive(Clone, Copy)]
pub struct Survey<'a> {
    graph: &'a Checked,
    all: &'a [Checked],
}

/// One operator instance of a [`Survey`].
#[derive(Clone, Copy)]
pub struct Surveyed<'a> {
    pub id: NodeId,
    pub name: &'a str,
    pub origin: &'a Origin,
    pub signature: &'static Signature,
    pub ports: Ports<'a>,
    pub runs: Runs<'a>,
    pub capacity: u32,
    /// It fires at most once.
    pub once: bool,
    /// It does no more than read its inputs and write its outputs.
    pub contained: bool,
}

/// What an operator instance runs.
#[derive(Clone, Copy)]
pub enum Runs<'a> {
    Kernel(&'a Arc<dyn Kernel>),
    /// The graph of this index.
    Call(usize),
}

impl<'a> Survey<'a> {
    pub(crate) fn all(all: &'a [Checked]) -> Vec<Self> {
        all.iter().map(|graph| Self { graph, all }).collect()
    }

    /// Whether it is the graph that a run starts with.
    pub fn is_main(self) -> bool {
        std::ptr::eq(self.graph, &self.all[0])
    }

    /// The graph as written.
    pub fn draft(self) -> &'a Draft {
        &self.graph.draft
    }

    /// Its operator instances, in order.
    pub fn nodes(self) -> impl Iterator<Item = Surveyed<'a>> {
        self.draft().node_ids().map(move |id| self.node(id))
    }

    /// One of them.
    pub fn node(self, id: NodeId) -> Surveyed<'a> {
        let (graph, draft) = (self.graph, self.draft());
        Surveyed {
            id,
            name: draft.node_name(id),
            origin: draft.node_origin(id),
            signature: graph.signature(id),
            ports: draft.ports_of(id),
            runs: match &draft.operator_of(id).body {
                Body::Kernel(kernel) => Runs::Kernel(kernel),
                Body::Call(_) => Runs::Call(graph.callee(id).expect("a call has a callee")),
            },
            capacity: draft.nodes[id.index()].capacity,
            once: graph.cadence[id.index()].is_once(),
            contained: graph.conduct(id).contained,
        }
    }

    /// How a node reads the input of this index.
    pub fn access(self, node: NodeId, input: usize) -> Access {
        self.graph.access(Link::new(node, input), self.all)
    }

    /// Whether a node does something that no retired reader makes pointless.
    pub fn is_needed(self, node: NodeId) -> bool {
        self.graph.is_needed(node)
    }

    /// The members of each loop.
    pub fn loops(self) -> Vec<Vec<NodeId>> {
        self.graph.loops().members.clone()
    }

    /// Each `rank` that was set. Of two for one node, the first counts.
    pub fn ranks(self) -> &'a [(NodeId, u32)] {
        &self.draft().ranks
    }

    /// Its objects, in order.
    pub fn objects(self) -> impl Iterator<Item = ObjectId> {
        self.draft().object_ids()
    }

    /// An object's name in messages.
    pub fn object_name(self, object: ObjectId) -> String {
        self.draft().object_name(object)
    }

    /// The nodes that read an object, once for each port, and how.
    pub fn readers(self, object: ObjectId) -> impl Iterator<Item = (NodeId, Access)> {
        let links = self.graph.links.readers(object).iter();
        links.map(move |&link| (link.node, self.graph.access(link, self.all)))
    }

    /// The nodes that write an object.
    pub fn writers(self, object: ObjectId) -> impl Iterator<Item = NodeId> {
        (self.graph.links.writers(object).iter()).map(|link| link.node)
    }

    /// How many values an object can queue.
    pub fn depth(self, object: ObjectId) -> u32 {
        self.draft().objects[object.index()].depth
    }

    /// Whether an object is written at most once, and stays to be read.
    pub fn is_constant(self, object: ObjectId) -> bool {
        self.graph.objects[object.index()].constant
    }

    /// Whether an object is a result.
    pub fn is_result(self, object: ObjectId) -> bool {
        self.graph.objects[object.index()].result
    }

    /// Whether an object has a literal or is a parameter.
    pub fn has_first_value(self, object: ObjectId) -> bool {
        self.graph.objects[object.index()].first != FirstValue::None
    }

    /// The number of the fixed storage that an object's values are in, if they are.
    pub fn storage(self, object: ObjectId) -> Option<usize> {
        self.graph.storages.of(object)
    }

    /// Whether another object has the same storage.
    pub fn is_shared(self, object: ObjectId) -> bool {
        self.graph.storages.is_shared(object)
    }

    /// The report of a deadlock among these operators.
    pub fn deadlock(self, live: Vec<Waiting>) -> Problem {
        deadlock::report(self.graph, live)
    }

    /// What a call of it is made from. [`Edit::set_callee`] says which graph that runs.
    pub fn as_callee(self, name: &'static str) -> Callee {
        Callee::of(name, self.graph.draft.clone())
    }

    /// A copy to change. Its objects stay constants or streams, whatever then writes them.
    pub fn edit(self) -> Edit {
        let (mut draft, callees) = (self.draft().clone(), self.graph.callees.clone());
        (self.objects()).for_each(|it| draft.set_consumable(it, !self.is_constant(it)));
        Edit { draft, callees }
    }
}

/// A graph whose calls name their callees by number.
#[derive(Default)]
pub struct Edit {
    draft: Draft,
    /// By operator.
    callees: Vec<Option<u32>>,
}

impl Deref for Edit {
    type Target = Draft;

    fn deref(&self) -> &Draft {
        &self.draft
    }
}

impl DerefMut for Edit {
    fn deref_mut(&mut self) -> &mut Draft {
        &mut self.draft
    }
}

impl Edit {
    /// Makes a call call the graph of this number.
    pub fn set_callee(&mut self, node: NodeId, callee: usize) {
        let operator = self.operator_of(node).clone();
        self.callees.resize(self.operators.len(), None);
        self.replace_operator(node, operator);
        self.callees.push(Some(callee as u32));
    }

    /// Connects a node to other objects.
    ///
    /// # Safety
    /// They have the types that its code expects, by the time that the graph runs.
    pub unsafe fn reconnect(&mut self, node: NodeId, ports: Ports) {
        self.fusions.retain(|fusion| !fusion.nodes.contains(&node));
        self.set_ports(node, ports);
    }

    /// Gives an object another type.
    ///
    /// # Safety
    /// It has no value, and its readers and writers suit that type.
    pub unsafe fn retype(&mut self, object: ObjectId, ty: ValueType) {
        self.fusions
            .retain(|fusion| !fusion.objects.contains(&object));
        self.objects[object.index()].ty = self.intern_type(ty);
    }

    /// Says by object what [`Program::may_run_ahead`](crate::program::Program::may_run_ahead) found for
    /// the whole graph, which a part of it cannot tell.
    pub fn set_run_ahead(&mut self, may: &[bool]) {
        (self.objects.iter_mut().zip(may)).for_each(|(object, &may)| object.runs_ahead = Some(may));
    }

    /// Keeps some of the nodes, in their order, and some of the results. Every object keeps its
    /// number, but one that the graph no longer `owns` loses its first value and its shared storage.
    pub fn retain(
        &mut self,
        node: impl Fn(NodeId) -> bool,
        owns: impl Fn(ObjectId) -> bool,
        result: impl Fn(ObjectId) -> bool,
    ) {
        let draft = &mut self.draft;
        let gone: Vec<_> = draft.node_ids().map(|id| !node(id)).collect();
        draft.remove_nodes(&gone);
        (draft.fusions).retain(|fusion| !fusion.nodes.contains(&NodeId::GONE));
        (draft.timings, draft.ranks) = (Vec::new(), Vec::new());
        draft.policies.clear();
        draft.results.retain(|&object| result(object));
        draft.shares.retain(|&(object, _)| owns(object));
        for object in draft.object_ids().filter(|&object| !owns(object)) {
            draft.objects[object.index()].value = None;
        }
        for index in 0..draft.parameters.len() {
            let object = draft.parameters[index].object;
            if !owns(object) {
                // A run still takes the argument, and drops it.
                let origin = draft.object_origin(object).clone();
                draft.parameters[index].object = draft.object(*draft.type_of(object), origin);
            }
        }
    }

    /// Checks this graph and all that it can reach, which `graph` gives by their numbers.
    pub(crate) fn check_with(
        self,
        mut graph: impl FnMut(usize) -> Self,
    ) -> Result<Vec<Checked>, Error> {
        let (mut pending, mut known) = (VecDeque::from([self]), HashMap::new());
        let (mut drafts, mut all_callees) = (Vec::new(), Vec::new());
        while let Some(Self { mut draft, callees }) = pending.pop_front() {
            // Operators that no node has any more go, with their callees.
            let (old, mut kept) = (std::mem::take(&mut draft.operators), HashMap::new());
            let mut renumbered = Vec::new();
            for node in &mut draft.nodes {
                let index = node.operator as usize;
                node.operator = *kept.entry(index).or_insert_with(|| {
                    let next = known.len() as u32 + 1;
                    renumbered.push(callees.get(index).copied().flatten().map(|callee| {
                        *known.entry(callee).or_insert_with(|| {
                            pending.push_back(graph(callee as usize));
                            next
                        })
                    }));
                    draft.operators.push(old[index].clone());
                    draft.operators.len() as u32 - 1
                });
            }
            drafts.push(Arc::new(draft));
            all_callees.push(renumbered);
        }
        check_gathered(drafts, all_callees)
    }
}

impl Draft {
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
        self.fusions.retain(|fusion| !fusion.nodes.contains(&node));
        let body = Body::Kernel(kernel);
        self.replace_operator(node, Operator { signature, body });
    }

    /// Sets `rank` on these nodes, unless they have one. One process ignores it.
    pub fn set_rank(&mut self, nodes: impl Iterator<Item = NodeId>, rank: u32) {
        self.ranks.extend(nodes.map(|node| (node, rank)));
    }
}
