//! The OpenCL calls behind the shared layer.

use std::mem;
use std::ptr::{self, NonNull};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use opencl3::command_queue::{self as calls, CommandQueue};
use opencl3::context::Context;
use opencl3::device::Device;
use opencl3::error_codes::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES, ClError};
use opencl3::event::{CL_COMPLETE, Event, wait_for_events};
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::memory::{
    Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem,
};
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_event};

use crate::device::{Bound, Driver, Fault};
use crate::runner::{Sizes, three};

/// The name and the number of an error. A vendor's own errors have only a number.
pub(super) fn fault(error: impl Into<ClError>) -> Fault {
    let error = error.into();
    format!("{error} ({})", error.0)
}

pub(crate) struct OpenCl {
    pub context: Context,
    capacity: usize,
    upload: CommandQueue,
    compute: CommandQueue,
    download: CommandQueue,
    /// For pinning, which should wait for nothing else.
    mapping: Arc<CommandQueue>,
    open: Mutex<OpenBatch>,
}

/// A queue need not pass a failure on to later events, so a batch keeps that of each command.
pub(crate) struct Batch(Vec<Event>);

#[derive(Default)]
struct OpenBatch {
    events: Vec<Event>,
    /// The latest upload, until a command of the compute queue has been ordered after it.
    upload: Option<Event>,
}

pub(crate) struct Compiled {
    /// Its arguments are state, from the time they are set until it is enqueued.
    kernel: Mutex<Kernel>,
    /// Keeps the program in the cache.
    _program: Arc<Program>,
}

impl Compiled {
    pub fn new(kernel: Kernel, _program: Arc<Program>) -> Self {
        let kernel = Mutex::new(kernel);
        Self { kernel, _program }
    }
}

/// OpenCL pins the host memory of a buffer that it has allocated there and mapped.
pub(crate) struct Mapped {
    buffer: Buffer<u8>,
    address: usize,
    queue: Arc<CommandQueue>,
}

impl Drop for Mapped {
    fn drop(&mut self) {
        let (buffer, start) = (self.buffer.get(), self.address as *mut _);
        // SAFETY: it was mapped there, and nothing uses that memory any more.
        let unmapped = unsafe { self.queue.enqueue_unmap_mem_object(buffer, start, &[]) };
        let _ = unmapped.and_then(|event| event.wait());
    }
}

impl Batch {
    fn handles(batch: Option<&Self>) -> Vec<cl_event> {
        let events = batch.into_iter().flat_map(|batch| &batch.0);
        events.map(Event::get).collect()
    }
}

/// A wait list as OpenCL takes it, which is null if it is empty.
fn list(events: &[cl_event]) -> (u32, *const cl_event) {
    let first = events.first().map_or(ptr::null(), |_| events.as_ptr());
    (events.len() as u32, first)
}

impl OpenCl {
    pub fn open(device: &Device) -> Result<Self, ClError> {
        let context = Context::from_device(device)?;
        let queue = || CommandQueue::create_default(&context, 0);
        // A driver may find out only at a launch that it is full, so some memory is left to it.
        let capacity = device.global_mem_size()? / 8 * 7;
        Ok(Self {
            capacity: capacity.try_into().unwrap_or(usize::MAX),
            upload: queue()?,
            compute: queue()?,
            download: queue()?,
            mapping: Arc::new(queue()?),
            open: Mutex::default(),
            context,
        })
    }

    fn batch(&self) -> MutexGuard<'_, OpenBatch> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds a command to the compute queue. `enqueue` gets its wait list.
    fn compute(
        &self,
        enqueue: impl FnOnce(u32, *const cl_event) -> Result<cl_event, i32>,
    ) -> Result<(), Fault> {
        let mut batch = self.batch();
        let upload = batch.upload.as_ref().map(Event::get);
        let (count, events) = list(upload.as_slice());
        let event = Event::new(enqueue(count, events).map_err(fault)?);
        batch.upload = None;
        batch.events.push(event);
        // The command is enqueued either way, and a broken queue fails the wait for it.
        let _ = self.compute.flush();
        Ok(())
    }
}

impl Driver for OpenCl {
    const API: &str = "OpenCL";

    type Memory = Buffer<u8>;
    type Pinned = Mapped;
    type Kernel = Compiled;
    type Event = Batch;

    fn capacity(&self) -> usize {
        self.capacity
    }

    fn allocate(&self, size: usize) -> Result<Option<Buffer<u8>>, Fault> {
        // SAFETY: there is no host pointer.
        match unsafe { Buffer::create(&self.context, CL_MEM_READ_WRITE, size, ptr::null_mut()) } {
            Err(ClError(CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_RESOURCES)) => Ok(None),
            buffer => buffer.map(Some).map_err(fault),
        }
    }

    fn pin(&self, size: usize) -> Option<(NonNull<u8>, Mapped)> {
        let (flags, access) = (CL_MEM_ALLOC_HOST_PTR, CL_MAP_READ | CL_MAP_WRITE);
        let (queue, mut start) = (self.mapping.clone(), ptr::null_mut());
        // SAFETY: there is no host pointer, and the mapping is of the whole buffer.
        let buffer = unsafe {
            let buffer = Buffer::create(&self.context, flags, size, ptr::null_mut()).ok()?;
            let mapped =
                queue.enqueue_map_buffer(&buffer, CL_BLOCKING, access, 0, size, &mut start, &[]);
            mapped.ok().map(|_| buffer)?
        };
        let mapped = Mapped {
            buffer,
            address: start as usize,
            queue,
        };
        Some((NonNull::new(start.cast())?, mapped))
    }

    unsafe fn upload(
        &self,
        from: &[u8],
        to: &Buffer<u8>,
        after: Option<&Batch>,
    ) -> Result<(), Fault> {
        let after = Batch::handles(after);
        let (count, events) = list(&after);
        let (queue, size, from) = (self.upload.get(), from.len(), from.as_ptr().cast());
        // SAFETY: the caller keeps `from` as it is. The event is held twice, so it is retained.
        let (event, again) = unsafe {
            let (to, wait) = (to.get(), CL_NON_BLOCKING);
            let event = calls::enqueue_write_buffer(queue, to, wait, 0, size, from, count, events);
            let event = event.map_err(fault)?;
            opencl3::event::retain_event(event).expect("the event is valid");
            (Event::new(event), Event::new(event))
        };
        let mut batch = self.batch();
        batch.events.push(event);
        batch.upload = Some(again);
        // Another queue may wait only for the event of one that was flushed.
        let _ = self.upload.flush();
        Ok(())
    }

    unsafe fn clear(&self, to: &Buffer<u8>, size: usize) -> Result<(), Fault> {
        // Drivers fill faster with a longer pattern, whose length must divide the size.
        let (zeros, width) = ([0u64; 2], 1 << size.trailing_zeros().min(4));
        let (queue, zeros) = (self.compute.get(), zeros.as_ptr().cast());
        // SAFETY: the driver copies the pattern, and checks the size.
        self.compute(|count, events| unsafe {
            calls::enqueue_fill_buffer(queue, to.get(), zeros, width, 0, size, count, events)
        })
    }

    unsafe fn copy(&self, from: &Buffer<u8>, to: &Buffer<u8>, size: usize) -> Result<(), Fault> {
        let queue = self.compute.get();
        // SAFETY: the driver checks the size.
        self.compute(|count, events| unsafe {
            calls::enqueue_copy_buffer(queue, from.get(), to.get(), 0, 0, size, count, events)
        })
    }

    unsafe fn launch(
        &self,
        compiled: &Compiled,
        arguments: &[Bound<&Buffer<u8>>],
        sizes: &Sizes,
    ) -> Result<(), Fault> {
        let kernel = (compiled.kernel.lock()).unwrap_or_else(PoisonError::into_inner);
        for (index, argument) in (0..).zip(arguments) {
            // SAFETY: each is of the kind of its parameter, and the driver copies it.
            let set = unsafe {
                match *argument {
                    Bound::Value(bytes) => {
                        set_kernel_arg(kernel.get(), index, bytes.len(), bytes.as_ptr().cast())
                            .map_err(ClError)
                    }
                    Bound::Local(size) => kernel.set_arg_local_buffer(index, size),
                    Bound::Buffer(buffer) => kernel.set_arg(index, &buffer.get()),
                }
            };
            set.map_err(|error| format!("{} for argument {}", fault(error), index + 1))?;
        }
        let widen = |size: &[u32]| three(size).map(|size| size as usize);
        let (global, local) = (widen(&sizes.global), sizes.local.as_deref().map(widen));
        // SAFETY: both sizes have enough dimensions, and the caller vouches for the kernel.
        self.compute(|count, events| unsafe {
            calls::enqueue_nd_range_kernel(
                self.compute.get(),
                kernel.get(),
                sizes.global.len() as u32,
                ptr::null(),
                global.as_ptr(),
                local.as_ref().map_or(ptr::null(), |local| local.as_ptr()),
                count,
                events,
            )
        })
    }

    fn mark(&self) -> Result<Batch, Fault> {
        Ok(Batch(mem::take(&mut self.batch().events)))
    }

    fn has_ended(&self, batch: &Batch) -> bool {
        (batch.0.iter().rev()).all(|event| status(event) <= CL_COMPLETE)
    }

    fn wait(&self, batch: &Batch) -> Result<(), Fault> {
        // Waiting for the last event first wakes this thread only once.
        let mut events = Batch::handles(Some(batch));
        events.reverse();
        // Waiting only says that an event failed. Its status says why.
        wait_for_events(&events).map_err(|vague| {
            let failed = batch.0.iter().map(status).find(|&status| status < 0);
            fault(failed.unwrap_or(vague))
        })
    }

    unsafe fn download(
        &self,
        from: &Buffer<u8>,
        to: &mut [u8],
        after: Option<&Batch>,
    ) -> Result<(), Fault> {
        let after = Batch::handles(after);
        // SAFETY: the driver checks the size, and the call returns when it has written `to`.
        let read = unsafe { (self.download).enqueue_read_buffer(from, CL_BLOCKING, 0, to, &after) };
        read.map(drop).map_err(fault)
    }
}

/// It falls to `CL_COMPLETE`, or below that to an error.
fn status(event: &Event) -> i32 {
    (event.command_execution_status()).map_or_else(|error| error.0, |status| status.0)
}
