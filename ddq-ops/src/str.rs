//! `std/str`

use std::ffi::CStr;
use std::ops::Deref;

use ddq_core::{Many, ddq_op};

use crate::handle::Handle;
use crate::mem::{self, Mem};

pub(crate) mod conversions;
pub(crate) mod scalar;
mod strings;

pub use conversions::printf;
pub use strings::*;

/// A string in the form that C operators use, so it passes to and from them without a copy.
#[repr(transparent)]
pub struct Text(Handle);

impl Text {
    #[doc(hidden)]
    pub fn into_handle(self) -> Handle {
        self.0
    }
}

impl Deref for Text {
    type Target = CStr;

    fn deref(&self) -> &CStr {
        match self.0.pointer() {
            pointer if pointer.is_null() => c"",
            // SAFETY: it owns a string that ends in a zero.
            pointer => unsafe { CStr::from_ptr(pointer.cast()) },
        }
    }
}

impl From<&CStr> for Text {
    fn from(text: &CStr) -> Self {
        let bytes = text.to_bytes_with_nul();
        let copy = Handle::zeroed(bytes.len());
        // SAFETY: the allocation is new, and has this size.
        unsafe { (copy.pointer().cast::<u8>()).copy_from(bytes.as_ptr(), bytes.len()) };
        Text(copy)
    }
}

impl Default for Text {
    fn default() -> Self {
        Text::from(c"")
    }
}

impl Clone for Text {
    fn clone(&self) -> Self {
        Text::from(&**self)
    }
}

impl std::fmt::Debug for Text {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(f)
    }
}

/// A C string as a Rust one. It fails if that is not UTF-8.
#[ddq_op(path = "std/str/from_c", outputs(y), no_effects)]
pub fn from_c(x: &Text) -> Result<String, std::str::Utf8Error> {
    x.to_str().map(str::to_owned)
}

/// The bytes of `x`, and a zero after them, as C operators expect. In Rust it is `str::_2obj`.
#[ddq_op(path = "std/str/2obj", outputs(mem), pure)]
pub fn _2obj(x: &str) -> Mem {
    mem::from_str(x)
}

/// The first `n` of `obj`, joined as strings: each loses a final zero, and the result ends in one.
#[ddq_op(path = "std/str/obj_cat", outputs(mem), no_effects)]
pub fn obj_cat(n: i32, obj: Many<Mem>) -> Result<Mem, String> {
    let chosen = usize::try_from(n).ok().and_then(|n| obj.get(..n));
    let chosen = chosen.ok_or_else(|| format!("it cannot join {n} of {} objects", obj.len()))?;
    let pieces = chosen
        .iter()
        .map(|mem| mem.strip_suffix(&[0]).unwrap_or(mem));
    Ok(Mem::terminated(pieces))
}
