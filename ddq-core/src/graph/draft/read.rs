//! What the checker, the planner and the front ends ask of a graph.

use super::{Body, Draft, NodeId, ObjectId, Operator, Ports};
use crate::operator::origin::Origin;
use crate::operator::signature::Placement;
use crate::operator::value::{Value, ValueType};

impl Draft {
    /// An object's type.
    #[inline]
    pub fn type_of(&self, object: ObjectId) -> &ValueType {
        &self.types[self.objects[object.index()].ty as usize]
    }

    /// An object's name and position.
    pub fn object_origin(&self, object: ObjectId) -> &Origin {
        &self.origins[self.objects[object.index()].origin as usize]
    }

    /// The parameters, in order.
    pub fn parameters(&self) -> impl ExactSizeIterator<Item = ObjectId> {
        self.parameters.iter().map(|parameter| parameter.object)
    }

    /// The results, in order.
    pub fn results(&self) -> &[ObjectId] {
        &self.results
    }

    /// Where each operator instance fires.
    pub fn placements(&self) -> impl Iterator<Item = Placement> {
        (self.node_ids()).map(|node| self.operator_of(node).signature.placement)
    }

    #[inline]
    pub(crate) fn node_ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + Clone + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    #[inline]
    pub(crate) fn object_ids(&self) -> impl Iterator<Item = ObjectId> + use<> {
        (0..self.objects.len() as u32).map(ObjectId)
    }

    /// What a node is connected to.
    #[inline]
    pub fn ports_of(&self, node: NodeId) -> Ports<'_> {
        let node = &self.nodes[node.index()];
        let (inputs, rest) = self.ports[node.all_ports()].split_at(node.inputs as usize);
        let (outputs, after) = rest.split_at(node.outputs as usize);
        Ports {
            inputs,
            outputs,
            after,
        }
    }

    #[inline]
    pub(crate) fn operator_of(&self, node: NodeId) -> &Operator {
        &self.operators[self.nodes[node.index()].operator as usize]
    }

    #[inline]
    pub(crate) fn value_of(&self, object: ObjectId) -> Option<&Value> {
        let value = self.objects[object.index()].value?;
        Some(&self.values[value as usize])
    }

    pub fn node_origin(&self, node: NodeId) -> &Origin {
        &self.origins[self.nodes[node.index()].origin as usize]
    }

    pub(crate) fn node_name(&self, node: NodeId) -> &str {
        let operator = self.operator_of(node);
        match (&*self.node_origin(node).name, &operator.body) {
            ("", Body::Kernel(_)) => operator.signature.name,
            ("", Body::Call(callee)) => &callee.name,
            (name, _) => name,
        }
    }

    pub(crate) fn object_name(&self, object: ObjectId) -> String {
        match &*self.object_origin(object).name {
            "" => format!("#{}", object.0),
            name => name.to_owned(),
        }
    }
}
