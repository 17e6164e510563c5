//! Decides which rank each operator is meant for, and which rank schedules it.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use ddq_core::raw::{
    Access, Effect, EffectKind, NodeId, Placement, Problem, Runs, Survey, Surveyed, Target,
    UnionFind, is_memo_scope,
};

use crate::job::Rank;

/// By graph and node, the rank that is set. With `scatter`, operators that have none get one by chance.
pub(super) fn ranks(
    graphs: &[Survey],
    count: Rank,
    scatter: Option<u64>,
    faults: &mut Vec<Problem>,
) -> Vec<Vec<Option<Rank>>> {
    let of_graph = |(index, graph): (usize, &Survey)| {
        let mut ranks = vec![None; graph.nodes().count()];
        for &(node, rank) in graph.ranks() {
            ranks[node.index()].get_or_insert(rank);
        }
        for (node, rank) in graph.nodes().zip(&mut ranks) {
            match *rank {
                Some(rank) if rank >= count => faults.push(no_such_rank(&node, rank, count)),
                Some(_) => {}
                None => *rank = scatter.and_then(|seed| by_chance(seed, index, &node, count)),
            }
        }
        // The table of `memo` calls is made where they are.
        let is_table = |&it: &_| graph.is_main() && is_memo_scope(graph.draft().type_of(it));
        for table in graph.objects().filter(is_table) {
            let rank = graph.readers(table).find_map(|it| ranks[it.0.index()]);
            graph.writers(table).for_each(|it| ranks[it.index()] = rank);
        }
        ranks
    };
    graphs.iter().enumerate().map(of_graph).collect()
}

/// What an operator has in it, or in anything that it calls.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Needs {
    /// Some operator has a rank, or must fire on the thread that started the run.
    is_placed: bool,
    /// Each with whether it keeps out those on other ranks.
    resources: BTreeSet<(&'static str, bool)>,
}

impl Needs {
    /// Whether a run of its own would do for it.
    pub fn is_none(&self) -> bool {
        *self == Self::default()
    }

    fn of(node: &Surveyed, graphs: &[Self]) -> Self {
        let resource = |effect: &Effect| match effect.target {
            // Each process has its own standard output, so that is not shared.
            Target::Resource { name: "stdout", .. } => Some(("stdout", false)),
            Target::Resource { name, users } => {
                Some((name, users.is_some() || effect.kind != EffectKind::Read))
            }
            _ => None,
        };
        match node.runs {
            Runs::Call(callee) => graphs[callee].clone(),
            Runs::Kernel(_) => Self {
                is_placed: node.signature.placement == Placement::Home,
                resources: node
                    .signature
                    .effects
                    .list
                    .iter()
                    .filter_map(resource)
                    .collect(),
            },
        }
    }

    /// Graphs may call one another, so needs rise until nothing changes.
    pub fn of_graphs(graphs: &[Survey], ranks: &[Vec<Option<Rank>>]) -> Vec<Self> {
        let (mut all, mut changed) = (vec![Self::default(); graphs.len()], true);
        while std::mem::take(&mut changed) {
            for index in (0..graphs.len()).rev() {
                let mut needs = all[index].clone();
                for (node, rank) in graphs[index].nodes().zip(&ranks[index]) {
                    let own = Self::of(&node, &all);
                    needs.is_placed |= own.is_placed || rank.is_some();
                    needs.resources.extend(own.resources);
                }
                changed |= needs != all[index];
                all[index] = needs;
            }
        }
        all
    }
}

/// Who schedules what, in the main graph.
pub(crate) struct Homes {
    /// By node.
    pub nodes: Vec<Rank>,
    /// By object, the rank that has its writers. One that is never written is on every rank.
    pub objects: Vec<Option<Rank>>,
}

impl Homes {
    /// An operator is scheduled on its own rank, unless one scheduler must order it with others:
    /// the writers of an object, the users of a shared storage, those of a named resource, and
    /// the taker of a value with the readers whose effects must come first.
    pub(super) fn new(graph: Survey, ranks: &[Option<Rank>], needs: &[Needs]) -> Self {
        let mut groups = UnionFind::new(ranks.len());
        let mut tie = |first: &mut Option<NodeId>, node: NodeId| {
            groups.union(
                first.get_or_insert(node).index() as u32,
                node.index() as u32,
            )
        };
        let mut storages = BTreeMap::new();
        let mut firsts = Vec::new();
        for object in graph.objects() {
            let (mut own, shared) = (
                None,
                graph.storage(object).filter(|_| graph.is_shared(object)),
            );
            let first = shared.map_or(&mut own, |storage| storages.entry(storage).or_default());
            graph.writers(object).for_each(|writer| tie(first, writer));
            let is_written = graph.writers(object).next().is_some();
            for (reader, access) in graph.readers(object).filter(|_| shared.is_some()) {
                if access != Access::Wait || !is_written {
                    tie(first, reader);
                }
            }
            let takes = |it: &(_, Access)| matches!(it.1, Access::Take | Access::InPlace(_));
            let taker = graph.readers(object).find(takes).map(|it| it.0);
            if taker.is_some() && !graph.draft().type_of(object).is_copy() {
                (graph
                    .readers(object)
                    .filter(|it| !graph.node(it.0).contained))
                .for_each(|(reader, _)| tie(&mut taker.clone(), reader));
            }
            firsts.push((own, shared));
        }
        let mut resources = BTreeMap::<_, (bool, Vec<_>)>::new();
        for node in graph.nodes() {
            for (name, excludes) in Needs::of(&node, needs).resources {
                let (any_excludes, users) = resources.entry(name).or_default();
                *any_excludes |= excludes;
                users.push(node.id);
            }
        }
        for (_, users) in resources.into_values().filter(|it| it.0) {
            let mut first = None;
            users.into_iter().for_each(|user| tie(&mut first, user));
        }

        // A group goes to the rank of a member that repeats, which has more firings to save.
        let mut of_group = vec![None; ranks.len()];
        for once in [false, true] {
            for node in graph.nodes().filter(|node| node.once == once) {
                let index = node.id.index();
                of_group[groups.find(index as u32) as usize]
                    .get_or_insert(ranks[index].unwrap_or(0));
            }
        }
        let home = |node| of_group[groups.find(node) as usize].expect("each group has a member");
        let nodes: Vec<_> = (0..ranks.len() as u32).map(home).collect();
        let objects = firsts.into_iter().map(|(writer, shared)| match shared {
            Some(storage) => Some(storages[&storage].map_or(0, |user: NodeId| nodes[user.index()])),
            None => writer.map(|writer| nodes[writer.index()]),
        });
        Self {
            objects: objects.collect(),
            nodes,
        }
    }
}

fn no_such_rank(node: &Surveyed, rank: Rank, count: Rank) -> Problem {
    let (name, last) = (node.name, count - 1);
    Problem::new(format!(
        "`{name}` is placed on rank {rank}, but the job has only ranks 0 to {last}"
    ))
    .at(node.origin, "this operator")
    .help(format!("start at least {} ranks", u64::from(rank) + 1))
}

/// Sinks stay on rank 0, so that what they print keeps its order. Half of the callees stay whole.
fn by_chance(seed: u64, graph: usize, node: &Surveyed, count: Rank) -> Option<Rank> {
    let draw = |node: Option<usize>| {
        let mut hasher = DefaultHasher::new();
        (seed, graph, node).hash(&mut hasher);
        hasher.finish()
    };
    if node.ports.outputs.is_empty() {
        return Some(0);
    }
    let rank = (draw(Some(node.id.index())) % (u64::from(count) + 1)) as Rank;
    (rank < count && (graph == 0 || draw(None) % 2 == 0)).then_some(rank)
}
