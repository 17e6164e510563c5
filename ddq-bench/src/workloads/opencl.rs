//! An upload, ten kernels and a download on the first OpenCL device, as a graph and as
//! hand-written `opencl3` calls. A row gives a tenth of that time.

use std::time::Duration;

use ddq_core::{Graph, ddq};
use ddq_devices::Buffer;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{self, CL_MEM_READ_WRITE};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

use super::Family;
use crate::bench::Bench;
use crate::goals::{Goal, ratio};
use crate::turns::{Entrant, timed};
use crate::work::mix;

pub const FAMILY: Family = Family {
    workloads: &["opencl/16MiB", "opencl/4KiB"],
    run,
};

const KERNELS: i32 = 10;

fn chain() -> Graph<(Buffer<u32>, i32), Buffer<u32>> {
    // SAFETY: each run gives the buffer's length as `n`.
    unsafe {
        ddq! {
            [result] < newop < [x(0) n]
            step := load_opencl(src/workloads/step/step_on)
            step.parameters = "uint *x, int k"
            step.global = n
            step.device = 0
            for k in 0..10 { [x(k + 1)] < step < [x(k) k] }
            [result] < load_op(std/buffer/fetch) < [x(10)]
        }
    }
}

/// It keeps its device memory between runs, and waits only for the transfers.
struct ByHand {
    queue: CommandQueue,
    kernel: Kernel,
    buffer: memory::Buffer<u32>,
}

impl ByHand {
    fn new(len: usize) -> Result<Self, Box<dyn std::error::Error>> {
        let context = Context::from_device(&Device::new(get_all_devices(CL_DEVICE_TYPE_ALL)?[0]))?;
        let program = Program::create_and_build_from_source(&context, include_str!("step.cl"), "")?;
        Ok(Self {
            queue: CommandQueue::create_default(&context, 0)?,
            kernel: Kernel::create(&program, "step_on")?,
            // SAFETY: there is no host pointer.
            buffer: unsafe {
                memory::Buffer::create(&context, CL_MEM_READ_WRITE, len, std::ptr::null_mut())
            }?,
        })
    }

    fn run(&mut self, data: &mut [u32]) -> opencl3::Result<()> {
        let Self {
            queue,
            kernel,
            buffer,
        } = self;
        // SAFETY: the transfers block, and the kernel has one work-item for each element written.
        unsafe {
            queue.enqueue_write_buffer(buffer, CL_BLOCKING, 0, data, &[])?;
            for k in 0..KERNELS {
                (ExecuteKernel::new(kernel).set_arg(&*buffer).set_arg(&k))
                    .set_global_work_size(data.len())
                    .enqueue_nd_range(queue)?;
            }
            queue
                .enqueue_read_buffer(buffer, CL_BLOCKING, 0, data, &[])
                .map(drop)
        }
    }
}

fn entrant<'a>(
    name: &str,
    len: usize,
    mut run: impl FnMut(Vec<u32>) -> Vec<u32> + 'a,
) -> Entrant<'a> {
    let mut data = Vec::new();
    let once = move || -> (Duration, u64) {
        data.clear();
        data.extend(0..len as u32);
        let time;
        (time, data) = timed(|| run(std::mem::take(&mut data)));
        (time, data.iter().fold(0, |all, &x| mix(all ^ u64::from(x))))
    };
    (name.to_owned(), 1, Box::new(once))
}

fn run(bench: &mut Bench, workload: &str) {
    let is_large = workload == "opencl/16MiB";
    let len = if is_large { 16 << 20 } else { 4 << 10 } / size_of::<u32>();
    if let Err(error) = ddq_devices::opencl_devices() {
        eprintln!("{workload}: {error}");
    } else {
        let graph = chain();
        let mut by_hand = match ByHand::new(len) {
            Ok(by_hand) => by_hand,
            Err(error) => return bench.fault(format!("{workload}: {error}")),
        };
        let entrants = vec![
            entrant("opencl3", len, |mut data| {
                by_hand.run(&mut data).unwrap();
                data
            }),
            entrant("ddq!", len, |data| {
                let result = graph.run((Buffer::from(data), len as i32));
                result.unwrap().into_vec().unwrap()
            }),
        ];
        bench.time_in_turns(workload, KERNELS as u64, entrants);
    }
    if is_large {
        let ratio = ratio(
            bench.ns(workload, "ddq!", 1),
            bench.ns(workload, "opencl3", 1),
        );
        bench.goal(workload, "ddq! / opencl3", ratio, Goal::AtMost(1.1));
    }
}
