//! A kernel that carries what its context is to tell it, so that it hears that wherever it is fired.

use std::any::TypeId;
use std::sync::Arc;

use super::error::Cause;
use super::kernel::{Context, Kernel, Outcome};
use super::part::Part;
use super::value::ValueType;

/// It is never async: such an operator has no `&mut` port, and is not split.
pub(crate) struct Scoped {
    inner: Arc<dyn Kernel>,
    pub(crate) part: Option<Part>,
    wants_blocks: bool,
}

impl Scoped {
    /// One that keeps to a part of its storage.
    pub(crate) fn in_part(inner: Arc<dyn Kernel>, part: Part) -> Self {
        Self {
            inner,
            part: Some(part),
            wants_blocks: false,
        }
    }

    /// A generator that gives blocks.
    pub(crate) fn in_blocks(inner: Arc<dyn Kernel>) -> Self {
        Self {
            inner,
            part: None,
            wants_blocks: true,
        }
    }

    pub(crate) fn of(kernel: &dyn Kernel) -> Option<&Self> {
        // SAFETY: it has the identity of this type, which has no lifetimes.
        (kernel.code_id() == TypeId::of::<Self>())
            .then(|| unsafe { &*std::ptr::from_ref(kernel).cast() })
    }

    /// The context is the worker's, and goes on to other operators even after a panic.
    fn within(&self, context: &mut Context, code: impl FnOnce(&mut Context) -> Outcome) -> Outcome {
        (context.part, context.wants_blocks) = (self.part, self.wants_blocks);
        let outcome = context.guard(code);
        (context.part, context.offset, context.wants_blocks) = (None, 0, false);
        outcome
    }
}

// SAFETY: it only passes each call on, with the promise that its own caller has made.
unsafe impl Kernel for Scoped {
    unsafe fn fire(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: the promise is the same.
        self.within(context, |it| unsafe { self.inner.fire(state, ports, it) })
    }

    unsafe fn emit(&self, state: *mut u8, ports: &[*mut u8], context: &mut Context) -> Outcome {
        // SAFETY: the promise is the same.
        self.within(context, |it| unsafe { self.inner.emit(state, ports, it) })
    }

    fn state_type(&self) -> Option<ValueType> {
        self.inner.state_type()
    }

    unsafe fn init_state(&self, state: *mut u8) {
        // SAFETY: the promise is the same.
        unsafe { self.inner.init_state(state) }
    }

    unsafe fn prepare(&self, output: usize, room: *mut u8) -> Result<(), Cause> {
        // SAFETY: the promise is the same.
        unsafe { self.inner.prepare(output, room) }
    }

    unsafe fn holds(&self, state: *mut u8) -> bool {
        // SAFETY: the promise is the same.
        unsafe { self.inner.holds(state) }
    }

    unsafe fn combine(&self, into: *mut u8, from: *mut u8) {
        // SAFETY: the promise is the same.
        unsafe { self.inner.combine(into, from) }
    }
}
