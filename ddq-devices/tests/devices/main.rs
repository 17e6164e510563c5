//! Kernels in `ddq!`.

mod backlog;
mod gpu;
mod ventus;
