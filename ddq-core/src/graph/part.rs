//! Gives an operator a part of a storage.

use std::any::TypeId;
use std::sync::Arc;

use crate::graph::draft::{Body, Draft, NodeId, Operator};
use crate::operator::error::{Cause, Problem};
use crate::operator::kernel::{Context, Kernel, Outcome};
use crate::operator::part::Part;
use crate::operator::value::ValueType;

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
                let body = Body::Kernel(Arc::new(InPart { inner, part }));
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
        // SAFETY: it has the identity of `InPart`, which has no lifetimes.
        (kernel.code_id() == TypeId::of::<InPart>())
            .then(|| unsafe { (*Arc::as_ptr(kernel).cast::<InPart>()).part })
    }
}

/// A kernel that carries its part with it, so that it keeps to it wherever it is fired.
struct InPart {
    inner: Arc<dyn Kernel>,
    part: Part,
}

// SAFETY: it only passes each call on.
unsafe impl Kernel for InPart {
    unsafe fn fire(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        context.part = Some(self.part);
        // SAFETY: the caller's promise is the same.
        let outcome = context.guard(|context| unsafe { self.inner.fire(state, ports, context) });
        (context.part, context.offset) = (None, 0);
        outcome
    }

    fn state_type(&self) -> Option<ValueType> {
        self.inner.state_type()
    }

    unsafe fn init_state(&self, state: *mut u8) {
        // SAFETY: as in `fire`.
        unsafe { self.inner.init_state(state) }
    }

    unsafe fn prepare(&self, output: usize, room: *mut u8) -> Result<(), Cause> {
        // SAFETY: as in `fire`.
        unsafe { self.inner.prepare(output, room) }
    }

    unsafe fn holds(&self, state: *mut u8) -> bool {
        // SAFETY: as in `fire`.
        unsafe { self.inner.holds(state) }
    }

    unsafe fn emit(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: as in `fire`.
        unsafe { self.inner.emit(state, ports, context) }
    }
}
