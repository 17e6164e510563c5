//! Stands in for `fork` on systems other than Linux, where no C code can be loaded.

use std::ffi::{c_int, c_void};

use ddq_core::Context;

use super::kernel::CKernel;

pub(super) enum Helper {}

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
        Err("\"fork\" works only on Linux".to_owned())
    }
}
