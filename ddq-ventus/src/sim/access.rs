//! Loads and stores of a whole warp. Each has a fast path for lanes that are aligned and in one
//! region, and otherwise goes lane by lane, which also finds the lane at fault.

use std::hint::black_box;
use std::sync::atomic::Ordering::Relaxed;

use super::lanes::{Lanes, Mask, each, numbers};
use super::memory::{Memory, View};
use crate::isa::Width;
use crate::{Cause, limits};

/// A cause and its lane.
pub type Trap = (Cause, usize);

/// Loads into the active lanes of `out`.
#[inline(always)]
pub fn gather<const N: usize>(
    memory: &mut Memory,
    site: u8,
    addresses: &[u32; N],
    mask: &Mask<N>,
    width: Width,
    out: &mut Lanes<N>,
) -> Result<(), Trap> {
    let first = addresses[mask.first()];
    let Ok((base, view)) = memory.view(site, first, Cause::LoadOutOfBounds) else {
        return gather_slowly(memory, site, addresses, mask, width, out);
    };
    let start = first - base;
    let offsets: [u32; N] = each(|i| addresses[i].wrapping_sub(base));
    let mut words = Lanes([0; N]);
    let found = mask.all_zero(|i| offsets[i] & (width.bytes() - 1))
        && read_words(&view, start, &offsets, mask, &mut words.0).is_some();
    if !found {
        return gather_slowly(memory, site, addresses, mask, width, out);
    }
    if width != Width::Word {
        words.0 = each(|i| width.extend(words.0[i] >> (offsets[i] % 4 * 8)));
    }
    mask.write(out, &words.0);
    Ok(())
}

/// Reads the aligned word around each active lane's offset. `start` is the first of those.
#[inline(always)]
fn read_words<const N: usize>(
    view: &View,
    start: u32,
    offsets: &[u32; N],
    mask: &Mask<N>,
    out: &mut [u32; N],
) -> Option<()> {
    if mask.all_zero(|i| (offsets[i] ^ start) & !3) {
        *out = [view.word(start as usize / 4)?; N];
        return Some(());
    }
    let plain = |&word: &[u8; 4]| u32::from_le_bytes(word);
    let bytes = match view {
        View::ReadOnly(bytes) => &**bytes,
        View::Own(bytes) => &**bytes,
        View::Shared(shared) => {
            return read_each(
                shared.words,
                |word| word.load(Relaxed),
                start,
                offsets,
                mask,
                out,
            );
        }
    };
    read_each(bytes.as_chunks().0, plain, start, offsets, mask, out)
}

#[inline(always)]
fn read_each<T, const N: usize>(
    words: &[T],
    read: impl Fn(&T) -> u32,
    start: u32,
    offsets: &[u32; N],
    mask: &Mask<N>,
    out: &mut [u32; N],
) -> Option<()> {
    if is_row(start, offsets, mask)
        && let Some(row) = words.get(start as usize / 4..)?.first_chunk::<N>()
    {
        *out = each(|i| read(&row[i]));
        return Some(());
    }
    if mask.bits.count_ones() as usize <= N / 4 {
        for lane in mask.lanes() {
            out[lane] = read(words.get(offsets[lane] as usize / 4)?);
        }
        return Some(());
    }
    // Inactive lanes read what the first active one does, which spares a branch for each lane.
    let offsets = mask.select(offsets, &[start; N]);
    let indexes: [u32; N] = each(|i| offsets[i] / 4);
    // Reading them back from memory is faster than taking each out of a vector.
    for (out, &index) in out.iter_mut().zip(black_box(&indexes)) {
        *out = read(words.get(index as usize)?);
    }
    Some(())
}

/// Whether the active lanes name consecutive words, with lane 0 at `start`.
#[inline(always)]
fn is_row<const N: usize>(start: u32, addresses: &[u32; N], mask: &Mask<N>) -> bool {
    let numbers = numbers::<N>();
    mask.all_zero(|i| addresses[i] ^ start.wrapping_add(numbers[i] << 2))
}

#[inline(never)]
fn gather_slowly<const N: usize>(
    memory: &mut Memory,
    site: u8,
    addresses: &[u32; N],
    mask: &Mask<N>,
    width: Width,
    out: &mut Lanes<N>,
) -> Result<(), Trap> {
    for lane in mask.lanes() {
        out.0[lane] = memory
            .load(site, addresses[lane], width)
            .map_err(|cause| (cause, lane))?;
    }
    Ok(())
}

/// Stores in lane order, so the highest lane wins a clash.
#[inline(always)]
pub fn scatter<const N: usize>(
    memory: &mut Memory,
    site: u8,
    addresses: &[u32; N],
    values: &[u32; N],
    mask: &Mask<N>,
    width: Width,
) -> Result<(), Trap> {
    let first = addresses[mask.first()];
    if width == Width::Word
        && mask.is_full()
        && is_row(first, addresses, mask)
        && let Ok((base, view)) = memory.view(site, first, Cause::StoreOutOfBounds)
        && store_row(view, (first - base) as usize, values).is_some()
    {
        return Ok(());
    }
    scatter_lanes(memory, site, addresses, values, mask, width)
}

#[inline(always)]
fn store_row<const N: usize>(view: View, offset: usize, values: &[u32; N]) -> Option<()> {
    match view {
        View::Shared(shared) if offset.is_multiple_of(4) => {
            let row: &[_; N] = shared.words.get(offset / 4..)?.first_chunk()?;
            row.iter()
                .zip(values)
                .for_each(|(word, &value)| word.store(value, Relaxed));
        }
        View::Own(bytes) => {
            bytes
                .get_mut(offset..offset + 4 * N)?
                .copy_from_slice(bytemuck::cast_slice(values));
        }
        _ => return None,
    }
    Some(())
}

#[inline(never)]
fn scatter_lanes<const N: usize>(
    memory: &mut Memory,
    site: u8,
    addresses: &[u32; N],
    values: &[u32; N],
    mask: &Mask<N>,
    width: Width,
) -> Result<(), Trap> {
    let mut lanes = mask.lanes().peekable();
    if let Ok((base, mut view)) =
        memory.view(site, addresses[mask.first()], Cause::StoreOutOfBounds)
    {
        let mut store = |&lane: &usize| {
            let offset = addresses[lane].wrapping_sub(base) as usize;
            view.store(offset, width.bytes(), values[lane]).is_some()
        };
        while lanes.next_if(&mut store).is_some() {}
    }
    lanes.try_for_each(|lane| {
        memory
            .store(site, addresses[lane], width, values[lane])
            .map_err(|cause| (cause, lane))
    })
}

/// Where a warp's private memory lies in its group's own bytes. It is interleaved by word: one
/// row holds the same word of every work-item.
#[derive(Clone, Copy, Default)]
pub struct Private {
    pub first_lane: usize,
    pub row: usize,
}

impl Private {
    #[inline(always)]
    fn locate(self, offset: u32, lane: usize) -> usize {
        self.first_lane + offset as usize / 4 * self.row + 4 * lane + offset as usize % 4
    }

    /// The words of the warp, if every active lane names the same word.
    #[inline(always)]
    fn row<'m, const N: usize>(
        self,
        memory: &'m mut Memory,
        offsets: &[u32; N],
        mask: &Mask<N>,
        width: Width,
    ) -> Option<&'m mut [[u8; 4]; N]> {
        let offset = offsets[mask.first()];
        let inside = offset.is_multiple_of(4) && (offset as usize) < limits::PRIVATE_MEMORY;
        if width != Width::Word || !inside || !mask.all_zero(|i| offsets[i] ^ offset) {
            return None;
        }
        memory
            .own(self.locate(offset, 0), 4 * N)
            .as_chunks_mut()
            .0
            .first_chunk_mut()
    }

    /// Visits each byte of each active lane's access.
    #[inline(never)]
    fn each_byte<const N: usize>(
        self,
        memory: &mut Memory,
        offsets: &[u32; N],
        mask: &Mask<N>,
        width: Width,
        mut visit: impl FnMut(usize, u32, &mut u8),
    ) -> Result<(), Trap> {
        for lane in mask.lanes() {
            if offsets[lane] > limits::PRIVATE_MEMORY as u32 - width.bytes() {
                return Err((Cause::PrivateOutOfBounds(offsets[lane]), lane));
            }
            for i in 0..width.bytes() {
                visit(
                    lane,
                    i,
                    &mut memory.own(self.locate(offsets[lane] + i, lane), 1)[0],
                );
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn load<const N: usize>(
        self,
        memory: &mut Memory,
        offsets: &[u32; N],
        mask: &Mask<N>,
        width: Width,
    ) -> Result<[u32; N], Trap> {
        if let Some(row) = self.row(memory, offsets, mask, width) {
            return Ok(each(|i| u32::from_le_bytes(row[i])));
        }
        let mut out = [0; N];
        self.each_byte(memory, offsets, mask, width, |lane, i, byte| {
            out[lane] |= u32::from(*byte) << (8 * i);
        })?;
        Ok(each(|i| width.extend(out[i])))
    }

    #[inline(always)]
    pub fn store<const N: usize>(
        self,
        memory: &mut Memory,
        offsets: &[u32; N],
        values: &[u32; N],
        mask: &Mask<N>,
        width: Width,
    ) -> Result<(), Trap> {
        if let Some(row) = self.row(memory, offsets, mask, width) {
            let merged = mask.select(values, &each(|i| u32::from_le_bytes(row[i])));
            row.as_flattened_mut()
                .copy_from_slice(bytemuck::cast_slice(&merged));
            return Ok(());
        }
        self.each_byte(memory, offsets, mask, width, |lane, i, byte| {
            *byte = (values[lane] >> (8 * i)) as u8;
        })
    }
}
