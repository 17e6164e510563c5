//! Calls a C function whose parameters are known only at load time.
//!
//! On x86-64 and AArch64, outside Apple's and Microsoft's systems, integers and pointers fill one
//! set of registers in order and floats another. The rest go on the stack in order, a word each, and
//! the caller removes them. So one function type, with every register and a full stack, serves any
//! list of scalars: the callee finds its own arguments and never sees the others.

use std::ffi::c_void;

/// Whether this system's calling convention is one of those.
pub(super) const IS_SUPPORTED: bool = cfg!(all(
    any(target_arch = "x86_64", target_arch = "aarch64"),
    target_os = "linux",
    target_endian = "little",
    target_pointer_width = "64"
));

const INTEGERS: usize = if cfg!(target_arch = "x86_64") { 6 } else { 8 };
const FLOATS: usize = 8;

/// The most parameters that a function can have.
pub(super) const MOST: usize = 40;

/// The float registers, and then the integer registers followed by the stack.
pub(super) type Words = [u64; FLOATS + MOST];

/// Where each argument goes among the [`Words`].
#[derive(Default)]
pub(super) struct Layout {
    integers: usize,
    floats: usize,
    stack: usize,
}

impl Layout {
    /// The place of the next argument.
    pub fn place(&mut self, is_float: bool) -> usize {
        let (first, used) = match is_float {
            true if self.floats < FLOATS => (0, &mut self.floats),
            false if self.integers < INTEGERS => (FLOATS, &mut self.integers),
            _ => (FLOATS + INTEGERS, &mut self.stack),
        };
        *used += 1;
        first + *used - 1
    }

    /// Calls `function`. `R` is `f64` if it returns a float, and otherwise `u64`. A narrower value is
    /// in the low bits.
    ///
    /// # Safety
    /// The system is supported, and `words` holds arguments for `function` at this layout's places.
    #[inline]
    pub unsafe fn call<R>(&self, function: *mut c_void, words: &Words) -> R {
        macro_rules! call {
            ($($integer:literal)*) => {
                call!(0 1 2 3 4 5 6 7; $($integer)*)
            };
            ($($float:literal)*; $($integer:literal)*) => {{
                type Function<R> = unsafe extern "C" fn($(each!($float, f64),)* $(each!($integer, u64)),*) -> R;
                std::mem::transmute::<*mut c_void, Function<R>>(function)(
                    $(f64::from_bits(words[$float]),)*
                    $(words[FLOATS + $integer]),*
                )
            }};
        }
        macro_rules! each {
            ($index:literal, $ty:ty) => {
                $ty
            };
        }
        // SAFETY: the module's comment says why the callee finds its arguments.
        unsafe {
            match INTEGERS + self.stack {
                ..=8 => call!(0 1 2 3 4 5 6 7),
                _ => call!(
                    0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19
                    20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39
                ),
            }
        }
    }
}
