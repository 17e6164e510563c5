//! A graph as a network of queues, in flat arrays.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::Claim;
use super::resources::Claims;
use crate::base::table::Table;
use crate::graph::draft::{Draft, NodeId, ObjectId};
use crate::operator::fold::Runs;
use crate::operator::kernel::Kernel;
use crate::operator::part::Part;
use crate::operator::remote::Remote;
use crate::operator::signature::{Fill, Placement, Signature};
use crate::operator::value::ValueType;

mod ahead;
mod build;
mod cycles;
mod pipeline;
mod regions;

pub(crate) use ahead::MOST_GUESSED;
pub(crate) use pipeline::{Pipeline, Stage};
pub(crate) use regions::{Field, Group, Member, Region, Regions};

pub(crate) struct Plan {
    /// Its place among the program's graphs.
    pub(crate) index: usize,
    pub(crate) draft: Arc<Draft>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) objects: Vec<Object>,
    pub(crate) reads: Vec<Read>,
    pub(crate) writes: Vec<Write>,
    pub(crate) storages: Vec<Storage>,
    pub(crate) loops: Vec<Loop>,
    pub(crate) parameters: Vec<Parameter>,
    /// The nodes in the order in which values flow, without those that a pipeline has absorbed.
    pub(crate) order: Vec<NodeId>,
    /// Indices of `reads`, by object.
    readers: Table<u32>,
    /// Indices of `writes`, by object.
    writers: Table<u32>,
    /// By object, the nodes that may be waiting for a value there to be read.
    watchers: Table<NodeId>,
    /// By object, those that are made from it in place.
    made_in_place: Table<ObjectId>,
    /// By node.
    touches: Table<Touch>,
    claims: Claims,
    regions: OnceLock<Regions>,
}

pub(crate) struct Node {
    pub(crate) signature: &'static Signature,
    pub(crate) body: Body,
    /// Its inputs, then its waits.
    reads: Range<u32>,
    writes: Range<u32>,
    pub(crate) inputs: u32,
    pub(crate) capacity: u32,
    pub(crate) ordered: bool,
    pub(crate) once: bool,
    /// It is remote, but a firing becomes a trip only if it cannot be done at once.
    pub(crate) is_polled: bool,
    /// It is a generator on constants, and retires when it runs out.
    pub(crate) one_set: bool,
    /// It is a sink, writes a result or a resource, or is in a loop, which is abandoned as a whole.
    pub(crate) never_abandoned: bool,
    pub(crate) in_loop: Option<u32>,
    /// The most nodes on a way from a source to it.
    pub(crate) depth: u32,
    pub(crate) freedom: Freedom,
    /// If it is a fold with `combine`.
    pub(crate) runs: Option<Runs>,
}

pub(crate) enum Body {
    Kernel(Arc<dyn Kernel>),
    /// It stands for itself and for nodes after it, whose ports it has taken over.
    Pipeline(Box<Pipeline>),
    /// The index of the callee's plan.
    Call(usize),
    /// A pipeline stands for it.
    Absorbed,
}

/// What a node may do beyond firing as written.
#[derive(Clone, Copy, Default)]
pub(crate) struct Freedom {
    /// One task may do many firings.
    pub(crate) batched: bool,
    /// It is batched, and all its streams come to it in chunks.
    pub(crate) chunked: bool,
    /// Several tasks may be under way.
    pub(crate) parallel: bool,
    /// It may be fired on a copy of inputs that may never come, by a thread that the run does not wait for.
    pub(crate) speculative: bool,
}

pub(crate) struct Object {
    pub(crate) ty: ValueType,
    pub(crate) constant: bool,
    pub(crate) result: bool,
    pub(crate) depth: u32,
    /// Its writer may queue values beyond the depth.
    pub(crate) elastic: bool,
    /// Its writer is so harmless that it may do so even for values that will never be read.
    pub(crate) foreseeable: bool,
    pub(crate) storage: Option<u32>,
    /// A writer reuses it, though it has no one storage: spent values are kept for that writer.
    pub(crate) recycled: bool,
    /// A run makes its own copy of the literal, instead of reading the graph's.
    pub(crate) owns_value: bool,
    /// The readers that do not follow.
    pub(crate) leaders: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Read {
    pub(crate) node: NodeId,
    pub(crate) object: ObjectId,
    /// It looks at the value, which must stay until the firing ends.
    pub(crate) holds: bool,
    /// It takes a value that is not `Copy`.
    pub(crate) moves: bool,
    /// It comes after the object's other readers, because it takes or changes the value.
    pub(crate) follows: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Write {
    pub(crate) node: NodeId,
    pub(crate) object: ObjectId,
    /// In a storage, an in-place port that joins it is `Reuse` with no need to prepare.
    pub(crate) fill: Fill,
    /// The node reads this object too.
    pub(crate) own_input: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Touch {
    pub(crate) storage: u32,
    /// `None` if it only reads.
    pub(crate) writes: Option<Part>,
}

pub(crate) struct Storage {
    pub(crate) first_member: ObjectId,
    pub(crate) shared: bool,
    /// The nodes that touch it, and one more if it is a result.
    pub(crate) users: u32,
}

pub(crate) struct Loop {
    pub(crate) members: Vec<NodeId>,
    /// Reads from outside of what it writes. It is abandoned when all have retired, unless there are none.
    pub(crate) exits: u32,
}

pub(crate) struct Parameter {
    pub(crate) object: ObjectId,
    /// The frame gets a value of its own, instead of reading the caller's.
    pub(crate) owned: bool,
}

impl Plan {
    #[inline]
    pub(crate) fn node(&self, node: NodeId) -> &Node {
        &self.nodes[node.index()]
    }

    #[inline]
    pub(crate) fn object(&self, object: ObjectId) -> &Object {
        &self.objects[object.index()]
    }

    #[inline]
    pub(crate) fn reads_of(&self, node: NodeId) -> &[Read] {
        &self.reads[self.node(node).reads()]
    }

    #[inline]
    pub(crate) fn writes_of(&self, node: NodeId) -> &[Write] {
        &self.writes[self.node(node).writes()]
    }

    /// The indices of an object's reads.
    #[inline]
    pub(crate) fn readers(&self, object: ObjectId) -> impl ExactSizeIterator<Item = usize> + Clone {
        (self.readers.of(object.index()).iter()).map(|&read| read as usize)
    }

    /// The indices of an object's writes.
    #[inline]
    pub(crate) fn writers(&self, object: ObjectId) -> impl ExactSizeIterator<Item = usize> + Clone {
        (self.writers.of(object.index()).iter()).map(|&write| write as usize)
    }

    pub(crate) fn reader_nodes(&self, object: ObjectId) -> impl Iterator<Item = NodeId> {
        self.readers(object).map(|read| self.reads[read].node)
    }

    pub(crate) fn writer_nodes(&self, object: ObjectId) -> impl Iterator<Item = NodeId> {
        self.writers(object).map(|write| self.writes[write].node)
    }

    /// The objects that a node reads, then those that it writes.
    pub(crate) fn objects_of(&self, node: NodeId) -> impl Iterator<Item = ObjectId> + Clone {
        let reads = self.reads_of(node).iter().map(|read| read.object);
        reads.chain(self.writes_of(node).iter().map(|write| write.object))
    }

    /// The indices of a node's reads of objects that are not constants.
    #[inline]
    pub(crate) fn streams_of(&self, node: NodeId) -> impl Iterator<Item = usize> + Clone {
        (self.node(node).reads()).filter(|&read| !self.object(self.reads[read].object).constant)
    }

    #[inline]
    pub(crate) fn watchers(&self, object: ObjectId) -> &[NodeId] {
        self.watchers.of(object.index())
    }

    pub(crate) fn made_in_place(&self, object: ObjectId) -> &[ObjectId] {
        self.made_in_place.of(object.index())
    }

    #[inline]
    pub(crate) fn touches(&self, node: NodeId) -> &[Touch] {
        self.touches.of(node.index())
    }

    #[inline]
    pub(crate) fn claims(&self, node: NodeId) -> &[Claim] {
        &self.claims[self.draft.nodes[node.index()].operator as usize]
    }

    /// Whether other objects have the same storage.
    pub(crate) fn is_shared(&self, object: ObjectId) -> bool {
        (self.object(object).storage).is_some_and(|storage| self.storages[storage as usize].shared)
    }

    /// Worked out on first use, which a graph that is never hot item by item does not make.
    pub(crate) fn regions(&self) -> &Regions {
        self.regions.get_or_init(|| Regions::new(self))
    }
}

impl Node {
    /// Its indices in [`Plan::reads`].
    #[inline]
    pub(crate) fn reads(&self) -> Range<usize> {
        self.reads.start as usize..self.reads.end as usize
    }

    /// Its indices in [`Plan::writes`].
    #[inline]
    pub(crate) fn writes(&self) -> Range<usize> {
        self.writes.start as usize..self.writes.end as usize
    }

    #[inline]
    pub(crate) fn kernel(&self) -> Option<&dyn Kernel> {
        match &self.body {
            Body::Kernel(kernel) => Some(&**kernel),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn remote(&self) -> Option<&dyn Remote> {
        let waits = self.signature.placement == Placement::Blocking;
        self.kernel().filter(|_| waits)?.remote()
    }

    /// Whether its inputs count as read only when a firing ends, since it may keep them.
    #[inline]
    pub(crate) fn peeks(&self) -> bool {
        self.signature.can_keep_inputs() && (self.one_set || !self.freedom.chunked)
    }
}
