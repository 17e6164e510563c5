//! Stands in for `library` on systems other than Linux, where no C code can be loaded.

use std::ffi::c_void;
use std::path::Path;

/// # Safety
/// It asks for nothing, since it loads nothing.
pub(crate) unsafe fn symbol(_: &Path, _: &str) -> Result<Option<*mut c_void>, String> {
    Err("C operators can be loaded only on Linux".to_owned())
}

pub(crate) fn unresolved(_: &Path) -> Option<String> {
    None
}

pub(crate) fn is_in_libc(_: *const c_void) -> bool {
    false
}

pub(crate) fn is_data(_: *const c_void) -> bool {
    false
}
