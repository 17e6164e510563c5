//! A buffer, whose contents are on the host, on devices, or both.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{fmt, io, mem};

use super::element::Element;
use super::place::{self, Device, DeviceCopy, Host};

/// A fixed number of numbers that Rust operators and device kernels pass to one another.
///
/// The contents stay where they were last written, and are copied when they are needed elsewhere.
/// A clone shares them until one of the two is written. A method that gives the contents waits if
/// they are only on a device, so an operator that may meet such a buffer should be `blocking`, or
/// come after [`fetch`](crate::buffer::fetch()).
///
/// ```
/// let mut buffer = ddq_ops::Buffer::from(vec![1.0f32, 2.0]);
/// buffer.write()?[0] = 5.0;
/// assert_eq!(buffer.read()?, [5.0, 2.0]);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
pub struct Buffer<T>(Arc<Contents>, PhantomData<T>);

/// `host` and the copies are all equal. If there is none of them, the contents are zeros.
struct Contents {
    len: usize,
    host: OnceLock<Host>,
    away: Mutex<Away>,
}

#[derive(Default)]
struct Away {
    copies: Vec<Arc<dyn DeviceCopy>>,
    transfers: Transfers,
}

/// How often a [`Buffer`]'s contents have been copied to a device and back. It leaves out the
/// copies that a full device makes to gain room.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfers {
    /// From the host to a device.
    pub uploads: u64,
    /// From a device to the host.
    pub downloads: u64,
}

/// A [`Buffer`] of any element, as a kernel sees it.
pub trait Memory {
    /// The contents on the host.
    fn bytes(&self) -> io::Result<&[u8]>;
    /// The same, as the only copy.
    fn bytes_mut(&mut self) -> io::Result<&mut [u8]>;
    /// The contents on a device, not to be written.
    fn on(&self, device: &'static dyn Device) -> io::Result<Arc<dyn DeviceCopy>>;
    /// The same, as the only copy, which may be written until the buffer is next used.
    fn only_on(&mut self, device: &'static dyn Device) -> io::Result<Arc<dyn DeviceCopy>>;
}

impl<T: Element> Buffer<T> {
    /// `len` zeros, which take no memory until they are needed on the host or on a device.
    ///
    /// Once a GPU is in use, a large buffer that is made in this way gets pinned memory on the
    /// host. Its transfers are then faster than those of one that is made from a `Vec`.
    pub fn zeroed(len: usize) -> Self {
        Self::new(len, OnceLock::new(), Away::default())
    }

    fn new(len: usize, host: OnceLock<Host>, away: Away) -> Self {
        let away = Mutex::new(away);
        Self(Arc::new(Contents { len, host, away }), PhantomData)
    }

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
    /// They are on a device which fails to give them back, or the host has no memory for them.
    pub fn read(&self) -> io::Result<&[T]> {
        let host = match self.0.host.get() {
            Some(host) => host,
            None => self.on_host(&mut self.away())?,
        };
        Ok(bytemuck::cast_slice(host.bytes()))
    }

    /// The elements, to be changed.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    pub fn write(&mut self) -> io::Result<&mut [T]> {
        self.leave_devices()?;
        // An upload may still be reading the host's memory.
        let is_lent = |host: &mut Host| Arc::get_mut(host).is_none();
        if self.is_shared() || self.unshared().0.get_mut().is_some_and(is_lent) {
            let own: Host = Arc::new(self.read()?.to_vec());
            self.detach(own.into());
        }
        let host = self.unshared().0.get_mut().and_then(Arc::get_mut);
        let host = host.expect("it was read, and is not shared");
        Ok(bytemuck::cast_slice_mut(host.bytes_mut()))
    }

    /// The elements, without a copy if they came from a `Vec` and no clone shares them.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    pub fn into_vec(mut self) -> io::Result<Vec<T>> {
        self.leave_devices()?;
        let vector = Arc::get_mut(&mut self.0)
            .and_then(|contents| Arc::get_mut(contents.host.get_mut()?))
            .and_then(|host| (host as &mut dyn Any).downcast_mut::<Vec<T>>());
        match vector {
            Some(vector) => Ok(mem::take(vector)),
            None => Ok(self.read()?.to_vec()),
        }
    }

    /// The transfers so far, including those of the buffer that this was cloned from.
    pub fn transfers(&self) -> Transfers {
        self.away().transfers
    }

    fn away(&self) -> MutexGuard<'_, Away> {
        self.0.away.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn on_host(&self, away: &mut Away) -> io::Result<&Host> {
        if let Some(host) = self.0.host.get() {
            return Ok(host);
        }
        let host = match away.copies.first() {
            Some(copy) => copy.download().inspect(|_| away.transfers.downloads += 1),
            None => place::zeros::<T>(self.len()),
        }?;
        Ok(self.0.host.get_or_init(|| host))
    }

    /// Brings the contents to the host, and drops the copies that no clone needs.
    fn leave_devices(&mut self) -> io::Result<()> {
        self.read()?;
        if !self.is_shared() {
            self.unshared().1.copies.clear();
        }
        Ok(())
    }

    fn is_shared(&mut self) -> bool {
        Arc::get_mut(&mut self.0).is_none()
    }

    /// Stops sharing, and has only `host` as its contents.
    fn detach(&mut self, host: OnceLock<Host>) {
        let (copies, transfers) = (Vec::new(), self.transfers());
        *self = Self::new(self.len(), host, Away { copies, transfers });
    }

    fn unshared(&mut self) -> (&mut OnceLock<Host>, &mut Away) {
        let Contents { host, away, .. } = Arc::get_mut(&mut self.0).expect("it was detached");
        (host, away.get_mut().unwrap_or_else(PoisonError::into_inner))
    }
}

impl<T: Element> Memory for Buffer<T> {
    fn bytes(&self) -> io::Result<&[u8]> {
        self.read().map(bytemuck::cast_slice)
    }

    fn bytes_mut(&mut self) -> io::Result<&mut [u8]> {
        self.write().map(bytemuck::cast_slice_mut)
    }

    fn on(&self, device: &'static dyn Device) -> io::Result<Arc<dyn DeviceCopy>> {
        let mut away = self.away();
        if let Some(copy) = away.copies.iter().find(|copy| device.holds(&***copy)) {
            return Ok(copy.clone());
        }
        let is_zeros = away.copies.is_empty() && self.0.host.get().is_none();
        let host = (!is_zeros).then(|| self.on_host(&mut away).cloned());
        let size = self.len().saturating_mul(size_of::<T>());
        let copy = device.adopt(size, host.transpose()?);
        away.transfers.uploads += u64::from(!is_zeros);
        away.copies.push(copy.clone());
        Ok(copy)
    }

    fn only_on(&mut self, device: &'static dyn Device) -> io::Result<Arc<dyn DeviceCopy>> {
        let mut copy = self.on(device)?;
        if self.is_shared() {
            copy = copy.duplicate()?;
            self.detach(OnceLock::new());
        }
        let (host, away) = self.unshared();
        host.take();
        away.copies.clear();
        away.copies.push(copy.clone());
        Ok(copy)
    }
}

impl<T: Element> From<Vec<T>> for Buffer<T> {
    fn from(elements: Vec<T>) -> Self {
        let (len, host): (_, Host) = (elements.len(), Arc::new(elements));
        Self::new(len, host.into(), Away::default())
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
        if self.0.host.get().is_none() && !self.away().copies.is_empty() {
            return write!(f, "Buffer({} elements on a device)", self.len());
        }
        match self.read() {
            Ok(elements) => f.debug_tuple("Buffer").field(&elements).finish(),
            Err(_) => write!(f, "Buffer({} zeros)", self.len()),
        }
    }
}

/// A [`Buffer`] of any [`Element`]. The operators are generic over this, so that their one type
/// parameter is that of a port.
pub trait AnyBuffer: Whole {}

impl<T: Element> AnyBuffer for Buffer<T> {}

// Other crates cannot name this, which seals `AnyBuffer`.
pub trait Whole: From<Buffer<Self::Element>> + Send + Sync + 'static {
    type Element: Element;

    fn get(&self) -> &Buffer<Self::Element>;
    fn get_mut(&mut self) -> &mut Buffer<Self::Element>;
}

impl<T: Element> Whole for Buffer<T> {
    type Element = T;

    fn get(&self) -> &Self {
        self
    }

    fn get_mut(&mut self) -> &mut Self {
        self
    }
}
