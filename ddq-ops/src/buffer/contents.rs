//! A buffer, whose contents are on the host, on devices, or both.

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{fmt, io, mem};

use super::Element;

/// A fixed number of numbers that Rust operators and device kernels pass to one another.
///
/// The contents stay where they were last written, and are copied when they are needed elsewhere.
/// A clone shares them until one of the two is written. A method that gives the contents waits if
/// they are only on a device, so an operator that may meet such a buffer should be `blocking`, or
/// come after [`fetch`](super::fetch()).
///
/// ```
/// let mut buffer = ddq_ops::Buffer::from(vec![1.0f32, 2.0]);
/// buffer.write()?[0] = 5.0;
/// assert_eq!(buffer.read()?, [5.0, 2.0]);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
pub struct Buffer<T>(Arc<Contents<T>>);

/// At least one of `host` and the copies is there, and all that are there are equal.
struct Contents<T> {
    len: usize,
    host: OnceLock<Vec<T>>,
    away: Mutex<Away<T>>,
}

#[derive(Default)]
struct Away<T> {
    copies: Vec<Arc<dyn DeviceCopy>>,
    /// Host memory with outdated contents. Reusing it saves a download the page faults.
    spare: Vec<T>,
    transfers: Transfers,
}

/// How often a [`Buffer`]'s contents have been copied to a device and back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfers {
    /// From the host to a device.
    pub uploads: u64,
    /// From a device to the host.
    pub downloads: u64,
}

/// A device with memory of its own.
pub trait Device {
    /// Whether `copy` is in its memory.
    fn holds(&self, copy: &dyn DeviceCopy) -> bool;
    /// Copies `bytes` into new memory.
    fn upload(&self, bytes: &[u8]) -> io::Result<Arc<dyn DeviceCopy>>;
}

/// A buffer's contents on a [`Device`].
pub trait DeviceCopy: Any + Send + Sync {
    /// Copies them to the host.
    fn download(&self, bytes: &mut [u8]) -> io::Result<()>;
    /// Copies them on the device.
    fn duplicate(&self) -> io::Result<Arc<dyn DeviceCopy>>;
}

/// A [`Buffer`] of any element, as a kernel sees it.
pub trait Memory {
    /// The contents on the host.
    fn bytes(&self) -> io::Result<&[u8]>;
    /// The same, as the only copy.
    fn bytes_mut(&mut self) -> io::Result<&mut [u8]>;
    /// The contents on a device, not to be written.
    fn on(&self, device: &dyn Device) -> io::Result<Arc<dyn DeviceCopy>>;
    /// The same, as the only copy, which may be written until the buffer is next used.
    fn only_on(&mut self, device: &dyn Device) -> io::Result<Arc<dyn DeviceCopy>>;
}

impl<T: Element> Buffer<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The elements.
    ///
    /// # Errors
    /// They are on a device, which fails to give them back.
    pub fn read(&self) -> io::Result<&[T]> {
        if let Some(host) = self.0.host.get() {
            return Ok(host);
        }
        self.download(&mut self.away())
    }

    /// The elements, to be changed.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    pub fn write(&mut self) -> io::Result<&mut [T]> {
        Ok(self.only_on_host()?)
    }

    /// The elements, without a copy unless a clone shares them.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    pub fn into_vec(mut self) -> io::Result<Vec<T>> {
        self.only_on_host().map(mem::take)
    }

    /// The transfers so far, including those of the buffer that this was cloned from.
    pub fn transfers(&self) -> Transfers {
        self.away().transfers
    }

    fn away(&self) -> MutexGuard<'_, Away<T>> {
        self.0.away.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn download(&self, away: &mut Away<T>) -> io::Result<&[T]> {
        if let Some(host) = self.0.host.get() {
            return Ok(host);
        }
        let mut host = mem::take(&mut away.spare);
        if host.len() != self.len() {
            host = super::allocate(self.len())?;
        }
        away.copies[0].download(bytemuck::cast_slice_mut(&mut host))?;
        away.transfers.downloads += 1;
        Ok(self.0.host.get_or_init(|| host))
    }

    fn is_shared(&mut self) -> bool {
        Arc::get_mut(&mut self.0).is_none()
    }

    /// Stops sharing, and has `host` or else `copies` as its contents.
    fn detach(&mut self, host: OnceLock<Vec<T>>, copies: Vec<Arc<dyn DeviceCopy>>) {
        let away = Mutex::new(Away {
            copies,
            spare: Vec::new(),
            transfers: self.transfers(),
        });
        let len = self.len();
        self.0 = Arc::new(Contents { len, host, away });
    }

    fn unshared(&mut self) -> (&mut OnceLock<Vec<T>>, &mut Away<T>) {
        let Contents { host, away, .. } = Arc::get_mut(&mut self.0).expect("it was detached");
        (host, away.get_mut().unwrap_or_else(PoisonError::into_inner))
    }

    fn only_on_host(&mut self) -> io::Result<&mut Vec<T>> {
        self.read()?;
        if self.is_shared() {
            self.detach(self.read()?.to_vec().into(), Vec::new());
        }
        let (host, away) = self.unshared();
        away.copies.clear();
        Ok(host.get_mut().expect("it was read"))
    }
}

impl<T: Element> Memory for Buffer<T> {
    fn bytes(&self) -> io::Result<&[u8]> {
        self.read().map(bytemuck::cast_slice)
    }

    fn bytes_mut(&mut self) -> io::Result<&mut [u8]> {
        self.write().map(bytemuck::cast_slice_mut)
    }

    fn on(&self, device: &dyn Device) -> io::Result<Arc<dyn DeviceCopy>> {
        let mut away = self.away();
        if let Some(copy) = away.copies.iter().find(|copy| device.holds(&***copy)) {
            return Ok(copy.clone());
        }
        let copy = device.upload(bytemuck::cast_slice(self.download(&mut away)?))?;
        away.transfers.uploads += 1;
        away.copies.push(copy.clone());
        Ok(copy)
    }

    fn only_on(&mut self, device: &dyn Device) -> io::Result<Arc<dyn DeviceCopy>> {
        let mut copy = self.on(device)?;
        if self.is_shared() {
            copy = copy.duplicate()?;
            self.detach(OnceLock::new(), Vec::new());
        }
        let (host, away) = self.unshared();
        away.copies = vec![copy.clone()];
        if let Some(outdated) = host.take() {
            away.spare = outdated;
        }
        Ok(copy)
    }
}

impl<T: Element> From<Vec<T>> for Buffer<T> {
    fn from(elements: Vec<T>) -> Self {
        Self(Arc::new(Contents {
            len: elements.len(),
            host: elements.into(),
            away: Mutex::default(),
        }))
    }
}

impl<T: Element> FromIterator<T> for Buffer<T> {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Vec::from_iter(elements).into()
    }
}

impl<T: Element> Default for Buffer<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T: Element> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.host.get() {
            Some(host) => f.debug_tuple("Buffer").field(host).finish(),
            None => write!(f, "Buffer({} elements on a device)", self.len()),
        }
    }
}
