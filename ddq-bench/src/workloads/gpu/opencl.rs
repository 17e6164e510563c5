//! The OpenCL workloads.

use ddq_core::{Graph, ddq, ddq_op};
use ddq_devices::Buffer;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{self, CL_MEM_READ_WRITE};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

use super::graphs::{Outcome, SMALL, Steps, TURNS, entrant, goal, graph_entrant, opencl_turns};
use crate::bench::Bench;

#[ddq_op(inputs(x, n), outputs(y))]
fn chain() -> Graph<(Buffer<u32>, i32), Buffer<u32>> {
    // SAFETY: each run gives the buffer's length as `n`.
    unsafe {
        ddq! {
            [x(10)] < newop < [x(0) n]
            step := load_opencl(src/workloads/gpu/step/step_on)
            step.parameters = "uint *x, int k"
            step.global = n
            step.device = 0
            for k in 0..10 { [x(k + 1)] < step < [x(k) k] }
        }
    }
}

/// The download is an operator of the graph, as it would be before an operator of the host.
fn chain_and_fetch() -> Steps {
    ddq! {
        [result] < newop < [x n]
        [result] < load_op(std/buffer/fetch) < [y] < chain < [x n]
    }
}

/// It keeps its device memory between runs, and waits only for the transfers.
struct ByHand {
    queue: CommandQueue,
    kernel: Kernel,
    buffer: memory::Buffer<u32>,
}

impl ByHand {
    fn new(len: usize) -> Outcome<Self> {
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

    fn run(&mut self, data: &mut [u32], kernels: i32) -> opencl3::Result<()> {
        let Self {
            queue,
            kernel,
            buffer,
        } = self;
        // SAFETY: the transfers block, and the kernel has one work-item for each element written.
        unsafe {
            queue.enqueue_write_buffer(buffer, CL_BLOCKING, 0, data, &[])?;
            for k in 0..kernels {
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

pub fn run(bench: &mut Bench, workload: &str) -> Outcome {
    let (graph, len, kernels, most) = match workload {
        "opencl/16MiB" => (chain_and_fetch(), 4 << 20, 10, 1.1),
        "opencl/4KiB" => (chain_and_fetch(), SMALL, 10, 1.3),
        _ => (opencl_turns(), SMALL, TURNS, 1.2),
    };
    let mut by_hand = ByHand::new(len)?;
    let peer = entrant("opencl3", len, |mut data| {
        by_hand.run(&mut data, kernels).unwrap();
        data
    });
    let mut entrants = vec![peer, graph_entrant("ddq!", graph, len)];
    if kernels != TURNS {
        entrants.push(graph_entrant("no-fetch", chain(), len));
    }
    bench.time_in_turns(workload, kernels as u64, entrants);
    goal(bench, workload, "opencl3", most);
    Ok(())
}
