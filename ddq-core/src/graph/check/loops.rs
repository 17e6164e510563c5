//! Finds the loops of a graph, and an order in which values flow forwards.

use super::Checked;
use crate::graph::draft::{NodeId, ObjectId};

pub(crate) struct Loops {
    /// Every node after those that feed it, but for the way back in a loop. A loop's members are adjacent.
    pub(crate) order: Vec<NodeId>,
    of_node: Vec<Option<u32>>,
    pub(crate) members: Vec<Vec<NodeId>>,
}

/// Objects are vertices too, so that many writers and many readers do not multiply.
#[derive(Clone, Copy)]
enum Vertex {
    Node(NodeId),
    Object(ObjectId),
}

impl Loops {
    /// Kosaraju's algorithm, without recursion.
    pub(super) fn new(graph: &Checked) -> Self {
        let nodes = graph.draft.nodes.len();
        let slot = |vertex| match vertex {
            Vertex::Node(node) => node.index(),
            Vertex::Object(object) => nodes + object.index(),
        };
        let mut roots = finishing_order(graph, slot);
        roots.reverse();

        let mut component = vec![usize::MAX; nodes + graph.draft.objects.len()];
        let mut loops = Self {
            order: Vec::new(),
            of_node: vec![None; nodes],
            members: Vec::new(),
        };
        let mut cyclic = vec![false; roots.len()];
        let mut pending = Vec::new();
        for (rank, &root) in roots.iter().enumerate() {
            if component[slot(root)] != usize::MAX {
                continue;
            }
            component[slot(root)] = rank;
            pending.push(root);
            while let Some(vertex) = pending.pop() {
                for before in (0..).map_while(|nth| predecessor(graph, vertex, nth)) {
                    let found = &mut component[slot(before)];
                    cyclic[rank] |= slot(before) == slot(root);
                    if *found == usize::MAX {
                        *found = rank;
                        pending.push(before);
                    }
                }
            }
        }

        let as_node = |vertex| match vertex {
            Vertex::Node(node) => Some(node),
            Vertex::Object(_) => None,
        };
        let mut order: Vec<_> = roots.into_iter().filter_map(as_node).collect();
        order.sort_by_key(|node| component[node.index()]);
        for members in order.chunk_by(|a, b| component[a.index()] == component[b.index()]) {
            if cyclic[component[members[0].index()]] {
                for member in members {
                    loops.of_node[member.index()] = Some(loops.members.len() as u32);
                }
                loops.members.push(members.to_vec());
            }
        }
        loops.order = order;
        loops
    }

    #[inline]
    pub(crate) fn of(&self, node: NodeId) -> Option<usize> {
        self.of_node[node.index()].map(|index| index as usize)
    }
}

/// The vertices in the order in which a depth-first search leaves them. It may enter a loop at an object.
fn finishing_order(graph: &Checked, slot: impl Fn(Vertex) -> usize) -> Vec<Vertex> {
    let draft = &*graph.draft;
    let mut seen = vec![false; draft.nodes.len() + draft.objects.len()];
    let mut finished = Vec::with_capacity(seen.len());
    let mut path = Vec::new();
    for root in draft.node_ids().rev() {
        if !std::mem::replace(&mut seen[root.index()], true) {
            path.push((Vertex::Node(root), 0));
        }
        while let Some((vertex, nth)) = path.last_mut() {
            let (vertex, next) = (*vertex, successor(graph, *vertex, *nth));
            *nth += 1;
            match next {
                Some(next) if std::mem::replace(&mut seen[slot(next)], true) => {}
                Some(next) => path.push((next, 0)),
                None => {
                    path.pop();
                    finished.push(vertex);
                }
            }
        }
    }
    finished
}

fn successor(graph: &Checked, vertex: Vertex, nth: usize) -> Option<Vertex> {
    Some(match vertex {
        Vertex::Node(node) => Vertex::Object(*graph.draft.ports_of(node).outputs.get(nth)?),
        Vertex::Object(object) => Vertex::Node(graph.links.readers(object).get(nth)?.node),
    })
}

fn predecessor(graph: &Checked, vertex: Vertex, nth: usize) -> Option<Vertex> {
    Some(match vertex {
        Vertex::Node(node) => Vertex::Object(graph.draft.ports_of(node).reads().nth(nth)?),
        Vertex::Object(object) => Vertex::Node(graph.links.writers(object).get(nth)?.node),
    })
}
