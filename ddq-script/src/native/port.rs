//! Turns the value at a port into the pointer that C sees, and back.

use std::any::TypeId;
use std::ffi::{CString, c_void};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU8, Ordering};

use ddq_core::raw::ValueType;
use ddq_ops::handle::Handle;
use ddq_ops::mem::{Header, Mem};
use ddq_ops::str::Text;

use crate::code::Type;
use crate::dylib::{CType, HAS_ZERO, OpenType};
use crate::intern;

/// How the graph holds a port's value.
#[derive(Clone, Copy)]
pub(super) enum Form {
    /// As a `Copy` value.
    Plain(ValueType),
    /// As the pointer itself, in a [`Handle`].
    Pointer,
    String,
    /// As a `Vec<u8>`.
    Bytes,
}

/// The form of a type's values, and the C type that stands for it, if C can use it.
pub(super) fn form_of(ty: &Type) -> Option<(Form, &'static CType)> {
    /// What `malloc` guarantees on every system.
    const ALIGN: usize = 2 * size_of::<usize>();

    let rust = match *ty {
        Type::C(ty) => return Some((Form::Pointer, ty)),
        Type::Rust(rust) => rust,
    };
    let (form, path) = match rust.id() {
        id if id == TypeId::of::<Mem>() => (Form::Pointer, "std/mem"),
        id if id == TypeId::of::<Text>() => (Form::Pointer, "std/str"),
        id if id == TypeId::of::<String>() => (Form::String, "std/str"),
        id if id == TypeId::of::<Vec<u8>>() => (Form::Bytes, "std/mem"),
        id if (rust.is_copy() || id == TypeId::of::<()>()) && rust.layout().align() <= ALIGN => {
            let plain = CType {
                name: intern::text(&ty.to_string()),
                size: Some(rust.layout().size()),
                ..CType::default()
            };
            return Some((Form::Plain(rust), intern::one(plain)));
        }
        _ => return None,
    };
    Some((form, CType::standard(path)?))
}

pub(super) struct Port {
    pub form: Form,
    pub ty: OpenType,
    /// Its values are not deleted, so `ty` has no `del`.
    pub nodel: bool,
    pub reuse: Reuse,
}

/// What C finds in an output when it is called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reuse {
    /// What the graph holds there, since other ports write it too.
    Shared,
    /// What it left there. A pointer is the graph's own, so a reader that takes it leaves a new value.
    Own,
    /// The same, but the instance keeps the pointer and publishes a copy, which may be taken.
    Copied,
    /// Zeros, since it is a pure function of its inputs.
    Never,
}

/// What an instance keeps for a port.
pub(super) struct Aside {
    /// C may free an output and put another in its place, so it writes to memory from `malloc`:
    /// this, where the graph's own value is not. For an input, a copy of a string.
    value: Handle,
    header: Header,
}

impl Default for Aside {
    fn default() -> Self {
        Aside {
            value: Handle::NULL,
            header: Header::of(&[]),
        }
    }
}

impl Aside {
    pub fn pointer(&self) -> *mut c_void {
        self.value.pointer()
    }
}

impl Port {
    /// Writes a first value for an output. `new` waits for the firing, and so for its thread.
    ///
    /// # Safety
    /// `room` is empty room for this port's type.
    pub unsafe fn prepare(&self, room: *mut u8) {
        // SAFETY: the form says what the type is.
        unsafe {
            match self.form {
                Form::Plain(ty) => room.write_bytes(0, ty.layout().size()),
                Form::Pointer => room.cast::<Handle>().write(Handle::NULL),
                Form::String => room.cast::<String>().write(String::new()),
                Form::Bytes => room.cast::<Vec<u8>>().write(Vec::new()),
            }
        }
    }

    /// # Safety
    /// `value` is of this port's type, and is lent for the firing.
    #[inline]
    pub unsafe fn lend(&self, value: *mut u8, aside: &mut Aside) -> Result<*mut c_void, String> {
        // SAFETY: the form says what the type is.
        unsafe {
            Ok(match self.form {
                Form::Plain(_) => value.cast(),
                Form::Pointer => (*value.cast::<Handle>()).pointer(),
                Form::String => lend_string(value.cast(), aside)?,
                Form::Bytes => {
                    aside.header = Header::of(&*value.cast::<Vec<u8>>());
                    (&raw mut aside.header).cast()
                }
            })
        }
    }

    /// The pointer through which C writes an output.
    ///
    /// # Safety
    /// `value` is of this port's type, and only this firing uses it.
    #[inline]
    pub unsafe fn open(&self, value: *mut u8, aside: &mut Aside) -> Result<*mut c_void, String> {
        // SAFETY: the form says what the type is, and the pointer has that type's size.
        unsafe {
            let own = aside.value.pointer();
            if let Form::Plain(ty) = &self.form
                && !own.is_null()
            {
                match self.reuse {
                    Reuse::Shared => ty.copy_bytes(value, own.cast()),
                    Reuse::Never => own.write_bytes(0, ty.layout().size()),
                    Reuse::Own | Reuse::Copied => {}
                }
                return Ok(own);
            }
            self.open_in_general(value, aside)
        }
    }

    unsafe fn open_in_general(
        &self,
        value: *mut u8,
        aside: &mut Aside,
    ) -> Result<*mut c_void, String> {
        // SAFETY: as in `open`.
        unsafe {
            let owner = self.owner(value, aside);
            if self.reuse == Reuse::Copied && owner.pointer().is_null() {
                // This is the object's first value, if it has one.
                *owner = value.cast::<Handle>().replace(Handle::NULL);
            }
            let contents = match self.form {
                Form::String if self.reuse == Reuse::Shared => {
                    Some((*value.cast::<String>()).as_bytes())
                }
                Form::Bytes if self.reuse == Reuse::Shared => {
                    Some(&(&*value.cast::<Vec<u8>>())[..])
                }
                _ => None,
            };
            if let Some(contents) = contents {
                let mut copy = null_mut();
                self.ty.decode(contents, &mut copy)?;
                *owner = self.own(copy);
            } else if owner.pointer().is_null() {
                *owner = self.own(self.ty.make()?);
            }
            if let Form::Plain(ty) = self.form
                && self.reuse != Reuse::Never
            {
                ty.copy_bytes(value, owner.pointer().cast());
            }
            Ok(owner.pointer())
        }
    }

    /// Takes over what C left at an output. `inputs` are the pointers that it was lent.
    ///
    /// # Safety
    /// As for [`open`](Self::open), and `pointer` is of this port's C type.
    #[inline]
    pub unsafe fn close(
        &self,
        value: *mut u8,
        aside: &mut Aside,
        pointer: *mut c_void,
        inputs: &[*mut c_void],
        is_published: bool,
    ) -> Result<(), String> {
        // SAFETY: as in `open`.
        unsafe {
            if let Form::Plain(ty) = &self.form
                && pointer == aside.value.pointer()
            {
                ty.copy_bytes(pointer.cast(), value);
                return Ok(());
            }
            self.close_in_general(value, aside, pointer, inputs, is_published)
        }
    }

    unsafe fn close_in_general(
        &self,
        value: *mut u8,
        aside: &mut Aside,
        pointer: *mut c_void,
        inputs: &[*mut c_void],
        is_published: bool,
    ) -> Result<(), String> {
        // SAFETY: as in `open`. A function that replaces a pointer has disposed of the old one.
        unsafe {
            let owner = self.owner(value, aside);
            let is_input =
                pointer != owner.pointer() && !pointer.is_null() && inputs.contains(&pointer);
            match self.form {
                Form::Pointer if is_input && !self.nodel => {
                    return Err(
                        "it made an input's pointer its output, which would be deleted \
                        twice; join the two objects with `~`, or give the output `nodel`"
                            .into(),
                    );
                }
                Form::Plain(_) | Form::String | Form::Bytes if is_input => {}
                _ => _ = std::mem::replace(owner, self.own(pointer)).release(),
            }
            match self.form {
                Form::Plain(ty) if ty.layout().size() == 0 => {}
                Form::Pointer if self.reuse == Reuse::Copied && is_published => {
                    let mut copy = null_mut();
                    let copied = self.ty.duplicate(pointer, &mut copy);
                    let copy = self.own(copy);
                    *value.cast() = if copied? {
                        copy
                    } else {
                        std::mem::replace(owner, Handle::NULL)
                    };
                }
                Form::Pointer => {}
                Form::String | Form::Bytes if !is_published && self.reuse != Reuse::Shared => {}
                _ if pointer.is_null() && !is_published => {}
                _ if pointer.is_null() => return Err("it left an output null".into()),
                Form::Plain(ty) => value.copy_from(pointer.cast(), ty.layout().size()),
                Form::Bytes => *value.cast::<Vec<u8>>() = self.ty.encode(pointer)?,
                Form::String => {
                    *value.cast::<String>() = String::from_utf8(self.ty.encode(pointer)?)
                        .map_err(|_| "it wrote a string for Rust that is not UTF-8")?
                }
            }
            Ok(())
        }
    }

    /// The handle that owns an output's pointer.
    unsafe fn owner<'a>(&self, value: *mut u8, aside: &'a mut Aside) -> &'a mut Handle {
        match self.form {
            // SAFETY: the caller passes the port's value.
            Form::Pointer if self.reuse != Reuse::Copied => unsafe { &mut *value.cast() },
            _ => &mut aside.value,
        }
    }

    unsafe fn own(&self, pointer: *mut c_void) -> Handle {
        // SAFETY: the caller passes a value of this type.
        unsafe { Handle::new(pointer, self.ty.del) }
    }
}

/// A string is lent where it is if there is room for a zero after it, and is otherwise copied.
///
/// # Safety
/// The string is lent for as long as the pointer is used.
pub(super) unsafe fn lend_string(
    string: *const String,
    aside: &mut Aside,
) -> Result<*mut c_void, String> {
    // SAFETY: the duplicate is never dropped or changed. It serves to reach the spare capacity,
    // which no reader of the string looks at, and where other C operators only store a zero too.
    unsafe {
        let mut string = ManuallyDrop::new(string.read());
        let bytes = string.as_mut_vec();
        if bytes.capacity() == bytes.len() || bytes.contains(&0) {
            let copy = CString::new(&bytes[..]).map_err(|_| HAS_ZERO)?;
            aside.value = Text::from(&*copy).into_handle();
            return Ok(aside.value.pointer());
        }
        AtomicU8::from_ptr(bytes.as_mut_ptr().add(bytes.len())).store(0, Ordering::Relaxed);
        Ok(bytes.as_mut_ptr().cast())
    }
}
