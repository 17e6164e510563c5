//! Joins neighbouring pure stages into pipelines.
//!
//! One worker takes a few items through all the stages of a pipeline while they are in its cache,
//! and what passes between the stages never enters a queue. A pipeline is one node to the scheduler.

use std::collections::HashMap;
use std::sync::Arc;

use super::cycles::Hazards;
use super::{Body, Plan, Read, Write};
use crate::graph::draft::{NodeId, ObjectId};
use crate::graph::flow::Flow;
use crate::operator::kernel::Kernel;
use crate::operator::signature::Fill;

/// How many items go through the stages together. Plain values make the loops long, and still fit
/// the first cache. Values that own memory are freed while the allocator has them at hand.
const PLAIN_WIDTH: usize = 256;
const OWNING_WIDTH: usize = 6;

/// Each stage has its own copy of the loop, so a longer pipeline would gain nothing.
const MOST_STAGES: usize = 64;

pub(crate) struct Pipeline {
    /// If it starts with a generator, that is the first, and only the others read what it writes.
    pub(crate) stages: Vec<Stage>,
    /// The node's inputs, then its outputs, and then the objects that only the stages see.
    pub(crate) columns: Vec<ObjectId>,
    pub(crate) width: usize,
}

pub(crate) struct Stage {
    pub(crate) node: NodeId,
    pub(crate) kernel: Arc<dyn Kernel>,
    pub(crate) inputs: Vec<Port>,
    pub(crate) outputs: Vec<Port>,
}

#[derive(Clone, Copy)]
pub(crate) struct Port {
    pub(crate) column: usize,
    /// An input is taken. An output has its value even if the firing fails.
    pub(crate) moves: bool,
}

/// A pipeline that may still grow.
struct Growing {
    members: Vec<NodeId>,
    /// How many stages that may be costly follow one another in it.
    length: u32,
}

struct Fuser<'a> {
    plan: &'a Plan,
    pipelines: Vec<Growing>,
    /// By node: its pipeline, and that one's length up to here.
    places: Vec<Option<(usize, u32)>>,
}

/// Returns whether it has made any.
pub(super) fn fuse(plan: &mut Plan, flow: &Flow, hazards: &Hazards) -> bool {
    let mut fuser = Fuser {
        plan,
        pipelines: Vec::new(),
        places: vec![None; plan.nodes.len()],
    };
    for &id in &plan.order {
        if is_stage(plan, flow, hazards, id) && !fuser.extend(id) {
            fuser.places[id.index()] = Some((fuser.pipelines.len(), 1));
            fuser.pipelines.push(Growing {
                members: vec![id],
                length: 1,
            });
        }
    }
    let lists: Vec<_> = (0..fuser.pipelines.len())
        .map(|index| fuser.finished(index).to_vec())
        .filter(|members| members.len() > 1)
        .collect();
    lists.iter().for_each(|members| install(plan, members));
    let nodes = &plan.nodes;
    (plan.order).retain(|id| !matches!(nodes[id.index()].body, Body::Absorbed));
    !lists.is_empty()
}

fn is_stage(plan: &Plan, flow: &Flow, hazards: &Hazards, id: NodeId) -> bool {
    let node = plan.node(id);
    let clock = |write: &Write| flow.clock[write.object.index()];
    let writes = plan.writes_of(id);
    (node.freedom.parallel && node.freedom.chunked && node.ordered && node.runs.is_none())
        && node.signature.placement == crate::operator::signature::Placement::Pool
        && flow.in_step[id.index()]
        && plan.streams_of(id).next().is_some()
        && node.reads().len() == node.inputs as usize
        && (plan.reads_of(id).iter()).all(|read| {
            read.holds
                && (!plan.object(read.object).constant || hazards.is_independent(read.object))
        })
        && (!node.signature.generator || writes.iter().all(|it| clock(it) == clock(&writes[0])))
}

impl Fuser<'_> {
    fn is_in(&self, node: NodeId, pipeline: usize) -> bool {
        self.places[node.index()].is_some_and(|(index, _)| index == pipeline)
    }

    fn place_of_writer(&self, object: ObjectId) -> Option<(usize, u32)> {
        self.places[self.plan.writer_nodes(object).next()?.index()]
    }

    /// Adds a node to the pipeline that feeds it, if it can.
    fn extend(&mut self, id: NodeId) -> bool {
        let (plan, signature) = (self.plan, self.plan.node(id).signature);
        let streams = || plan.streams_of(id).map(|read| &plan.reads[read]);
        let Some((index, before)) =
            (streams().filter_map(|it| self.place_of_writer(it.object))).max()
        else {
            return false;
        };
        let pipeline = &self.pipelines[index];
        let head = pipeline.members[0];
        let expands = plan.node(head).signature.generator;
        let is_at_hand = |read: &Read| {
            let is_input = || (plan.reads_of(head).iter()).any(|it| it.object == read.object);
            let is_inside = (self.place_of_writer(read.object)).is_some_and(|it| it.0 == index);
            let is_last =
                || (plan.reader_nodes(read.object)).all(|it| it == id || self.is_in(it, index));
            (is_inside || (!expands && is_input()))
                && (!read.moves || (!plan.object(read.object).result && is_last()))
        };
        // Stages side by side could work on one item at once, which matters if there are few items.
        let costs_no_overlap = before == pipeline.length || signature.foldable || expands;
        if signature.generator
            || pipeline.members.len() == MOST_STAGES
            || !(costs_no_overlap && streams().all(is_at_hand))
        {
            return false;
        }
        let length = before + u32::from(!signature.foldable);
        self.places[id.index()] = Some((index, length));
        let pipeline = &mut self.pipelines[index];
        pipeline.members.push(id);
        pipeline.length = pipeline.length.max(length);
        true
    }

    /// A pipeline's members. It loses its generator if others see what that writes.
    fn finished(&self, index: usize) -> &[NodeId] {
        let (plan, members) = (self.plan, &self.pipelines[index].members);
        let is_private = |write: &Write| {
            !plan.object(write.object).result
                && (plan.reader_nodes(write.object)).all(|it| self.is_in(it, index))
        };
        let keeps_head = !plan.node(members[0]).signature.generator
            || plan.writes_of(members[0]).iter().all(is_private);
        &members[usize::from(!keeps_head)..]
    }
}

/// Makes the first of `members` stand for all of them.
fn install(plan: &mut Plan, members: &[NodeId]) {
    let head = members[0];
    let written = || members.iter().flat_map(|&id| plan.writes_of(id));
    let is_seen = |write: &&Write| {
        plan.object(write.object).result
            || (plan.reader_nodes(write.object)).any(|it| !members.contains(&it))
    };
    let mut reads: Vec<Read> = Vec::new();
    for read in members.iter().flat_map(|&id| plan.reads_of(id)) {
        if let Some(known) = reads.iter_mut().find(|it| it.object == read.object) {
            known.moves |= read.moves;
            known.follows |= read.follows;
        } else if written().all(|write| write.object != read.object) {
            reads.push(Read {
                node: head,
                ..*read
            });
        }
    }
    let fresh = |write: &Write| Write {
        node: head,
        fill: Fill::Fresh,
        ..*write
    };
    let writes: Vec<_> = written().filter(is_seen).map(fresh).collect();
    let columns: Vec<_> = (reads.iter().map(|read| read.object))
        .chain(writes.iter().map(|write| write.object))
        .chain(written().filter(|it| !is_seen(it)).map(|it| it.object))
        .collect();
    let numbers: HashMap<_, _> = columns.iter().copied().zip(0..).collect();
    let port = |object, moves| Port {
        column: numbers[&object],
        moves,
    };
    let stage = |&node: &NodeId| {
        let Body::Kernel(kernel) = &plan.node(node).body else {
            unreachable!("a stage is a basic operator")
        };
        let outputs = plan.writes_of(node).iter();
        Stage {
            node,
            kernel: kernel.clone(),
            inputs: (plan
                .reads_of(node)
                .iter()
                .map(|it| port(it.object, it.moves)))
            .collect(),
            outputs: (outputs.map(|it| port(it.object, it.fill == Fill::InPlace))).collect(),
        }
    };
    let private = || (columns[reads.len() + writes.len()..].iter()).map(|&it| &plan.object(it).ty);
    let widest = private().map(|ty| ty.stride()).max().unwrap_or(1);
    let pipeline = Pipeline {
        stages: members.iter().map(stage).collect(),
        width: match private().any(|ty| ty.drop.is_some()) {
            true => OWNING_WIDTH,
            false => (PLAIN_WIDTH * 32 / widest).clamp(1, PLAIN_WIDTH),
        },
        columns,
    };

    let never_abandoned = members.iter().any(|&id| plan.node(id).never_abandoned);
    let depth = members.iter().map(|&id| plan.node(id).depth).max();
    (members.iter()).for_each(|id| plan.nodes[id.index()].body = Body::Absorbed);
    let node = &mut plan.nodes[head.index()];
    node.body = Body::Pipeline(pipeline.into());
    node.reads = plan.reads.len() as u32..(plan.reads.len() + reads.len()) as u32;
    node.writes = plan.writes.len() as u32..(plan.writes.len() + writes.len()) as u32;
    (node.inputs, node.depth) = (reads.len() as u32, depth.unwrap_or(0));
    (node.never_abandoned, node.freedom.speculative) = (never_abandoned, false);
    plan.reads.extend(reads);
    plan.writes.extend(writes);
}
