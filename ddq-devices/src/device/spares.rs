//! Memory that no buffer uses any more. A stream of buffers then allocates only at its start.

use std::collections::VecDeque;

/// How many are kept, so that searching them stays cheap.
const MOST: usize = 256;
/// How many bytes are kept.
const MOST_BYTES: usize = 1 << 30;

pub(super) struct Spares<T> {
    /// Each with its size, the oldest first.
    list: VecDeque<(usize, T)>,
    bytes: usize,
}

impl<T> Spares<T> {
    pub fn new() -> Self {
        let list = VecDeque::new();
        Self { list, bytes: 0 }
    }

    pub fn put(&mut self, size: usize, spare: T) {
        self.list.push_back((size, spare));
        self.bytes += size;
    }

    /// The newest that `suits`, and has `size` bytes or up to a quarter more.
    pub fn take(&mut self, size: usize, suits: impl Fn(&T) -> bool) -> Option<T> {
        let sizes = size..=size.saturating_add(size / 4);
        let fits = |(size, spare): &(usize, T)| sizes.contains(size) && suits(spare);
        self.remove(self.list.iter().rposition(fits)?)
    }

    pub fn take_oldest(&mut self) -> Option<T> {
        self.remove(0)
    }

    /// The oldest, if there are too many and it `may_go`.
    pub fn take_excess(&mut self, may_go: impl Fn(&T) -> bool) -> Option<T> {
        let are_too_many = self.list.len() > MOST || self.bytes > MOST_BYTES;
        (are_too_many && may_go(&self.list.front()?.1)).then(|| self.take_oldest())?
    }

    fn remove(&mut self, index: usize) -> Option<T> {
        let (size, spare) = self.list.remove(index)?;
        self.bytes -= size;
        Some(spare)
    }
}
