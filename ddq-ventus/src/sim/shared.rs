//! Writable memory that workgroups on several threads may race on.
//!
//! Atomic accesses of different sizes must not race either, so each byte is always accessed at one
//! size: as part of its aligned word, or by itself if it is in no whole word.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32};

#[derive(Clone, Copy)]
pub struct Shared<'a> {
    pub words: &'a [AtomicU32],
    rest: &'a [AtomicU8],
}

impl<'a> Shared<'a> {
    #[allow(unsafe_code)]
    pub fn new(bytes: &'a mut [u8]) -> Self {
        let aligned = bytes.as_ptr().cast::<AtomicU32>().is_aligned();
        let count = if aligned { bytes.len() / 4 } else { 0 };
        let (words, rest) = bytes.split_at_mut(4 * count);
        // SAFETY: an atomic has the size and valid values of its integer, and `align_to_mut` sees
        // to alignment. The bytes stay exclusively borrowed for 'a, so all access is atomic.
        let (words, rest) = unsafe { (words.align_to_mut().1, rest.align_to_mut().1) };
        let shared = Self { words, rest };
        assert_eq!(shared.words.len(), count);
        shared
    }

    pub fn len(&self) -> usize {
        4 * self.words.len() + self.rest.len()
    }

    pub fn load_byte(&self, offset: usize) -> u8 {
        match self.words.get(offset / 4) {
            Some(word) => word.load(Relaxed).to_le_bytes()[offset % 4],
            None => self.rest[offset - 4 * self.words.len()].load(Relaxed),
        }
    }

    pub fn store_byte(&self, offset: usize, value: u8) {
        match self.words.get(offset / 4) {
            Some(word) => merge(word, offset % 4, 1, value.into()),
            None => self.rest[offset - 4 * self.words.len()].store(value, Relaxed),
        }
    }
}

/// Stores `size` bytes into a word, and leaves the others to whoever writes them.
#[inline(always)]
pub fn merge(word: &AtomicU32, offset: usize, size: u32, value: u32) {
    if size == 4 {
        return word.store(value, Relaxed);
    }
    let mask = ((1 << (8 * size)) - 1) << (8 * offset);
    let value = value << (8 * offset) & mask;
    let _ = word.fetch_update(Relaxed, Relaxed, |old| {
        (old & mask != value).then_some(old & !mask | value)
    });
}
