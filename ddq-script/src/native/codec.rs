//! How values of C types become bytes and back.

use std::borrow::Cow;
use std::sync::Arc;

use ddq_core::raw::{Cause, ValueType};
use ddq_mpi::raw::Codec;
use ddq_ops::handle::Handle;
use ddq_ops::mem::{Header, Mem};

use crate::dylib::{CType, OpenType};

/// The codec of the C type that the engine knows as `ty`, if it can travel. `declared` are the
/// types of a script that was allowed native code.
pub(crate) fn codec(ty: &ValueType, declared: &[&'static CType]) -> Option<Arc<dyn Codec>> {
    let standard = ["std/mem", "std/str"]
        .into_iter()
        .filter_map(CType::standard);
    let found = standard.chain(declared.iter().copied()).find(|known| {
        let held = known.value_type();
        (held.id(), held.name()) == (ty.id(), ty.name()) && known.can_travel()
    })?;
    // SAFETY: its functions are the host's own, or those of a script that was allowed native code.
    Some(Arc::new(Native(unsafe { found.open() }.ok()?)))
}

/// A value is a [`Handle`], or a `Mem` or `Text`, which have that layout.
struct Native(OpenType);

impl Native {
    /// The size of a value that is nothing but its bytes.
    fn plain_size(&self) -> Option<usize> {
        let ty = self.0.ty;
        (ty.size).filter(|&size| size > 0 && (ty.ser.is_none() || ty.deser.is_none()))
    }
}

impl Codec for Native {
    fn name(&self) -> &'static str {
        self.0.ty.name
    }

    unsafe fn encode<'a>(&self, value: *const u8) -> Result<Cow<'a, [u8]>, Cause> {
        // SAFETY: the value is a handle to one of this type.
        unsafe {
            let pointer = (*value.cast::<Handle>()).pointer();
            Ok(match self.plain_size() {
                _ if pointer.is_null() => self.0.encode(pointer)?.into(),
                _ if self.0.ty.is_mem() => (*value.cast::<Mem>()).contents()?,
                Some(size) => std::slice::from_raw_parts(pointer.cast(), size).into(),
                None => self.0.encode(pointer)?.into(),
            })
        }
    }

    unsafe fn decode(&self, bytes: &[u8], room: *mut u8) -> Result<(), Cause> {
        let mut pointer = std::ptr::null_mut();
        // SAFETY: what `decode` leaves is null or a new value of this type, and the room is for a handle.
        unsafe {
            let decoded = self.0.decode(bytes, &mut pointer);
            let handle = Handle::new(pointer, self.0.del);
            decoded?;
            room.cast::<Handle>().write(handle);
        }
        Ok(())
    }

    unsafe fn reserve(&self, room: *mut u8, length: usize) -> Option<*mut u8> {
        // SAFETY: each arm makes a value of this type with `length` bytes, and the room is for a handle.
        unsafe {
            let (handle, bytes) = if self.0.ty.is_mem() {
                let handle = Mem::zeroed(length).into_handle();
                let bytes = (*handle.pointer().cast::<Header>()).start();
                (handle, bytes.cast())
            } else {
                self.plain_size().filter(|&size| size == length)?;
                let pointer = self.0.make().ok()?;
                (Handle::new(pointer, self.0.del), pointer)
            };
            room.cast::<Handle>().write(handle);
            Some(bytes.cast())
        }
    }
}
