//! Lays out a checked graph as a [`Plan`].

use std::collections::HashSet;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;

use super::{
    Ahead, Body, Loop, Node, Object, Parameter, Plan, Plans, Read, Regions, Resources, Storage,
    Touch, Write, ahead,
};
use crate::base::table::Table;
use crate::graph::check::{Checked, Link, Loops};
use crate::graph::draft::{self, NodeId, ObjectId};
use crate::graph::part::Part;
use crate::graph::rules::Repetition;
use crate::operator::signature::{Access, Fill};

impl Plans {
    pub(crate) fn new(checked: &[Checked], optimize: bool) -> Self {
        let mut resources = Resources::default();
        let graphs: Vec<_> = (0..checked.len())
            .map(|index| Plan::new(checked, index, optimize, &mut resources))
            .collect();
        let mut nodes = graphs.iter().flat_map(|plan| &plan.nodes);
        Self {
            blocks: nodes.any(|node| node.signature.placement.waits()),
            graphs,
            resources,
        }
    }
}

impl Plan {
    /// The plan of one graph on its own, for looking at.
    pub(crate) fn as_written(graphs: &[Checked], index: usize) -> Self {
        Self::new(graphs, index, false, &mut Resources::default())
    }

    fn new(graphs: &[Checked], index: usize, optimize: bool, resources: &mut Resources) -> Self {
        let graph = &graphs[index];
        let draft = &*graph.draft;
        let loops = Loops::new(graph);
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        let mut marks = vec![None; draft.objects.len()];
        let nodes: Vec<_> = (draft.node_ids())
            .map(|id| {
                let (first_read, first_write) = (reads.len() as u32, writes.len() as u32);
                connect(graph, graphs, id, &mut reads, &mut writes, &mut marks);
                let ports = (
                    first_read..reads.len() as u32,
                    first_write..writes.len() as u32,
                );
                Node::new(graph, id, ports, &loops)
            })
            .collect();

        let count = draft.objects.len();
        let mut plan = Self {
            draft: graph.draft.clone(),
            objects: draft
                .object_ids()
                .map(|id| Object::new(graph, graphs, id))
                .collect(),
            readers: Table::group(
                count,
                (reads.iter().zip(0..)).map(|(read, at)| (read.object.index(), at)),
            ),
            writers: Table::group(
                count,
                (writes.iter().zip(0..)).map(|(write, at)| (write.object.index(), at)),
            ),
            watchers: watchers(graph, &reads, &writes),
            made_in_place: made_in_place(graph, &reads),
            touches: touches(graph, &reads),
            claims: resources.claims(draft),
            parameters: parameters(graph, index == 0),
            storages: Vec::new(),
            loops: Vec::new(),
            order: Vec::new(),
            tentative: Vec::new(),
            guesses: false,
            regions: if optimize {
                OnceLock::new()
            } else {
                Regions::default().into()
            },
            nodes,
            reads,
            writes,
        };
        for read in plan.reads.iter().filter(|read| !read.follows) {
            plan.objects[read.object.index()].leaders += 1;
        }
        plan.storages = plan.count_storage_users(graph);
        plan.loops = (loops.members.into_iter())
            .map(|members| plan.count_exits(graph, members))
            .collect();
        plan.order = loops.order;
        plan.rank_by_height();
        if optimize {
            ahead::allow(&mut plan, graph);
            ahead::fit_trips(&mut plan);
        }
        plan
    }

    fn count_storage_users(&self, graph: &Checked) -> Vec<Storage> {
        let mut storages: Vec<_> = (graph.storages.members.iter())
            .map(|members| Storage {
                first_member: members[0],
                shared: members.len() > 1,
                users: members
                    .iter()
                    .any(|member| self.object(*member).result)
                    .into(),
            })
            .collect();
        for touch in self.draft.node_ids().flat_map(|node| self.touches(node)) {
            storages[touch.storage as usize].users += 1;
        }
        storages
    }

    fn count_exits(&self, graph: &Checked, members: Vec<NodeId>) -> Loop {
        let mut outputs: Vec<_> = (members.iter().flat_map(|&member| self.writes_of(member)))
            .map(|write| write.object)
            .collect();
        outputs.sort_unstable();
        outputs.dedup();
        let reads: usize = outputs.iter().map(|&it| self.readers(it).len()).sum();
        let own_reads = (members.iter().flat_map(|&member| self.reads_of(member)))
            .filter(|read| outputs.binary_search(&read.object).is_ok());
        let exits = (reads - own_reads.count()) as u32;
        let needed = members.iter().any(|&member| is_needed(graph, member));
        Loop {
            members,
            exits: if needed { 0 } else { exits },
        }
    }

    fn rank_by_height(&mut self) {
        // By object, the height of its highest reader.
        let mut above = vec![0; self.objects.len()];
        for &id in self.order.iter().rev() {
            if self.node(id).once {
                let outputs = self.writes_of(id).iter();
                let height = 1 + outputs
                    .map(|write| above[write.object.index()])
                    .max()
                    .unwrap_or(0);
                for read in self.reads_of(id) {
                    above[read.object.index()] = height.max(above[read.object.index()]);
                }
                self.nodes[id.index()].height = height;
            }
        }
    }
}

/// Whether a node does something that no retired reader makes pointless.
fn is_needed(graph: &Checked, node: NodeId) -> bool {
    let outputs = graph.draft.ports_of(node).outputs;
    outputs
        .iter()
        .any(|output| graph.objects[output.index()].result)
        || graph.conduct(node).writes_resource
}

impl Node {
    fn new(
        graph: &Checked,
        id: NodeId,
        (reads, writes): (Range<u32>, Range<u32>),
        loops: &Loops,
    ) -> Self {
        let draft = &*graph.draft;
        let (operator, ports, own) = (
            draft.operator_of(id),
            draft.ports_of(id),
            &draft.nodes[id.index()],
        );
        let is_constant = |object: ObjectId| graph.objects[object.index()].constant;
        let is_sink = ports
            .outputs
            .iter()
            .all(|&output| graph.links.readers(output).is_empty());
        let once = graph.cadence[id.index()].is_once();
        let overlaps = !once
            && !operator.signature.can_finish
            && !ports.outputs.iter().any(|&output| is_constant(output));
        Self {
            signature: operator.signature,
            body: match (&operator.body, graph.callee(id)) {
                (draft::Body::Kernel(kernel), _) => Body::Kernel(kernel.clone()),
                (draft::Body::Call(_), callee) => Body::Call(callee.expect("a call has a callee")),
            },
            reads,
            writes,
            inputs: ports.inputs.len() as u32,
            capacity: if overlaps && !operator.signature.can_keep_inputs() {
                own.capacity
            } else {
                1
            },
            once,
            one_set: operator.signature.generator
                && own.repetition != Repetition::Repeat
                && ports.reads().all(is_constant),
            never_abandoned: is_sink || is_needed(graph, id) || loops.of(id).is_some(),
            in_loop: loops.of(id).map(|index| index as u32),
            ahead: Ahead::default(),
            guessable: false,
            height: 0,
            cost: AtomicU32::new(0),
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

fn watchers(graph: &Checked, reads: &[Read], writes: &[Write]) -> Table<NodeId> {
    // Those of a shared storage, which can be many, join its waiters instead.
    let followers = reads
        .iter()
        .filter(|read| read.follows && !graph.storages.is_shared(read.object))
        .map(|read| (read.object.index(), read.node));
    // Other writers queue for their turn instead.
    let writers = writes.iter().filter(|write| {
        !graph.objects[write.object.index()].constant
            && (write.own_input || graph.links.writers(write.object).len() == 1)
    });
    Table::group(
        graph.objects.len(),
        followers.chain(writers.map(|write| (write.object.index(), write.node))),
    )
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
