//! Expanding one graph in place inside another.

use std::ops::Range;

use super::{Draft, Fusion, NodeId, ObjectId, Ports, index};
use crate::base::union_find::UnionFind;
use crate::operator::error::Problem;
use crate::operator::origin::Origin;
use crate::operator::signature::Signature;

impl Draft {
    /// Adds a copy of `inner`, whose parameters and results are the objects of `ports`.
    /// Ports that do not match are a load error. The copy's readers of a parameter, and its
    /// operators with no input, wait for `ports.after`. Returns the indices of the new nodes.
    pub fn expand(&mut self, inner: &Draft, ports: Ports, origin: Origin) -> Range<usize> {
        let first_node = self.nodes.len();
        if let Some(problem) = self.mismatch(inner, ports, &origin) {
            self.fault(problem);
            return first_node..first_node;
        }
        self.faults.extend_from_slice(&inner.faults);
        let objects = self.adopt_objects(inner, ports);
        let map =
            |list: &[ObjectId]| -> Vec<_> { list.iter().map(|o| objects[o.index()]).collect() };

        let first_operator = index(self.operators.len());
        self.operators.extend_from_slice(&inner.operators);
        for id in inner.node_ids() {
            let (node, own) = (&inner.nodes[id.index()], inner.ports_of(id));
            let mut after = map(own.after);
            if own.inputs.is_empty() || inner.parameters().any(|p| own.inputs.contains(&p)) {
                after.extend_from_slice(ports.after);
            }
            let ports = Ports {
                inputs: &map(own.inputs),
                outputs: &map(own.outputs),
                after: &after,
            };
            let origin = inner.node_origin(id).clone();
            let copy = self.node(first_operator + node.operator, ports, origin);
            self.set_repetition(copy, node.repetition);
            self.set_capacity(copy, node.capacity);
            self.set_ordered(copy, node.ordered);
            self.policies
                .extend(inner.policies.get(&id).map(|policy| (copy, policy.clone())));
        }
        self.nested.adopt(&inner.nested, map);
        for &(a, b) in &inner.shares {
            self.shares.push((objects[a.index()], objects[b.index()]));
        }
        let moved = |&(node, rank): &(NodeId, u32)| (NodeId(index(first_node) + node.0), rank);
        self.ranks.extend(inner.ranks.iter().map(moved));
        self.fusions.extend(inner.fusions.iter().map(|fusion| {
            Fusion {
                nodes: (fusion
                    .nodes
                    .iter()
                    .map(|node| NodeId(index(first_node) + node.0)))
                .collect(),
                objects: map(&fusion.objects),
                code: fusion.code.clone(),
            }
        }));
        first_node..self.nodes.len()
    }

    /// As [`expand`](Self::expand), for a graph with this signature. That a standard operator is a
    /// graph must not show, so each of its operators has its name, and the place where it is used.
    pub fn expand_named(
        &mut self,
        signature: &Signature,
        inner: &Draft,
        ports: Ports,
        origin: Origin,
    ) -> Range<usize> {
        let nodes = self.expand(inner, ports, origin.clone());
        if !signature.is_called_by_define() {
            let name = signature.name.into();
            let origin = self.intern_origin(Origin { name, ..origin });
            (self.nodes[nodes.clone()].iter_mut()).for_each(|node| node.origin = origin);
        }
        nodes
    }

    /// Why `ports` cannot stand for the parameters and results of `inner`.
    pub(crate) fn mismatch(&self, inner: &Draft, ports: Ports, origin: &Origin) -> Option<Problem> {
        let parameters: Vec<_> = inner.parameters().collect();
        let sides = [
            ("input", ports.inputs, &parameters),
            ("output", ports.outputs, &inner.results),
        ];
        let message = sides.into_iter().find_map(|(side, given, wanted)| {
            if given.len() != wanted.len() {
                let (wanted, given) = (wanted.len(), given.len());
                return Some(format!(
                    "this graph has {wanted} {side}(s), and was given {given}"
                ));
            }
            given.iter().zip(wanted).find_map(|(&given, &wanted)| {
                let (have, want) = (self.type_of(given), inner.type_of(wanted));
                (have.id() != want.id()).then(|| {
                    let (name, have, want) = (self.object_name(given), have.name(), want.name());
                    format!("`{name}` is `{have}`, but this graph's {side} is `{want}`")
                })
            })
        })?;
        Some(Problem::new(message).at(origin, "used here"))
    }

    /// For each object of `inner`, its counterpart here.
    fn adopt_objects(&mut self, inner: &Draft, ports: Ports) -> Vec<ObjectId> {
        let objects: Vec<_> = inner
            .object_ids()
            .map(|id| self.copy_object(inner, id))
            .collect();
        let inside = inner.parameters().chain(inner.results.iter().copied());
        let outside = ports.inputs.iter().chain(ports.outputs);
        self.aliases.extend(
            outside
                .zip(inside)
                .map(|(&outside, inside)| (outside, objects[inside.index()])),
        );
        objects
    }

    /// Makes each set of aliases its earliest object, with the properties of all.
    pub(super) fn resolve_aliases(&mut self) {
        if self.aliases.is_empty() {
            return;
        }
        let mut sets = UnionFind::new(self.objects.len());
        for (a, b) in std::mem::take(&mut self.aliases) {
            let (a, b) = (sets.find(a.0), sets.find(b.0));
            if a != b {
                sets.union(a, b);
                self.merge(ObjectId(a.min(b)), ObjectId(a.max(b)));
            }
        }
        self.replace_objects(|object| ObjectId(sets.find(object.0)));
    }

    fn merge(&mut self, kept: ObjectId, gone: ObjectId) {
        let (a, b) = (self.objects[kept.index()], self.objects[gone.index()]);
        let conflicts = [
            ("values", a.value.is_some() && b.value.is_some()),
            (
                "settings of `consumable`",
                a.consumable.zip(b.consumable).is_some_and(|(a, b)| a != b),
            ),
            ("depths", a.depth != 1 && b.depth != 1 && a.depth != b.depth),
        ];
        for (what, _) in conflicts.into_iter().filter(|(_, conflict)| *conflict) {
            let problem = Problem::new(format!("`{}` has two {what}", self.object_name(kept)))
                .at(self.object_origin(kept), "one is given here")
                .at(self.object_origin(gone), "and one inside the composite");
            self.fault(problem);
        }
        self.objects[gone.index()].value = None;
        let object = &mut self.objects[kept.index()];
        object.value = a.value.or(b.value);
        object.consumable = a.consumable.or(b.consumable);
        object.depth = if a.depth == 1 { b.depth } else { a.depth };
    }
}
