//! Where a run inside another leaves its results. It may give only some, and they count only if it ends well.

use std::sync::Mutex;

use super::kernel::{Context, Kernel, Outcome};
use super::room::Kept;
use super::value::ValueType;
use crate::base::sync::lock;

/// Each result so far, with its index.
#[derive(Default)]
pub(crate) struct Outbox(Mutex<Vec<(usize, Kept)>>);

impl Outbox {
    pub(crate) fn take(&self) -> Vec<(usize, Kept)> {
        std::mem::take(&mut lock(&self.0))
    }

    /// Moves the results to their outputs.
    ///
    /// # Safety
    /// Each output is empty room for the result of its index.
    pub(crate) unsafe fn deliver(&self, outputs: &[*mut u8]) -> Outcome {
        Outcome::only(self.take().into_iter().map(|(index, result)| {
            // SAFETY: the caller says so.
            unsafe { result.move_to(outputs[index]) };
            index
        }))
    }
}

/// `Post < [result outbox]`, for the result of this index and type.
pub(crate) struct Post(pub(crate) usize, pub(crate) ValueType);

// SAFETY: it takes its first input and borrows the second.
unsafe impl Kernel for Post {
    unsafe fn fire(&self, _: *mut u8, ports: &[*mut u8], _: &mut Context) -> Outcome {
        // SAFETY: the ports are as the type says.
        let (result, outbox) =
            unsafe { (Kept::take(self.1, ports[0]), &*ports[1].cast::<Outbox>()) };
        lock(&outbox.0).push((self.0, result));
        Outcome::OK
    }
}
