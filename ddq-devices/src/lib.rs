//! CUDA, OpenCL and Ventus kernels as operators.
//!
//! A crate that depends on this one can write `load_cuda`, `load_opencl` and `load_ventus` in
//! `ddq!`. Kernels work on [`Buffer`]s.

#![warn(missing_docs)]

mod cache;
mod choice;
mod cuda;
mod device;
mod embedded;
mod launcher;
mod opencl;
mod parameters;
mod runner;
mod ventus;

pub use choice::DeviceInfo;
pub use cuda::cuda_devices;
pub use ddq_ops::Buffer;
pub use opencl::opencl_devices;

/// What `ddq!` and `ddq-script` call. It may change in any release.
#[doc(hidden)]
pub mod support {
    pub use crate::embedded::{Embedded, trust_native_kernel};
    pub use crate::launcher::{Given, Launcher};
    pub use crate::runner::{Few, File};
}

/// Safe code cannot load a GPU kernel, though the same graph compiles for Ventus.
///
/// ```compile_fail,E0133
/// let _ = ddq_core::ddq! { f = load_opencl(kernels/samples/k)  f.parameters = ""  f < [global:1] };
/// ```
/// ```compile_fail,E0133
/// let _ = ddq_core::ddq! { f = load_cuda(kernels/samples/k)  f.parameters = ""  f < [global:1] };
/// ```
/// ```
/// let _ = ddq_core::ddq! { f = load_ventus(kernels/samples/k)  f.parameters = ""  f < [global:1] };
/// ```
#[cfg(doctest)]
struct Soundness;
