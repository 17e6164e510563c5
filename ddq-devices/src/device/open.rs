//! A device in use, as buffers and runs see it.

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, RwLock};
use std::{env, io, ptr};

use ddq_core::raw::{Backlog, Cause};
use ddq_ops::buffer::{self, Device, DeviceCopy, Host, HostMemory};

use super::driver::{Driver, Fault};
use super::memory::{Key, Memory};
use super::pinned::Pool;

/// It is never closed, so that buffers can outlive the graph that made them.
pub(crate) struct Open<D: Driver> {
    pub driver: &'static D,
    host_memory: &'static Pool<D>,
    memory: Mutex<Memory<D>>,
    /// A download runs with `memory` unlocked, and shares this. Evicting needs it alone. It is
    /// locked before `memory`.
    downloads: RwLock<()>,
}

/// An installed device, which is opened when it is first used.
pub(crate) struct Slot<D: Driver>(OnceLock<Result<Open<D>, Fault>>);

impl<D: Driver> Slot<D> {
    pub fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn open(
        &'static self,
        connect: impl FnOnce() -> Result<D, Fault>,
    ) -> Result<&'static Open<D>, String> {
        let limit = memory_limit()?;
        let open = (self
            .0
            .get_or_init(|| Ok(Open::new(connect()?, limit)))
            .as_ref())
        .map_err(|fault| format!("{} could not open the device: {fault}", D::API))?;
        buffer::pin_with(open);
        Ok(open)
    }
}

fn memory_limit() -> Result<usize, String> {
    const VARIABLE: &str = "DDQ_DEVICE_MIB";
    match env::var(VARIABLE).unwrap_or_default().trim() {
        "" => Ok(usize::MAX),
        text => match text.parse::<usize>() {
            Ok(mebibytes) => Ok(mebibytes.saturating_mul(1 << 20)),
            Err(_) => Err(format!("{VARIABLE} must be a whole number, not {text:?}")),
        },
    }
}

impl<D: Driver> Open<D> {
    /// Its buffers take at most `limit` bytes.
    pub(super) fn new(driver: D, limit: usize) -> Self {
        let driver = &*Box::leak(Box::new(driver));
        let host_memory = &*Box::leak(Box::new(Pool::new(driver)));
        let capacity = driver.capacity().min(limit);
        Self {
            driver,
            host_memory,
            memory: Mutex::new(Memory::new(driver, host_memory, capacity)),
            downloads: RwLock::new(()),
        }
    }

    fn memory(&self) -> MutexGuard<'_, Memory<D>> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The device's memory, in which these copies have blocks while it stays locked.
    pub(super) fn place(&self, keys: &[Key]) -> io::Result<MutexGuard<'_, Memory<D>>> {
        let mut memory = self.memory();
        if memory.place(keys, false)? {
            return Ok(memory);
        }
        drop(memory);
        let _alone = self.downloads.write();
        let mut memory = self.memory();
        match memory.place(keys, true)? {
            true => Ok(memory),
            false => Err(memory.too_large(keys)),
        }
    }

    /// Waits until `command` has ended, while other threads go on using the device.
    pub(super) fn wait(&self, command: u64) -> io::Result<()> {
        let event = self.memory().timeline.event(command)?;
        // The timeline meets a failure again, and words it.
        let _ = event.map(|event| self.driver.wait(&event));
        self.memory().timeline.wait(command)
    }
}

impl<D: Driver> Backlog for Open<D> {
    fn finish(&self) -> Result<(), Cause> {
        let last = self.memory().timeline.issued();
        self.wait(last)?;
        Ok(self.memory().trim()?)
    }
}

/// A buffer's hold on its copy.
pub(super) struct Handle<D: Driver> {
    device: &'static Open<D>,
    size: usize,
    pub key: Key,
}

impl<D: Driver> Handle<D> {
    pub fn of(copy: &dyn DeviceCopy) -> Option<&Self> {
        (copy as &dyn Any).downcast_ref()
    }
}

impl<D: Driver> Drop for Handle<D> {
    fn drop(&mut self) {
        self.device.memory().remove(self.key);
    }
}

impl<D: Driver> Device for Open<D> {
    fn holds(&self, copy: &dyn DeviceCopy) -> bool {
        Handle::<D>::of(copy).is_some_and(|copy| ptr::eq(copy.device, self))
    }

    fn adopt(&'static self, size: usize, host: Option<Host>) -> Arc<dyn DeviceCopy> {
        let (device, key) = (self, self.memory().add(size, host));
        Arc::new(Handle { device, size, key })
    }

    fn pinned(&'static self, size: usize) -> Option<Box<dyn HostMemory>> {
        self.host_memory.pinned(size)
    }
}

impl<D: Driver> DeviceCopy for Handle<D> {
    fn download(&self) -> io::Result<Host> {
        let device = self.device;
        let _shared = device.downloads.read();
        let mut memory = device.memory();
        if let Some(mut download) = memory.begin_download(self.key)? {
            drop(memory);
            let outcome = download.run(device.driver);
            memory = device.memory();
            memory.end_download(self.key, download, outcome)?;
        }
        memory.on_host(self.key)
    }

    fn duplicate(&self) -> io::Result<Arc<dyn DeviceCopy>> {
        let Self { device, size, .. } = *self;
        let twin = device.memory().duplicate(self.key)?;
        Ok(match twin {
            Some(key) => Arc::new(Self { device, size, key }),
            None => device.adopt(size, Some(self.download()?)),
        })
    }
}
