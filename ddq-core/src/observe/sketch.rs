//! A planned graph as plain data, with no code and no values, so that it can outlive the graph.

use crate::graph::draft::{self, ObjectId};
use crate::observe::analysis::Timing;
use crate::operator::origin::{Origin, Text};
use crate::operator::signature::{Placement, Signature};
use crate::plan::{Body, Plan, Plans};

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
    pub(crate) fn all(plans: &Plans) -> Vec<Self> {
        let mut sketches: Vec<_> = plans.graphs.iter().map(Self::new).collect();
        for plan in &plans.graphs {
            for id in plan.draft.node_ids() {
                if let (Body::Call(index), draft::Body::Call(callee)) =
                    (&plan.node(id).body, &plan.draft.operator_of(id).body)
                {
                    sketches[*index].name = callee.name.to_string();
                }
            }
        }
        sketches
    }

    fn new(plan: &Plan) -> Self {
        let draft = &*plan.draft;
        let operator = |id| {
            let (node, ports) = (plan.node(id), draft.ports_of(id));
            let mut origin = draft.node_origin(id).clone();
            if origin.name.is_empty() {
                origin.name = match (node.signature.name, draft.node_name(id)) {
                    (_, "") => "(unnamed)".into(),
                    ("", name) => Text::from(name.to_owned()),
                    (name, _) => name.into(),
                };
            }
            Operator {
                origin,
                signature: node.signature,
                reads: ports.reads().map(ObjectId::index).collect(),
                inputs: ports.inputs.len(),
                writes: ports.outputs.iter().map(|object| object.index()).collect(),
                callee: match node.body {
                    Body::Call(callee) => Some(callee),
                    _ => None,
                },
                once: node.once,
                in_loop: node.in_loop,
                capacity: draft.nodes[id.index()].capacity,
                ordered: draft.nodes[id.index()].ordered,
                reads_stream: ports.reads().any(|object| !plan.object(object).constant),
                timing: Timing::default(),
            }
        };
        let object = |id| {
            let facts = plan.object(id);
            Object {
                name: draft.object_name(id),
                ty: facts.ty.name(),
                constant: facts.constant,
                has_first_value: draft.value_of(id).is_some(),
                depth: facts.depth,
            }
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
