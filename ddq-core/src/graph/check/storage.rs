//! Works out which objects keep their values in a fixed storage.
//!
//! That is so for objects joined by `~`, and for one whose writer reuses it. A `&mut T` port needs
//! none if it can simply take the value and pass it on, which gives the same results and lets
//! neighbouring stages overlap.

use super::{Checked, Link};
use crate::base::table::Table;
use crate::base::union_find::UnionFind;
use crate::graph::draft::{Draft, NodeId, ObjectId};
use crate::graph::rules::FirstValue;
use crate::operator::error::Problem;
use crate::operator::part::Part;
use crate::operator::signature::{Access, Fill};

#[derive(Default)]
pub(crate) struct Storages {
    /// Empty if there are none.
    of_object: Vec<Option<u32>>,
    pub(crate) members: Vec<Vec<ObjectId>>,
    /// By node and in order, so that a wide one need not compare each input with each output.
    outputs: Table<StoredOutput>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct StoredOutput {
    storage: usize,
    object: ObjectId,
    port: usize,
}

impl Storages {
    pub(super) fn new(graph: &Checked, faults: &mut Vec<Problem>) -> Self {
        let draft = &*graph.draft;
        let keeps_storage = |fill: Option<Fill>| fill != Some(Fill::Fresh) && fill.is_some();
        let any_port = draft.operators.iter().any(|operator| {
            let signature = operator.signature;
            (0..=signature.outputs.len()).any(|output| keeps_storage(signature.fill(output)))
        });
        if draft.shares.is_empty() && !any_port {
            return Self::default();
        }

        let (mut sets, mut stored) = join_shared(graph);
        for object in draft.object_ids() {
            stored[object.index()] |= is_reused(graph, object);
        }
        let mut storages = Self {
            of_object: vec![None; draft.objects.len()],
            ..Self::default()
        };
        for object in draft.object_ids().filter(|object| stored[object.index()]) {
            let storage =
                *storages.of_object[sets.find(object.0) as usize].get_or_insert_with(|| {
                    storages.members.push(Vec::new());
                    storages.members.len() as u32 - 1
                });
            storages.of_object[object.index()] = Some(storage);
            storages.members[storage as usize].push(object);
        }
        storages.outputs = storages.sort_outputs(draft);
        for members in &storages.members {
            check_members(graph, members, faults);
        }
        faults.extend(
            draft
                .node_ids()
                .filter_map(|node| storages.aliasing(graph, node)),
        );
        storages
    }

    fn sort_outputs(&self, draft: &Draft) -> Table<StoredOutput> {
        let mut all = Vec::new();
        for node in draft.node_ids() {
            for (port, &object) in draft.ports_of(node).outputs.iter().enumerate() {
                let stored = |storage| StoredOutput {
                    storage,
                    object,
                    port,
                };
                all.extend(
                    self.of(object)
                        .map(|storage| (node.index(), stored(storage))),
                );
            }
        }
        all.sort_unstable();
        Table::group(draft.nodes.len(), all.into_iter())
    }

    /// The outputs of `node` that have the storage of `object`, each with its port.
    pub(crate) fn outputs_joined(
        &self,
        node: NodeId,
        object: ObjectId,
    ) -> impl Iterator<Item = (usize, ObjectId)> + Clone {
        let joined = self.of(object).map_or(&[][..], |storage| {
            let all = self.outputs.of(node.index());
            let border = |storage| all.partition_point(|output| output.storage < storage);
            &all[border(storage)..border(storage + 1)]
        });
        joined.iter().map(|output| (output.port, output.object))
    }

    /// Whether `node` writes the storage that `object` shares with others.
    pub(crate) fn is_changed_by(&self, node: NodeId, object: ObjectId) -> bool {
        self.is_shared(object) && self.outputs_joined(node, object).next().is_some()
    }

    #[inline]
    pub(crate) fn of(&self, object: ObjectId) -> Option<usize> {
        (*self.of_object.get(object.index())?).map(|storage| storage as usize)
    }

    /// Whether another object has the same storage.
    #[inline]
    pub(crate) fn is_shared(&self, object: ObjectId) -> bool {
        self.of(object)
            .is_some_and(|storage| self.members[storage].len() > 1)
    }

    /// Whether an in-place port changes its storage where it is, instead of taking the value.
    #[inline]
    pub(crate) fn joins(&self, input: ObjectId, output: ObjectId) -> bool {
        self.of(input).is_some() && self.of(input) == self.of(output)
    }

    /// Safe Rust must never see `&mut T` beside another reference to the same value.
    fn aliasing(&self, graph: &Checked, node: NodeId) -> Option<Problem> {
        let (draft, signature) = (&*graph.draft, graph.signature(node));
        let ports = draft.ports_of(node);
        // A call writes only when it ends, and C has no references. But two values of one object
        // would both be its storage, which a reader could then take twice.
        let may_alias = graph.callee(node).is_some() || signature.foreign;
        let held = |(port, &input): (usize, &ObjectId)| {
            let access = signature
                .access(port)
                .filter(|&it| !may_alias && it != Access::Wait)?;
            let (_, output) =
                self.outputs_joined(node, input)
                    .find(|&(index, _)| match access {
                        Access::Take => {
                            signature.fill(index) == Some(Fill::Reuse) && !draft.type_of(input).copy
                        }
                        Access::InPlace(other) => other != index,
                        _ => true,
                    })?;
            Some((output, input))
        };
        let twice = |&[a, b]: &[StoredOutput; 2]| {
            let pair = if a.port < b.port {
                (b.object, a.object)
            } else {
                (a.object, b.object)
            };
            (a.object == b.object || (!may_alias && a.storage == b.storage)).then_some(pair)
        };
        let clash = (ports.inputs.iter().enumerate().find_map(held)).or_else(|| {
            self.outputs
                .of(node.index())
                .array_windows()
                .find_map(twice)
        })?;
        let (written, other) = (draft.object_name(clash.0), draft.object_name(clash.1));
        let name = draft.node_name(node);
        if signature.foreign {
            let message =
                format!("`{name}` has `{written}` as two outputs, but it holds one value");
            let problem = Problem::new(message).at(draft.node_origin(node), "used here");
            return Some(problem.help("give each output an object of its own"));
        }
        Some(
            Problem::new(format!(
                "`{name}` writes `{written}` while it holds `{other}`, which is the same storage"
            ))
            .at(draft.node_origin(node), "used here")
            .help("a Rust operator works in place through one `&mut T` port"),
        )
    }
}

impl Checked {
    /// The inputs of a node's `&mut T` ports. A second such reader would put one in a storage.
    pub(crate) fn changed_in_place(&self, node: NodeId) -> impl Iterator<Item = ObjectId> {
        let ports = self.signature(node).inputs.iter();
        (ports.zip(self.draft.ports_of(node).inputs))
            .filter(|(port, _)| matches!(port.access, Access::InPlace(_)))
            .map(|(_, &input)| input)
    }

    /// How much of its storage an output changes.
    pub(crate) fn part_written(&self, node: NodeId, output: usize) -> Part {
        let (signature, ports) = (self.signature(node), self.draft.ports_of(node));
        if output >= u64::BITS as usize || signature.divisible >> output & 1 == 0 {
            return Part::WHOLE;
        }
        // A value that comes from elsewhere replaces all that the storage held.
        let stays = signature.fill(output) == Some(Fill::Reuse)
            || ports.inputs.iter().enumerate().any(|(at, &input)| {
                signature.access(at) == Some(Access::InPlace(output))
                    && self.storages.joins(input, ports.outputs[output])
            });
        (self.draft.part_of(node).filter(|_| stays)).unwrap_or(Part::WHOLE)
    }
}

/// The sets that `~` and in-place ports make, and whether each object is in one.
fn join_shared(graph: &Checked) -> (UnionFind, Vec<bool>) {
    let draft = &*graph.draft;
    let mut sets = UnionFind::new(draft.objects.len());
    let mut stored = vec![false; draft.objects.len()];
    let mut pending: Vec<_> = draft
        .object_ids()
        .filter(|&object| cannot_pass_on(graph, object))
        .collect();
    for &(a, b) in &draft.shares {
        sets.union(a.0, b.0);
        pending.extend([a, b]);
    }
    // A storage is never moved out, so whatever is made from it in place stays in it.
    while let Some(object) = pending.pop() {
        if !std::mem::replace(&mut stored[object.index()], true) {
            for (_, made) in in_place_readers(graph, object) {
                sets.union(object.0, made.0);
                pending.push(made);
            }
        }
    }
    (sets, stored)
}

/// The `&mut T` ports that read `object`, each with the object that it writes.
fn in_place_readers(graph: &Checked, object: ObjectId) -> impl Iterator<Item = (Link, ObjectId)> {
    (graph.links.readers(object).iter()).filter_map(|&link| match graph.declared_access(link) {
        Access::InPlace(output) => Some((link, graph.draft.ports_of(link.node).outputs[output])),
        _ => None,
    })
}

/// Whether an in-place reader of `object` could not just take its value.
fn cannot_pass_on(graph: &Checked, object: ObjectId) -> bool {
    let facts = graph.objects[object.index()];
    in_place_readers(graph, object)
        .enumerate()
        .any(|(earlier, (link, made))| {
            earlier > 0
                || graph.signature(link.node).can_keep_inputs()
                || (facts.constant && !graph.cadence[link.node.index()].is_once())
                || (facts.result && made != object)
        })
}

/// Whether a writer reuses `object`, and it holds only one value at a time.
fn is_reused(graph: &Checked, object: ObjectId) -> bool {
    let (draft, writers) = (&*graph.draft, graph.links.writers(object));
    let reuses = |link: &Link| graph.signature(link.node).fill(link.port()) == Some(Fill::Reuse);
    writers.iter().any(reuses)
        && draft.objects[object.index()].depth == 1
        && writers
            .iter()
            .all(|link| draft.nodes[link.node.index()].capacity == 1)
}

fn check_members(graph: &Checked, members: &[ObjectId], faults: &mut Vec<Problem>) {
    let draft = &*graph.draft;
    let mut refuse = |objects: &[ObjectId], message: &str| {
        let names: Vec<_> = objects
            .iter()
            .map(|&o| format!("`{}`", draft.object_name(o)))
            .collect();
        let problem = Problem::new(format!("{} {message}", names.join(" and ")));
        faults.push(
            (objects.iter().zip(names)).fold(problem, |problem, (&o, name)| {
                problem.at(draft.object_origin(o), name)
            }),
        );
    };
    let those = |test: &dyn Fn(usize) -> bool| -> Vec<_> {
        members
            .iter()
            .copied()
            .filter(|o| test(o.index()))
            .take(2)
            .collect()
    };

    if let [deep, ..] = those(&|object| draft.objects[object].depth > 1)[..] {
        refuse(&[deep], "is in a shared storage, whose depth is 1");
    }
    if let both @ [_, _] = &those(&|object| graph.objects[object].first != FirstValue::None)[..] {
        refuse(both, "are one storage, which cannot start with two values");
    }
    if let both @ [one, _] = &those(&|object| graph.objects[object].result)[..]
        && !draft.type_of(*one).copy
    {
        refuse(both, "are one storage, which cannot be two results");
    }
}
