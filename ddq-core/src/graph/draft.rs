//! A flat, untyped graph: what every front end builds and the planner reads.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::base::pages::make_room;
use crate::graph::rules::Repetition;
use crate::graph::timing::Timing;
use crate::operator::error::Problem;
use crate::operator::kernel::Kernel;
use crate::operator::origin::{Origin, Text};
use crate::operator::signature::{Access, Fill, Signature};
use crate::operator::sweep::Fused;
use crate::operator::value::{Value, ValueType};

mod edit;
mod expand;
mod nest;
mod optional;
mod policy;
mod read;

pub use policy::Setting;

/// An object of one [`Draft`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(pub(crate) u32);

/// An operator instance of one [`Draft`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub(crate) u32);

impl ObjectId {
    /// Its place in the order of creation.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl NodeId {
    /// Its place in the order of creation.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What some code of the user's, or some value, belongs to.
#[derive(Clone, Copy)]
pub(crate) enum Holder {
    Object(ObjectId),
    State(NodeId),
}

/// An origin that one [`Draft`] has already. Using it again costs no search.
#[derive(Clone, Copy, Debug)]
pub struct OriginId(pub(crate) u32);

/// An [`Origin`] or an [`OriginId`].
pub trait Whence {
    /// Its id in `draft`.
    fn intern(self, draft: &mut Draft) -> OriginId;
}

impl Whence for Origin {
    #[inline]
    fn intern(self, draft: &mut Draft) -> OriginId {
        OriginId(draft.intern_origin(self))
    }
}

impl Whence for OriginId {
    #[inline]
    fn intern(self, _: &mut Draft) -> OriginId {
        self
    }
}

/// What an operator instance is connected to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ports<'a> {
    pub inputs: &'a [ObjectId],
    pub outputs: &'a [ObjectId],
    /// Objects that it waits for as well.
    pub after: &'a [ObjectId],
}

impl<'a> Ports<'a> {
    /// The inputs, then the waits.
    #[inline]
    pub fn reads(&self) -> impl Iterator<Item = ObjectId> + Clone + use<'a> {
        self.inputs.iter().chain(self.after).copied()
    }
}

/// A graph that `:=` calls. It is made on demand, so a graph can call itself.
#[derive(Clone)]
pub struct Callee {
    /// Callees with one key are one graph, which is made once for a program.
    pub key: CalleeKey,
    pub name: Text,
    pub make: Arc<dyn Fn() -> Arc<Draft> + Send + Sync>,
}

/// The identity of a [`Callee`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CalleeKey {
    Type(TypeId),
    /// The address of something that the callee keeps alive.
    Address(usize),
}

impl Callee {
    /// A graph that exists already.
    pub fn of(name: impl Into<Text>, draft: Arc<Draft>) -> Self {
        Self {
            key: CalleeKey::Address(Arc::as_ptr(&draft).addr()),
            name: name.into(),
            make: Arc::new(move || draft.flattened()),
        }
    }
}

/// A graph under construction. Its rules are checked when it becomes a [`Program`](crate::program::Program).
#[derive(Clone, Default)]
pub struct Draft {
    pub(crate) objects: Vec<Object>,
    pub(crate) nodes: Vec<Node>,
    /// For each node its inputs, then its outputs, then its waits.
    pub(crate) ports: Vec<ObjectId>,
    pub(crate) types: Vec<ValueType>,
    pub(crate) values: Vec<Value>,
    pub(crate) operators: Vec<Operator>,
    pub(crate) origins: Vec<Origin>,
    pub(crate) shares: Vec<(ObjectId, ObjectId)>,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) results: Vec<ObjectId>,
    pub(crate) fusions: Vec<Fusion>,
    pub(crate) faults: Vec<Problem>,
    /// Read only in the graph as written.
    pub(crate) timings: Vec<(NodeId, Timing)>,
    pub(crate) ranks: Vec<(NodeId, u32)>,
    pub(crate) policies: BTreeMap<NodeId, policy::Policy>,
    /// See [`set_lenient`](Self::set_lenient).
    pub(crate) lenient: bool,
    pub(crate) nested: nest::Nested,
    /// Pairs of objects that an expansion found to be one.
    aliases: Vec<(ObjectId, ObjectId)>,
}

#[derive(Clone, Copy)]
pub(crate) struct Object {
    pub(crate) ty: u32,
    pub(crate) origin: u32,
    pub(crate) value: Option<u32>,
    pub(crate) depth: u32,
    pub(crate) consumable: Option<bool>,
    /// In a part of a larger graph, whether that lets its writers run ahead.
    pub(crate) runs_ahead: Option<bool>,
}

#[derive(Clone, Copy)]
pub(crate) struct Node {
    pub(crate) operator: u32,
    pub(crate) origin: u32,
    first_port: u32,
    inputs: u32,
    outputs: u32,
    after: u32,
    pub(crate) capacity: u32,
    /// Its results are published in the order in which its firings began, and not as they finish.
    pub(crate) ordered: bool,
    pub(crate) repetition: Repetition,
}

#[derive(Clone)]
pub(crate) struct Operator {
    pub(crate) signature: &'static Signature,
    pub(crate) body: Body,
}

#[derive(Clone)]
pub(crate) enum Body {
    Kernel(Arc<dyn Kernel>),
    Call(Callee),
}

#[derive(Clone, Copy)]
pub(crate) struct Parameter {
    pub(crate) object: ObjectId,
    pub(crate) borrowed: bool,
}

/// Compiled code for some nodes, and the objects that it numbers.
#[derive(Clone)]
pub(crate) struct Fusion {
    pub(crate) nodes: Vec<NodeId>,
    pub(crate) objects: Vec<ObjectId>,
    pub(crate) code: Arc<Fused>,
}

/// How a call looks from outside. The planner works out how it reads each input.
static CALL: Signature = Signature {
    more_inputs: Some(Access::Borrow),
    more_outputs: Some(Fill::Fresh),
    can_skip: true,
    can_fail: true,
    ..Signature::PLAIN
};

/// The index of `item` if it is among the latest entries of `table`, or else of a new entry.
/// Graphs built in loops repeat a few types, kernels and positions.
#[inline]
fn intern<T>(table: &mut Vec<T>, same: impl Fn(&T) -> bool, item: impl FnOnce() -> T) -> u32 {
    let found = table.iter().rev().take(8).position(same);
    let back = found.unwrap_or_else(|| {
        table.push(item());
        0
    });
    index(table.len() - 1 - back)
}

#[inline]
fn index(length: usize) -> u32 {
    u32::try_from(length).expect("a graph has fewer than 2^32 objects, operators and ports")
}

impl Draft {
    /// An empty graph.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an object.
    #[inline(always)]
    pub fn object(&mut self, ty: ValueType, origin: impl Whence) -> ObjectId {
        let object = Object {
            ty: self.intern_type(ty),
            origin: origin.intern(self).0,
            value: None,
            depth: 1,
            consumable: None,
            runs_ahead: None,
        };
        make_room(&mut self.objects, 1);
        self.objects.push(object);
        ObjectId(index(self.objects.len() - 1))
    }

    /// Adds what `ty` knows about an object's own type: that it is `Copy`.
    #[inline]
    pub fn refine(&mut self, object: ObjectId, ty: ValueType) {
        let known = &mut self.types[self.objects[object.index()].ty as usize];
        assert_eq!(known.id(), ty.id(), "an object keeps its type");
        known.copy |= ty.copy;
    }

    /// Gives an object a literal or a Rust value.
    ///
    /// # Safety
    /// `value` has the object's type.
    #[inline]
    pub unsafe fn set_value(&mut self, object: ObjectId, value: Value) {
        self.objects[object.index()].value = Some(index(self.values.len()));
        make_room(&mut self.values, 1);
        self.values.push(value);
    }

    /// Sets `consumable`.
    pub fn set_consumable(&mut self, object: ObjectId, consumable: bool) {
        self.objects[object.index()].consumable = Some(consumable);
    }

    /// Sets `depth`.
    pub fn set_depth(&mut self, object: ObjectId, depth: u32) {
        self.objects[object.index()].depth = depth;
    }

    /// Gives an object a name and a position in place of those it has.
    pub fn set_object_origin(&mut self, object: ObjectId, origin: Origin) {
        self.objects[object.index()].origin = self.intern_origin(origin);
    }

    /// `a ~ b`. They must have one type.
    pub fn share(&mut self, a: ObjectId, b: ObjectId) {
        assert_eq!(self.type_of(a).id(), self.type_of(b).id());
        self.shares.push((a, b));
    }

    /// Makes `object` the next parameter. A `borrowed` one is only lent to a run.
    pub fn parameter(&mut self, object: ObjectId, borrowed: bool) {
        self.parameters.push(Parameter { object, borrowed });
    }

    /// Makes `object` the next result.
    pub fn result(&mut self, object: ObjectId) {
        self.results.push(object);
    }

    /// Adds an instance of a basic operator. Its name is the origin's, or else the signature's.
    ///
    /// # Safety
    /// `kernel` keeps to `signature`, and each port has the type that the kernel expects there,
    /// which is `Sync` if it is borrowed. A wrong number of ports is only a load error.
    /// What the kernel has captured outlives this draft and all that is made from it.
    #[inline]
    pub unsafe fn operator<K: Kernel>(
        &mut self,
        signature: &'static Signature,
        kernel: K,
        ports: Ports,
        origin: impl Whence,
    ) -> NodeId {
        let same = |known: &Operator| {
            size_of::<K>() == 0
                && std::ptr::eq(known.signature, signature)
                && matches!(&known.body, Body::Kernel(known) if known.code_id() == typeid::of::<K>())
        };
        let operator = intern(&mut self.operators, same, || Operator {
            signature,
            // SAFETY: the caller vouches for what it borrows.
            body: Body::Kernel(unsafe { crate::operator::kernel::erase(Arc::new(kernel)) }),
        });
        self.basic_node(operator, signature, ports, origin)
    }

    /// The same, for a kernel that is shared.
    ///
    /// # Safety
    /// As for [`operator`](Self::operator).
    pub unsafe fn shared_operator(
        &mut self,
        signature: &'static Signature,
        kernel: &Arc<dyn Kernel>,
        ports: Ports,
        origin: impl Whence,
    ) -> NodeId {
        let same = |known: &Operator| {
            std::ptr::eq(known.signature, signature)
                && matches!(&known.body, Body::Kernel(known) if Arc::ptr_eq(known, kernel))
        };
        let operator = intern(&mut self.operators, same, || Operator {
            signature,
            body: Body::Kernel(kernel.clone()),
        });
        self.basic_node(operator, signature, ports, origin)
    }

    /// Adds a `:=` call. Ports that do not match the callee's are a load error.
    pub fn call(&mut self, callee: Callee, ports: Ports, origin: Origin) -> NodeId {
        self.operators.push(Operator {
            signature: &CALL,
            body: Body::Call(callee),
        });
        self.node(index(self.operators.len() - 1), ports, origin)
    }

    /// Sets `once` or `repeat`.
    pub fn set_repetition(&mut self, node: NodeId, repetition: Repetition) {
        self.nodes[node.index()].repetition = repetition;
    }

    /// Sets `capacity`.
    pub fn set_capacity(&mut self, node: NodeId, capacity: u32) {
        self.nodes[node.index()].capacity = capacity;
    }

    /// Sets `ordered`.
    pub fn set_ordered(&mut self, node: NodeId, ordered: bool) {
        self.nodes[node.index()].ordered = ordered;
    }

    /// Sets `latency` and `issue`, which only analysis reads.
    pub fn set_timing(&mut self, node: NodeId, timing: Timing) {
        self.timings.push((node, timing));
    }

    /// A node's signature.
    pub fn signature_of(&self, node: NodeId) -> &'static Signature {
        self.operator_of(node).signature
    }

    /// Each node's signature, in the order of creation.
    pub fn signatures(&self) -> impl Iterator<Item = &'static Signature> {
        self.node_ids().map(|node| self.signature_of(node))
    }

    /// Gives a node other effects, by a signature that differs from its own in nothing else.
    pub fn set_effects(&mut self, node: NodeId, signature: &'static Signature) {
        let mut operator = self.operator_of(node).clone();
        let (effects, own) = (signature.effects, *operator.signature);
        assert_eq!(*signature, Signature { effects, ..own });
        operator.signature = signature;
        self.replace_operator(node, operator);
    }

    pub(crate) fn replace_operator(&mut self, node: NodeId, operator: Operator) {
        self.nodes[node.index()].operator = index(self.operators.len());
        self.operators.push(operator);
    }

    /// Makes a node wait for one more object.
    pub fn add_after(&mut self, node: NodeId, object: ObjectId) {
        let ports = self.ports_of(node);
        let end = ports.inputs.len() + ports.outputs.len() + ports.after.len();
        self.insert_port(node, end, object).after += 1;
    }

    pub(crate) fn add_input(&mut self, node: NodeId, object: ObjectId) {
        let end = self.ports_of(node).inputs.len();
        self.insert_port(node, end, object).inputs += 1;
    }

    fn add_output(&mut self, node: NodeId, object: ObjectId) {
        let ports = self.ports_of(node);
        let end = ports.inputs.len() + ports.outputs.len();
        self.insert_port(node, end, object).outputs += 1;
    }

    /// Moves a node's ports to the end of the list, where there is room for one more.
    fn insert_port(&mut self, node: NodeId, place: usize, object: ObjectId) -> &mut Node {
        let node = &mut self.nodes[node.index()];
        let old = node.all_ports();
        if old.end < self.ports.len() {
            node.first_port = index(self.ports.len());
            self.ports.extend_from_within(old);
        }
        self.ports.insert(node.first_port as usize + place, object);
        node
    }

    /// Offers compiled code for up to 32 `nodes`, best listed in dataflow order. See [`Sweep`](crate::operator::sweep::Sweep).
    ///
    /// # Safety
    /// `objects` lists every input and output of `nodes`. In each turn, `code` calls `step` for each
    /// basic operator among `nodes`, with its index there, its own kernel and the places of its own ports.
    pub unsafe fn fuse(&mut self, nodes: Vec<NodeId>, objects: Vec<ObjectId>, code: Arc<Fused>) {
        self.fusions.push(Fusion {
            nodes,
            objects,
            code,
        });
    }

    /// Lets this program run even if it cannot mean what it seems to. This is for graphs that a
    /// tool makes, such as random ones, and for rewritings of a graph that was checked already.
    pub fn set_lenient(&mut self) {
        self.lenient = true;
    }

    /// Records a fault, to be reported with all others when the graph is checked.
    pub fn fault(&mut self, problem: Problem) {
        self.faults.push(problem);
    }

    /// Ends construction.
    pub fn finish(mut self) -> Arc<Self> {
        self.complete();
        Arc::new(self)
    }

    #[inline(always)]
    fn basic_node(
        &mut self,
        operator: u32,
        signature: &Signature,
        ports: Ports,
        origin: impl Whence,
    ) -> NodeId {
        if signature.optional_inputs == 0 {
            return self.node(operator, ports, origin);
        }
        let origin = origin.intern(self);
        self.node_with_defaults(operator, signature, ports, origin)
    }

    #[inline(always)]
    pub(crate) fn node(&mut self, operator: u32, ports: Ports, origin: impl Whence) -> NodeId {
        let node = Node {
            operator,
            origin: origin.intern(self).0,
            first_port: index(self.ports.len()),
            inputs: index(ports.inputs.len()),
            outputs: index(ports.outputs.len()),
            after: index(ports.after.len()),
            capacity: 1,
            ordered: true,
            repetition: Repetition::Default,
        };
        make_room(&mut self.nodes, 1);
        make_room(&mut self.ports, node.all_ports().len());
        // The lists are too short to be worth a call of `memcpy` each.
        for &object in ports.inputs {
            self.ports.push(object);
        }
        for &object in ports.outputs {
            self.ports.push(object);
        }
        for &object in ports.after {
            self.ports.push(object);
        }
        self.nodes.push(node);
        NodeId(index(self.nodes.len() - 1))
    }

    #[inline]
    fn intern_origin(&mut self, origin: Origin) -> u32 {
        intern(
            &mut self.origins,
            |known| known.same_as(&origin),
            || origin.clone(),
        )
    }

    /// A graph has few types, and one entry for each lets all its objects share what is known of it.
    #[inline(always)]
    pub(crate) fn intern_type(&mut self, ty: ValueType) -> u32 {
        match self.types.last() {
            Some(last)
                if last.id() == ty.id()
                    && std::ptr::eq(last.name(), ty.name())
                    && last.copy >= ty.copy =>
            {
                self.types.len() as u32 - 1
            }
            _ => self.find_type(ty),
        }
    }

    fn find_type(&mut self, ty: ValueType) -> u32 {
        let same = |known: &ValueType| {
            known.id() == ty.id()
                && (std::ptr::eq(known.name(), ty.name()) || known.name() == ty.name())
        };
        let found = self.types.iter().rposition(same).unwrap_or_else(|| {
            self.types.push(ty);
            self.types.len() - 1
        });
        self.types[found].copy |= ty.copy;
        index(found)
    }
}

impl Node {
    #[inline]
    fn all_ports(&self) -> Range<usize> {
        let first = self.first_port as usize;
        first..first + (self.inputs + self.outputs + self.after) as usize
    }
}
