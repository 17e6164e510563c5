//! Pointers that C operators own.

use std::ffi::c_void;

unsafe extern "C" {
    fn calloc(count: usize, size: usize) -> *mut c_void;
    pub(crate) fn free(pointer: *mut c_void);
}

/// A C pointer with its destructor. [`Mem`](crate::mem::Mem) and [`Text`](crate::str::Text) have
/// this layout, so a C operator's ports treat all three alike.
#[derive(Debug)]
pub struct Handle {
    pointer: *mut c_void,
    del: Option<Del>,
}

/// A C type's `del`.
pub type Del = unsafe extern "C" fn(*mut c_void);

// SAFETY: whoever makes one vouches that the value may be used and deleted on any thread.
unsafe impl Send for Handle {}
// SAFETY: a shared one gives out only the address.
unsafe impl Sync for Handle {}

impl Handle {
    /// No value.
    pub const NULL: Self = Handle {
        pointer: std::ptr::null_mut(),
        del: None,
    };

    /// # Safety
    /// Unless `pointer` is null, `del` may be called on it once, on any thread.
    #[inline]
    pub unsafe fn new(pointer: *mut c_void, del: Option<Del>) -> Self {
        Handle { pointer, del }
    }

    /// The address.
    #[inline]
    pub fn pointer(&self) -> *mut c_void {
        self.pointer
    }

    /// Zeroed memory from `calloc`, which is freed with it.
    pub fn zeroed(size: usize) -> Self {
        // SAFETY: `calloc` takes any size.
        let pointer = unsafe { calloc(size.max(1), 1) };
        assert!(!pointer.is_null(), "no memory for {size} bytes");
        let del = Some(free as Del);
        Handle { pointer, del }
    }

    /// The address, which is no longer deleted.
    #[inline]
    pub fn release(self) -> *mut c_void {
        std::mem::ManuallyDrop::new(self).pointer
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if let Some(del) = self.del.filter(|_| !self.pointer.is_null()) {
            // SAFETY: that was promised when it was made.
            unsafe { del(self.pointer) }
        }
    }
}
