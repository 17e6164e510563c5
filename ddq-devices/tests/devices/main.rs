//! Kernels in `ddq!`.

mod opencl;
mod ventus;
