//! One value on the heap, away from the engine.

use std::alloc::{Layout, alloc, dealloc, handle_alloc_error};
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use ddq_core::raw::{Cause, ValueType, catch};

use super::lock;

/// Room for a value, which it drops if it has one.
pub(super) struct Stored {
    place: NonNull<u8>,
    ty: ValueType,
    full: bool,
}

// SAFETY: values are `Send`. Two threads look at one only if an operator borrows it, and then it is `Sync`.
unsafe impl Send for Stored {}
// SAFETY: as above.
unsafe impl Sync for Stored {}

/// The first panic in a drop that has not been reported. A process has one run at a time.
static DROP_FAULT: Mutex<Option<String>> = Mutex::new(None);
static HAS_DROP_FAULT: AtomicBool = AtomicBool::new(false);

pub(super) fn take_drop_fault() -> Option<String> {
    let is_set =
        HAS_DROP_FAULT.load(Ordering::Relaxed) && HAS_DROP_FAULT.swap(false, Ordering::Acquire);
    is_set.then(|| lock(&DROP_FAULT).take()).flatten()
}

/// Values without a size get a byte, so that each has an address of its own.
fn layout(ty: &ValueType) -> Layout {
    let layout = ty.layout();
    Layout::from_size_align(layout.size().max(1), layout.align()).expect("it is a type's layout")
}

impl Stored {
    pub fn room(ty: ValueType) -> Self {
        // SAFETY: the layout has a size.
        let place = NonNull::new(unsafe { alloc(layout(&ty)) });
        Self {
            place: place.unwrap_or_else(|| handle_alloc_error(layout(&ty))),
            ty,
            full: false,
        }
    }

    /// # Safety
    /// `fill` writes a `ty` if it succeeds.
    pub unsafe fn filled_by(
        ty: ValueType,
        fill: impl FnOnce(*mut u8) -> Result<(), Cause>,
    ) -> Result<Self, Cause> {
        let mut stored = Self::room(ty);
        catch(|| fill(stored.place()))??;
        stored.full = true;
        Ok(stored)
    }

    pub fn place(&self) -> *mut u8 {
        self.place.as_ptr()
    }

    /// # Safety
    /// With `true`, it holds a value.
    pub unsafe fn set_full(&mut self, full: bool) {
        self.full = full;
    }
}

impl Drop for Stored {
    fn drop(&mut self) {
        // SAFETY: it is called only if there is a value, which nothing else has.
        let drop_value = || unsafe { self.ty.drop_in_place(self.place()) };
        if self.full
            && let Err(cause) = catch(drop_value)
        {
            lock(&DROP_FAULT).get_or_insert(format!(
                "dropping a value of type `{}` failed: {cause}",
                self.ty.name()
            ));
            HAS_DROP_FAULT.store(true, Ordering::Release);
        }
        // SAFETY: it was allocated with this layout.
        unsafe { dealloc(self.place(), layout(&self.ty)) }
    }
}
