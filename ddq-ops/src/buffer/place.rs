//! The places where a buffer's contents can be: the host's memory, and that of devices.

use std::any::Any;
use std::io;
use std::sync::{Arc, OnceLock};

use super::element::Number;

/// Contents on the host, aligned for their elements.
pub trait HostMemory: Any + Send + Sync {
    /// The contents.
    fn bytes(&self) -> &[u8];
    /// The same, to be changed.
    fn bytes_mut(&mut self) -> &mut [u8];
}

impl<T: Number> HostMemory for Vec<T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self)
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(self)
    }
}

/// A device shares it with the buffer, so that it outlives an upload that is under way.
pub type Host = Arc<dyn HostMemory>;

/// A device with memory of its own.
pub trait Device: Sync {
    /// Whether `copy` is one of its own.
    fn holds(&self, copy: &dyn DeviceCopy) -> bool;
    /// A copy of `host`, or else of `size` zeros. Nothing moves until a kernel needs it.
    fn adopt(&'static self, size: usize, host: Option<Host>) -> Arc<dyn DeviceCopy>;
    /// Host memory with any contents that the device reaches directly, if that is worth having.
    fn pinned(&'static self, size: usize) -> Option<Box<dyn HostMemory>>;
}

/// A buffer's contents in the care of a [`Device`].
pub trait DeviceCopy: Any + Send + Sync {
    /// Waits for the kernels that write them, and brings them to the host.
    fn download(&self) -> io::Result<Host>;
    /// Copies them on the device.
    fn duplicate(&self) -> io::Result<Arc<dyn DeviceCopy>>;
}

static PINNING: OnceLock<&'static dyn Device> = OnceLock::new();

/// From now on, new buffers take their host memory from the first device that was given here.
pub fn pin_with(device: &'static dyn Device) {
    PINNING.get_or_init(|| device);
}

/// Host memory for `len` zeros.
pub(super) fn zeros<T: Number>(len: usize) -> io::Result<Host> {
    let size = len.saturating_mul(size_of::<T>());
    if let Some(mut pinned) = PINNING.get().and_then(|device| device.pinned(size)) {
        pinned.bytes_mut().fill(0);
        return Ok(pinned.into());
    }
    match bytemuck::allocation::try_zeroed_vec::<T>(len) {
        Ok(elements) => Ok(Arc::new(elements)),
        Err(()) => {
            let name = T::NAME;
            let message = format!("there is no memory for {len} elements of type `{name}`");
            Err(io::Error::new(io::ErrorKind::OutOfMemory, message))
        }
    }
}
