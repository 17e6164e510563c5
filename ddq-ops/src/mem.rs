//! `std/mem`: a byte buffer that Rust and C operators share.

use std::borrow::Cow;
use std::ffi::{CStr, c_int, c_long, c_void};
use std::ops::{Deref, DerefMut};
use std::{fmt, io};

use ddq_core::ddq_op;

use crate::handle::{Handle, free};

/// A byte buffer in the form that C operators use, so it passes to and from them without a copy.
///
/// It dereferences to `[u8]`, and panics then if a C operator has put it in a device's memory.
#[repr(transparent)]
pub struct Mem(Handle);

/// What C sees.
#[doc(hidden)]
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Header {
    kind: c_int,
    size: c_long,
    capacity: c_long,
    start: *mut u8,
}

/// The kinds of memory, as C numbers them. The host can read those up to `PINNED`.
const PLAIN: c_int = 0;
const PINNED: c_int = 2;
/// The buffer holds the name of a file, and stands for its contents.
const FILE: c_int = 8;

impl Header {
    /// Where its bytes are.
    pub fn start(&self) -> *mut u8 {
        self.start
    }

    /// Describes bytes that are lent to C.
    pub fn of(bytes: &[u8]) -> Self {
        Header {
            kind: PLAIN,
            size: bytes.len() as c_long,
            capacity: bytes.len() as c_long,
            start: bytes.as_ptr().cast_mut(),
        }
    }

    fn bytes(&self) -> *mut [u8] {
        let kind = self.kind;
        assert!(
            matches!(kind, PLAIN..=PINNED | FILE),
            "a `std/mem` of kind {kind} is not in the host's memory"
        );
        match usize::try_from(self.size) {
            Ok(size) if !self.start.is_null() => {
                std::ptr::slice_from_raw_parts_mut(self.start, size)
            }
            _ => &mut [],
        }
    }
}

unsafe extern "C" fn delete(header: *mut c_void) {
    // SAFETY: the header and its buffer came from `malloc`, and are not used again.
    unsafe {
        free((*header.cast::<Header>()).start.cast());
        free(header);
    }
}

impl Mem {
    /// A buffer of `size` zeros.
    pub fn zeroed(size: usize) -> Self {
        let header = Handle::zeroed(size_of::<Header>());
        // A spare zero keeps a C operator that expects a string inside the buffer.
        let start = Handle::zeroed(size.saturating_add(1))
            .release()
            .cast::<u8>();
        // SAFETY: both are new allocations of these sizes, which `delete` frees.
        unsafe {
            header.pointer().cast::<Header>().write(Header {
                kind: PLAIN,
                size: size as c_long,
                capacity: size as c_long + 1,
                start,
            });
            Mem(Handle::new(header.release(), Some(delete)))
        }
    }

    fn header(&self) -> Header {
        // SAFETY: the pointer is null or to a header.
        let header = unsafe { self.0.pointer().cast::<Header>().as_ref() };
        header.copied().unwrap_or(Header::of(&[]))
    }

    /// Its bytes, or those of the file that it names.
    #[doc(hidden)]
    pub fn contents(&self) -> io::Result<Cow<'_, [u8]>> {
        if self.header().kind != FILE {
            return Ok(Cow::Borrowed(self));
        }
        let name = CStr::from_bytes_until_nul(self).map_err(io::Error::other)?;
        crate::reader::read_bytes(name.to_str().map_err(io::Error::other)?).map(Cow::Owned)
    }

    #[doc(hidden)]
    pub fn into_handle(self) -> Handle {
        self.0
    }

    /// The pieces, joined, and a zero after them that counts towards the size.
    pub(crate) fn terminated<'a>(pieces: impl Iterator<Item = &'a [u8]> + Clone) -> Self {
        let mut joined = Mem::zeroed(pieces.clone().map(<[u8]>::len).sum::<usize>() + 1);
        pieces.fold(&mut joined[..], |rest, piece| {
            let (room, rest) = rest.split_at_mut(piece.len());
            room.copy_from_slice(piece);
            rest
        });
        joined
    }
}

impl Deref for Mem {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the header describes a buffer that lives as long as it does.
        unsafe { &*self.header().bytes() }
    }
}

impl DerefMut for Mem {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`, and nothing else uses it.
        unsafe { &mut *self.header().bytes() }
    }
}

impl From<&[u8]> for Mem {
    fn from(bytes: &[u8]) -> Self {
        let mut copy = Mem::zeroed(bytes.len());
        copy.copy_from_slice(bytes);
        copy
    }
}

impl Default for Mem {
    fn default() -> Self {
        Mem::zeroed(0)
    }
}

impl Clone for Mem {
    fn clone(&self) -> Self {
        Mem::from(&*self.contents().unwrap_or_else(|error| panic!("{error}")))
    }
}

impl fmt::Debug for Mem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Mem({} bytes)", self.header().size)
    }
}

/// The bytes of `x`, and a zero after them.
#[ddq_op(path = "std/mem/from_str", outputs(mem), pure)]
pub fn from_str(x: &str) -> Mem {
    Mem::terminated([x.as_bytes()].into_iter())
}
