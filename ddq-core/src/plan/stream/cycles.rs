//! Finds the queues whose length can decide whether a run finishes.
//!
//! A deadlock is a cycle of waits, for values downstream and for room upstream. So it lies on a
//! cycle of the graph, taken without directions. It also needs a place on that cycle where streams
//! that are out of step meet. Queues near such a place keep the depth that was written, so that a
//! graph deadlocks under every schedule or under none.

use super::Plan;
use crate::base::table::Table;
use crate::base::union_find::UnionFind;
use crate::graph::draft::{NodeId, ObjectId};
use crate::graph::flow::Flow;

pub(super) struct Hazards {
    /// By object, whether it must keep its depth.
    rigid: Vec<bool>,
    /// By object, whether it is a constant that comes whatever its readers are waiting for.
    independent: Vec<bool>,
}

/// The vertices are the nodes and then the objects. The members of a storage are one vertex.
fn vertex(plan: &Plan, object: ObjectId) -> u32 {
    let storage = plan.object(object).storage;
    let object = storage.map_or(object, |it| plan.storages[it as usize].first_member);
    plan.nodes.len() as u32 + object.0
}

/// Whether a writer or a reader of an object can wait for a reader of it.
fn couples(plan: &Plan, object: ObjectId) -> bool {
    let facts = plan.object(object);
    !facts.constant
        || facts.storage.is_some()
        || facts.leaders as usize != plan.readers(object).len()
}

impl Hazards {
    pub(super) fn new(plan: &Plan, flow: &Flow) -> Self {
        let independent = independent_constants(plan);
        let is_own = |node: NodeId, object| {
            plan.node(node).in_loop.is_some() && plan.writer_nodes(object).any(|it| it == node)
        };
        let reads = (plan.reads.iter().map(|read| (read.node, read.object)))
            .filter(|&(node, object)| !is_own(node, object));
        let writes = plan.writes.iter().map(|write| (write.node, write.object));
        let edges: Vec<_> = (reads.chain(writes))
            .filter(|(_, object)| !independent[object.index()])
            .map(|(node, object)| (node.0, vertex(plan, object)))
            .collect();
        let vertices = plan.nodes.len() + plan.objects.len();
        let on_cycle = two_core(vertices, &edges);
        let mut sets = UnionFind::new(vertices);
        for &(a, b) in &edges {
            if on_cycle[a as usize] && on_cycle[b as usize] {
                sets.union(a, b);
            }
        }

        let is_on_cycle = |object: ObjectId| on_cycle[vertex(plan, object) as usize];
        let mut hazardous = vec![false; vertices];
        for id in plan.draft.node_ids().filter(|id| on_cycle[id.index()]) {
            let mut clocks = (plan.reads_of(id).iter())
                .filter(|read| is_on_cycle(read.object) && !is_own(id, read.object))
                .map(|read| flow.clock[read.object.index()]);
            let first = clocks.next();
            let in_loop = plan.node(id).in_loop;
            hazardous[sets.find(id.0) as usize] |= clocks.any(|other| Some(other) != first)
                || in_loop.is_some_and(|index| plan.loops[index as usize].members.len() > 1);
        }
        for object in plan.draft.object_ids().filter(|&it| is_on_cycle(it)) {
            hazardous[sets.find(vertex(plan, object)) as usize] |= plan.object(object).constant
                || plan.is_shared(object)
                || plan.writers(object).len() > 1;
        }
        let rigid = |object| hazardous[sets.find(vertex(plan, object)) as usize];
        Self {
            rigid: plan.draft.object_ids().map(rigid).collect(),
            independent,
        }
    }

    pub(super) fn is_rigid(&self, object: ObjectId) -> bool {
        self.rigid[object.index()]
    }

    pub(super) fn is_independent(&self, object: ObjectId) -> bool {
        self.independent[object.index()]
    }
}

/// Sorts the parts that streams connect by the constants that they need of one another. A constant
/// is independent if its writer's part waits for no part that waits for it.
fn independent_constants(plan: &Plan) -> Vec<bool> {
    let vertices = plan.nodes.len() + plan.objects.len();
    let coupling: Vec<_> = (plan.draft.object_ids().map(|it| couples(plan, it))).collect();
    let mut parts = UnionFind::new(vertices);
    for write in &plan.writes {
        parts.union(write.node.0, vertex(plan, write.object));
    }
    for read in plan.reads.iter().filter(|it| coupling[it.object.index()]) {
        parts.union(read.node.0, vertex(plan, read.object));
    }
    let needs: Vec<_> = (plan.reads.iter().filter(|it| !coupling[it.object.index()]))
        .map(|read| {
            (
                parts.find(vertex(plan, read.object)) as usize,
                parts.find(read.node.0),
            )
        })
        .collect();
    let mut waits = vec![0_u32; vertices];
    needs
        .iter()
        .for_each(|&(_, part)| waits[part as usize] += 1);
    let dependants = Table::group(vertices, needs.into_iter());
    let mut free: Vec<_> = (0..vertices).filter(|&part| waits[part] == 0).collect();
    while let Some(part) = free.pop() {
        for &next in dependants.of(part) {
            waits[next as usize] -= 1;
            free.extend((waits[next as usize] == 0).then_some(next as usize));
        }
    }
    let independent = |object: ObjectId| {
        !coupling[object.index()] && waits[parts.find(vertex(plan, object)) as usize] == 0
    };
    plan.draft.object_ids().map(independent).collect()
}

/// For each vertex, whether it is on a cycle or between two: what is left when leaves are cut off
/// until there are none.
fn two_core(vertices: usize, edges: &[(u32, u32)]) -> Vec<bool> {
    // A vertex with one edge left finds its neighbour as the exclusive or of those that are left.
    let (mut degree, mut neighbours) = (vec![0_u32; vertices], vec![0; vertices]);
    for (from, to) in edges.iter().flat_map(|&(a, b)| [(a, b), (b, a)]) {
        degree[from as usize] += 1;
        neighbours[from as usize] ^= to;
    }
    for mut leaf in 0..vertices {
        while degree[leaf] == 1 {
            let next = neighbours[leaf] as usize;
            degree[leaf] = 0;
            degree[next] -= 1;
            neighbours[next] ^= leaf as u32;
            leaf = next;
        }
    }
    degree.into_iter().map(|degree| degree > 0).collect()
}
