//! What the CUDA and OpenCL workloads share.

use std::error::Error;
use std::time::Duration;

use ddq_core::{Graph, ddq, ddq_op};
use ddq_devices::Buffer;

use crate::bench::Bench;
use crate::goals::{Goal, ratio};
use crate::turns::{Entrant, timed};
use crate::work::mix;

pub type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// It takes a buffer and its length.
pub type Steps = Graph<(Buffer<u32>, i32), Buffer<u32>>;

/// The elements of a small buffer.
pub const SMALL: usize = 1024;
pub const TURNS: i32 = 2000;

#[ddq_op(pure)]
fn next(k: i32) -> (i32, bool) {
    (k + 1, k + 1 < TURNS)
}

/// A loop that gives the kernel each number below `TURNS`.
macro_rules! turns {
    ($name:ident, $load:ident) => {
        pub fn $name() -> Steps {
            // SAFETY: each run gives the buffer's length as `n`.
            unsafe {
                ddq! {
                    [result] < newop < [x n]
                    step = $load("src/workloads/gpu/step.cl/step_on")
                    step.parameters = "uint *x, int k"
                    step.device = 0
                    k = 0  k.consumable = TRUE
                    [x1] < step < [x k global:n]
                    [k1 again] < next < [k]
                    [k] < load_op(std/filter) < [again k1]
                    [x last] < load_op(std/branch) < [again x1]
                    [result] < load_op(std/buffer/fetch) < [last]
                }
            }
        }
    };
}

turns!(cuda_turns, load_cuda);
turns!(opencl_turns, load_opencl);

pub fn checksum(data: &[u32]) -> u64 {
    data.iter().fold(0, |all, &x| mix(all ^ u64::from(x)))
}

/// It times `run` on the numbers below `len`.
pub fn entrant<'a>(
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
        (time, checksum(&data))
    };
    (name.to_owned(), 1, Box::new(once))
}

/// The same for a graph, whose result is read on the host.
pub fn graph_entrant(name: &str, graph: Steps, len: usize) -> Entrant<'static> {
    entrant(name, len, move |data| {
        let result = graph.run((Buffer::from(data), len as i32));
        result.unwrap().into_vec().unwrap()
    })
}

pub fn goal(bench: &mut Bench, workload: &str, peer: &str, most: f64) {
    let ratio = ratio(bench.ns(workload, "ddq!", 1), bench.ns(workload, peer, 1));
    bench.goal(
        workload,
        format!("ddq! / {peer}"),
        ratio,
        Goal::AtMost(most),
    );
}
