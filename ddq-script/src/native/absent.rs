//! Stands in for `library` and `fork` on systems other than Linux, where no C code can be loaded.

use std::ffi::{c_int, c_void};
use std::path::Path;

use ddq_core::Context;

use super::kernel::CKernel;

const REFUSAL: &str = "C operators can be loaded only on Linux";

pub(super) mod library {
    use super::*;

    /// # Safety
    /// It asks for nothing, since it loads nothing.
    pub unsafe fn symbol(_: &Path, _: &str) -> Result<Option<*mut c_void>, String> {
        Err(REFUSAL.to_owned())
    }

    pub fn unresolved(_: &Path) -> Option<String> {
        None
    }

    pub fn is_in_libc(_: *const c_void) -> bool {
        false
    }

    pub fn is_data(_: *const c_void) -> bool {
        false
    }
}

pub(super) mod fork {
    use super::*;

    pub enum Helper {}

    impl Helper {
        /// # Safety
        /// It asks for nothing, since it calls nothing.
        pub unsafe fn call(
            _: &mut Option<Helper>,
            _: &CKernel,
            _: Option<&[*mut c_void]>,
            _: &mut [*mut c_void],
            _: &Context,
        ) -> Result<c_int, String> {
            Err(REFUSAL.to_owned())
        }
    }
}
