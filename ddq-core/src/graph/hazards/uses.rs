//! Who does what to each named resource, shared storage and object that has declared effects.

use std::collections::{BTreeMap, HashSet};

use crate::graph::check::{Checked, Link};
use crate::graph::draft::{Draft, NodeId, ObjectId};
use crate::operator::effects::{Effect, EffectKind, Target};
use crate::operator::part::Part;
use crate::operator::signature::{Access, Fill};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    Resource(&'static str),
    /// The shared storage whose first member this is.
    Storage(ObjectId),
    Object(ObjectId),
}

/// All that one node does to a subject.
pub(super) struct Use {
    pub(super) node: NodeId,
    /// `None` if it only reads.
    pub(super) writes: Option<Part>,
    /// The object through which it writes, unless it declares more.
    pub(super) output: Option<ObjectId>,
    /// It starts by allocating the subject.
    pub(super) allocates: bool,
    /// It ends by freeing it.
    pub(super) frees: bool,
}

/// What a program's graphs do to named resources.
pub(super) struct Resources {
    /// For each graph, those that it and its callees use, and whether they change them.
    used: Vec<BTreeMap<&'static str, bool>>,
    /// Those with `users`, which says that the order of their reads and writes does not matter.
    counted: HashSet<&'static str>,
}

impl Resources {
    pub(super) fn new(graphs: &[Checked]) -> Self {
        let (mut used, mut counted) = (vec![BTreeMap::new(); graphs.len()], HashSet::new());
        let (mut callers, mut pending) = (vec![Vec::new(); graphs.len()], Vec::new());
        for (index, graph) in graphs.iter().enumerate() {
            for node in graph.draft.node_ids() {
                if let Some(callee) = graph.callee(node) {
                    callers[callee].push(index);
                }
                for effect in graph.signature(node).effects.list {
                    if let Target::Resource { name, users } = effect.target {
                        counted.extend(users.map(|_| name));
                        pending.push((index, name, effect.kind != EffectKind::Read));
                    }
                }
            }
        }
        while let Some((graph, name, changes)) = pending.pop() {
            if used[graph].get(name) < Some(&changes) {
                used[graph].insert(name, changes);
                pending.extend(callers[graph].iter().map(|&caller| (caller, name, changes)));
            }
        }
        Self { used, counted }
    }
}

/// The uses of each subject, in the order of the nodes.
pub(super) fn of(
    graph: &Checked,
    graphs: &[Checked],
    resources: &Resources,
) -> BTreeMap<Subject, Vec<Use>> {
    let mut all = Uses {
        graph,
        graphs,
        by_subject: BTreeMap::new(),
    };
    for node in graph.draft.node_ids() {
        all.add_declared(node, resources);
    }
    for members in graph.storages.members.iter().filter(|all| all.len() > 1) {
        for &member in members {
            all.add_writers(Subject::Storage(members[0]), member);
            all.add_readers(Subject::Storage(members[0]), member);
        }
    }
    for subject in Vec::from_iter(all.by_subject.keys().copied()) {
        if let Subject::Object(object) = subject {
            all.add_readers(subject, object);
        }
    }
    let uses = |(subject, uses): (_, BTreeMap<_, _>)| (subject, uses.into_values().collect());
    all.by_subject.into_iter().map(uses).collect()
}

struct Uses<'a> {
    graph: &'a Checked,
    graphs: &'a [Checked],
    by_subject: BTreeMap<Subject, BTreeMap<NodeId, Use>>,
}

impl Uses<'_> {
    /// It is a read until it is made more.
    fn entry(&mut self, subject: Subject, node: NodeId) -> &mut Use {
        let uses = self.by_subject.entry(subject).or_default();
        uses.entry(node).or_insert(Use {
            node,
            writes: None,
            output: None,
            allocates: false,
            frees: false,
        })
    }

    fn add_declared(&mut self, node: NodeId, resources: &Resources) {
        let called = self.graph.callee(node).map(|index| &resources.used[index]);
        for (&name, &changes) in called.into_iter().flatten() {
            let changes = changes && !resources.counted.contains(name);
            self.entry(Subject::Resource(name), node).writes = changes.then_some(Part::WHOLE);
        }
        let mut effects: Vec<_> = (self.graph.signature(node).effects.list.iter())
            .filter_map(|effect| Some((self.subject(node, effect)?, effect)))
            .collect();
        // Within a stage, it allocates first and frees last.
        effects.sort_by_key(|&(subject, &Effect { stage, kind, .. })| {
            let (is_free, is_allocate) = (kind == EffectKind::Free, kind == EffectKind::Allocate);
            (subject, stage, is_free, !is_allocate)
        });
        for effects in effects.chunk_by(|a, b| a.0 == b.0) {
            let subject = effects[0].0;
            let is_counted =
                matches!(subject, Subject::Resource(name) if resources.counted.contains(name));
            let mut kinds = effects.iter().map(|(_, effect)| effect.kind);
            let part = self.graph.draft.part_of(node);
            let it = self.entry(subject, node);
            it.allocates = kinds.clone().next() == Some(EffectKind::Allocate);
            it.frees = kinds.clone().next_back() == Some(EffectKind::Free);
            if (kinds.clone()).any(|kind| matches!(kind, EffectKind::Allocate | EffectKind::Free)) {
                it.writes = Some(Part::WHOLE);
            } else if !is_counted && kinds.any(|kind| kind == EffectKind::Write) {
                let part = part.filter(|_| !matches!(subject, Subject::Resource(_)));
                it.writes = Some(part.unwrap_or(Part::WHOLE));
            }
        }
    }

    /// What an effect is on, unless the firing rules keep it in order.
    fn subject(&self, node: NodeId, effect: &Effect) -> Option<Subject> {
        let (graph, ports) = (self.graph, self.graph.draft.ports_of(node));
        let object = match effect.target {
            Target::Resource { name, .. } => return Some(Subject::Resource(name)),
            _ if effect.kind == EffectKind::Read => return None,
            Target::Input(index) => *ports.inputs.get(index)?,
            Target::Output(index) => *ports.outputs.get(index)?,
        };
        let shared = graph
            .storages
            .of(object)
            .filter(|_| graph.storages.is_shared(object));
        match (shared, effect.target) {
            (Some(storage), _) => Some(Subject::Storage(graph.storages.members[storage][0])),
            (None, Target::Input(index)) => {
                let moves = !graph.draft.type_of(object).copy
                    && graph.takes(Link::new(node, index), object, self.graphs);
                (!moves).then_some(Subject::Object(object))
            }
            (None, _) => None,
        }
    }

    fn add_writers(&mut self, subject: Subject, object: ObjectId) {
        let graph = self.graph;
        for &link in graph.links.writers(object) {
            let signature = graph.signature(link.node);
            // `noop` only publishes what is there.
            if signature.more_inputs == Some(Access::Wait) && signature.effects.is_empty() {
                continue;
            }
            let it = self.entry(subject, link.node);
            it.allocates |= signature.fill(link.port()) == Some(Fill::Fresh);
            it.output = (!it.frees).then_some(object);
            if it.writes != Some(Part::WHOLE) {
                it.writes = Some(graph.part_written(link.node, link.port()));
            }
        }
    }

    fn add_readers(&mut self, subject: Subject, object: ObjectId) {
        let (graph, graphs) = (self.graph, self.graphs);
        let readers = graph.links.readers(object).iter().copied();
        let readers = readers.filter(|&link| graph.access(link, graphs) != Access::Wait);
        let works_in_place = |link: Link| graph.storages.is_changed_by(link.node, object);
        // One that works in place waits for the others, and so stands for them.
        if !readers.clone().any(works_in_place) {
            readers.for_each(|link| _ = self.entry(subject, link.node));
        }
    }
}

impl Subject {
    pub(super) fn describe(self, draft: &Draft) -> String {
        match self {
            Self::Resource(name) => format!("the resource {name:?}"),
            Self::Storage(member) => format!("the storage of `{}`", draft.object_name(member)),
            Self::Object(object) => format!("`{}`", draft.object_name(object)),
        }
    }
}

impl Use {
    pub(super) fn verb(&self) -> &'static str {
        match self.writes {
            _ if self.frees => "frees",
            None => "reads",
            Some(Part::WHOLE) => "writes",
            Some(_) => "writes a part of",
        }
    }
}
