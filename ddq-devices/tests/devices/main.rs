//! Kernels in `ddq!`.

mod backlog;
mod opencl;
mod ventus;
