//! Lays out a checked graph as a [`Plan`].

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::{
    Body, Freedom, Loop, Node, Object, Parameter, Plan, Read, Regions, Storage, Touch, Write,
    ahead, cycles, pipeline,
};
use crate::base::table::Table;
use crate::graph::check::{Checked, Link};
use crate::graph::draft::{self, NodeId, ObjectId};
use crate::graph::flow::Flow;
use crate::graph::rules::Repetition;
use crate::operator::fold::Fold;
use crate::operator::part::Part;
use crate::operator::signature::{Access, Fill, Placement};
use crate::plan::resources::Claims;

impl Plan {
    pub(in crate::plan) fn new(
        graphs: &[Checked],
        index: usize,
        claims: Claims,
        optimize: bool,
    ) -> Self {
        let graph = &graphs[index];
        let (draft, flow) = (&*graph.draft, Flow::new(graph));
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        let mut marks = vec![None; draft.objects.len()];
        let node = |id| {
            let (first_read, first_write) = (reads.len() as u32, writes.len() as u32);
            connect(graph, graphs, id, &mut reads, &mut writes, &mut marks);
            let ports = (
                first_read..reads.len() as u32,
                first_write..writes.len() as u32,
            );
            Node::new(graph, id, ports, &flow)
        };
        let nodes = draft.node_ids().map(node).collect();
        let mut plan = Self {
            index,
            draft: graph.draft.clone(),
            objects: (draft.object_ids().map(|id| Object::new(graph, graphs, id))).collect(),
            readers: Table::default(),
            writers: Table::default(),
            watchers: Table::default(),
            made_in_place: made_in_place(graph, &reads),
            touches: touches(graph, &reads),
            claims,
            parameters: parameters(graph, index == 0),
            storages: Vec::new(),
            loops: (flow.loops.members.iter().zip(&flow.exits))
                .map(|(members, &exits)| Loop {
                    members: members.clone(),
                    exits,
                })
                .collect(),
            order: flow.loops.order.clone(),
            regions: OnceLock::new(),
            nodes,
            reads,
            writes,
        };
        plan.storages = plan.count_storage_users(graph);
        plan.index_ports();
        plan.measure_depths();
        if optimize {
            crate::base::pages::keep_freed_memory();
            let hazards = cycles::Hazards::new(&plan, &flow);
            ahead::allow(&mut plan, graph, &flow, &hazards);
            if pipeline::fuse(&mut plan, &flow, &hazards) {
                plan.index_ports();
            }
        } else {
            plan.regions = Regions::default().into();
        }
        plan
    }

    /// Groups the ports of the nodes in `order` by their objects.
    fn index_ports(&mut self) {
        let count = self.objects.len();
        let nodes = || (self.nodes.iter()).filter(|node| !matches!(node.body, Body::Absorbed));
        let reads = || {
            nodes()
                .flat_map(Node::reads)
                .map(|at| (&self.reads[at], at as u32))
        };
        let writes = || {
            nodes()
                .flat_map(Node::writes)
                .map(|at| (&self.writes[at], at as u32))
        };
        self.readers = Table::group(count, reads().map(|(read, at)| (read.object.index(), at)));
        self.writers = Table::group(
            count,
            writes().map(|(write, at)| (write.object.index(), at)),
        );
        // Those of a shared storage, which can be many, join its waiters instead.
        let followers = reads()
            .filter(|(read, _)| read.follows && !self.is_shared(read.object))
            .map(|(read, _)| (read.object.index(), read.node));
        // Other writers queue for their turn instead.
        let writers = writes()
            .filter(|(write, _)| !self.object(write.object).constant)
            .filter(|(write, _)| write.own_input || self.writers(write.object).len() == 1)
            .map(|(write, _)| (write.object.index(), write.node));
        self.watchers = Table::group(count, followers.chain(writers));
        for object in self.draft.object_ids() {
            let leaders = self.readers(object).filter(|&at| !self.reads[at].follows);
            self.objects[object.index()].leaders = leaders.count() as u32;
        }
    }

    fn count_storage_users(&self, graph: &Checked) -> Vec<Storage> {
        let mut storages: Vec<_> = (graph.storages.members.iter())
            .map(|members| Storage {
                first_member: members[0],
                shared: members.len() > 1,
                users: members.iter().any(|&it| self.object(it).result).into(),
            })
            .collect();
        for touch in self.draft.node_ids().flat_map(|node| self.touches(node)) {
            storages[touch.storage as usize].users += 1;
        }
        storages
    }

    fn measure_depths(&mut self) {
        // By object, the depth of its deepest writer.
        let mut depths = vec![0; self.objects.len()];
        for &id in &self.order {
            let inputs = self.reads_of(id).iter().map(|it| depths[it.object.index()]);
            let depth = 1 + inputs.max().unwrap_or(0);
            for write in self.writes_of(id) {
                depths[write.object.index()] = depth.max(depths[write.object.index()]);
            }
            self.nodes[id.index()].depth = depth;
        }
    }
}

impl Node {
    fn new(
        graph: &Checked,
        id: NodeId,
        (reads, writes): (Range<u32>, Range<u32>),
        flow: &Flow,
    ) -> Self {
        let draft = &*graph.draft;
        let (operator, ports, own) = (
            draft.operator_of(id),
            draft.ports_of(id),
            &draft.nodes[id.index()],
        );
        let signature = operator.signature;
        let is_constant = |object: ObjectId| graph.objects[object.index()].constant;
        let is_sink = (ports.outputs.iter()).all(|&output| graph.links.readers(output).is_empty());
        let once = graph.cadence[id.index()].is_once();
        let overlaps = !(graph.stops_early(id) || signature.can_keep_inputs())
            && ports.outputs.iter().all(|&output| !is_constant(output));
        let (body, runs) = match &operator.body {
            draft::Body::Call(_) => (
                Body::Call(graph.callee(id).expect("a call has a callee")),
                None,
            ),
            draft::Body::Kernel(kernel) => {
                let folds = signature.combines && signature.placement != Placement::Async;
                match (folds && kernel.remote().is_none()).then(|| Fold::new(kernel.clone())) {
                    Some(Some(fold)) => {
                        let runs = fold.runs;
                        (Body::Kernel(Arc::new(fold)), Some(runs))
                    }
                    _ => (Body::Kernel(kernel.clone()), None),
                }
            }
        };
        let is_polled =
            matches!(&body, Body::Kernel(it) if it.remote().is_some_and(|it| it.is_polled()));
        Self {
            signature,
            body,
            is_polled,
            reads,
            writes,
            inputs: ports.inputs.len() as u32,
            capacity: if overlaps { own.capacity } else { 1 },
            ordered: own.ordered,
            once,
            one_set: signature.generator
                && own.repetition != Repetition::Repeat
                && ports.reads().all(is_constant),
            never_abandoned: is_sink || graph.is_needed(id) || flow.loops.of(id).is_some(),
            in_loop: flow.loops.of(id).map(|index| index as u32),
            depth: 0,
            freedom: Freedom::default(),
            runs,
        }
    }
}

impl Object {
    fn new(graph: &Checked, graphs: &[Checked], id: ObjectId) -> Self {
        let (draft, facts) = (&*graph.draft, graph.objects[id.index()]);
        let (ty, storage) = (*draft.type_of(id), graph.storages.of(id));
        let reuses =
            |link: &Link| graph.signature(link.node).fill(link.port()) == Some(Fill::Reuse);
        Self {
            ty,
            constant: facts.constant,
            result: facts.result,
            depth: draft.objects[id.index()].depth,
            elastic: false,
            foreseeable: false,
            storage: storage.map(|storage| storage as u32),
            recycled: storage.is_none() && graph.links.writers(id).iter().any(reuses),
            owns_value: draft.value_of(id).is_some()
                && (graph.changes(id) || (!ty.copy && graph.takers(id, graphs).next().is_some())),
            leaders: 0,
        }
    }
}

/// Appends a node's reads and writes. `marks` is scratch, by object.
fn connect(
    graph: &Checked,
    graphs: &[Checked],
    node: NodeId,
    reads: &mut Vec<Read>,
    writes: &mut Vec<Write>,
    marks: &mut [Option<NodeId>],
) {
    let (ports, signature, storages) = (
        graph.draft.ports_of(node),
        graph.signature(node),
        &graph.storages,
    );
    let first_read = reads.len();
    for (port, object) in ports.reads().enumerate() {
        let link = Link::new(node, port);
        let moves = !graph.draft.type_of(object).copy && graph.takes(link, object, graphs);
        marks[object.index()] = Some(node);
        reads.push(Read {
            node,
            object,
            holds: graph.access(link, graphs) != Access::Wait,
            moves,
            follows: moves || storages.is_changed_by(node, object),
        });
    }
    // A node's reads of one object happen together, so none may wait for another.
    let own = &mut reads[first_read..];
    if own.len() > 1 && own.iter().any(|read| read.moves) {
        let moved: HashSet<_> = (own.iter().filter(|read| read.moves))
            .map(|read| read.object)
            .collect();
        (own.iter_mut()).for_each(|read| read.follows |= moved.contains(&read.object));
    }
    for (port, &object) in ports.outputs.iter().enumerate() {
        let mut inputs = ports.inputs.iter().enumerate().take(signature.inputs.len());
        let joined = inputs.any(|(at, &input)| {
            signature.access(at) == Some(Access::InPlace(port)) && storages.joins(input, object)
        });
        writes.push(Write {
            node,
            object,
            fill: if joined {
                Fill::Reuse
            } else {
                signature.fill(port).unwrap_or(Fill::Fresh)
            },
            own_input: marks[object.index()] == Some(node),
        });
    }
}

fn made_in_place(graph: &Checked, reads: &[Read]) -> Table<ObjectId> {
    let pairs = reads.iter().filter(|read| read.follows).flat_map(|read| {
        let outputs = graph.storages.outputs_joined(read.node, read.object);
        outputs.map(|(_, output)| (read.object.index(), output))
    });
    Table::group(graph.objects.len(), pairs)
}

fn touches(graph: &Checked, reads: &[Read]) -> Table<Touch> {
    let touch = |node: NodeId, storage: usize, writes| {
        let storage = storage as u32;
        (node.index(), Touch { storage, writes })
    };
    let reads = reads.iter().filter(|read| read.holds).filter_map(|read| {
        let writes = read.moves.then_some(Part::WHOLE);
        Some(touch(read.node, graph.storages.of(read.object)?, writes))
    });
    let mut touches: Vec<_> = reads.collect();
    for (storage, members) in graph.storages.members.iter().enumerate() {
        for link in members
            .iter()
            .flat_map(|&member| graph.links.writers(member))
        {
            let part = graph.part_written(link.node, link.port());
            touches.push(touch(link.node, storage, Some(part)));
        }
    }
    // Of a node's touches of one storage, the widest counts.
    touches.sort_unstable_by_key(|&(node, Touch { storage, writes })| {
        (node, storage, writes != Some(Part::WHOLE), writes.is_none())
    });
    touches.dedup_by_key(|(node, touch)| (*node, touch.storage));
    Table::group(graph.cadence.len(), touches.into_iter())
}

fn parameters(graph: &Checked, is_root: bool) -> Vec<Parameter> {
    (graph.draft.parameters.iter().zip(&graph.passing))
        .map(|(parameter, &passing)| Parameter {
            object: parameter.object,
            owned: passing == Access::Take
                || (is_root && !parameter.borrowed)
                || graph.changes(parameter.object),
        })
        .collect()
}
