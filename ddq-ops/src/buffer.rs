//! `std/buffer`: making, changing and inspecting the [`Buffer`]s that device kernels work on.
//!
//! Each operator works on every buffer type, and takes it from the objects that it is connected
//! to. Single elements are given and taken as `std/real`. Those operators that need the contents
//! may wait for a device, so they fire outside the pool.

mod contents;
mod element;
mod named;
mod place;

use std::fmt::Write;
use std::{fs, io};

use ddq_core::{Context, ddq_op};

#[doc(hidden)]
pub use contents::Memory;
pub use contents::{AnyBuffer, Buffer, Transfers};
pub use element::Element;
#[doc(hidden)]
pub use named::{aliases, types};
#[doc(hidden)]
pub use place::{Device, DeviceCopy, Host, HostMemory, pin_with};

/// Registers an operator for every buffer type.
macro_rules! for_buffers {
    ($($(#[doc = $doc:literal])* #[op($($option:tt)*)] pub fn $name:ident<B>($($input:tt)*) -> $outer:ident<$output:tt> $body:block)*) => {$(
        $(#[doc = $doc])*
        #[ddq_op($($option)*, types(
            Buffer<i8>, Buffer<u8>, Buffer<i16>, Buffer<u16>, Buffer<i32>,
            Buffer<u32>, Buffer<i64>, Buffer<u64>, Buffer<f32>, Buffer<f64>
        ))]
        pub fn $name<B: AnyBuffer>($($input)*) -> io::$outer<$output> $body
    )*};
}

for_buffers! {
    /// A buffer of `n` elements, each `x`.
    #[op(path = "std/buffer/new", outputs(buffer), no_effects)]
    pub fn new<B>(n: i32, x: f64) -> Result<B> {
        let n = usize::try_from(n).map_err(|_| invalid(format!("a buffer cannot have {n} elements")))?;
        let (mut buffer, x): (_, B::Element) = (Buffer::zeroed(n), element(x)?);
        if bytemuck::bytes_of(&x).iter().any(|&byte| byte != 0) {
            buffer.write()?.fill(x);
        }
        Ok(buffer.into())
    }

    /// A buffer of the numbers in `text`, which spaces or commas separate.
    #[op(path = "std/buffer/parse", outputs(buffer), no_effects)]
    pub fn parse<B>(text: &str) -> Result<B> {
        let words = text.split(|c: char| c == ',' || c.is_whitespace());
        let numbers = (words.filter(|word| !word.is_empty()))
            .map(|word| word.parse().map_err(|_| misfit::<B::Element>(word.escape_debug())));
        Ok(numbers.collect::<io::Result<Buffer<_>>>()?.into())
    }

    /// A buffer with the bytes of a file, in the host's byte order.
    #[op(path = "std/buffer/load", outputs(buffer), read("files"), blocking)]
    pub fn load<B>(path: &str) -> Result<B> {
        Ok(read_elements(path).map_err(in_file(path))?.into())
    }

    /// Writes a file that `load` reads. An older file is replaced only by a complete one.
    #[op(path = "std/buffer/save", write("files"), sole_writer(path), blocking)]
    pub fn save<B>(path: &str, buffer: &B, context: &Context) -> Result<()> {
        crate::file::replace(path.as_ref(), buffer.get().bytes()?, context)
    }

    /// The number of elements.
    #[op(path = "std/buffer/len", outputs(n), no_effects)]
    pub fn len<B>(buffer: &B) -> Result<i32> {
        let len = buffer.get().len();
        len.try_into().map_err(|_| misfit::<i32>(len))
    }

    /// The element at `index`, counted from 0.
    #[op(path = "std/buffer/get", outputs(x), no_effects, blocking)]
    pub fn get<B>(buffer: &B, index: i32) -> Result<f64> {
        let x = buffer.get().read()?[position(buffer.get().len(), index)?];
        element::Number::to_real(x).ok_or_else(|| misfit::<f64>(x))
    }

    /// Sets the element at `index`, in place.
    #[op(path = "std/buffer/set", no_effects, blocking)]
    pub fn set<B>(buffer: &mut B, index: i32, x: f64) -> Result<()> {
        let (index, x) = (position(buffer.get().len(), index)?, element(x)?);
        buffer.get_mut().write()?[index] = x;
        Ok(())
    }

    /// Whether any element is not zero.
    #[op(path = "std/buffer/any", outputs(found), no_effects, blocking)]
    pub fn any<B>(buffer: &B) -> Result<bool> {
        Ok(buffer.get().read()?.iter().any(|&x| x != B::Element::default()))
    }

    /// Passes a buffer on once its contents are on the host.
    #[op(path = "std/buffer/fetch", outputs(fetched), no_effects, blocking)]
    pub fn fetch<B>(buffer: B) -> Result<B> {
        buffer.get().read()?;
        Ok(buffer)
    }

    /// Prints the elements on one line, each with the fewest digits that `parse` reads back.
    #[op(path = "std/buffer/print", write("stdout"), blocking)]
    pub fn print<B>(buffer: &B) -> Result<()> {
        let mut line = String::new();
        for x in buffer.get().read()? {
            let _ = write!(line, "{x} ");
        }
        crate::output::line(line.trim_end())
    }
}

fn invalid(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message)
}

fn misfit<T: Element>(value: impl std::fmt::Display) -> io::Error {
    invalid(format!("`{value}` is not a value of type `{}`", T::NAME))
}

fn element<T: Element>(real: f64) -> io::Result<T> {
    T::from_real(real).ok_or_else(|| misfit::<T>(real))
}

fn position(len: usize, index: i32) -> io::Result<usize> {
    (usize::try_from(index).ok().filter(|&index| index < len)).ok_or_else(|| {
        invalid(format!(
            "index {index} is outside a buffer of {len} elements"
        ))
    })
}

fn in_file(path: &str) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{path}: {error}"))
}

fn read_elements<T: Element>(path: &str) -> io::Result<Buffer<T>> {
    let metadata = fs::metadata(path)?;
    let (size, name) = (metadata.len() as usize, T::NAME);
    if !metadata.is_file() {
        return Err(invalid("it is not a regular file".into()));
    }
    if !size.is_multiple_of(size_of::<T>()) {
        return Err(invalid(format!(
            "its {size} bytes are not a whole number of `{name}`"
        )));
    }
    let mut buffer = Buffer::zeroed(size / size_of::<T>());
    io::Read::read_exact(&mut fs::File::open(path)?, buffer.bytes_mut()?)?;
    Ok(buffer)
}
