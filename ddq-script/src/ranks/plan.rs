//! Splits a program: a [`Layout`] for every rank, and graphs of proxies for rank 0's engine.

use std::any::TypeId;
use std::collections::{HashMap, HashSet};
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use ddq_core::raw::{
    Access, Callee, CalleeKey, Draft, Effects, Input, NodeId, ObjectId, Placement, Program, Runs,
    Signature, Survey, Surveyed, Value, ValueType,
};
use ddq_core::{Error, ErrorKind};

use super::call::Call;
use super::codec::Codec;
use super::conductor::Conductor;
use super::flows::{Flows, is_indifferent, looked_at};
use super::handle::Handle;
use super::layout::{Code, Kind, Layout, Operator, Port};
use super::message::{Key, Rank};
use super::place::{Habits, Placer, Site};
use super::proxy::Proxy;
use crate::intern;

pub(super) struct Plan {
    pub layout: Layout,
    pub edits: Edits,
}

/// What turns each graph of rank 0's engine from the script's into one of proxies and handles.
pub(super) struct Edits(Vec<Edit>);

struct Edit {
    draft: Arc<Draft>,
    /// Each with the number of its literal, if it has one.
    held: Vec<(ObjectId, Option<u32>)>,
    /// Each with its number in the layout.
    proxies: Vec<(NodeId, u32)>,
    /// Each with the part that it calls.
    calls: Vec<(NodeId, Callee, usize)>,
}

/// The types of a program. C types differ only in their names.
struct Kinds {
    kinds: Vec<Kind>,
    numbers: HashMap<(TypeId, &'static str), u32>,
}

impl Kinds {
    fn new(graphs: &[Survey], codec_of: &dyn Fn(&ValueType) -> Option<Arc<dyn Codec>>) -> Self {
        let (mut kinds, mut numbers) = (Vec::new(), HashMap::new());
        for graph in graphs {
            for (object, _) in graph.objects() {
                let ty = *graph.draft().type_of(object);
                let number = *numbers.entry((ty.id(), ty.name())).or_insert_with(|| {
                    let codec = codec_of(&ty);
                    kinds.push(Kind { ty, codec });
                    kinds.len() as u32 - 1
                });
                // One graph may know that a type is `Copy` where another does not.
                if ty.is_copy() {
                    kinds[number as usize].ty = ty;
                }
            }
        }
        Self { kinds, numbers }
    }

    fn number(&self, graph: Survey, object: ObjectId) -> u32 {
        let ty = graph.draft().type_of(object);
        self.numbers[&(ty.id(), ty.name())]
    }

    fn of(&self, graph: Survey, object: ObjectId) -> &Kind {
        &self.kinds[self.number(graph, object) as usize]
    }
}

fn objects<'a>(node: &Surveyed<'a>) -> impl Iterator<Item = ObjectId> + use<'a> {
    node.ports.inputs.iter().chain(node.ports.outputs).copied()
}

impl Plan {
    pub fn new(
        program: &Program,
        count: Rank,
        scatter: Option<u64>,
        codec_of: &dyn Fn(&ValueType) -> Option<Arc<dyn Codec>>,
    ) -> Result<Self, Error> {
        let (graphs, mut faults) = (program.survey(), Vec::new());
        let kinds = Kinds::new(&graphs, codec_of);
        let placer = Placer::new(&graphs, count, scatter, &mut faults);
        let parts = placer.parts(|graph, node| {
            objects(node).all(|object| {
                kinds.of(graph, object).codec.is_some() || graph.is_fixed_literal(object)
            })
        });
        let flows = Flows::new(
            &graphs,
            &parts,
            |graph, object| kinds.of(graph, object),
            &mut faults,
        );
        if !faults.is_empty() {
            let mut seen = HashSet::new();
            faults.retain(|fault| seen.insert(fault.to_string()));
            return Err(Error::new(ErrorKind::Load, faults, None));
        }

        let (mut layout, mut edits) = (Layout::default(), Vec::new());
        for (index, part) in parts.iter().enumerate() {
            let graph = graphs[part.graph];
            let mut edit = Edit {
                draft: graph.draft().clone(),
                held: Vec::new(),
                proxies: Vec::new(),
                calls: Vec::new(),
            };
            for (object, value) in graph.objects().filter(|it| flows.is_held(index, it.0)) {
                edit.held
                    .push((object, value.map(|_| layout.literals.len() as u32)));
                layout.literals.extend(value.cloned());
            }
            let mut goes_home = HashMap::new();
            for (node, &site) in graph.nodes().zip(&part.sites) {
                for object in looked_at(node) {
                    *goes_home.entry(object).or_insert(true) &= site == Site::At(0);
                }
            }
            for (node, &site) in graph.nodes().zip(&part.sites) {
                let ports = objects(&node).map(|object| Port {
                    kind: kinds.number(graph, object),
                    held: flows.is_held(index, object),
                    goes_home: goes_home.get(&object) == Some(&true),
                });
                let ports: Vec<_> = ports.collect();
                let rank = match (site, node.runs) {
                    (Site::Enters(part), Runs::Call(_, callee)) => {
                        edit.calls.push((node.id, callee.clone(), part));
                        continue;
                    }
                    _ if is_indifferent(&node) => continue,
                    (Site::At(0), _) if !ports.iter().any(|port| port.held) => continue,
                    (Site::At(rank), _) => Some(rank),
                    _ => None,
                };
                let (signature, code) = match node.runs {
                    Runs::Kernel(kernel) => (node.signature, Code::Kernel(kernel.clone())),
                    Runs::Call(index, callee) => {
                        let types = objects(&node).map(|object| kinds.of(graph, object).ty);
                        (
                            call_signature(&node, graphs[index], placer.habits[index]),
                            Code::Call(Box::new(Call::new(callee.clone(), types.collect()))),
                        )
                    }
                };
                edit.proxies.push((node.id, layout.operators.len() as u32));
                layout.operators.push(Operator {
                    name: node.name.to_owned(),
                    origin: node.origin.clone(),
                    rank,
                    signature,
                    code,
                    ports,
                    inputs: node.ports.inputs.len(),
                });
            }
            edits.push(edit);
        }
        layout.kinds = kinds.kinds;
        Ok(Self {
            layout,
            edits: Edits(edits),
        })
    }

    /// Ranks whose plans hash alike mean the same by each number in a message.
    pub fn hash(&self, hasher: &mut impl Hasher) {
        for Kind { ty, codec } in &self.layout.kinds {
            let codec = codec.as_ref().map(|codec| codec.name());
            (ty.id(), ty.name(), ty.layout(), ty.is_copy(), codec).hash(hasher);
        }
        for operator in &self.layout.operators {
            (operator.signature, operator.rank).hash(hasher);
            (operator.ports.iter()).for_each(|port| (port.kind, port.held).hash(hasher));
        }
        self.layout.literals.len().hash(hasher);
    }
}

/// A call, as if it were a basic operator.
fn call_signature(node: &Surveyed, callee: Survey, habits: Habits) -> &'static Signature {
    let input = |&access| Input { name: "", access };
    intern::one(Signature {
        name: intern::text(node.name),
        inputs: intern::slice(callee.passing().iter().map(input).collect()),
        more_inputs: None,
        effects: match node.contained {
            false => Effects::UNDECLARED,
            true => Effects {
                declared: true,
                may_not_terminate: true,
                ..Effects::UNDECLARED
            },
        },
        placement: match habits.blocks {
            true => Placement::Blocking,
            false => Placement::Pool,
        },
        ..*node.signature
    })
}

/// The operator's own, but that it waits for its trips and borrows the handles of `Copy` values.
fn proxy_signature(operator: &Operator, layout: &Layout) -> &'static Signature {
    let own = operator.signature;
    let inputs = operator.ports[..operator.inputs].iter().enumerate();
    let inputs = inputs.map(|(index, port)| Input {
        name: own.inputs.get(index).map_or("", |input| input.name),
        access: match own.access(index).unwrap_or(Access::Wait) {
            Access::Take if port.held && layout.kind(port.kind).ty.is_copy() => Access::Borrow,
            access => access,
        },
    });
    intern::one(Signature {
        inputs: intern::slice(inputs.collect()),
        placement: Placement::Blocking,
        can_fail: true,
        combines: false,
        selects: false,
        foldable: false,
        ..*own
    })
}

impl Edits {
    /// The program for rank 0's engine.
    pub fn apply(self, conductor: &Arc<Conductor>) -> Result<Program, Error> {
        let layout = &conductor.station.layout;
        // Parts refer to one another weakly. The program keeps them once it is checked.
        let drafts: Arc<[OnceLock<Arc<Draft>>]> = self.0.iter().map(|_| OnceLock::new()).collect();
        for (edit, slot) in self.0.into_iter().zip(&*drafts) {
            let mut draft = Draft::clone(&edit.draft);
            // SAFETY: each held object gets a handle for its value. Each operator that looks at one
            // gets a proxy, which keeps to its signature on handles, and callees are edited alike.
            unsafe {
                for (object, literal) in edit.held {
                    let name = draft.type_of(object).name();
                    draft.retype(object, ValueType::of::<Handle>().named(name));
                    if let Some(literal) = literal {
                        let handle = Handle::Recipe(Key::Literal(literal));
                        draft.set_value(object, Value::literal(handle));
                    }
                }
                for (node, operator) in edit.proxies {
                    let signature = proxy_signature(&layout.operators[operator as usize], layout);
                    let conductor = conductor.clone();
                    draft.replace_kernel(
                        node,
                        signature,
                        Arc::new(Proxy {
                            conductor,
                            operator,
                        }),
                    );
                }
            }
            for (node, callee, part) in edit.calls {
                let all = Arc::downgrade(&drafts);
                let make = move || {
                    let draft = all.upgrade().and_then(|all| all[part].get().cloned());
                    draft.expect("the parts outlive the check")
                };
                let callee = Callee {
                    key: CalleeKey::Address(std::ptr::from_ref(&drafts[part]).addr()),
                    name: callee.name,
                    make: Arc::new(make),
                };
                draft.replace_callee(node, callee);
            }
            slot.get_or_init(|| draft.finish());
        }
        let mut main = Draft::clone(drafts[0].get().expect("there is a main graph"));
        main.set_lenient();
        Program::new(Arc::new(main))
    }
}
