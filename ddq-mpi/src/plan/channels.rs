//! Finds the edges that cross between ranks, and how values may flow on each.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use ddq_core::raw::{Access, NodeId, ObjectId, Problem, Survey, is_memo_scope};

use super::away::Away;
use super::place::Homes;
use crate::job::Rank;

/// Carries the values of one object to one rank.
#[derive(Clone, Copy, Hash)]
pub(crate) struct Channel {
    pub object: ObjectId,
    pub from: Rank,
    pub to: Rank,
    pub flow: Flow,
    /// Some reader looks at the values, and does not only wait for them.
    pub has_values: bool,
    /// The loop that it is an edge of.
    pub in_loop: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub(crate) enum Flow {
    /// The object is a constant.
    Once,
    /// The writer gets no further ahead of the readers than in one process.
    Lockstep,
    /// The writer may run ahead, since it would make those firings anyway or is in a loop.
    Buffered,
}

pub(crate) struct Loop {
    pub members: HashSet<NodeId>,
    pub outputs: HashSet<ObjectId>,
    /// The readers outside it, by number. If it has any, it is abandoned when they have retired.
    pub exits: HashSet<usize>,
}

pub(super) struct Edges<'a> {
    pub graph: Survey<'a>,
    pub homes: &'a Homes,
    pub count: Rank,
    pub runs_ahead: Option<&'a [bool]>,
    pub can_travel: &'a dyn Fn(ObjectId) -> bool,
}

/// The readers of an object on one rank.
struct Readers {
    first: NodeId,
    has_values: bool,
    /// The loop that some of them share with a writer, and whether others are outside it.
    in_loop: Option<usize>,
    is_outside: bool,
}

impl Edges<'_> {
    /// The channels, and the loops that they name.
    pub fn channels(
        &self,
        away: &[Arc<Away>],
        faults: &mut Vec<Problem>,
    ) -> (Vec<Channel>, Vec<Loop>) {
        let (graph, loops) = (self.graph, self.graph.loops());
        let mut loop_of = vec![None; self.homes.nodes.len()];
        for (index, members) in loops.iter().enumerate() {
            members
                .iter()
                .for_each(|member| loop_of[member.index()] = Some(index));
        }
        let mut served = BTreeMap::<_, Vec<_>>::new();
        for away in away {
            (away.constants()).for_each(|(object, _)| served.entry(object).or_default().push(away));
        }

        let mut channels = Vec::new();
        for object in graph.objects() {
            let Some(writer) = graph.writers(object).next() else {
                continue;
            };
            let loops: HashSet<_> = graph
                .writers(object)
                .filter_map(|it| loop_of[it.index()])
                .collect();
            let mut ranks = BTreeMap::new();
            let mut add = |rank: Rank, first: NodeId, has_values: bool, in_loop: Option<usize>| {
                let readers = ranks.entry(rank).or_insert(Readers {
                    first,
                    has_values,
                    in_loop,
                    is_outside: false,
                });
                readers.has_values |= has_values;
                readers.is_outside |= in_loop.is_none();
                readers.in_loop = readers.in_loop.or(in_loop);
            };
            for (reader, access) in graph.readers(object) {
                let in_loop = loop_of[reader.index()].filter(|it| loops.contains(it));
                add(
                    self.homes.nodes[reader.index()],
                    reader,
                    access != Access::Wait,
                    in_loop,
                );
            }
            for away in served.get(&object).into_iter().flatten() {
                let node = away.node.expect("only the main graph has such constants");
                let all = away.rank.map_or(0..self.count, |rank| rank..rank + 1);
                all.for_each(|rank| add(rank, node, true, None));
            }
            let owner = self.homes.nodes[writer.index()];
            ranks.remove(&owner);
            // Those that only wait come last, so that no value must pass through them.
            let mut ranks = Vec::from_iter(ranks);
            ranks.sort_by_key(|(_, readers)| !readers.has_values);
            if let Some((rank, readers)) = ranks
                .first()
                .filter(|it| it.1.has_values && !(self.can_travel)(object))
            {
                let uses = |problem: Problem, (node, rank)| {
                    let node = graph.node(node);
                    problem.at(
                        node.origin,
                        format!("`{}` uses it on rank {rank}", node.name),
                    )
                };
                let users = [(writer, owner), (readers.first, *rank)];
                faults.push(users.into_iter().fold(cannot_travel(graph, object), uses));
            }
            // A constant goes down a binary tree, unless it is part of a loop, whose edges end together.
            let is_relayed = graph.is_constant(object) && loops.is_empty();
            channels.extend(
                ranks
                    .iter()
                    .enumerate()
                    .map(|(index, (to, readers))| Channel {
                        object,
                        from: if is_relayed && index >= 2 {
                            ranks[index / 2 - 1].0
                        } else {
                            owner
                        },
                        to: *to,
                        flow: self.flow(object, readers),
                        has_values: readers.has_values,
                        in_loop: readers.in_loop,
                    }),
            );
        }

        let loops = loops.iter().enumerate().map(|(index, members)| {
            let outputs = members
                .iter()
                .flat_map(|&member| graph.node(member).ports.outputs);
            let outputs: HashSet<_> = outputs.copied().collect();
            let readers = outputs
                .iter()
                .flat_map(|&output| graph.readers(output).map(|it| it.0.index()));
            let is_needed = members.iter().any(|&member| graph.is_needed(member));
            let exits = readers.filter(|&it| !is_needed && loop_of[it] != Some(index));
            Loop {
                members: members.iter().copied().collect(),
                exits: exits.collect(),
                outputs,
            }
        });
        (channels, loops.collect())
    }

    fn flow(&self, object: ObjectId, readers: &Readers) -> Flow {
        match self.runs_ahead {
            _ if self.graph.is_constant(object) => Flow::Once,
            Some(may) if may[object.index()] || !readers.is_outside => Flow::Buffered,
            _ => Flow::Lockstep,
        }
    }
}

pub(super) fn cannot_travel(graph: Survey, object: ObjectId) -> Problem {
    if is_memo_scope(graph.draft().type_of(object)) {
        return Problem::new("`memo` calls share one table, so they must all be on one rank").help(
            "give one `rank` to all the calls in the main graph that have `memo` or lead to it",
        );
    }
    let (name, ty) = (
        graph.object_name(object),
        graph.draft().type_of(object).name(),
    );
    Problem::new(format!(
        "`{name}` must travel between ranks, but its type `{ty}` cannot be sent"
    ))
    .at(graph.draft().object_origin(object), "this object")
    .help(format!(
        "register a Rust type with `sendable!({ty})`; give a C type `ser` and `deser`, or `size`"
    ))
}
