//! The memory of values: lists of them that a queue and the tasks that read them share.
//!
//! A chunk drops the values from `taken` to `len`. A task that takes values first moves `taken` past
//! them, and its [`Cursor`] drops those that it does not get to. So each value is dropped once,
//! however the run ends.

use std::alloc::Layout;
use std::cell::UnsafeCell;
use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::graph::draft::{Holder, ObjectId};
use crate::operator::batch::Column;
use crate::operator::error::{Cause, catch, discard};
use crate::operator::value::{ValueType, allocate};

type Destructor = Option<unsafe fn(*mut u8)>;
type Inline = UnsafeCell<MaybeUninit<[u128; 2]>>;

#[derive(Clone)]
pub(super) struct Chunk(Arc<Values>);

struct Values {
    /// Null if they are inline.
    start: *mut u8,
    /// That of `start`, unless the values are another's.
    memory: Option<Layout>,
    inline: Inline,
    stride: usize,
    drop: Destructor,
    taken: AtomicUsize,
    len: AtomicUsize,
    /// Spans that look at the values and do not take them.
    borrowers: AtomicUsize,
}

// SAFETY: every value and state is `Send`, and one that is borrowed is `Sync`.
unsafe impl Send for Values {}
// SAFETY: the firing rules say who may touch which value, and the frame's lock orders their uses.
unsafe impl Sync for Values {}

impl Drop for Values {
    fn drop(&mut self) {
        if let Some(layout) = self.memory {
            // SAFETY: it was allocated so.
            unsafe { std::alloc::dealloc(self.start, layout) }
        }
    }
}

/// The first destructor that panicked.
#[derive(Default)]
pub(super) struct Panics(pub(super) Option<(Holder, Cause)>);

impl Panics {
    #[inline]
    pub(super) fn note(&mut self, holder: Holder, result: Result<(), Cause>) {
        match (result, &self.0) {
            (Ok(()), _) => {}
            (Err(cause), None) => self.0 = Some((holder, cause)),
            (Err(cause), Some(_)) => discard(cause),
        }
    }

    pub(super) fn absorb(&mut self, other: &mut Self) {
        (other.0.take().into_iter()).for_each(|(holder, cause)| self.note(holder, Err(cause)));
    }
}

/// Drops all of `count` values, even if some panic.
///
/// # Safety
/// The column has that many values, which `drop` is for and nothing uses afterwards.
#[inline]
pub(super) unsafe fn drop_values(
    drop: Destructor,
    mut values: Column,
    mut count: usize,
) -> Result<(), Cause> {
    let (Some(drop), mut result) = (drop, Ok(())) else {
        return Ok(());
    };
    while count > 0 {
        let dropped = catch(|| {
            while count > 0 {
                let value = values.at;
                (values.at, count) = (value.wrapping_add(values.stride), count - 1);
                // SAFETY: the caller says so.
                unsafe { drop(value) }
            }
        });
        match result {
            Ok(()) => result = dropped,
            Err(_) => discard(dropped),
        }
    }
    result
}

impl Chunk {
    /// Empty room for `capacity` values.
    pub(super) fn new(ty: &ValueType, capacity: usize) -> Self {
        let layout = ty.array(capacity);
        let fits = layout.size() <= size_of::<Inline>() && layout.align() <= align_of::<Inline>();
        let start = if fits {
            std::ptr::null_mut()
        } else {
            allocate(layout).as_ptr()
        };
        Self::of(start, (!fits).then_some(layout), ty.stride(), ty.drop, 0)
    }

    /// One value that belongs to the graph, the caller or a storage.
    pub(super) fn lent(value: *const u8) -> Self {
        Self::of(value.cast_mut(), None, 1, None, 1)
    }

    fn of(
        start: *mut u8,
        memory: Option<Layout>,
        stride: usize,
        drop: Destructor,
        len: usize,
    ) -> Self {
        Self(Arc::new(Values {
            start,
            memory,
            inline: UnsafeCell::new(MaybeUninit::uninit()),
            stride,
            drop,
            taken: AtomicUsize::new(0),
            len: AtomicUsize::new(len),
            borrowers: AtomicUsize::new(0),
        }))
    }

    /// The value of this index, or room for it.
    #[inline]
    pub(super) fn at(&self, index: usize) -> *mut u8 {
        let start = match self.0.start.is_null() {
            true => self.0.inline.get().cast(),
            false => self.0.start,
        };
        start.wrapping_add(index * self.0.stride)
    }

    #[inline]
    pub(super) fn column(&self, index: usize) -> Column {
        Column {
            at: self.at(index),
            stride: self.0.stride,
        }
    }

    #[inline]
    pub(super) fn index_of(&self, value: *mut u8) -> usize {
        (value.addr() - self.at(0).addr()) / self.0.stride
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.0.len.load(Ordering::Relaxed)
    }

    #[inline]
    pub(super) fn taken(&self) -> usize {
        self.0.taken.load(Ordering::Relaxed)
    }

    /// Whether it has a value that has not been taken.
    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.taken() < self.len()
    }

    pub(super) fn is_borrowed(&self) -> bool {
        self.0.borrowers.load(Ordering::Acquire) > 0
    }

    pub(super) fn is_unique(&mut self) -> bool {
        Arc::get_mut(&mut self.0).is_some()
    }

    /// # Safety
    /// It has exactly these values, and nothing else says so meanwhile.
    #[inline]
    pub(super) unsafe fn set_values(&self, values: std::ops::Range<usize>) {
        self.0.taken.store(values.start, Ordering::Relaxed);
        self.0.len.store(values.end, Ordering::Relaxed);
    }

    /// Notes that the values before `end` have been moved out.
    #[inline]
    pub(super) fn give_up(&self, end: usize) {
        self.0.taken.store(end.max(self.taken()), Ordering::Relaxed);
    }

    /// Drops the values before `end` that it still has.
    ///
    /// # Safety
    /// Nothing looks at them now or later.
    #[inline]
    pub(super) unsafe fn clear(&self, end: usize) -> Result<(), Cause> {
        let (first, end) = (self.taken(), end.min(self.len()));
        self.give_up(end);
        // SAFETY: they were the chunk's, and no longer are.
        unsafe { drop_values(self.0.drop, self.column(first), end.saturating_sub(first)) }
    }

    /// Lets go of it. The last to do so drops its values; merely dropping a chunk would leak them.
    #[inline]
    pub(super) fn release(self) -> Result<(), Cause> {
        let Some(values) = self.0.drop.and_then(|_| Arc::into_inner(self.0)) else {
            return Ok(());
        };
        let start = if values.start.is_null() {
            values.inline.get().cast()
        } else {
            values.start
        };
        let (first, len) = (
            values.taken.load(Ordering::Relaxed),
            values.len.load(Ordering::Relaxed),
        );
        let (at, stride) = (start.wrapping_add(first * values.stride), values.stride);
        // SAFETY: these are its values, and nobody else has it.
        unsafe {
            drop_values(
                values.drop,
                Column { at, stride },
                len.saturating_sub(first),
            )
        }
    }

    /// The same values with less room to spare, if there is much. Nothing else may have it.
    pub(super) fn shrunk(self, ty: &ValueType) -> Self {
        let (len, room) = (self.len(), self.0.memory.map_or(0, |it| it.size()));
        if room <= 1024 || len * self.0.stride * 4 > room {
            return self;
        }
        let smaller = Self::new(ty, len);
        // SAFETY: the values move to room of their type, and `self` goes without dropping them.
        unsafe {
            (smaller.at(0)).copy_from_nonoverlapping(self.at(0), len * self.0.stride);
            smaller.set_values(0..len);
        }
        smaller
    }
}

/// Some consecutive values of a chunk.
struct Span {
    chunk: Chunk,
    at: *mut u8,
    len: usize,
}

/// The values that a task has to read at one input.
pub(super) struct Cursor {
    pub(super) object: ObjectId,
    /// The constant that it stays at, if it has no spans.
    fixed: *mut u8,
    spans: VecDeque<Span>,
    stride: usize,
    /// It owns the values, and drops with this those that no firing takes.
    owns: Option<Destructor>,
    /// A firing has taken the first value, and not consumed it.
    pub(super) is_first_taken: bool,
}

impl Cursor {
    /// One that has no values yet, and stays at `fixed` while it has none.
    pub(super) fn new(object: ObjectId, ty: &ValueType, takes: bool, fixed: *mut u8) -> Self {
        Self {
            object,
            fixed,
            spans: VecDeque::new(),
            stride: ty.stride(),
            owns: takes.then_some(ty.drop),
            is_first_taken: false,
        }
    }

    /// # Safety
    /// The chunk has `len` values from `first` on. If the cursor takes them, nothing else drops them.
    pub(super) unsafe fn push(&mut self, chunk: &Chunk, first: usize, len: usize) {
        if self.owns.is_none() {
            chunk.0.borrowers.fetch_add(1, Ordering::Relaxed);
        }
        let (chunk, at) = (chunk.clone(), chunk.at(first));
        self.spans.push_back(Span { chunk, at, len });
    }

    /// The next values, and how many of them lie side by side.
    #[inline]
    pub(super) fn peek(&self) -> (Column, usize) {
        match self.spans.front() {
            Some(&Span { at, len, .. }) => (
                Column {
                    at,
                    stride: self.stride,
                },
                len,
            ),
            None => (Column::fixed(self.fixed), usize::MAX),
        }
    }

    /// Passes values that [`peek`](Self::peek) gave. Firings have taken them if it owns them.
    #[inline]
    pub(super) fn advance(&mut self, count: usize, panics: &mut Panics) {
        let Some(span) = self.spans.front_mut().filter(|_| count > 0) else {
            return;
        };
        (span.at, span.len) = (span.at.wrapping_add(count * self.stride), span.len - count);
        self.is_first_taken = false;
        if let Some(Span { chunk, .. }) = self.spans.pop_front_if(|span| span.len == 0) {
            if self.owns.is_none() {
                chunk.0.borrowers.fetch_sub(1, Ordering::Release);
            }
            panics.note(Holder::Object(self.object), chunk.release());
        }
    }

    /// Passes up to `count` values that no firing will get.
    pub(super) fn skip(&mut self, mut count: usize, panics: &mut Panics) {
        while count > 0 && !self.spans.is_empty() {
            let ((mut values, len), gone) = (self.peek(), usize::from(self.is_first_taken));
            let len = len.min(count);
            values.at = values.at.wrapping_add(gone * self.stride);
            // SAFETY: it owns these if it has a destructor, and passes them next.
            let dropped = unsafe { drop_values(self.owns.flatten(), values, len - gone) };
            panics.note(Holder::Object(self.object), dropped);
            self.advance(len, panics);
            count -= len;
        }
    }

    /// Keeps the first `count` values, and returns the rest.
    pub(super) fn split_off(&mut self, mut count: usize) -> Self {
        let mut rest = Self {
            spans: VecDeque::new(),
            is_first_taken: false,
            ..*self
        };
        let whole = self.spans.iter().take_while(|span| {
            let fits = span.len <= count;
            count -= if fits { span.len } else { 0 };
            fits
        });
        let whole = whole.count();
        rest.spans = self.spans.split_off(whole);
        if let Some(span) = rest.spans.front_mut().filter(|_| count > 0) {
            // SAFETY: these values pass from one cursor to the other.
            unsafe { self.push(&span.chunk, span.chunk.index_of(span.at), count) };
            (span.at, span.len) = (span.at.wrapping_add(count * self.stride), span.len - count);
        }
        rest
    }
}
