//! Heap memory for one value of a type that is known only at run time.

use std::alloc::{alloc, dealloc, handle_alloc_error};
use std::mem::ManuallyDrop;

use super::value::ValueType;

/// Room for a value. It never drops what is in it.
pub(crate) struct Room {
    pub(crate) ty: ValueType,
    place: *mut u8,
}

// SAFETY: it is only memory. Whoever reaches a value through the pointer answers for that value.
unsafe impl Send for Room {}
// SAFETY: as above.
unsafe impl Sync for Room {}

impl Room {
    pub(crate) fn new(ty: ValueType) -> Self {
        let place = match ty.layout.size() {
            0 => std::ptr::without_provenance_mut(ty.layout.align()),
            // SAFETY: the size is not zero.
            _ => unsafe { alloc(ty.layout) },
        };
        if place.is_null() {
            handle_alloc_error(ty.layout);
        }
        Self { ty, place }
    }

    pub(crate) fn place(&self) -> *mut u8 {
        self.place
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        if self.ty.layout.size() > 0 {
            // SAFETY: `new` allocated it with this layout.
            unsafe { dealloc(self.place, self.ty.layout) }
        }
    }
}

/// Room with a value in it.
pub(crate) struct Kept(Room);

impl Kept {
    /// # Safety
    /// `fill` writes a value of this type, or panics.
    pub(crate) unsafe fn new(ty: ValueType, fill: impl FnOnce(*mut u8)) -> Self {
        let room = Room::new(ty);
        fill(room.place);
        Self(room)
    }

    /// # Safety
    /// `value` has this type, and is given up.
    pub(crate) unsafe fn take(ty: ValueType, value: *const u8) -> Self {
        // SAFETY: the room is new, and has the type of the value.
        unsafe { Self::new(ty, |room| ty.copy_bytes(value, room)) }
    }

    pub(crate) fn place(&self) -> *mut u8 {
        self.0.place
    }

    /// # Safety
    /// `to` is empty room for its type.
    pub(crate) unsafe fn move_to(self, to: *mut u8) {
        // SAFETY: the value moves out, and only its room is dropped.
        unsafe {
            let room = std::ptr::read(&ManuallyDrop::new(self).0);
            room.ty.copy_bytes(room.place, to);
        }
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        // SAFETY: it holds a value of its type, which nothing else refers to.
        unsafe { self.0.ty.drop_in_place(self.0.place) }
    }
}
