//! Gives an operator a part of a storage.

use std::sync::Arc;

use crate::graph::draft::{Body, Draft, NodeId, Operator};
use crate::operator::error::Problem;
use crate::operator::part::Part;
use crate::operator::scoped::Scoped;

impl Draft {
    /// Sets `part` and `parts`. A part that does not exist, or an operator that cannot keep to one,
    /// is a load error.
    pub fn set_part(&mut self, node: NodeId, index: i64, count: i64) {
        let Operator { signature, body } = self.operator_of(node).clone();
        let name = self.node_name(node);
        let problem = match (Part::new(index, count), body) {
            (None, _) => Problem::new(format!("`{name}` cannot have part {index} of {count}"))
                .help("`part` counts from 0 and is below `parts`, which fits 32 bits"),
            _ if self.part_of(node).is_some() => {
                Problem::new(format!("`{name}` has a part already"))
            }
            (Some(part), Body::Kernel(inner)) if signature.divisible != 0 => {
                let body = Body::Kernel(Arc::new(Scoped::in_part(inner, part)));
                return self.replace_operator(node, Operator { signature, body });
            }
            _ if signature.foreign => Problem::new(format!("`{name}` cannot be given a part"))
                .help("a C operator needs an output of a C type, and must run in this process"),
            _ => Problem::new(format!("`{name}` cannot be given a part"))
                .help("a Rust operator needs exactly one `&mut [T]` port"),
        };
        self.fault(problem.at(self.node_origin(node), "used here"));
    }

    pub(crate) fn part_of(&self, node: NodeId) -> Option<Part> {
        let Body::Kernel(kernel) = &self.operator_of(node).body else {
            return None;
        };
        Scoped::of(&**kernel)?.part
    }
}
