//! How values become bytes and back.

use std::any::TypeId;
use std::borrow::Cow;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use ddq_core::raw::{Cause, ValueType, catch, large_list};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::stored::Stored;

/// Lets values of Rust types travel between ranks.
///
/// `sendable!(A, B)` is for types that have serde's `Serialize` and `Deserialize`.
/// `sendable!(buffers of T)` is for `T` and `Vec<T>`, where `T` is `bytemuck::Pod`: they travel as
/// they lie in memory. Numbers, vectors of them, `bool`, `char`, `()`, `String` and `std/buffer` need neither.
///
/// ```
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Sample {
///     name: String,
///     weight: f64,
/// }
///
/// ddq_mpi::sendable!(Sample, Vec<Sample>);
/// ddq_mpi::sendable!(buffers of [f64; 3]);
/// ```
#[macro_export]
macro_rules! sendable {
    (buffers of $($item:ty),+ $(,)?) => {$(
        $crate::raw::submit!($crate::raw::Sendable::plain::<$item>());
        $crate::raw::submit!($crate::raw::Sendable::buffer::<$item>());
    )+};
    ($($ty:ty),+ $(,)?) => {$(
        $crate::raw::submit!($crate::raw::Sendable::serde::<$ty>());
    )+};
}

sendable!(buffers of u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64, ());
sendable!(bool, char, Vec<bool>, Vec<String>);
// The states of `std/minimum` and `std/maximum`.
sendable!(Option<i32>, Option<i64>, Option<f64>, Option<String>);
inventory::submit!(Sendable {
    ids: ids::<String>,
    codec: || Arc::new(Text),
});

macro_rules! standard_buffers {
    ($($item:ty),+) => {$(
        inventory::submit!(Sendable {
            ids: ids::<ddq_ops::Buffer<$item>>,
            codec: || Arc::new(Standard::<$item>(PhantomData)),
        });
    )+};
}

standard_buffers!(i8, u8, i16, u16, i32, u32, i64, u64, f32, f64);

/// One type that [`sendable!`] has registered.
pub struct Sendable {
    ids: fn() -> [TypeId; 2],
    codec: fn() -> Arc<dyn Codec>,
}

/// The state of a fold is a tuple of one, which lies in memory as its field does.
fn ids<T: 'static>() -> [TypeId; 2] {
    const { assert!(size_of::<(T,)>() == size_of::<T>()) };
    [TypeId::of::<T>(), TypeId::of::<(T,)>()]
}

inventory::collect!(Sendable);

impl Sendable {
    /// `T`, through serde.
    pub const fn serde<T: Serialize + DeserializeOwned + 'static>() -> Self {
        Self {
            ids: ids::<T>,
            codec: || Arc::new(Serde::<T>(PhantomData)),
        }
    }

    /// `T`, as its bytes.
    pub const fn plain<T: Pod>() -> Self {
        Self {
            ids: ids::<T>,
            codec: || Arc::new(Plain::<T>(PhantomData)),
        }
    }

    /// `Vec<T>`, as the bytes of its items.
    pub const fn buffer<T: Pod>() -> Self {
        Self {
            ids: ids::<Vec<T>>,
            // No number of bytes tells how many items there are if they have no size.
            codec: || match size_of::<T>() {
                0 => Arc::new(Count::<T>(PhantomData)),
                _ => Arc::new(Buffer::<T>(PhantomData)),
            },
        }
    }
}

/// The codec of a registered type. If it was registered in two ways, every rank picks the same.
pub(crate) fn registered(ty: &ValueType) -> Option<Arc<dyn Codec>> {
    let all = inventory::iter::<Sendable>.into_iter();
    let codecs = all
        .filter(|it| (it.ids)().contains(&ty.id()))
        .map(|it| (it.codec)());
    codecs.min_by_key(|codec| codec.name())
}

/// A type that can travel.
#[derive(Clone)]
pub(crate) struct Kind {
    pub ty: ValueType,
    pub codec: Arc<dyn Codec>,
}

impl Kind {
    pub fn of<T: Send + 'static>() -> Self {
        let ty = ValueType::of::<T>();
        let codec = registered(&ty).expect("it is registered above");
        Self { ty, codec }
    }

    /// # Safety
    /// As for [`Codec::encode`].
    #[inline]
    pub unsafe fn encode<'a>(&self, value: *const u8) -> Result<Cow<'a, [u8]>, Cause> {
        // SAFETY: the promise is the same.
        self.explain(catch(|| unsafe { self.codec.encode(value) }).flatten())
    }

    /// # Safety
    /// As for [`Codec::decode`].
    #[inline]
    pub unsafe fn decode(&self, bytes: &[u8], room: *mut u8) -> Result<(), Cause> {
        // SAFETY: the promise is the same.
        self.explain(catch(|| unsafe { self.codec.decode(bytes, room) }).flatten())
    }

    /// # Safety
    /// The bytes come from `encode`.
    pub unsafe fn store(&self, bytes: &[u8]) -> Result<Stored, Cause> {
        // SAFETY: the room is for this type.
        unsafe { Stored::filled_by(self.ty, |room| self.decode(bytes, room)) }
    }

    #[inline]
    fn explain<T>(&self, result: Result<T, Cause>) -> Result<T, Cause> {
        let name = self.ty.name();
        result.map_err(|cause| {
            format!("a value of type `{name}` could not travel between ranks: {cause}").into()
        })
    }
}

/// Turns the values of one type into bytes and back. Each pointer is to a value of that type or to
/// empty room for one, and bytes come from `encode` in a process that runs the same program.
#[expect(clippy::missing_safety_doc, reason = "the trait states it for all")]
pub trait Codec: Send + Sync {
    /// Tells the ways of encoding apart.
    fn name(&self) -> &'static str;

    /// A value's bytes, which may be the value's own for as long as that stays unchanged.
    unsafe fn encode<'a>(&self, value: *const u8) -> Result<Cow<'a, [u8]>, Cause>;

    /// Fills `room`, if it succeeds.
    unsafe fn decode(&self, bytes: &[u8], room: *mut u8) -> Result<(), Cause>;

    /// For a plain buffer: fills `room` with one, and says where to put `length` bytes.
    unsafe fn reserve(&self, _room: *mut u8, _length: usize) -> Option<*mut u8> {
        None
    }

    /// Says that the reserved bytes have arrived.
    unsafe fn commit(&self, _value: *mut u8, _length: usize) {}
}

struct Serde<T>(PhantomData<fn(T)>);

impl<T: Serialize + DeserializeOwned> Codec for Serde<T> {
    fn name(&self) -> &'static str {
        "serde"
    }

    unsafe fn encode<'a>(&self, value: *const u8) -> Result<Cow<'a, [u8]>, Cause> {
        // SAFETY: it is a `T`.
        Ok(postcard::to_stdvec(unsafe { &*value.cast::<T>() })?.into())
    }

    unsafe fn decode(&self, bytes: &[u8], room: *mut u8) -> Result<(), Cause> {
        let value = postcard::from_bytes(bytes)?;
        // SAFETY: it is room for a `T`.
        unsafe { room.cast::<T>().write(value) };
        Ok(())
    }
}

struct Plain<T>(PhantomData<fn(T)>);

impl<T: Pod> Codec for Plain<T> {
    fn name(&self) -> &'static str {
        "plain"
    }

    unsafe fn encode<'a>(&self, value: *const u8) -> Result<Cow<'a, [u8]>, Cause> {
        // SAFETY: it is a `T`.
        Ok(bytemuck::bytes_of(unsafe { &*value.cast::<T>() }).into())
    }

    unsafe fn decode(&self, bytes: &[u8], room: *mut u8) -> Result<(), Cause> {
        let value = bytemuck::pod_read_unaligned(bytes);
        // SAFETY: it is room for a `T`.
        unsafe { room.cast::<T>().write(value) };
        Ok(())
    }
}

/// Unlike bytemuck's own, it does not first fill the vector with zeros.
fn to_items<T: Pod>(bytes: &[u8]) -> Vec<T> {
    let items = bytes.chunks_exact(size_of::<T>());
    let mut list = large_list(items.len());
    list.extend(items.map(bytemuck::pod_read_unaligned::<T>));
    list
}

struct Buffer<T>(PhantomData<fn(T)>);

impl<T: Pod> Codec for Buffer<T> {
    fn name(&self) -> &'static str {
        "buffer"
    }

    unsafe fn encode<'a>(&self, value: *const u8) -> Result<Cow<'a, [u8]>, Cause> {
        // SAFETY: it is a `Vec<T>`.
        let items = unsafe { &*value.cast::<Vec<T>>() };
        Ok(bytemuck::cast_slice::<T, u8>(items).into())
    }

    unsafe fn decode(&self, bytes: &[u8], room: *mut u8) -> Result<(), Cause> {
        // SAFETY: it is room for a `Vec<T>`.
        unsafe { room.cast::<Vec<T>>().write(to_items(bytes)) };
        Ok(())
    }

    unsafe fn reserve(&self, room: *mut u8, length: usize) -> Option<*mut u8> {
        let items = large_list::<T>(length.div_ceil(size_of::<T>()));
        // SAFETY: it is room for a `Vec<T>`.
        unsafe {
            room.cast::<Vec<T>>().write(items);
            Some((*room.cast::<Vec<T>>()).as_mut_ptr().cast())
        }
    }

    unsafe fn commit(&self, value: *mut u8, length: usize) {
        // SAFETY: that many bytes of the capacity are filled, and any bytes make a `T`.
        unsafe { (*value.cast::<Vec<T>>()).set_len(length / size_of::<T>()) }
    }
}

/// `std/buffer`, which is fetched from its device if it is there.
struct Standard<T>(PhantomData<fn(T)>);

impl<T: ddq_ops::buffer::Element> Codec for Standard<T> {
    fn name(&self) -> &'static str {
        "standard"
    }

    unsafe fn encode<'a>(&self, value: *const u8) -> Result<Cow<'a, [u8]>, Cause> {
        // SAFETY: it is a `Buffer<T>`.
        let items = unsafe { &*value.cast::<ddq_ops::Buffer<T>>() }.read()?;
        Ok(bytemuck::cast_slice::<T, u8>(items).into())
    }

    unsafe fn decode(&self, bytes: &[u8], room: *mut u8) -> Result<(), Cause> {
        let items: Vec<T> = to_items(bytes);
        // SAFETY: it is room for a `Buffer<T>`.
        unsafe { room.cast::<ddq_ops::Buffer<T>>().write(items.into()) };
        Ok(())
    }

    unsafe fn reserve(&self, room: *mut u8, length: usize) -> Option<*mut u8> {
        let items = bytemuck::zeroed_vec::<T>(length.div_ceil(size_of::<T>()));
        let mut buffer = ddq_ops::Buffer::from(items);
        let start = buffer.write().ok()?.as_mut_ptr();
        // SAFETY: it is room for a `Buffer<T>`, whose elements stay where they are.
        unsafe { room.cast::<ddq_ops::Buffer<T>>().write(buffer) };
        Some(start.cast())
    }
}

struct Count<T>(PhantomData<fn(T)>);

impl<T: Pod> Codec for Count<T> {
    fn name(&self) -> &'static str {
        "count"
    }

    unsafe fn encode<'a>(&self, value: *const u8) -> Result<Cow<'a, [u8]>, Cause> {
        // SAFETY: it is a `Vec<T>`.
        let count = unsafe { &*value.cast::<Vec<T>>() }.len();
        Ok(count.to_ne_bytes().to_vec().into())
    }

    unsafe fn decode(&self, bytes: &[u8], room: *mut u8) -> Result<(), Cause> {
        let items = vec![T::zeroed(); bytemuck::pod_read_unaligned(bytes)];
        // SAFETY: it is room for a `Vec<T>`.
        unsafe { room.cast::<Vec<T>>().write(items) };
        Ok(())
    }
}

struct Text;

impl Codec for Text {
    fn name(&self) -> &'static str {
        "text"
    }

    unsafe fn encode<'a>(&self, value: *const u8) -> Result<Cow<'a, [u8]>, Cause> {
        // SAFETY: it is a `String`.
        Ok(unsafe { &*value.cast::<String>() }.as_bytes().into())
    }

    unsafe fn decode(&self, bytes: &[u8], room: *mut u8) -> Result<(), Cause> {
        let text = str::from_utf8(bytes)?.to_owned();
        // SAFETY: it is room for a `String`.
        unsafe { room.cast::<String>().write(text) };
        Ok(())
    }
}
