//! Memory that the simulator owns.

use super::Region;
use crate::image::{Image, Segment};

/// Bytes at an address, aligned so that atomic instructions work on them.
pub struct Storage {
    pub base: u32,
    words: Vec<u32>,
    len: usize,
}

impl Storage {
    /// `len` bytes, of which the first are `bytes` and the rest are zero.
    pub fn new(base: u32, bytes: &[u8], len: usize) -> Self {
        let mut words = vec![0; len.div_ceil(4)];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        Self { base, words, len }
    }

    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len]
    }

    pub fn region(&mut self) -> Region<'_> {
        Region::writable(
            self.base,
            &mut bytemuck::cast_slice_mut(&mut self.words)[..self.len],
        )
    }
}

/// A copy of a program's writable segments.
pub struct Variables(Vec<Storage>);

impl Variables {
    pub fn new(image: &Image) -> Self {
        let writable = image.segments().filter(|segment| segment.writable);
        // The bytes before a segment's first aligned word lie apart, so that atomics work on the rest.
        let parts = writable.flat_map(|Segment { address, bytes, .. }| {
            let aligned = address.next_multiple_of(4);
            let (head, rest) = bytes.split_at(bytes.len().min((aligned - address) as usize));
            [(*address, head), (aligned, rest)]
        });
        let parts = parts.filter(|(_, bytes)| !bytes.is_empty());
        Self(Vec::from_iter(
            parts.map(|(base, bytes)| Storage::new(base, bytes, bytes.len())),
        ))
    }

    /// The regions of the whole program.
    pub fn regions<'a>(&'a mut self, image: &'a Image) -> impl Iterator<Item = Region<'a>> {
        let constant = image.segments().filter(|segment| !segment.writable);
        let constant = constant.map(|segment| Region::read_only(segment.address, &segment.bytes));
        constant.chain(self.0.iter_mut().map(Storage::region))
    }
}
