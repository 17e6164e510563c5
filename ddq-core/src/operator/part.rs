//! Parts of a storage, whose writers may fire at the same time.

use std::collections::BTreeMap;
use std::ops::Range;

/// One of several equal shares of a storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Part {
    index: u32,
    count: u32,
}

impl Part {
    pub(crate) const WHOLE: Self = Self { index: 0, count: 1 };

    pub(crate) fn new(index: i64, count: i64) -> Option<Self> {
        let (index, count) = (index.try_into().ok()?, count.try_into().ok()?);
        (index < count).then_some(Self { index, count })
    }

    /// Its elements among `length`. Parts that do not overlap as fractions have none in common.
    #[inline]
    pub(crate) fn of(self, length: usize) -> Range<usize> {
        let Range { start, end } = self.scaled(length as u128);
        start as usize..end as usize
    }

    /// Its place on a scale so fine that different fractions stay different.
    pub(crate) fn bounds(self) -> Range<u128> {
        self.scaled(1 << 64)
    }

    #[inline]
    fn scaled(self, length: u128) -> Range<u128> {
        let border = |index: u32| length * u128::from(index) / u128::from(self.count);
        border(self.index)..border(self.index + 1)
    }
}

/// Parts that do not overlap: those of a storage that are being written.
#[derive(Default)]
pub(crate) struct Parts {
    /// Kept apart from the rest, so that the usual case needs no memory.
    whole: bool,
    /// Each one's end, by its start.
    ends: BTreeMap<u128, u128>,
}

impl Parts {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        !self.whole && self.ends.is_empty()
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.whole
    }

    #[inline]
    pub(crate) fn overlaps(&self, part: Part) -> bool {
        if self.whole || part == Part::WHOLE {
            return !self.is_empty();
        }
        let Range { start, end } = part.bounds();
        (self.ends.range(..end).next_back()).is_some_and(|(_, &last_end)| last_end > start)
    }

    #[inline]
    pub(crate) fn insert(&mut self, part: Part) {
        match part {
            Part::WHOLE => self.whole = true,
            _ => _ = self.ends.insert(part.bounds().start, part.bounds().end),
        }
    }

    #[inline]
    pub(crate) fn remove(&mut self, part: Part) {
        match part {
            Part::WHOLE => self.whole = false,
            _ => _ = self.ends.remove(&part.bounds().start),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_overlap_as_fractions_do_and_otherwise_share_no_element() {
        let most = i64::from(u32::MAX);
        let small = (1..=7).flat_map(|count| (0..count).map(move |index| (index, count)));
        let fine = [most, most - 1].map(|n| [(0, n), (1, n), (n - 2, n), (n - 1, n)]);
        let all: Vec<_> = small.chain(fine.concat()).collect();
        for (&(i, n), &(j, m)) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
            let (a, b) = (Part::new(i, n).unwrap(), Part::new(j, m).unwrap());
            let [i, n, j, m] = [i, n, j, m].map(i128::from);
            let overlap = i * m < (j + 1) * n && j * n < (i + 1) * m;
            let mut running = Parts::default();
            running.insert(a);
            assert_eq!(running.overlaps(b), overlap, "{a:?} {b:?}");
            running.remove(a);
            assert!(running.is_empty());
            for length in [0, 1, 5, 12, 1001, usize::MAX] {
                let (a, b) = (a.of(length), b.of(length));
                assert!(a.end <= length && (overlap || a.end <= b.start || b.end <= a.start));
            }
        }
    }
}
