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
        let sets = bridgeless_parts(vertices, &edges);
        let set_of = |object| sets[vertex(plan, object) as usize] as usize;
        let mut sizes = vec![0_u32; vertices];
        sets.iter().for_each(|&set| sizes[set as usize] += 1);

        let mut hazardous = vec![false; vertices];
        for id in plan.draft.node_ids() {
            let set = sets[id.index()] as usize;
            let mut clocks = (plan.reads_of(id).iter())
                .filter(|read| set_of(read.object) == set && !is_own(id, read.object))
                .map(|read| flow.clock[read.object.index()]);
            let first = clocks.next();
            let in_loop = plan.node(id).in_loop;
            hazardous[set] |= clocks.any(|other| Some(other) != first)
                || in_loop.is_some_and(|index| plan.loops[index as usize].members.len() > 1);
        }
        for object in plan.draft.object_ids() {
            hazardous[set_of(object)] |= plan.object(object).constant
                || plan.is_shared(object)
                || plan.writers(object).len() > 1;
        }
        let rigid = |object| hazardous[set_of(object)] && sizes[set_of(object)] > 1;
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

/// For each vertex, one that stands for all that cycles join it to.
fn bridgeless_parts(vertices: usize, edges: &[(u32, u32)]) -> Vec<u32> {
    let ends = (edges.iter().zip(0_u32..))
        .flat_map(|(&(a, b), edge)| [(a as usize, (b, edge)), (b as usize, (a, edge))]);
    let neighbours = Table::group(vertices, ends);
    // A spanning forest. Each other edge closes a cycle, whose vertices then point towards its top.
    let (mut parents, mut depths) = (vec![0; vertices], vec![0_u32; vertices]);
    let (mut in_forest, mut open) = (vec![false; edges.len()], Vec::new());
    for root in 0..vertices {
        open.extend((depths[root] == 0).then_some(root));
        depths[root] = depths[root].max(1);
        while let Some(from) = open.pop() {
            for &(to, edge) in neighbours.of(from) {
                if depths[to as usize] == 0 {
                    (parents[to as usize], depths[to as usize]) = (from as u32, depths[from] + 1);
                    in_forest[edge as usize] = true;
                    open.push(to as usize);
                }
            }
        }
    }
    let mut above: Vec<_> = (0..vertices as u32).collect();
    let top = |above: &mut [u32], mut at: u32| {
        while above[at as usize] != at {
            above[at as usize] = above[above[at as usize] as usize];
            at = above[at as usize];
        }
        at
    };
    for (&(a, b), _) in edges
        .iter()
        .zip(in_forest)
        .filter(|(_, in_forest)| !in_forest)
    {
        let mut ends = [a, b].map(|end| top(&mut above, end));
        while ends[0] != ends[1] {
            let lower = usize::from(depths[ends[1] as usize] > depths[ends[0] as usize]);
            above[ends[lower] as usize] = parents[ends[lower] as usize];
            ends[lower] = top(&mut above, ends[lower]);
        }
    }
    (0..vertices as u32).map(|at| top(&mut above, at)).collect()
}

#[test]
fn a_path_between_two_cycles_is_on_neither() {
    let edges = [
        (0, 1),
        (1, 2),
        (2, 0),
        (2, 3),
        (3, 4),
        (4, 5),
        (5, 4),
        (5, 6),
    ];
    assert_eq!(bridgeless_parts(8, &edges), [0, 0, 0, 3, 4, 4, 6, 7]);
}
