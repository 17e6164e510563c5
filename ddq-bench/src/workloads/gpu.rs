//! Kernels on the first CUDA and the first OpenCL device, beside hand-written calls of each API.
//!
//! | Workload | The work | A row is the time of |
//! |---|---|---|
//! | `opencl/16MiB`, `opencl/4KiB` | an upload, ten kernels and a download | a tenth of that |
//! | `cuda/stream` | an upload, a kernel and a download for each of twelve buffers of 64 MiB | a buffer |
//! | `cuda/loop`, `opencl/loop` | 2,000 kernels on one buffer of 4 KiB | a kernel |
//! | `cuda/dirac`, `opencl/dirac` | the lattice QCD solver's Dirac operator, beside its `y = a y + x` | 1,000 bytes of memory traffic |

mod cuda;
mod dirac;
mod graphs;
mod opencl;

use super::Family;
use crate::bench::Bench;

pub const FAMILY: Family = Family {
    workloads: &[
        "opencl/16MiB",
        "opencl/4KiB",
        "opencl/loop",
        "opencl/dirac",
        "cuda/stream",
        "cuda/loop",
        "cuda/dirac",
    ],
    run,
};

fn run(bench: &mut Bench, workload: &str) {
    let devices = match workload.starts_with("cuda") {
        true => ddq_devices::cuda_devices(),
        false => ddq_devices::opencl_devices(),
    };
    let outcome = match (devices, workload) {
        (Err(lack), _) => return eprintln!("{workload}: {lack}"),
        (Ok(devices), "cuda/dirac" | "opencl/dirac") => dirac::run(bench, workload, &devices),
        (_, "cuda/stream") => cuda::stream(bench, workload),
        (_, "cuda/loop") => cuda::turns(bench, workload),
        _ => opencl::run(bench, workload),
    };
    if let Err(error) = outcome {
        bench.fault(format!("{workload}: {error}"));
    }
}
