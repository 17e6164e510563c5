//! C types: how their values are made, deleted and turned into bytes.

use std::ffi::{CStr, CString, c_void};
use std::mem::ManuallyDrop;

use ddq_core::raw::ValueType;
use ddq_core::typed::value_type;
use ddq_ops::handle::{Del, Handle};
use ddq_ops::mem::{Header, Mem};
use ddq_ops::str::Text;

use super::function::{Call, DONE, Function, OK};
use crate::intern;

/// What a `newtype` says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct CType {
    pub name: &'static str,
    pub new: Option<Function>,
    pub del: Option<Function>,
    pub ser: Option<Function>,
    pub deser: Option<Function>,
    pub size: Option<usize>,
    /// A Rust port takes it as it is, so it cannot become a `String` or a `Vec<u8>`.
    pub is_pinned: bool,
}

impl CType {
    /// The type of a C function's port that the script says nothing about.
    pub fn any() -> &'static Self {
        intern::one(CType {
            name: "void *",
            ..CType::default()
        })
    }

    /// The standard type with this path.
    pub fn standard(path: &str) -> Option<&'static Self> {
        let (new, del) = match path {
            "std/str" => (None, "del_str"),
            "std/obj" => (None, "del_mem"),
            "std/mem" => (Some("new_mem"), "del_mem"),
            "std/ptr" => (Some("new_ptr"), "del_mem"),
            "std/file" => (Some("new_mem_file"), "del_mem"),
            _ => return None,
        };
        Some(intern::one(CType {
            name: intern::text(path),
            new: new.map(Function::builtin),
            del: Some(Function::builtin(del)),
            ..CType::default()
        }))
    }

    /// Whether nothing at all is known of it.
    pub fn is_any(&self) -> bool {
        (self.new, self.del, self.size) == (None, None, None)
    }

    pub fn is_text(&self) -> bool {
        self.del == Some(Function::builtin("del_str"))
    }

    pub fn is_mem(&self) -> bool {
        self.del == Some(Function::builtin("del_mem"))
    }

    /// Two types are equal when their `new` and `del` are. One that is left unset matches any.
    pub fn meet(&'static self, other: &'static Self) -> Option<&'static Self> {
        fn agree<T: PartialEq>(a: Option<T>, b: Option<T>) -> Option<Option<T>> {
            (a.is_none() || b.is_none() || a == b).then(|| a.or(b))
        }
        let says_less = self.is_any() || (self.new.is_none() && other.new.is_some());
        Some(intern::one(CType {
            name: if says_less { other.name } else { self.name },
            new: agree(self.new, other.new)?,
            del: agree(self.del, other.del)?,
            ser: self.ser.or(other.ser),
            deser: self.deser.or(other.deser),
            size: agree(self.size, other.size)?,
            is_pinned: self.is_pinned || other.is_pinned,
        }))
    }

    pub fn value_type(&self) -> ValueType {
        match () {
            _ if self.is_text() => value_type::<Text>(),
            _ if self.is_mem() => value_type::<Mem>(),
            _ => value_type::<Handle>().named(self.name),
        }
    }

    /// Whether its values can be turned into bytes and back.
    pub fn can_travel(&self) -> bool {
        let has_functions = self.ser.is_some() && self.deser.is_some();
        has_functions || self.is_text() || self.is_mem() || self.size.is_some()
    }

    /// # Safety
    /// Its libraries are sound, and its functions have the types that their roles ask for.
    pub unsafe fn open(&'static self) -> Result<OpenType, String> {
        unsafe fn pointer<F: Copy>(function: Option<Function>) -> Result<Option<F>, String> {
            // SAFETY: the caller says so.
            (function.map(|function| unsafe { function.pointer() })).transpose()
        }
        let is_bare = self.new.is_none() && self.size.is_some();
        // SAFETY: the caller says so.
        unsafe {
            Ok(OpenType {
                ty: self,
                new: pointer(self.new)?,
                del: pointer(self.del)?.or(is_bare.then_some(libc::free as Del)),
                codec: pointer(self.ser)?.zip(pointer(self.deser)?),
            })
        }
    }
}

/// A [`CType`] whose functions can be called.
pub(crate) struct OpenType {
    pub ty: &'static CType,
    new: Option<unsafe extern "C" fn() -> *mut c_void>,
    pub del: Option<Del>,
    /// `ser` and `deser`.
    codec: Option<(Call, Call)>,
}

impl OpenType {
    /// A new value, or null if the type has neither `new` nor `size`.
    pub fn make(&self) -> Result<*mut c_void, String> {
        let Some((new, function)) = self.new.zip(self.ty.new) else {
            let zeroed = self.ty.size.map_or(Handle::NULL, Handle::zeroed);
            return Ok(zeroed.release());
        };
        // SAFETY: `open` was promised that.
        let value = Some(unsafe { new() }).filter(|value| !value.is_null());
        let name = self.ty.name;
        value.ok_or_else(|| format!("cannot make a `{name}`: its `new`, {function}, returned null"))
    }

    /// A value as bytes.
    ///
    /// # Safety
    /// `value` is null or of this type.
    pub unsafe fn encode(&self, mut value: *mut c_void) -> Result<Vec<u8>, String> {
        // SAFETY: each arm reads the value as what the type says it is.
        unsafe {
            match (self.codec, self.ty.size) {
                (None, Some(0)) => Ok(Vec::new()),
                _ if value.is_null() => Err(format!("a `{}` is null", self.ty.name)),
                (Some((ser, _)), _) => {
                    let mut mem = Mem::default().into_handle().release();
                    let called = self.convert(ser, "ser", &mut value, &mut mem);
                    let bytes = bytes_of(mem);
                    drop(Handle::new(
                        mem,
                        Some(Function::builtin("del_mem").pointer()?),
                    ));
                    called.and(bytes)
                }
                _ if self.ty.is_text() => Ok(CStr::from_ptr(value.cast()).to_bytes().to_vec()),
                _ if self.ty.is_mem() => bytes_of(value),
                (None, Some(size)) => Ok(std::slice::from_raw_parts(value.cast(), size).to_vec()),
                (None, None) => Err(self.cannot_travel()),
            }
        }
    }

    /// Gives `value` the contents that `bytes` stand for.
    ///
    /// # Safety
    /// `value` is null, or a value of this type that the caller owns.
    pub unsafe fn decode(&self, bytes: &[u8], value: &mut *mut c_void) -> Result<(), String> {
        // SAFETY: each arm writes the value as what the type says it is.
        unsafe {
            if self.codec.is_none() && (self.ty.is_text() || self.ty.is_mem()) {
                let new = match self.ty.is_mem() {
                    true => Mem::from(bytes).into_handle(),
                    false => Text::from(&*CString::new(bytes).map_err(|_| HAS_ZERO)?).into_handle(),
                };
                drop(Handle::new(
                    std::mem::replace(value, new.release()),
                    self.del,
                ));
                return Ok(());
            }
            if value.is_null() && self.ty.size != Some(0) {
                *value = self.make()?;
            }
            match (self.codec, self.ty.size) {
                (Some((_, deser)), _) => {
                    let mut header = Header::of(bytes);
                    self.convert(deser, "deser", &mut (&raw mut header).cast(), value)
                }
                (None, Some(size)) if size == bytes.len() => {
                    value.cast::<u8>().copy_from(bytes.as_ptr(), size);
                    Ok(())
                }
                _ => Err(self.cannot_travel()),
            }
        }
    }

    /// Makes `copy` a value with the contents of `value`. Gives `false` if that has none to copy: it is
    /// null, or a `std/mem` that stands for a file or a device's memory.
    ///
    /// # Safety
    /// `value` is null or of this type, and `copy` is null.
    pub unsafe fn duplicate(
        &self,
        value: *mut c_void,
        copy: &mut *mut c_void,
    ) -> Result<bool, String> {
        // SAFETY: the caller says so, and a `std/mem` starts with its kind, which is 0 for bytes.
        unsafe {
            if value.is_null() || (self.ty.is_mem() && value.cast::<std::ffi::c_int>().read() != 0)
            {
                return Ok(false);
            }
            self.decode(&self.encode(value)?, copy).map(|()| true)
        }
    }

    unsafe fn convert(
        &self,
        function: Call,
        role: &str,
        from: &mut *mut c_void,
        to: &mut *mut c_void,
    ) -> Result<(), String> {
        // SAFETY: the caller passes the one input and the one output that it expects.
        match unsafe { function(from, to, &mut std::ptr::null_mut()) } {
            OK | DONE => Ok(()),
            code => Err(format!(
                "the `{role}` of `{}` returned {code}",
                self.ty.name
            )),
        }
    }

    fn cannot_travel(&self) -> String {
        format!("a `{}` cannot be sent as bytes", self.ty.name)
    }
}

pub(crate) const HAS_ZERO: &str = "a string with a zero byte in it cannot pass to C";

/// # Safety
/// `mem` is null or a `std/mem`.
unsafe fn bytes_of(mem: *mut c_void) -> Result<Vec<u8>, String> {
    // SAFETY: a `Mem` is a handle to one, and this one deletes nothing.
    let mem: ManuallyDrop<Mem> = unsafe { std::mem::transmute(Handle::new(mem, None)) };
    let contents = mem.contents().map_err(|error| error.to_string())?;
    Ok(contents.into_owned())
}
