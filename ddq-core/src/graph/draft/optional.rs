//! Optional inputs. A node has all of them, so only front ends know that they can be left out.

use std::any::TypeId;

use super::{Draft, NodeId, ObjectId, OriginId, Ports};
use crate::operator::signature::Signature;
use crate::operator::value::{Value, ValueType};

impl Draft {
    /// Adds a node whose optional inputs are empty strings. `ports` has only the other inputs.
    #[cold]
    pub(super) fn node_with_defaults(
        &mut self,
        operator: u32,
        signature: &Signature,
        ports: Ports,
        origin: OriginId,
    ) -> NodeId {
        let empty = self.object(ValueType::of::<String>(), origin);
        // SAFETY: the object is a `String`.
        unsafe { self.set_value(empty, Value::literal(String::new())) };
        let (required, more) =
            (ports.inputs).split_at(signature.required().min(ports.inputs.len()));
        let inputs = &[required, &vec![empty; signature.optional_inputs], more].concat();
        self.node(operator, Ports { inputs, ..ports }, origin)
    }

    /// Connects a string to the optional input of this index in the node's signature.
    pub fn set_optional(&mut self, node: NodeId, input: usize, object: ObjectId) {
        assert!(self.signature_of(node).is_optional(input));
        assert_eq!(self.type_of(object).id(), TypeId::of::<String>());
        let node = self.nodes[node.index()];
        // A node with too few inputs is refused when the graph is checked.
        if input < node.inputs as usize {
            self.ports[node.first_port as usize + input] = object;
        }
    }
}
