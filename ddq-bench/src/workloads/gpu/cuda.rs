//! The CUDA workloads. Their peers call the driver directly, and never free what they make.

use std::ffi::c_void;
use std::{mem, ptr, slice};

use cudarc::driver::result::{self, DriverError, event, stream};
use cudarc::driver::sys::{self, CUdeviceptr, CUfunction, CUstream};
use ddq_core::{Graph, ddq};
use ddq_devices::Buffer;
use ddq_ops::{collect, each};

use super::graphs::{Outcome, SMALL, TURNS, checksum, cuda_turns, entrant, goal, graph_entrant};
use crate::bench::Bench;
use crate::turns::timed;
use crate::work::mix;

const ITEMS: usize = 12;
/// The elements of 64 MiB.
const LARGE: usize = 16 << 20;
const BLOCK: u32 = 256;

/// Makes the first device's context current, and loads the kernel there.
fn kernel() -> Outcome<CUfunction> {
    let ptx = cudarc::nvrtc::compile_ptx(include_str!("step.cl"))?;
    let ptx = std::ffi::CString::new(ptx.to_src())?;
    // SAFETY: the context stays retained, and the PTX ends with a NUL.
    unsafe {
        result::ctx::set_current(result::primary_ctx::retain(result::device::get(0)?)?)?;
        let module = result::module::load_data(ptr::from_ref(&*ptx).cast())?;
        Ok(result::module::get_function(module, c"step_on".into())?)
    }
}

fn new_stream() -> Result<CUstream, DriverError> {
    stream::create(stream::StreamKind::NonBlocking)
}

/// # Safety
/// `x` has `len` elements.
unsafe fn launch(
    kernel: CUfunction,
    stream: CUstream,
    (x, len): (CUdeviceptr, usize),
    k: i32,
) -> Result<(), DriverError> {
    let mut values = [&raw const x as *mut c_void, &raw const k as *mut c_void];
    let (grid, block) = ((len as u32 / BLOCK, 1, 1), (BLOCK, 1, 1));
    // SAFETY: there is one thread for each element.
    unsafe { result::launch_kernel(kernel, grid, block, 0, stream, &mut values) }
}

pub fn turns(bench: &mut Bench, workload: &str) -> Outcome {
    let graph = cuda_turns();
    graph.check()?;
    let (kernel, stream) = (kernel()?, new_stream()?);
    // SAFETY: it is written before it is read.
    let x = unsafe { result::malloc_sync(4 * SMALL) }?;
    // SAFETY: `x` has that many elements.
    let launches = || (0..TURNS).try_for_each(|k| unsafe { launch(kernel, stream, (x, SMALL), k) });
    // SAFETY: the stream only records between these calls.
    let recorded = unsafe {
        let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
        stream::begin_capture(stream, mode)?;
        launches()?;
        let (graph, mut recorded) = (stream::end_capture(stream)?, ptr::null_mut());
        sys::cuGraphInstantiateWithFlags(&mut recorded, graph, 0).result()?;
        recorded
    };
    let with_transfers = |mut data: Vec<u32>, work: &dyn Fn() -> Result<(), DriverError>| {
        // SAFETY: `data` has the size of `x`, and is not touched until the stream is empty.
        unsafe {
            result::memcpy_htod_async(x, &data, stream).unwrap();
            work().unwrap();
            result::memcpy_dtoh_async(&mut data, x, stream).unwrap();
            stream::synchronize(stream).unwrap();
        }
        data
    };
    // SAFETY: both are alive.
    let replay = || unsafe { result::graph::launch(recorded, stream) };
    let entrants = vec![
        entrant("launches", SMALL, |data| with_transfers(data, &launches)),
        entrant("cuda-graph", SMALL, |data| with_transfers(data, &replay)),
        graph_entrant("ddq!", graph, SMALL),
    ];
    bench.time_in_turns(workload, TURNS as u64, entrants);
    goal(bench, workload, "launches", 1.2);
    Ok(())
}

fn streamed() -> Graph<Vec<Buffer<u32>>, Vec<Buffer<u32>>> {
    // SAFETY: there is one thread for each element.
    unsafe {
        ddq! {
            [all] < newop < [items]
            step = load_cuda("src/workloads/gpu/step.cl/step_on")
            step.parameters = "uint *x, int k"
            step.device = 0
            [n] < load_op(std/buffer/len) < [x] < each < [items]
            [all] < collect < [fetched] < load_op(std/buffer/fetch) < [y] < step < [x 7 global:n]
        }
    }
}

/// One stream each for uploads, kernels and downloads, and a device buffer for each item.
struct ThreeStreams {
    kernel: CUfunction,
    streams: [CUstream; 3],
    items: Vec<(&'static mut [u32], CUdeviceptr, [sys::CUevent; 2])>,
}

impl ThreeStreams {
    fn new() -> Outcome<Self> {
        let kernel = kernel()?;
        let event = || event::create(sys::CUevent_flags::CU_EVENT_DISABLE_TIMING);
        // SAFETY: the pinned memory has this many elements, is filled at once and is never freed.
        let item = |_| unsafe {
            let host = result::malloc_host(4 * LARGE, 0)?.cast::<u32>();
            host.write_bytes(0, LARGE);
            let host = slice::from_raw_parts_mut(host, LARGE);
            Ok((host, result::malloc_sync(4 * LARGE)?, [event()?, event()?]))
        };
        Ok(Self {
            kernel,
            streams: [new_stream()?, new_stream()?, new_stream()?],
            items: (0..ITEMS).map(item).collect::<Result<_, DriverError>>()?,
        })
    }

    fn run(&mut self) -> Result<(), DriverError> {
        let [upload, compute, download] = self.streams;
        let flags = sys::CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT;
        // SAFETY: the events order each item's three steps, and all have ended on return.
        unsafe {
            for (host, device, [uploaded, computed]) in &mut self.items {
                result::memcpy_htod_async(*device, host, upload)?;
                event::record(*uploaded, upload)?;
                stream::wait_event(compute, *uploaded, flags)?;
                launch(self.kernel, compute, (*device, LARGE), 7)?;
                event::record(*computed, compute)?;
                stream::wait_event(download, *computed, flags)?;
                result::memcpy_dtoh_async(host, *device, download)?;
            }
            stream::synchronize(download)
        }
    }
}

fn fill(item: usize, data: &mut [u32]) {
    (data.iter_mut().zip(item as u32..)).for_each(|(x, number)| *x = number);
}

pub fn stream(bench: &mut Bench, workload: &str) -> Outcome {
    let graph = streamed();
    graph.check()?;
    let mut peer = ThreeStreams::new()?;
    let by_hand = move || {
        (peer.items.iter_mut().enumerate()).for_each(|(index, item)| fill(index, item.0));
        let (time, ()) = timed(|| peer.run().unwrap());
        (
            time,
            (peer.items.iter()).fold(0, |all, item| mix(all ^ checksum(item.0))),
        )
    };
    let mut items = Vec::from_iter((0..ITEMS).map(|_| Buffer::zeroed(LARGE)));
    let as_graph = move || {
        (items.iter_mut().enumerate()).for_each(|(index, item)| fill(index, item.write().unwrap()));
        let time;
        (time, items) = timed(|| graph.run(mem::take(&mut items)).unwrap());
        (
            time,
            (items.iter()).fold(0, |all, item| mix(all ^ checksum(item.read().unwrap()))),
        )
    };
    let entrants = vec![
        ("streams".into(), 1, Box::new(by_hand) as _),
        ("ddq!".into(), 1, Box::new(as_graph) as _),
    ];
    bench.time_in_turns(workload, ITEMS as u64, entrants);
    goal(bench, workload, "streams", 1.1);
    Ok(())
}
