//! Applies the load-time rules to a graph and all that it calls.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use crate::graph::draft::{Body, Draft, NodeId, ObjectId};
use crate::graph::rules::{Cadence, FirstValue};
use crate::operator::error::{Error, ErrorKind, Problem};
use crate::operator::signature::{Access, Signature};
use crate::operator::value::Value;

mod computation;
mod conduct;
mod constants;
mod intent;
mod links;
mod loops;
mod ownership;
mod paths;
mod ports;
mod storage;

pub(crate) use computation::Computation;
use conduct::Conduct;
pub(crate) use links::{Link, Links};
pub(crate) use loops::Loops;
pub(crate) use paths::{Budget, Paths};
pub use ports::MAX_QUEUE;
pub(crate) use storage::Storages;

/// A graph that keeps the rules, with what checking it found out.
pub(crate) struct Checked {
    pub(crate) draft: Arc<Draft>,
    /// For each of the draft's operators that is a call, its callee's index among the program's graphs.
    pub(crate) callees: Vec<Option<u32>>,
    /// For the same operators, what their callees do. Empty if the program has no calls.
    called: Vec<Option<Conduct>>,
    pub(crate) links: Links,
    pub(crate) objects: Vec<ObjectFacts>,
    pub(crate) cadence: Vec<Cadence>,
    pub(crate) storages: Storages,
    /// How a call reads each argument: `Take`, `Borrow` or `View`.
    pub(crate) passing: Vec<Access>,
    loops: OnceLock<Loops>,
}

#[derive(Clone, Copy)]
pub(crate) struct ObjectFacts {
    pub(crate) first: FirstValue,
    pub(crate) constant: bool,
    pub(crate) result: bool,
}

/// Checks `root` and its callees. The root comes first.
pub(crate) fn check(root: Arc<Draft>) -> Result<Vec<Checked>, Error> {
    let (drafts, callees) = gather(root);
    let graphs = check_gathered(drafts, callees)?;
    if !graphs[0].draft.lenient {
        refuse(&mut intent::check(&graphs))?;
    }
    Ok(graphs)
}

/// Checks graphs whose calls have been resolved to indices among them.
pub(crate) fn check_gathered(
    drafts: Vec<Arc<Draft>>,
    callees: Vec<Vec<Option<u32>>>,
) -> Result<Vec<Checked>, Error> {
    let mut faults = Vec::new();
    for (draft, callees) in drafts.iter().zip(&callees) {
        faults.extend_from_slice(&draft.faults);
        ports::check(draft, callees, &drafts, &mut faults);
    }
    // The other rules index ports by their signatures.
    refuse(&mut faults)?;

    let mut graphs: Vec<_> = (drafts.into_iter().zip(callees))
        .map(|(draft, callees)| Checked::new(draft, callees, &mut faults))
        .collect();
    ownership::infer_passing(&mut graphs);
    conduct::infer(&mut graphs);
    for graph in &graphs {
        ownership::check(graph, &graphs, &mut faults);
    }
    refuse(&mut faults)?;
    Ok(graphs)
}

fn refuse(faults: &mut Vec<Problem>) -> Result<(), Error> {
    if faults.is_empty() {
        return Ok(());
    }
    // A composite that is used twice has each of its faults twice.
    let mut seen = std::collections::HashSet::new();
    faults.retain(|fault| seen.insert(fault.to_string()));
    Err(Error::new(ErrorKind::Load, std::mem::take(faults), None))
}

/// Every graph that `root` can reach by calls, and for each the callees of its operators.
fn gather(root: Arc<Draft>) -> (Vec<Arc<Draft>>, Vec<Vec<Option<u32>>>) {
    let (mut drafts, mut callees) = (vec![root], Vec::new());
    let mut known = HashMap::new();
    while let Some(draft) = drafts.get(callees.len()).cloned() {
        let resolve = |body: &Body| match body {
            Body::Kernel(_) => None,
            Body::Call(callee) => Some(*known.entry(callee.key).or_insert_with(|| {
                drafts.push((callee.make)());
                drafts.len() as u32 - 1
            })),
        };
        let bodies = draft.operators.iter().map(|operator| &operator.body);
        callees.push(bodies.map(resolve).collect());
    }
    (drafts, callees)
}

impl Checked {
    fn new(draft: Arc<Draft>, callees: Vec<Option<u32>>, faults: &mut Vec<Problem>) -> Self {
        let links = Links::new(&draft);
        let (objects, cadence) = constants::infer(&draft, &links, faults);
        let mut graph = Self {
            passing: vec![Access::View; draft.parameters.len()],
            storages: Storages::default(),
            called: Vec::new(),
            loops: OnceLock::new(),
            draft,
            callees,
            links,
            objects,
            cadence,
        };
        graph.storages = Storages::new(&graph, faults);
        graph
    }

    #[inline]
    pub(crate) fn signature(&self, node: NodeId) -> &'static Signature {
        self.draft.operator_of(node).signature
    }

    /// They are found on first use, since a plain list of steps needs none.
    pub(crate) fn loops(&self) -> &Loops {
        self.loops.get_or_init(|| Loops::new(self))
    }

    /// The index of the graph that a node calls.
    #[inline]
    pub(crate) fn callee(&self, node: NodeId) -> Option<usize> {
        let operator = self.draft.nodes[node.index()].operator;
        self.callees[operator as usize].map(|callee| callee as usize)
    }

    /// How a link reads its object.
    #[inline]
    pub(crate) fn access(&self, link: Link, graphs: &[Checked]) -> Access {
        match self.callee(link.node) {
            Some(callee) => *(graphs[callee].passing.get(link.port())).unwrap_or(&Access::Wait),
            None => self.declared_access(link),
        }
    }

    /// The same, but a call counts as borrowing.
    #[inline]
    fn declared_access(&self, link: Link) -> Access {
        if link.port() >= self.draft.ports_of(link.node).inputs.len() {
            return Access::Wait;
        }
        (self.signature(link.node).access(link.port())).unwrap_or(Access::Wait)
    }

    /// An object's value, if it has that one throughout every run.
    pub(crate) fn literal(&self, object: ObjectId) -> Option<&Value> {
        let stays = self.objects[object.index()].constant && self.storages.of(object).is_none();
        self.draft.value_of(object).filter(|_| stays)
    }

    /// Whether a run must own the object's first value, because it does not just stay to be read.
    #[inline]
    pub(crate) fn changes(&self, object: ObjectId) -> bool {
        let facts = self.objects[object.index()];
        !facts.constant || facts.result || self.storages.of(object).is_some()
    }
}
