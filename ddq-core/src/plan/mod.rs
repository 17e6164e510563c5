//! A checked graph laid out in flat arrays for the scheduler.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, OnceLock};

use crate::base::table::Table;
use crate::graph::draft::{Draft, NodeId, ObjectId};
use crate::graph::part::Part;
use crate::operator::kernel::Kernel;
use crate::operator::signature::{Fill, Signature};
use crate::operator::value::ValueType;

mod ahead;
mod build;
mod claims;
mod regions;

pub(crate) use claims::{Claim, Resources};
pub(crate) use regions::{Chunk, Field, Region, Regions};

/// The plans of a graph, which comes first, and of all that it calls.
pub(crate) struct Plans {
    pub(crate) graphs: Vec<Plan>,
    pub(crate) resources: Resources,
    /// Whether some operator runs outside the pool.
    pub(crate) blocks: bool,
}

pub(crate) struct Plan {
    pub(crate) draft: Arc<Draft>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) objects: Vec<Object>,
    pub(crate) reads: Vec<Read>,
    pub(crate) writes: Vec<Write>,
    pub(crate) storages: Vec<Storage>,
    pub(crate) loops: Vec<Loop>,
    pub(crate) parameters: Vec<Parameter>,
    /// The nodes in the order in which values flow.
    pub(crate) order: Vec<NodeId>,
    /// Those that run ahead tentatively, in the same order.
    pub(crate) tentative: Vec<NodeId>,
    /// Whether some node may be fired on a guess.
    pub(crate) guesses: bool,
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
    /// By node.
    claims: Table<Claim>,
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
    pub(crate) once: bool,
    /// It is a generator on constants, and retires when it runs out.
    pub(crate) one_set: bool,
    /// It is a sink, writes a result or a resource, or is in a loop, which is abandoned as a whole.
    pub(crate) never_abandoned: bool,
    pub(crate) in_loop: Option<u32>,
    pub(crate) ahead: Ahead,
    /// It may be fired on a guess.
    pub(crate) guessable: bool,
    /// The most operators that must fire one after another from here on, if it fires once.
    pub(crate) height: u32,
    /// What a firing took lately, in nanoseconds, or 0. All runs share it.
    pub(crate) cost: AtomicU32,
}

pub(crate) enum Body {
    Kernel(Arc<dyn Kernel>),
    /// The index of the callee's plan.
    Call(usize),
}

/// How far a node may run ahead of its readers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Ahead {
    /// Its outputs may queue beyond their depth. The rest needs this.
    pub(crate) queued: bool,
    /// One task may do many firings.
    pub(crate) batched: bool,
    /// Its streams carry only `Copy` values.
    pub(crate) light: bool,
    /// Several tasks may be under way.
    pub(crate) renamed: bool,
    /// Some of its firings may turn out not to be needed.
    pub(crate) tentative: bool,
}

pub(crate) struct Object {
    pub(crate) ty: ValueType,
    pub(crate) constant: bool,
    pub(crate) result: bool,
    pub(crate) depth: u32,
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

    #[inline]
    pub(crate) fn readers(&self, object: ObjectId) -> &[u32] {
        self.readers.of(object.index())
    }

    #[inline]
    pub(crate) fn writers(&self, object: ObjectId) -> &[u32] {
        self.writers.of(object.index())
    }

    pub(crate) fn reader_nodes(&self, object: ObjectId) -> impl Iterator<Item = NodeId> {
        self.readers(object)
            .iter()
            .map(|&read| self.reads[read as usize].node)
    }

    pub(crate) fn writer_nodes(&self, object: ObjectId) -> impl Iterator<Item = NodeId> {
        self.writers(object)
            .iter()
            .map(|&write| self.writes[write as usize].node)
    }

    /// The objects that a node reads, then those that it writes.
    pub(crate) fn objects_of(&self, node: NodeId) -> impl Iterator<Item = ObjectId> {
        let reads = self.reads_of(node).iter().map(|read| read.object);
        reads.chain(self.writes_of(node).iter().map(|write| write.object))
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
        self.claims.of(node.index())
    }

    /// Worked out on first use, which a graph without a hot stream never makes.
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

    pub(crate) fn remote(&self) -> Option<&dyn crate::engine::Remote> {
        self.kernel()?.remote()
    }

    #[inline]
    pub(crate) fn kernel(&self) -> Option<&dyn Kernel> {
        match &self.body {
            Body::Kernel(kernel) => Some(&**kernel),
            Body::Call(_) => None,
        }
    }
}
