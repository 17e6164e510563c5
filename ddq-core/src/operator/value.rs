//! Types without their Rust names, and values that a graph owns.

use std::alloc::Layout;
use std::any::TypeId;
use std::sync::Arc;

/// What the scheduler must know to move and drop values of a type.
#[derive(Clone, Copy, Debug)]
pub struct ValueType {
    pub(crate) layout: Layout,
    pub(crate) drop: Option<unsafe fn(*mut u8)>,
    pub(crate) copy: bool,
    id: TypeId,
    name: &'static str,
}

impl ValueType {
    /// The type `T`, not known to be `Copy`.
    #[inline]
    pub fn of<T: Send>() -> Self {
        unsafe fn drop<T>(value: *mut u8) {
            // SAFETY: the caller passes a `T` that nothing uses afterwards.
            unsafe { value.cast::<T>().drop_in_place() }
        }
        Self {
            layout: Layout::new::<T>(),
            drop: std::mem::needs_drop::<T>().then_some(drop::<T>),
            copy: false,
            id: typeid::of::<T>(),
            name: std::any::type_name::<T>(),
        }
    }

    /// The type `T`, known to be `Copy`.
    #[inline]
    pub fn of_copy<T: Copy + Send>() -> Self {
        Self {
            copy: true,
            ..Self::of::<T>()
        }
    }

    /// The same type under the name that messages should use.
    pub fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    /// The Rust type's identity, which ignores lifetimes.
    #[inline]
    pub fn id(&self) -> TypeId {
        self.id
    }

    /// The name in messages.
    #[inline]
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Whether it is a `Result`. Stable Rust cannot ask that of an inferred type, so its name tells.
    pub(crate) fn is_result(&self) -> bool {
        let head = |name: &'static str| name.split('<').next();
        head(self.name) == head(std::any::type_name::<Result<(), ()>>())
    }

    /// The size and alignment of a value.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The bytes from one value in a list to the next. It is never 0, so that a pointer tells an index.
    #[inline]
    pub(crate) fn stride(&self) -> usize {
        self.layout.size().max(self.layout.align())
    }

    /// The memory of `count` values.
    pub(crate) fn array(&self, count: usize) -> Layout {
        let size = self.stride().saturating_mul(count);
        Layout::from_size_align(size, self.layout.align()).expect("a list of values fits in memory")
    }

    /// Whether it is a number, a `bool` or a `char`, and so refers to nothing.
    pub(crate) fn is_primitive(&self) -> bool {
        macro_rules! is_one_of {
            ($($t:ty)*) => { [$(TypeId::of::<$t>()),*].contains(&self.id) };
        }
        is_one_of!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64 bool char)
    }

    /// Whether it is known to be `Copy`.
    pub fn is_copy(&self) -> bool {
        self.copy
    }

    /// Drops a value.
    ///
    /// # Safety
    /// `value` points to a value of this type that nothing uses afterwards.
    pub unsafe fn drop_in_place(&self, value: *mut u8) {
        if let Some(drop) = self.drop {
            // SAFETY: `drop` was made for this type, and the caller vouches for the rest.
            unsafe { drop(value) }
        }
    }

    /// Copies a value's bytes.
    ///
    /// # Safety
    /// `from` and `to` are separate room for this type. Unless it is `Copy`, the value has moved.
    #[inline]
    pub unsafe fn copy_bytes(&self, from: *const u8, to: *mut u8) {
        // SAFETY: both places have this layout and do not overlap.
        unsafe {
            match self.layout.size() {
                4 => to.copy_from_nonoverlapping(from, 4),
                8 => to.copy_from_nonoverlapping(from, 8),
                size => to.copy_from_nonoverlapping(from, size),
            }
        }
    }
}

/// Memory for a layout that has a size.
pub(crate) fn allocate(layout: Layout) -> std::ptr::NonNull<u8> {
    assert!(layout.size() > 0);
    // SAFETY: it has a size.
    let memory = unsafe { std::alloc::alloc(layout) };
    std::ptr::NonNull::new(memory).unwrap_or_else(|| std::alloc::handle_alloc_error(layout))
}

/// A literal or a Rust value in a graph, which all of its runs share.
#[derive(Clone)]
pub struct Value(Stored);

#[derive(Clone)]
enum Stored {
    /// A `Copy` value of at most eight bytes.
    Word(std::mem::MaybeUninit<u64>),
    Boxed {
        value: Arc<dyn Send + Sync>,
        remake: Option<Remake>,
    },
}

/// Clones a value into empty room.
type Remake = unsafe fn(*const u8, *mut u8);

impl Value {
    /// A literal, which each run that consumes it makes anew.
    pub fn literal<T: Clone + Send + Sync + 'static>(value: T) -> Self {
        // SAFETY: it borrows nothing.
        unsafe { Self::scoped_literal(value) }
    }

    /// # Safety
    /// What `value` borrows outlives every clone of the result.
    pub(crate) unsafe fn scoped_literal<T: Clone + Send + Sync>(value: T) -> Self {
        unsafe fn remake<T: Clone>(from: *const u8, to: *mut u8) {
            // SAFETY: `from` is the stored `T` and `to` is room for one.
            unsafe { to.cast::<T>().write((*from.cast::<T>()).clone()) }
        }
        // SAFETY: the contract is the same.
        unsafe { Self::boxed(Arc::new(value), Some(remake::<T>)) }
    }

    /// # Safety
    /// As for [`scoped_literal`](Self::scoped_literal).
    pub(crate) unsafe fn scoped_lent<T: Send + Sync>(value: T) -> Self {
        // SAFETY: the contract is the same.
        unsafe { Self::boxed(Arc::new(value), None) }
    }

    unsafe fn boxed(value: Arc<dyn Send + Sync + '_>, remake: Option<Remake>) -> Self {
        // SAFETY: the two types differ only in the lifetime, which the callers vouch for.
        let value: Arc<dyn Send + Sync> = unsafe { std::mem::transmute(value) };
        Self(Stored::Boxed { value, remake })
    }

    /// A literal of a `Copy` type. A small one needs no allocation.
    #[inline]
    pub fn copy<T: Copy + Send + Sync + 'static>(value: T) -> Self {
        if !Self::fits_word(&ValueType::of_copy::<T>()) {
            return Self::literal(value);
        }
        let mut word = std::mem::MaybeUninit::<u64>::zeroed();
        // SAFETY: a `T` fits the word, as checked above.
        unsafe { word.as_mut_ptr().cast::<T>().write(value) };
        Self(Stored::Word(word))
    }

    /// Whether a value of this type needs no more than [`word`](Self::word).
    #[inline]
    pub(crate) fn fits_word(ty: &ValueType) -> bool {
        ty.copy && ty.layout.size() <= size_of::<u64>() && ty.layout.align() <= align_of::<u64>()
    }

    /// The value whose bytes these are.
    pub(crate) fn word(bytes: std::mem::MaybeUninit<u64>) -> Self {
        Self(Stored::Word(bytes))
    }

    /// The value, if `ty`, which must be its type, is `T`.
    fn get<T: Copy + 'static>(&self, ty: &ValueType) -> Option<T> {
        // SAFETY: a draft keeps each value with its type.
        (ty.id == TypeId::of::<T>()).then(|| unsafe { self.as_ptr().cast::<T>().read() })
    }

    /// The value, if it is an integer that an `i64` can hold.
    pub(crate) fn as_integer(&self, ty: &ValueType) -> Option<i64> {
        macro_rules! first_of {
            ($($t:ty)*) => { None$(.or_else(|| self.get::<$t>(ty).and_then(|value| value.try_into().ok())))* };
        }
        self.get::<i64>(ty)
            .or_else(|| first_of!(i32 u64 u32 usize isize i16 u16 i8 u8))
    }

    /// The value, if it is a number. A bool is 0 or 1, and a `Duration` its seconds.
    pub(crate) fn as_number(&self, ty: &ValueType) -> Option<f64> {
        (self.as_integer(ty).map(|whole| whole as f64))
            .or_else(|| self.get(ty))
            .or_else(|| self.get::<f32>(ty).map(f64::from))
            .or_else(|| self.get::<bool>(ty).map(f64::from))
            .or_else(|| Some(self.get::<std::time::Duration>(ty)?.as_secs_f64()))
    }

    /// The value, if it is a `String`.
    pub(crate) fn as_text(&self, ty: &ValueType) -> Option<&str> {
        // SAFETY: a draft keeps each value with its type.
        (ty.id == TypeId::of::<String>())
            .then(|| unsafe { &*self.as_ptr().cast::<String>() }.as_str())
    }

    /// For a number or a boolean, bits that are equal only for equal values of its type.
    pub(crate) fn bits(&self, ty: &ValueType) -> Option<u64> {
        (self.as_integer(ty).map(i64::cast_unsigned))
            .or_else(|| self.get(ty).map(f64::to_bits))
            .or_else(|| self.get(ty).map(|value| f32::to_bits(value).into()))
            .or_else(|| self.get::<bool>(ty).map(u64::from))
    }

    /// A value that runs may only borrow, unless its type is `Copy`.
    pub fn lent<T: Send + Sync + 'static>(value: T) -> Self {
        // SAFETY: it borrows nothing.
        unsafe { Self::scoped_lent(value) }
    }

    /// Where the value is, for as long as `self` stays where it is.
    #[inline]
    pub fn as_ptr(&self) -> *const u8 {
        match &self.0 {
            Stored::Word(word) => word.as_ptr().cast(),
            Stored::Boxed { value, .. } => Arc::as_ptr(value).cast(),
        }
    }

    /// Whether a run can have one of its own even if the type is not known to be `Copy`.
    pub fn is_literal(&self) -> bool {
        !matches!(self.0, Stored::Boxed { remake: None, .. })
    }

    /// Makes a run's own value.
    ///
    /// # Safety
    /// `room` is empty room for `ty`, the value's type, which is `Copy` unless this is a literal.
    pub unsafe fn make(&self, ty: &ValueType, room: *mut u8) {
        // SAFETY: `remake` was made for this type; without one, the bytes are a valid copy.
        unsafe {
            match self.0 {
                Stored::Boxed {
                    remake: Some(remake),
                    ..
                } => remake(self.as_ptr(), room),
                _ => ty.copy_bytes(self.as_ptr(), room),
            }
        }
    }
}
