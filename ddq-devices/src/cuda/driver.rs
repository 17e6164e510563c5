//! The calls of the CUDA driver behind the shared layer.
//!
//! Any thread may make a call, so each first makes the device's context current. Contexts and
//! streams are never destroyed.

use std::any::Any;
use std::ffi::{CStr, CString, c_void};
use std::ptr::{self, NonNull};
use std::sync::Arc;

use cudarc::driver::result::{self, DriverError, event, function, module, stream};
use cudarc::driver::sys::{
    self, CUdevice_attribute as Attribute, CUfunction_attribute as FunctionAttribute, CUresult,
};

use crate::device::{Bound, Driver, Fault};
use crate::runner::{Few, Sizes, three};

/// The threads of a block if the graph does not say. Small blocks suit kernels with many registers.
const BLOCK: u32 = 128;
/// The most threads of a block along each dimension.
const MOST_ALONG: [u32; 3] = [1024, 1024, 64];

/// The name, the number and the meaning of an error.
pub(super) fn fault(error: DriverError) -> Fault {
    let text = |text: Result<&CStr, _>| text.unwrap_or_default().to_string_lossy().into_owned();
    let (name, meaning) = (text(error.error_name()), text(error.error_string()));
    format!("{name} ({}): {meaning}", error.0 as u32)
}

/// A handle of the driver.
#[derive(Clone, Copy)]
struct Shared<T>(T);

// SAFETY: the driver's objects may be used from any thread, and by several at once.
unsafe impl<T> Send for Shared<*mut T> {}
// SAFETY: the same.
unsafe impl<T> Sync for Shared<*mut T> {}

type Context = Shared<sys::CUcontext>;

impl Context {
    fn call<T>(self, call: impl FnOnce() -> Result<T, DriverError>) -> Result<T, DriverError> {
        // SAFETY: it is retained for good.
        unsafe { result::ctx::set_current(self.0) }?;
        call()
    }
}

/// A handle that is freed when it is dropped.
pub(crate) struct Owned<T: Copy> {
    handle: T,
    context: Context,
    free: unsafe fn(T) -> Result<(), DriverError>,
}

impl<T: Copy> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: `free` is the function for this handle, and nothing uses that afterwards.
        let _ = self.context.call(|| unsafe { (self.free)(self.handle) });
    }
}

// SAFETY: as for `Shared`.
unsafe impl<T: Copy> Send for Owned<T> {}
// SAFETY: the same.
unsafe impl<T: Copy> Sync for Owned<T> {}

type Memory = Owned<sys::CUdeviceptr>;
type Event = Owned<sys::CUevent>;

pub(super) struct Module {
    module: Owned<sys::CUmodule>,
    shared_memory: i32,
}

pub(crate) struct Function {
    handle: Shared<sys::CUfunction>,
    most_threads: u32,
    /// The bytes of shared memory that are left for a launch to ask for.
    pub shared_room: usize,
    /// Keeps the module loaded, and it and its code in their caches.
    _held: (Arc<Module>, Arc<dyn Any + Send + Sync>),
}

impl Function {
    pub(super) fn new(
        module: Arc<Module>,
        symbol: &str,
        code: Arc<dyn Any + Send + Sync>,
    ) -> Result<Self, DriverError> {
        use FunctionAttribute::*;
        let symbol = CString::new(symbol).expect("PTX has no NUL");
        // SAFETY: the module is loaded, and so is the function that it gives.
        module.module.context.call(|| unsafe {
            let handle = module::get_function(module.module.handle, symbol)?;
            let get = |attribute| function::get_function_attribute(handle, attribute);
            let room = module.shared_memory - get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
            // Without this a launch gets at most 48 KiB.
            let most = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            if room > get(most)? {
                function::set_function_attribute(handle, most, room)?;
            }
            Ok(Self {
                handle: Shared(handle),
                most_threads: get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as u32,
                shared_room: get(most)? as usize,
                _held: (module.clone(), code),
            })
        })
    }
}

pub(crate) struct Cuda {
    /// Its compute capability, such as 90 for 9.0.
    pub capability: i32,
    capacity: usize,
    /// The bytes of shared memory that a block can have.
    shared_memory: i32,
    context: Context,
    upload: Shared<sys::CUstream>,
    compute: Shared<sys::CUstream>,
    download: Shared<sys::CUstream>,
}

impl Cuda {
    /// It uses the primary context, as do libraries such as cuBLAS.
    pub fn open(device: sys::CUdevice) -> Result<Self, DriverError> {
        use Attribute::*;
        // SAFETY: the driver gave this device.
        let get = |attribute| unsafe { result::device::get_attribute(device, attribute) };
        // SAFETY: the same.
        let context = Shared(unsafe { result::primary_ctx::retain(device) }?);
        let stream = || context.call(|| stream::create(stream::StreamKind::NonBlocking));
        Ok(Self {
            capability: 10 * get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
                + get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            // Loading a kernel or launching it takes memory too, so some is left for that.
            capacity: context.call(result::mem_get_info)?.0 / 16 * 15,
            shared_memory: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
            context,
            upload: Shared(stream()?),
            compute: Shared(stream()?),
            download: Shared(stream()?),
        })
    }

    /// `image` is machine code from NVRTC, or PTX and a NUL. An error has the driver's log.
    pub(super) fn module(&self, image: &[u8]) -> Result<Module, Fault> {
        use sys::CUjit_option::{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
        let (mut handle, mut log) = (ptr::null_mut(), vec![0u8; 8 << 10]);
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), (log.len() - 1) as *mut c_void];
        let (image, options, values) = (image.as_ptr(), options.as_mut_ptr(), values.as_mut_ptr());
        // SAFETY: the image is whole, and there are two options, each with its value.
        let loaded = self.context.call(|| unsafe {
            sys::cuModuleLoadDataEx(&mut handle, image.cast(), 2, options, values).result()
        });
        loaded.map_err(|error| {
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default();
            let message = format!("{}\n{}", fault(error), log.to_string_lossy());
            message.trim_end().to_owned()
        })?;
        Ok(Module {
            module: self.own(handle, module::unload),
            shared_memory: self.shared_memory,
        })
    }

    fn own<T: Copy>(&self, handle: T, free: unsafe fn(T) -> Result<(), DriverError>) -> Owned<T> {
        let context = self.context;
        Owned {
            handle,
            context,
            free,
        }
    }

    fn call<T>(&self, call: impl FnOnce() -> Result<T, DriverError>) -> Result<T, Fault> {
        self.context.call(call).map_err(fault)
    }

    /// An event for the end of all that `stream` has been given. The context is current.
    fn record(&self, stream: Shared<sys::CUstream>) -> Result<Event, DriverError> {
        let handle = event::create(sys::CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
        let event = self.own(handle, event::destroy);
        // SAFETY: both are alive.
        unsafe { event::record(handle, stream.0) }.map(|()| event)
    }
}

/// Has the later commands of `stream` wait for `event`, which may then be destroyed at once.
fn order(stream: Shared<sys::CUstream>, event: Option<&Event>) -> Result<(), DriverError> {
    let flags = sys::CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT;
    // SAFETY: both are alive.
    event.map_or(Ok(()), |event| unsafe {
        stream::wait_event(stream.0, event.handle, flags)
    })
}

/// The largest block of at most `threads` that divides `global`, of whole warps if it can be.
fn block(global: [u32; 3], mut threads: u32) -> [u32; 3] {
    std::array::from_fn(|dimension| {
        let most = threads.min(MOST_ALONG[dimension]).min(global[dimension]);
        let divides = |size: &u32| global[dimension].is_multiple_of(*size);
        let warps = (1..=most / 32).rev().map(|warps| 32 * warps).find(divides);
        let size = warps
            .or_else(|| (1..=most).rev().find(divides))
            .unwrap_or(1);
        threads /= size;
        size
    })
}

impl Driver for Cuda {
    const API: &str = "CUDA";

    type Memory = Memory;
    type Pinned = Owned<*mut c_void>;
    type Kernel = Function;
    type Event = Event;

    fn capacity(&self) -> usize {
        self.capacity
    }

    fn allocate(&self, size: usize) -> Result<Option<Memory>, Fault> {
        // SAFETY: the layer writes a block before anything reads it.
        match self.context.call(|| unsafe { result::malloc_sync(size) }) {
            Ok(address) => Ok(Some(self.own(address, result::free_sync))),
            Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Ok(None),
            Err(error) => Err(fault(error)),
        }
    }

    fn pin(&self, size: usize) -> Option<(NonNull<u8>, Self::Pinned)> {
        // SAFETY: the same. Portable memory is pinned for every device.
        let pin = || unsafe { result::malloc_host(size, sys::CU_MEMHOSTALLOC_PORTABLE) };
        let start = self.context.call(pin).ok()?;
        Some((
            NonNull::new(start.cast())?,
            self.own(start, result::free_host),
        ))
    }

    unsafe fn upload(&self, from: &[u8], to: &Memory, after: Option<&Event>) -> Result<(), Fault> {
        self.call(|| {
            order(self.upload, after)?;
            // SAFETY: the contract is the same.
            unsafe { result::memcpy_htod_async(to.handle, from, self.upload.0) }?;
            order(self.compute, Some(&self.record(self.upload)?))
        })
    }

    unsafe fn clear(&self, to: &Memory, size: usize) -> Result<(), Fault> {
        // SAFETY: the contract is the same.
        self.call(|| unsafe { result::memset_d8_async(to.handle, 0, size, self.compute.0) })
    }

    unsafe fn copy(&self, from: &Memory, to: &Memory, size: usize) -> Result<(), Fault> {
        let (to, from, stream) = (to.handle, from.handle, self.compute.0);
        // SAFETY: the contract is the same.
        self.call(|| unsafe { result::memcpy_dtod_async(to, from, size, stream) })
    }

    unsafe fn launch(
        &self,
        function: &Function,
        arguments: &[Bound<&Memory>],
        sizes: &Sizes,
    ) -> Result<(), Fault> {
        let mut values = Few::new();
        let mut shared = 0;
        for argument in arguments {
            match *argument {
                Bound::Value(bytes) => values.push(bytes.as_ptr() as *mut c_void),
                Bound::Buffer(memory) => values.push(&raw const memory.handle as *mut c_void),
                Bound::Local(size) => shared = size as u32,
            }
        }
        let global = three(&sizes.global);
        let chosen = || block(global, BLOCK.min(function.most_threads));
        let block = sizes.local.as_deref().map_or_else(chosen, three);
        let grid = [0, 1, 2].map(|dimension| global[dimension] / block[dimension]);
        let (handle, stream) = (function.handle.0, self.compute.0);
        // SAFETY: the driver copies each value, and the caller vouches for the kernel.
        self.call(|| unsafe {
            result::launch_kernel(
                handle,
                grid.into(),
                block.into(),
                shared,
                stream,
                &mut values,
            )
        })
    }

    fn mark(&self) -> Result<Event, Fault> {
        self.call(|| self.record(self.compute))
    }

    fn has_ended(&self, event: &Event) -> bool {
        // SAFETY: it is alive.
        let state = self.context.call(|| unsafe { event::query(event.handle) });
        state != Err(DriverError(CUresult::CUDA_ERROR_NOT_READY))
    }

    fn wait(&self, event: &Event) -> Result<(), Fault> {
        // SAFETY: it is alive.
        self.call(|| unsafe { event::synchronize(event.handle) })
    }

    unsafe fn download(
        &self,
        from: &Memory,
        to: &mut [u8],
        after: Option<&Event>,
    ) -> Result<(), Fault> {
        // SAFETY: the sizes agree, and `to` is borrowed until the copy has ended.
        self.call(|| unsafe {
            order(self.download, after)?;
            result::memcpy_dtoh_async(to, from.handle, self.download.0)?;
            // Waiting for the stream would also wait for what other threads give it meanwhile.
            match self.record(self.download) {
                Ok(end) => event::synchronize(end.handle),
                Err(_) => stream::synchronize(self.download.0),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_block_divides_the_launch_and_has_whole_warps_if_it_can() {
        for (global, block) in [
            ([1 << 20, 1, 1], [256, 1, 1]),
            ([4000, 1, 1], [160, 1, 1]),
            ([1000, 1, 1], [250, 1, 1]),
            ([1009, 1, 1], [1, 1, 1]),
            ([16, 64, 3], [16, 16, 1]),
            ([1, 1, 512], [1, 1, 64]),
        ] {
            assert_eq!(super::block(global, 256), block);
        }
    }
}
