//! Decides which objects hold handles, and refuses values that would have to travel and cannot.
//!
//! Objects between which a value passes unchanged (by `~`, in place, or through a call) are one
//! *flow*. A flow that only rank 0 touches is left alone. Small `Copy` values stay in rank 0's
//! engine and ride in the messages. All others stay where they were made, behind a handle.

use ddq_core::raw::{Access, Fill, ObjectId, Problem, Runs, Survey, Surveyed, UnionFind};

use super::layout::Kind;
use super::message::Rank;
use super::place::{Part, Site};

/// A `Copy` value of more bytes than this is worth a handle.
const SMALL: usize = 64;

pub(super) struct Flows {
    /// By part, the number of its first object.
    starts: Vec<usize>,
    /// By object, whether it holds handles.
    held: Vec<bool>,
}

#[derive(Clone, Copy, Default)]
struct Flow<'a> {
    /// The first operator that touches it, and the first on another rank. `None` is any rank.
    first: Option<(Surveyed<'a>, Option<Rank>)>,
    second: Option<(Surveyed<'a>, Option<Rank>)>,
    is_written: bool,
    /// The engine copies or keeps its values, so a `Copy` type must stay one.
    is_tied: bool,
}

/// `std/noop` looks at no value, so it fires in the engine wherever the values lie.
pub(super) fn is_indifferent(node: &Surveyed) -> bool {
    node.signature.name == ddq_ops::noop::SIGNATURE.name
        && node.signature == ddq_ops::noop::SIGNATURE
}

/// The inputs whose values an operator needs.
pub(super) fn looked_at(node: Surveyed<'_>) -> impl Iterator<Item = ObjectId> {
    let (inputs, is_needed) = (node.ports.inputs.iter().enumerate(), !is_indifferent(&node));
    inputs.filter_map(move |(port, &input)| {
        let only_waits = matches!(node.runs, Runs::Kernel(_))
            && node.signature.access(port) == Some(Access::Wait);
        (is_needed && !only_waits).then_some(input)
    })
}

impl Flows {
    pub fn new<'a, 'k>(
        graphs: &[Survey<'a>],
        parts: &[Part],
        kind_of: impl Fn(Survey, ObjectId) -> &'k Kind,
        faults: &mut Vec<Problem>,
    ) -> Self {
        let mut starts = vec![0];
        for part in parts {
            starts.push(starts[starts.len() - 1] + graphs[part.graph].objects().count());
        }
        let count = starts[parts.len()];
        let number = |part: usize, object: ObjectId| (starts[part] + object.index()) as u32;
        let nodes = || {
            parts.iter().enumerate().flat_map(|(index, part)| {
                let sites = graphs[part.graph].nodes().zip(&part.sites);
                sites.map(move |(node, &site)| (index, node, site))
            })
        };

        let (mut sets, mut tied) = (UnionFind::new(count), Vec::new());
        let mut join = |a: u32, b: u32| {
            sets.union(a, b);
            tied.push(a);
        };
        for (index, part) in parts.iter().enumerate() {
            for &(a, b) in graphs[part.graph].shares() {
                join(number(index, a), number(index, b));
            }
        }
        for (part, node, site) in nodes() {
            let (inputs, outputs) = (node.ports.inputs, node.ports.outputs);
            if let Site::Enters(callee) = site {
                let draft = graphs[parts[callee].graph].draft();
                let inside = draft.parameters().chain(draft.results().iter().copied());
                for (&outside, inside) in inputs.iter().chain(outputs).zip(inside) {
                    join(number(part, outside), number(callee, inside));
                }
            }
            for (port, &input) in inputs.iter().enumerate() {
                if let Some(Access::InPlace(output)) = node.signature.access(port) {
                    join(number(part, input), number(part, outputs[output]));
                }
            }
            for (port, &output) in outputs.iter().enumerate() {
                if node.signature.fill(port) == Some(Fill::Reuse) {
                    join(number(part, output), number(part, output));
                }
            }
        }

        let mut flows = vec![Flow::default(); count];
        for object in tied {
            flows[sets.find(object) as usize].is_tied = true;
        }
        for (part, node, site) in nodes().filter(|(_, node, _)| !is_indifferent(node)) {
            let rank = match site {
                Site::At(rank) => Some(rank),
                Site::Anywhere => None,
                Site::Enters(_) => continue,
            };
            let outputs = node.ports.outputs.iter().map(|&output| (output, true));
            for (object, writes) in looked_at(node).map(|input| (input, false)).chain(outputs) {
                let flow = &mut flows[sets.find(number(part, object)) as usize];
                flow.is_written |= writes;
                if flow.first.get_or_insert((node, rank)).1 != rank {
                    flow.second.get_or_insert((node, rank));
                }
            }
        }

        let mut held = Vec::with_capacity(count);
        for (index, part) in parts.iter().enumerate() {
            let graph = graphs[part.graph];
            for (object, _) in graph.objects() {
                let first = sets.find(number(index, object));
                let (flow, kind) = (&flows[first as usize], kind_of(graph, object));
                held.push(flow.is_held(kind));
                if first == number(index, object) && kind.codec.is_none() && flow.travels(kind) {
                    faults.push(flow.refusal(graph, object, kind));
                }
            }
        }
        Self { starts, held }
    }

    pub fn is_held(&self, part: usize, object: ObjectId) -> bool {
        self.held[self.starts[part] + object.index()]
    }
}

impl Flow<'_> {
    fn leaves_rank_0(&self) -> bool {
        self.second.is_some() || self.first.is_some_and(|(_, rank)| rank != Some(0))
    }

    fn is_held(&self, kind: &Kind) -> bool {
        let rides_badly = kind.ty.layout().size() > SMALL || kind.codec.is_none();
        self.leaves_rank_0() && (!kind.ty.is_copy() || (rides_badly && !self.is_tied))
    }

    fn travels(&self, kind: &Kind) -> bool {
        let crosses = self.second.is_some() || self.first.is_some_and(|(_, rank)| rank.is_none());
        match self.is_held(kind) {
            true => crosses && self.is_written,
            false => self.leaves_rank_0(),
        }
    }

    fn refusal(&self, graph: Survey, object: ObjectId, kind: &Kind) -> Problem {
        let (name, ty) = (graph.object_name(object), kind.ty.name());
        let problem = Problem::new(format!(
            "`{name}` must travel between ranks, but its type `{ty}` cannot be sent"
        ))
        .at(graph.draft().object_origin(object), "this object")
        .help(format!(
            "register a Rust type with `ddq_script::sendable!({ty})`; give a C type `ser` and `deser`, or `size`"
        ));
        let users = self.first.into_iter().chain(self.second);
        users.fold(problem, |problem, (node, rank)| {
            let site = rank.map_or("any rank".to_owned(), |rank| format!("rank {rank}"));
            problem.at(node.origin, format!("`{}` uses it on {site}", node.name))
        })
    }
}
