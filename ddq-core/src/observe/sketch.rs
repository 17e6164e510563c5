//! A checked graph as plain data, with no code and no values, so that it can outlive the graph.

use crate::graph::check::Checked;
use crate::graph::draft::{self, ObjectId};
use crate::graph::timing::Timing;
use crate::operator::origin::{Origin, Text};
use crate::operator::signature::{Placement, Signature};

pub(crate) struct Sketch {
    /// What its callers call it. The main graph has no name.
    pub(crate) name: String,
    pub(crate) operators: Vec<Operator>,
    pub(crate) objects: Vec<Object>,
    /// Pairs of objects with one storage.
    pub(crate) shares: Vec<[usize; 2]>,
}

pub(crate) struct Operator {
    /// Its name is never empty.
    pub(crate) origin: Origin,
    pub(crate) signature: &'static Signature,
    /// Its inputs, then its waits.
    pub(crate) reads: Box<[usize]>,
    pub(crate) inputs: usize,
    pub(crate) writes: Box<[usize]>,
    /// The index of the sketch that it calls.
    pub(crate) callee: Option<usize>,
    pub(crate) once: bool,
    pub(crate) in_loop: Option<u32>,
    pub(crate) capacity: u32,
    pub(crate) ordered: bool,
    /// Some input or wait of it has a new value for each firing.
    reads_stream: bool,
    pub(crate) timing: Timing,
}

pub(crate) struct Object {
    pub(crate) name: String,
    pub(crate) ty: &'static str,
    pub(crate) constant: bool,
    /// It is a literal or a parameter.
    pub(crate) has_first_value: bool,
    pub(crate) depth: u32,
}

impl Sketch {
    /// The first outputs of an operator, which tell it from the others of its family.
    pub(super) fn outputs(&self, operator: &Operator) -> String {
        const SHOWN: usize = 3;
        let names = (operator.writes.iter()).map(|&object| &*self.objects[object].name);
        let more = (operator.writes.len() > SHOWN).then_some("…");
        Vec::from_iter(names.take(SHOWN).chain(more)).join(" ")
    }

    /// The main graph, then those that it calls.
    pub(crate) fn all(graphs: &[Checked]) -> Vec<Self> {
        let mut sketches: Vec<_> = graphs.iter().map(Self::new).collect();
        for graph in graphs {
            for (operator, index) in graph.draft.operators.iter().zip(&graph.callees) {
                if let (Some(index), draft::Body::Call(callee)) = (index, &operator.body) {
                    sketches[*index as usize].name = callee.name.to_string();
                }
            }
        }
        sketches
    }

    fn new(graph: &Checked) -> Self {
        let (draft, loops) = (&*graph.draft, graph.loops());
        let is_constant = |object: ObjectId| graph.objects[object.index()].constant;
        let operator = |id| {
            let (signature, ports) = (graph.signature(id), draft.ports_of(id));
            let mut origin = draft.node_origin(id).clone();
            if origin.name.is_empty() {
                origin.name = match (signature.name, draft.node_name(id)) {
                    (_, "") => "(unnamed)".into(),
                    ("", name) => Text::from(name.to_owned()),
                    (name, _) => name.into(),
                };
            }
            Operator {
                origin,
                signature,
                reads: ports.reads().map(ObjectId::index).collect(),
                inputs: ports.inputs.len(),
                writes: ports.outputs.iter().map(|object| object.index()).collect(),
                callee: graph.callee(id),
                once: graph.cadence[id.index()].is_once(),
                in_loop: loops.of(id).map(|index| index as u32),
                capacity: draft.nodes[id.index()].capacity,
                ordered: draft.nodes[id.index()].ordered,
                reads_stream: ports.reads().any(|object| !is_constant(object)),
                timing: Timing::default(),
            }
        };
        let object = |id| Object {
            name: draft.object_name(id),
            ty: draft.type_of(id).name(),
            constant: is_constant(id),
            has_first_value: draft.value_of(id).is_some(),
            depth: draft.objects[id.index()].depth,
        };
        let mut sketch = Self {
            name: String::new(),
            operators: draft.node_ids().map(operator).collect(),
            objects: draft.object_ids().map(object).collect(),
            shares: (draft.shares.iter())
                .map(|(a, b)| [a.index(), b.index()])
                .collect(),
        };
        for parameter in draft.parameters() {
            sketch.objects[parameter.index()].has_first_value = true;
        }
        for &(node, timing) in &draft.timings {
            if let Some(operator) = sketch.operators.get_mut(node.index()) {
                operator.timing = timing;
            }
        }
        sketch
    }
}

impl Operator {
    /// Whether a firing needs what the one before left.
    pub(crate) fn has_state(&self) -> bool {
        (self.signature.stateful || self.signature.generator) && !self.spreads()
    }

    /// Whether its firings go to any number of workers unasked: it is a stage without effects or
    /// state, or a fold with `combine`.
    pub(crate) fn spreads(&self) -> bool {
        let signature = self.signature;
        let is_free = signature.effects.is_empty() && !signature.stateful && !signature.foreign;
        let is_stage = self.reads_stream && !self.once && self.in_loop.is_none();
        is_stage && signature.placement == Placement::Pool && (is_free || signature.combines)
    }

    pub(crate) fn name(&self) -> &str {
        &self.origin.name
    }
}
