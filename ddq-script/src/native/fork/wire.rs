//! What a helper process and its parent say to each other. They are one program on one machine.

use std::ffi::{OsString, c_int};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use crate::dylib::{CType, Function};
use crate::intern;

/// The first message.
pub(super) struct Setup {
    pub function: Function,
    pub finish: Option<Function>,
    /// For each input and each output, its type and whether it has `nodel`.
    pub ports: [Vec<(CType, bool)>; 2],
}

/// For each input, the output that has the same pointer, if any, and its value. Then the same for each
/// other output that is shared. `None` is the end of input.
pub(super) type Request = Option<Vec<(Option<usize>, Box<[u8]>)>>;

/// The return code, with the outputs if it publishes them.
pub(super) type Reply = Result<(c_int, Vec<Box<[u8]>>), String>;

pub(super) fn send(socket: impl Write, message: &impl Wire) -> io::Result<()> {
    let mut socket = BufWriter::new(socket);
    message.put(&mut socket)?;
    socket.flush()
}

pub(super) fn receive<T: Wire>(mut socket: impl Read) -> io::Result<T> {
    T::get(&mut socket)
}

pub(super) trait Wire: Sized {
    fn put(&self, to: &mut dyn Write) -> io::Result<()>;
    fn get(from: &mut dyn Read) -> io::Result<Self>;
}

impl Wire for usize {
    fn put(&self, to: &mut dyn Write) -> io::Result<()> {
        to.write_all(&self.to_ne_bytes())
    }

    fn get(from: &mut dyn Read) -> io::Result<Self> {
        let mut bytes = [0; size_of::<usize>()];
        from.read_exact(&mut bytes)?;
        Ok(usize::from_ne_bytes(bytes))
    }
}

fn put_bytes(bytes: &[u8], to: &mut dyn Write) -> io::Result<()> {
    bytes.len().put(to)?;
    to.write_all(bytes)
}

fn get_text(from: &mut dyn Read) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&<Box<[u8]>>::get(from)?).into_owned())
}

/// Implements [`Wire`] from the bodies of its two functions.
macro_rules! wire {
    ($([$($generic:ident),*] $ty:ty: |$value:pat, $to:ident| $put:expr, |$from:ident| $get:expr;)*) => {$(
        impl<$($generic: Wire),*> Wire for $ty {
            fn put(&self, $to: &mut dyn Write) -> io::Result<()> {
                let $value = self;
                $put
            }

            fn get($from: &mut dyn Read) -> io::Result<Self> {
                Ok($get)
            }
        }
    )*};
}

wire! {
    [] bool: |&flag, to| usize::from(flag).put(to), |from| usize::get(from)? != 0;
    [] c_int: |&code, to| (code as usize).put(to), |from| usize::get(from)? as c_int;
    [] Box<[u8]>: |bytes, to| put_bytes(bytes, to), |from| {
        let mut bytes = vec![0; usize::get(from)?];
        from.read_exact(&mut bytes)?;
        bytes.into()
    };
    [A, B] (A, B): |(a, b), to| a.put(to).and_then(|()| b.put(to)), |from| (A::get(from)?, B::get(from)?);
    [T] Vec<T>:
        |items, to| items.len().put(to).and_then(|()| items.iter().try_for_each(|item| item.put(to))),
        |from| (0..usize::get(from)?).map(|_| T::get(from)).collect::<io::Result<_>>()?;
    [T] Option<T>:
        |item, to| item.is_some().put(to).and_then(|()| item.iter().try_for_each(|item| item.put(to))),
        |from| bool::get(from)?.then(|| T::get(from)).transpose()?;
    [T] Result<T, String>: |result, to| {
        result.is_ok().put(to)?;
        match result {
            Ok(value) => value.put(to),
            Err(message) => put_bytes(message.as_bytes(), to),
        }
    }, |from| if bool::get(from)? { Ok(T::get(from)?) } else { Err(get_text(from)?) };
    [] Function: |function, to| {
        put_bytes(function.library.as_os_str().as_bytes(), to)?;
        put_bytes(function.name.as_bytes(), to)
    }, |from| Function::at(OsString::from_vec(<Box<[u8]>>::get(from)?.into()).into(), &get_text(from)?);
    [] CType: |ty, to| {
        put_bytes(ty.name.as_bytes(), to)?;
        [ty.new, ty.del, ty.ser, ty.deser].iter().try_for_each(|function| function.put(to))?;
        ty.size.put(to)
    }, |from| CType {
        name: intern::text(&get_text(from)?),
        new: Wire::get(from)?,
        del: Wire::get(from)?,
        ser: Wire::get(from)?,
        deser: Wire::get(from)?,
        size: Wire::get(from)?,
        is_pinned: false,
    };
    [] Setup: |setup, to| {
        setup.function.put(to)?;
        setup.finish.put(to)?;
        setup.ports.iter().try_for_each(|ports| ports.put(to))
    }, |from| Setup { function: Wire::get(from)?, finish: Wire::get(from)?, ports: [Wire::get(from)?, Wire::get(from)?] };
}
