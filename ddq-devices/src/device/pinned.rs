//! Host memory for large buffers. A device reads and writes pinned memory without the host's help,
//! and at its full speed. Pinning takes longer than a transfer, so that memory is pooled.

use std::io;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ddq_ops::buffer::{Host, HostMemory};

use super::driver::Driver;
use super::spares::Spares;

/// A smaller buffer is copied as fast from any memory.
const LEAST: usize = 256 << 10;
/// The system cannot page pinned memory out, so buffers beyond this total get ordinary memory.
const MOST: usize = if usize::BITS > 32 { 4 } else { 1 } << 30;

pub(super) struct Pool<D: Driver> {
    driver: &'static D,
    inner: Mutex<Inner<D>>,
}

struct Inner<D: Driver> {
    spares: Spares<Pages<D>>,
    /// The bytes that are lent or spare.
    taken: usize,
}

/// `size` initialised bytes from `start`.
struct Pages<D: Driver> {
    start: NonNull<u8>,
    size: usize,
    _owner: D::Pinned,
}

// SAFETY: it owns plain bytes, as a `Box<[u8]>` does.
unsafe impl<D: Driver> Send for Pages<D> {}
// SAFETY: the same.
unsafe impl<D: Driver> Sync for Pages<D> {}

impl<D: Driver> Pool<D> {
    pub fn new(driver: &'static D) -> Self {
        let spares = Spares::new();
        let inner = Mutex::new(Inner { spares, taken: 0 });
        Self { driver, inner }
    }

    fn inner(&self) -> MutexGuard<'_, Inner<D>> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Pinned memory with any contents, if `size` is worth it and some is left.
    pub fn pinned(&'static self, size: usize) -> Option<Box<dyn HostMemory>> {
        if !(LEAST..=MOST).contains(&size) {
            return None;
        }
        let mut inner = self.inner();
        let pages = inner.spares.take(size, |_| true).or_else(|| {
            while size > MOST - inner.taken {
                inner.taken -= inner.spares.take_oldest()?.size;
            }
            let (start, _owner) = self.driver.pin(size)?;
            // SAFETY: the driver gave this many bytes.
            unsafe { start.write_bytes(0, size) };
            inner.taken += size;
            Some(Pages {
                start,
                size,
                _owner,
            })
        });
        let (pool, pages) = (self, Some(pages?));
        Some(Box::new(Lent { pool, pages, size }))
    }

    /// Memory with any contents, pinned or not.
    pub fn any(&'static self, size: usize) -> io::Result<Host> {
        if let Some(pinned) = self.pinned(size) {
            return Ok(pinned.into());
        }
        match bytemuck::allocation::try_zeroed_vec(size.div_ceil(size_of::<u64>())) {
            Ok(words) => Ok(Arc::new(Pageable { words, size })),
            Err(()) => {
                let message = format!("the host has no memory for a buffer of {size} bytes");
                Err(io::Error::new(io::ErrorKind::OutOfMemory, message))
            }
        }
    }
}

/// The first `size` bytes of pages that go back to their pool.
struct Lent<D: Driver> {
    pool: &'static Pool<D>,
    pages: Option<Pages<D>>,
    size: usize,
}

impl<D: Driver> Lent<D> {
    fn slice(&self) -> NonNull<[u8]> {
        let pages = self.pages.as_ref().expect("only `drop` takes them");
        NonNull::slice_from_raw_parts(pages.start, self.size)
    }
}

impl<D: Driver> HostMemory for Lent<D> {
    fn bytes(&self) -> &[u8] {
        // SAFETY: the pages have at least this many bytes, and only `self` reaches them.
        unsafe { self.slice().as_ref() }
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the same.
        unsafe { self.slice().as_mut() }
    }
}

impl<D: Driver> Drop for Lent<D> {
    fn drop(&mut self) {
        let mut inner = self.pool.inner();
        if let Some(pages) = self.pages.take() {
            inner.spares.put(pages.size, pages);
        }
        while let Some(pages) = inner.spares.take_excess(|_| true) {
            inner.taken -= pages.size;
        }
    }
}

/// Ordinary memory, in words so that it is aligned for any element.
struct Pageable {
    words: Vec<u64>,
    size: usize,
}

impl HostMemory for Pageable {
    fn bytes(&self) -> &[u8] {
        &self.words.bytes()[..self.size]
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.words.bytes_mut()[..self.size]
    }
}
