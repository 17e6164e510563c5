//! How a program is divided among the ranks. Every rank works out the same plan.

mod away;
mod channels;
mod gather;
mod place;

use std::collections::{HashMap, HashSet};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use ddq_core::raw::{ObjectId, Problem, Program, Runs, Survey, Surveyed, ValueType};
use ddq_core::{Error, ErrorKind};

pub(crate) use away::{Away, Code, Port, Way};
use channels::cannot_travel;
pub(crate) use channels::{Channel, Flow, Loop};
use place::{Homes, Needs};

use crate::codec::Kind;
use crate::job::Rank;

/// Gives a type's kind, if it can travel.
pub(crate) type Kinds<'a> = &'a (dyn Fn(&ValueType) -> Option<Kind> + Sync);

pub(crate) struct Plan<'a> {
    /// The program's graphs, with the main one first.
    pub graphs: Vec<Survey<'a>>,
    pub kind_of: Kinds<'a>,
    pub count: Rank,
    pub homes: Homes,
    /// By object, whether its writers may run ahead. `None` if the graph runs as written.
    pub runs_ahead: Option<Vec<bool>>,
    /// The main graph, and each callee once for each way in which its operators are placed.
    pub variants: Vec<Variant>,
    pub away: Vec<Arc<Away>>,
    pub channels: Vec<Channel>,
    pub loops: Vec<Loop>,
}

pub(crate) struct Variant {
    pub graph: usize,
    /// By node.
    pub sites: Vec<Site>,
}

/// Where an operator fires, as its scheduler sees it.
#[derive(Clone, Copy, Hash)]
pub(crate) enum Site {
    Here,
    /// The index of its [`Away`].
    Away(usize),
    /// It is a call, here, of this variant.
    Enters(usize),
}

/// What is the same for all of a job's ranks.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub count: Rank,
    pub scatter: Option<u64>,
    pub is_optimized: bool,
    pub kind_of: Kinds<'a>,
}

/// The program from which the plan is made, if that differs: optimised, and with its many-writer
/// objects divided.
pub(crate) fn rewritten(program: &Program, setting: Setting) -> Result<Option<Program>, Error> {
    let optimized = setting.is_optimized.then(|| program.optimized_for_ranks());
    let optimized = optimized.flatten();
    let (graphs, mut faults) = (optimized.as_ref().unwrap_or(program).survey(), Vec::new());
    let ranks = place::ranks(&graphs, setting.count, setting.scatter, &mut faults);
    refuse(faults)?;
    match gather::gather(graphs[0], &ranks[0], &|ty| (setting.kind_of)(ty).is_some()) {
        Some(main) => Program::assemble(main, |index| graphs[index].edit()).map(Some),
        None => Ok(optimized),
    }
}

impl<'a> Plan<'a> {
    pub fn new(program: &'a Program, setting: Setting<'a>) -> Result<Self, Error> {
        let (graphs, mut faults) = (program.survey(), Vec::new());
        let ranks = place::ranks(&graphs, setting.count, setting.scatter, &mut faults);
        let needs = Needs::of_graphs(&graphs, &ranks);
        let mut plan = Self {
            homes: Homes::new(graphs[0], &ranks[0], &needs),
            graphs,
            kind_of: setting.kind_of,
            count: setting.count,
            runs_ahead: setting.is_optimized.then(|| program.may_run_ahead()),
            variants: Vec::new(),
            away: Vec::new(),
            channels: Vec::new(),
            loops: Vec::new(),
        };
        plan.find_sites(&ranks, &needs, &mut faults);

        let main = plan.graphs[0];
        let edges = channels::Edges {
            graph: main,
            homes: &plan.homes,
            count: plan.count,
            runs_ahead: plan.runs_ahead.as_deref(),
            can_travel: &|object| plan.kind(main, object).is_some(),
        };
        (plan.channels, plan.loops) = edges.channels(&plan.away, &mut faults);
        for &result in main.draft().results() {
            if plan.kind(main, result).is_none() {
                faults.push(cannot_travel(main, result).help("every rank gets the results"));
            }
        }
        refuse(faults).map(|()| plan)
    }

    pub fn kind(&self, graph: Survey, object: ObjectId) -> Option<Kind> {
        (self.kind_of)(graph.draft().type_of(object))
    }

    /// The rank whose part has a result.
    pub fn owner(&self, result: ObjectId) -> Rank {
        self.homes.objects[result.index()].unwrap_or(0)
    }

    fn find_sites(
        &mut self,
        ranks: &[Vec<Option<Rank>>],
        needs: &[Needs],
        faults: &mut Vec<Problem>,
    ) {
        // A variant is a graph, the rank that schedules it, and the rank that its operators inherit.
        let (mut keys, mut known) = (vec![(0, None, None)], HashMap::new());
        while let Some(&(index, home, inherited)) = keys.get(self.variants.len()) {
            let graph = self.graphs[index];
            let calls = graph
                .nodes()
                .filter(|node| matches!(node.runs, Runs::Call(_)));
            let (calls, mut sites) = (calls.count(), Vec::new());
            for (node, own) in graph.nodes().zip(&ranks[index]) {
                let home = home.unwrap_or_else(|| self.homes.nodes[node.id.index()]);
                let rank: Option<Rank> = own.or(inherited);
                let away =
                    |rank| Away::new(self.away.len() as u32, graph, &node, rank, self.kind_of);
                let mut enter = |callee| {
                    let key = (callee, Some(home), rank);
                    Err(Site::Enters(*known.entry(key).or_insert_with(|| {
                        keys.push(key);
                        keys.len() - 1
                    })))
                };
                let placed = match (node.runs, rank) {
                    (Runs::Call(callee), _) if !needs[callee].is_none() => enter(callee),
                    (Runs::Call(callee), None) => {
                        // Nothing can run beside a lone call, but the calls inside it may be many.
                        let is_worth_it = node.contained && !(calls == 1 && node.once);
                        let spread = is_worth_it.then(|| away(None));
                        spread
                            .filter(|it| can_travel(graph, it))
                            .map_or_else(|| enter(callee), Ok)
                    }
                    _ if rank.unwrap_or(0) == home || is_indifferent(&node) => Err(Site::Here),
                    _ => Ok(away(rank.or(Some(0)))),
                };
                sites.push(placed.map_or_else(|site| site, |away| {
                    let ports = away.ports.iter().filter(|it| it.way.travels_with_firing());
                    faults.extend(ports.filter(|it| it.kind.is_none()).map(|port| {
                        let (name, rank) = (node.name, rank.unwrap_or(0));
                        let label = format!("`{name}` uses it on rank {rank}, but rank {home} must schedule that");
                        cannot_travel(graph, port.object).at(node.origin, label)
                    }));
                    self.away.push(Arc::new(away));
                    Site::Away(self.away.len() - 1)
                }));
            }
            self.variants.push(Variant {
                graph: index,
                sites,
            });
        }
    }

    /// Ranks whose plans hash alike mean the same by each number in a message.
    pub fn hash(&self, hasher: &mut impl Hasher) {
        let mut types = HashSet::new();
        for graph in &self.graphs {
            graph.nodes().for_each(|node| {
                (node.signature, node.ports.inputs, node.ports.outputs).hash(hasher)
            });
            for ty in graph.objects().map(|object| graph.draft().type_of(object)) {
                (ty.id(), ty.layout()).hash(hasher);
                if types.insert((ty.id(), ty.name())) {
                    (ty.name(), (self.kind_of)(ty).map(|kind| kind.codec.name())).hash(hasher);
                }
            }
        }
        self.variants
            .iter()
            .for_each(|variant| variant.sites.hash(hasher));
        self.away.iter().for_each(|away| away.rank.hash(hasher));
        (&self.homes.nodes, &self.channels).hash(hasher);
    }
}

/// Whether every port of a call can reach any rank.
fn can_travel(graph: Survey, away: &Away) -> bool {
    away.ports.iter().all(|port| match port.way {
        Way::Unused => true,
        Way::Constant if graph.writers(port.object).next().is_none() => true,
        _ => port.kind.is_some(),
    })
}

/// `std/noop` looks at no value, so it fires where it is scheduled.
fn is_indifferent(node: &Surveyed) -> bool {
    node.signature == ddq_ops::noop::SIGNATURE
}

fn refuse(mut faults: Vec<Problem>) -> Result<(), Error> {
    let mut seen = HashSet::new();
    faults.retain(|fault| seen.insert(fault.to_string()));
    match faults.is_empty() {
        true => Ok(()),
        false => Err(Error::new(ErrorKind::Load, faults, None)),
    }
}
