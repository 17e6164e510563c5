//! Which operator a thread is running, for a message when its C code goes wrong.

use std::cell::Cell;

use ddq_core::raw::Origin;

use super::function::Function;

const STANDARD_ERROR: std::ffi::c_int = 2;

/// What is said of one operator instance. It is worded in advance, since a handler cannot allocate.
pub(crate) struct Blame {
    function: String,
    place: String,
}

thread_local! {
    /// The operator whose code this thread is running, or null.
    pub(super) static RUNNING: Cell<*const Blame> = const { Cell::new(std::ptr::null()) };
}

impl Blame {
    pub fn new(function: Function, origin: &Origin) -> Self {
        Self {
            function: function.to_string(),
            place: origin.to_string(),
        }
    }

    /// Runs C code, which cannot unwind.
    #[inline(always)]
    pub fn during<T>(&self, code: impl FnOnce() -> T) -> T {
        struct Clear;
        impl Drop for Clear {
            #[inline(always)]
            fn drop(&mut self) {
                RUNNING.set(std::ptr::null());
            }
        }
        RUNNING.set(self);
        let _clear = Clear;
        code()
    }

    /// Writes a message, by means that are safe in a signal handler.
    pub fn say(&self, severity: &str, what: &str) {
        for text in [
            severity,
            ": ",
            &self.function,
            " ",
            what,
            "\n --> ",
            &self.place,
            "\n",
        ] {
            // SAFETY: the pointer and the length are those of a string.
            unsafe { libc::write(STANDARD_ERROR, text.as_ptr().cast(), text.len() as _) };
        }
    }
}
