//! Ventus and OpenCL kernels as operators.
//!
//! A crate that depends on this one can write `load_ventus` and `load_opencl` in `ddq!`. Kernels
//! work on [`Buffer`]s.

#![warn(missing_docs)]

mod cache;
mod embedded;
mod launcher;
mod opencl;
mod runner;
mod ventus;

pub use ddq_ops::Buffer;
pub use opencl::{OpenClDevice, opencl_devices};

/// What `ddq!` and `ddq-script` call. It may change in any release.
#[doc(hidden)]
pub mod support {
    pub use crate::embedded::{Embedded, trust_opencl_kernel};
    pub use crate::launcher::{Given, Launcher};
    pub use crate::runner::File;
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/kernels.md")]
struct KernelsManual;

#[cfg(doctest)]
#[doc = include_str!("../../docs/opencl.md")]
struct OpenClManual;

/// Safe code cannot load an OpenCL kernel, though the same graph compiles for Ventus.
///
/// ```compile_fail,E0133
/// let _ = ddq_core::ddq! { f = load_opencl(kernels/samples/k)  f.parameters = ""  f < [global:1] };
/// ```
/// ```
/// let _ = ddq_core::ddq! { f = load_ventus(kernels/samples/k)  f.parameters = ""  f < [global:1] };
/// ```
#[cfg(doctest)]
struct Soundness;
