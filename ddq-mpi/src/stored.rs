//! One value on the heap, away from the scheduler.

use std::alloc::{Layout, alloc, dealloc, handle_alloc_error};
use std::ptr::NonNull;

use ddq_core::raw::{Cause, Kernel, ValueType};

/// Room for a value, which it drops if it has one.
pub(crate) struct Stored {
    room: Room,
    ty: ValueType,
    is_full: bool,
}

/// It is apart from the value, so that it is freed even if dropping that panics.
struct Room(NonNull<u8>, Layout);

// SAFETY: values are `Send`.
unsafe impl Send for Stored {}

impl Stored {
    pub fn room(ty: ValueType) -> Self {
        // Values without a size get a byte, so that each has an address of its own.
        let layout = Layout::from_size_align(ty.layout().size().max(1), ty.layout().align());
        let layout = layout.expect("it is a type's layout");
        // SAFETY: the layout has a size.
        let place = NonNull::new(unsafe { alloc(layout) });
        Self {
            room: Room(place.unwrap_or_else(|| handle_alloc_error(layout)), layout),
            ty,
            is_full: false,
        }
    }

    /// # Safety
    /// `fill` writes a `ty` if it succeeds.
    pub unsafe fn filled_by(
        ty: ValueType,
        fill: impl FnOnce(*mut u8) -> Result<(), Cause>,
    ) -> Result<Self, Cause> {
        let mut stored = Self::room(ty);
        fill(stored.place())?;
        stored.is_full = true;
        Ok(stored)
    }

    /// A state that has not fired, if the kernel has one.
    pub fn first_state(kernel: &dyn Kernel) -> Option<Self> {
        let mut stored = Self::room(kernel.state_type()?);
        // SAFETY: the room is for the kernel's own state.
        unsafe { kernel.init_state(stored.place()) };
        stored.is_full = true;
        Some(stored)
    }

    /// # Safety
    /// `value` is a `ty`, which moves here.
    pub unsafe fn take(ty: ValueType, value: *const u8) -> Self {
        let mut stored = Self::room(ty);
        // SAFETY: as the caller promises.
        unsafe { ty.copy_bytes(value, stored.place()) };
        stored.is_full = true;
        stored
    }

    /// # Safety
    /// It is full, and `room` is empty room for its type.
    pub unsafe fn move_to(mut self, room: *mut u8) {
        self.is_full = false;
        // SAFETY: as the caller promises.
        unsafe { self.ty.copy_bytes(self.place(), room) }
    }

    pub fn place(&self) -> *mut u8 {
        self.room.0.as_ptr()
    }

    /// # Safety
    /// With `true`, it holds a value.
    pub unsafe fn set_full(&mut self, is_full: bool) {
        self.is_full = is_full;
    }
}

impl Drop for Stored {
    fn drop(&mut self) {
        if self.is_full {
            // SAFETY: there is a value, which nothing else has.
            unsafe { self.ty.drop_in_place(self.place()) }
        }
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { dealloc(self.0.as_ptr(), self.1) }
    }
}
