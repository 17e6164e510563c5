//! Tells when two nodes run the same code on the same inputs.

use std::any::TypeId;
use std::sync::Arc;

use super::Checked;
use crate::graph::draft::{Body, NodeId, ObjectId};

/// A node's code and inputs. Pure nodes that have equal ones give equal values.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Computation<'a>(Code, Vec<Argument<'a>>);

#[derive(PartialEq, Eq, Hash)]
enum Code {
    /// A kernel that holds no data is known by its type.
    Type(TypeId),
    Kernel(usize),
    Callee(Option<usize>),
}

#[derive(PartialEq, Eq, Hash)]
enum Argument<'a> {
    Object(ObjectId),
    Number(TypeId, u64),
    Text(&'a str),
}

impl Checked {
    /// `same` gives, for each object, the first one that is known to have the same values.
    pub(crate) fn computation(&self, node: NodeId, same: &[ObjectId]) -> Computation<'_> {
        let draft = &*self.draft;
        let code = match &draft.operator_of(node).body {
            Body::Kernel(kernel) if size_of_val(&**kernel) == 0 => Code::Type(kernel.code_id()),
            Body::Kernel(kernel) => Code::Kernel(Arc::as_ptr(kernel).addr()),
            Body::Call(_) => Code::Callee(self.callee(node)),
        };
        let argument = |&input: &ObjectId| {
            let ty = draft.type_of(input);
            let literal = self.literal(input).and_then(|value| {
                let number = value.bits(ty).map(|bits| Argument::Number(ty.id(), bits));
                number.or_else(|| value.as_text(ty).map(Argument::Text))
            });
            literal.unwrap_or(Argument::Object(same[input.index()]))
        };
        Computation(
            code,
            draft.ports_of(node).inputs.iter().map(argument).collect(),
        )
    }
}
