//! Changes to the nodes of a graph, most of them the optimiser's.

use super::{Draft, NodeId, ObjectId, Operator, Ports, index};
use crate::base::intern;
use crate::operator::effects::Effects;
use crate::operator::error::Problem;
use crate::operator::origin::Origin;
use crate::operator::signature::Signature;

impl NodeId {
    /// Stands in compiled code's list for a node that has been removed.
    pub(crate) const GONE: Self = Self(u32::MAX);
}

impl Draft {
    /// Removes nodes and renumbers the rest.
    pub(crate) fn remove_nodes(&mut self, gone: &[bool]) {
        let mut kept = 0..;
        let numbers: Vec<_> = (gone.iter())
            .map(|&gone| if gone { None } else { kept.next().map(NodeId) })
            .collect();
        let mut flags = gone.iter();
        self.nodes.retain(|_| flags.next() != Some(&true));
        for node in self.fusions.iter_mut().flat_map(|fusion| &mut fusion.nodes) {
            *node = numbers
                .get(node.index())
                .copied()
                .flatten()
                .unwrap_or(NodeId::GONE);
        }
        let renumbered = |&(node, rank): &(NodeId, u32)| Some((numbers[node.index()]?, rank));
        self.ranks = self.ranks.iter().filter_map(renumbered).collect();
    }

    /// Makes every use of each object one of its replacement.
    pub(crate) fn replace_objects(&mut self, mut replacement: impl FnMut(ObjectId) -> ObjectId) {
        let all = (self.ports.iter_mut())
            .chain(&mut self.results)
            .chain(self.nested.objects_mut())
            .chain(
                self.parameters
                    .iter_mut()
                    .map(|parameter| &mut parameter.object),
            )
            .chain(self.shares.iter_mut().flat_map(|(a, b)| [a, b]))
            .chain(
                self.fusions
                    .iter_mut()
                    .flat_map(|fusion| &mut fusion.objects),
            );
        all.for_each(|object| *object = replacement(*object));
    }

    /// Connects a node to other objects.
    pub(crate) fn set_ports(&mut self, node: NodeId, ports: Ports) {
        let own = &mut self.nodes[node.index()];
        own.first_port = index(self.ports.len());
        [own.inputs, own.outputs, own.after] =
            [ports.inputs, ports.outputs, ports.after].map(|it| index(it.len()));
        self.ports
            .extend([ports.inputs, ports.outputs, ports.after].concat());
    }

    /// Adds an object like one of another graph, with its value and properties.
    pub(crate) fn copy_object(&mut self, from: &Draft, object: ObjectId) -> ObjectId {
        let copy = self.object(*from.type_of(object), from.object_origin(object).clone());
        self.objects[copy.index()].depth = from.objects[object.index()].depth;
        self.objects[copy.index()].consumable = from.objects[object.index()].consumable;
        if let Some(value) = from.value_of(object) {
            // SAFETY: the copy has the type of the original.
            unsafe { self.set_value(copy, value.clone()) };
        }
        copy
    }

    /// Adds a node like one of another graph, or of an earlier state of this one, on other objects.
    pub(crate) fn copy_node(&mut self, from: &Draft, node: NodeId, ports: Ports) -> NodeId {
        let (operator, origin): (Operator, Origin) = (
            from.operator_of(node).clone(),
            from.node_origin(node).clone(),
        );
        self.operators.push(operator);
        let copy = self.node(index(self.operators.len() - 1), ports, origin);
        self.set_repetition(copy, from.nodes[node.index()].repetition);
        self.set_capacity(copy, from.nodes[node.index()].capacity);
        self.set_ordered(copy, from.nodes[node.index()].ordered);
        copy
    }

    /// Declares that a node's operator is pure. It is a load error if that declares effects.
    pub fn set_pure(&mut self, node: NodeId) {
        let Operator { signature, body } = self.operator_of(node).clone();
        if matches!(body, super::Body::Call(_))
            || !signature.effects.list.is_empty()
            || signature.effects.may_not_terminate
        {
            let name = self.node_name(node);
            let problem = Problem::new(format!(
                "`{name}` is a graph or declares effects, so it cannot be made pure"
            ));
            return self.fault(problem.at(self.node_origin(node), "used here"));
        }
        let wanted = Signature {
            effects: Effects::PURE,
            ..*signature
        };
        let signature = intern::one(wanted);
        self.replace_operator(node, Operator { signature, body });
    }
}
