//! Buffers' contents on an OpenCL device. Each transfer has ended when its function returns.

use std::any::Any;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{io, ptr};

use ddq_ops::buffer::{Device, DeviceCopy};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_BLOCKING, cl_mem};

use super::devices::Open;
use super::failed;

pub(super) struct OnDevice {
    device: &'static Open,
    buffer: ManuallyDrop<Buffer<u8>>,
    size: usize,
}

/// A copy that an OpenCL device holds.
pub(super) fn own(copy: Arc<dyn DeviceCopy>) -> Arc<OnDevice> {
    let copy: Arc<dyn Any + Send + Sync> = copy;
    copy.downcast().expect("the device holds only its own kind")
}

/// Memory that no buffer uses any more. A stream of buffers of one size then allocates only once.
#[derive(Default)]
pub(super) struct Spares(Mutex<Vec<(usize, Buffer<u8>)>>);

impl Spares {
    const MOST: usize = 4;

    fn list(&self) -> MutexGuard<'_, Vec<(usize, Buffer<u8>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Memory of this size. Without any, it frees the rest to make room.
    fn take(&self, size: usize) -> Option<Buffer<u8>> {
        let mut list = self.list();
        let Some(index) = list.iter().position(|spare| spare.0 == size) else {
            list.clear();
            return None;
        };
        Some(list.swap_remove(index).1)
    }
}

impl Drop for OnDevice {
    fn drop(&mut self) {
        // SAFETY: nothing uses the field afterwards.
        let buffer = unsafe { ManuallyDrop::take(&mut self.buffer) };
        let mut spares = self.device.spares.list();
        if spares.len() < Spares::MOST {
            spares.push((self.size, buffer));
        }
    }
}

impl OnDevice {
    fn new(device: &'static Open, size: usize) -> io::Result<Self> {
        device.flight.check()?;
        // SAFETY: there is no host pointer. OpenCL has no empty buffers.
        let create = || unsafe {
            Buffer::create(
                &device.context,
                CL_MEM_READ_WRITE,
                size.max(1),
                ptr::null_mut(),
            )
        };
        let buffer = device.spares.take(size).map_or_else(create, Ok);
        let buffer = buffer.map_err(|error| failed(&format!("allocate {size} bytes"))(error))?;
        let buffer = ManuallyDrop::new(buffer);
        Ok(Self {
            device,
            buffer,
            size,
        })
    }

    pub fn handle(&self) -> cl_mem {
        self.buffer.get()
    }
}

impl Device for &'static Open {
    fn holds(&self, copy: &dyn DeviceCopy) -> bool {
        let copy = (copy as &dyn Any).downcast_ref::<OnDevice>();
        copy.is_some_and(|copy| ptr::eq(copy.device, *self))
    }

    fn upload(&self, bytes: &[u8]) -> io::Result<Arc<dyn DeviceCopy>> {
        let mut copy = OnDevice::new(self, bytes.len())?;
        if !bytes.is_empty() {
            // SAFETY: the buffer has this size, and the call returns when it has read `bytes`.
            unsafe {
                self.queue
                    .enqueue_write_buffer(&mut copy.buffer, CL_BLOCKING, 0, bytes, &[])
            }
            .map_err(|error| self.fault("upload a buffer", error))?;
        }
        Ok(Arc::new(copy))
    }
}

impl DeviceCopy for OnDevice {
    fn download(&self, bytes: &mut [u8]) -> io::Result<()> {
        let earlier = self.device.flight.count();
        if !bytes.is_empty() {
            // SAFETY: the driver checks the size, and the call returns when it has written `bytes`.
            unsafe {
                self.device
                    .queue
                    .enqueue_read_buffer(&self.buffer, CL_BLOCKING, 0, bytes, &[])
            }
            .map_err(|error| self.device.fault("download a buffer", error))?;
        }
        self.device.flight.wait_for_first(earlier)
    }

    fn duplicate(&self) -> io::Result<Arc<dyn DeviceCopy>> {
        let (mut copy, queue) = (Self::new(self.device, self.size)?, &self.device.queue);
        if self.size > 0 {
            // SAFETY: both buffers have this size.
            unsafe {
                queue.enqueue_copy_buffer(&self.buffer, &mut copy.buffer, 0, 0, self.size, &[])
            }
            .and_then(|event| event.wait())
            .map_err(|error| self.device.fault("copy a buffer", error))?;
        }
        Ok(Arc::new(copy))
    }
}
