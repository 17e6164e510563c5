//! The memory that one workgroup sees, and single accesses to it.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::local::Local;
use super::shared::{Shared, merge};
use crate::Cause;
use crate::image::PAGE;
use crate::isa::Width;

/// A range of addresses. Nothing outside the regions and local memory can be reached.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub base: u32,
    pub len: u32,
    backing: Backing<'a>,
}

#[derive(Clone, Copy)]
enum Backing<'a> {
    ReadOnly(&'a [u8]),
    Shared(Shared<'a>),
    /// At this offset in the bytes that each workgroup has to itself.
    Own(usize),
}

impl<'a> Region<'a> {
    pub fn read_only(base: u32, bytes: &'a [u8]) -> Self {
        Self {
            base,
            len: bytes.len() as u32,
            backing: Backing::ReadOnly(bytes),
        }
    }

    pub fn writable(base: u32, bytes: &'a mut [u8]) -> Self {
        let shared = Shared::new(bytes);
        Self {
            base,
            len: shared.len() as u32,
            backing: Backing::Shared(shared),
        }
    }

    pub fn per_group(base: u32, len: u32, offset: usize) -> Self {
        Self {
            base,
            len,
            backing: Backing::Own(offset),
        }
    }

    #[inline(always)]
    fn contains(&self, address: u32) -> bool {
        address.wrapping_sub(self.base) < self.len
    }
}

/// The bytes of one region or local page.
pub enum View<'a> {
    ReadOnly(&'a [u8]),
    Shared(Shared<'a>),
    Own(&'a mut [u8]),
}

pub struct Memory<'a> {
    /// In address order.
    regions: &'a [Region<'a>],
    /// The region that each instruction used last, by its `site`.
    recent: [u16; 256],
    pub local: Local,
    /// Local arguments, then private memory, as far as they have been touched.
    own: Vec<u8>,
}

impl<'a> Memory<'a> {
    pub fn new(regions: &'a [Region<'a>]) -> Self {
        Self {
            regions,
            recent: [0; _],
            local: Local::default(),
            own: Vec::new(),
        }
    }

    /// Each workgroup starts with zeros, so that it cannot tell which thread it is on.
    pub fn start_group(&mut self) {
        self.local.clear();
        self.own.clear();
    }

    #[inline(always)]
    pub fn own(&mut self, offset: usize, len: usize) -> &mut [u8] {
        if self.own.len() < offset + len {
            self.own.resize(offset + len, 0);
        }
        &mut self.own[offset..offset + len]
    }

    /// The base address and bytes of what holds an address. `missing` names a failure.
    #[inline(always)]
    pub fn view(
        &mut self,
        site: u8,
        address: u32,
        missing: fn(u32) -> Cause,
    ) -> Result<(u32, View<'_>), Cause> {
        if Local::covers(address) {
            return Ok((address & !(PAGE - 1), View::Own(self.local.page(address)?)));
        }
        let region = match self
            .regions
            .get(usize::from(self.recent[usize::from(site)]))
        {
            Some(region) if region.contains(address) => region,
            _ => self.search(site, address).ok_or_else(|| missing(address))?,
        };
        let view = match region.backing {
            Backing::ReadOnly(bytes) => View::ReadOnly(bytes),
            Backing::Shared(shared) => View::Shared(shared),
            Backing::Own(offset) => View::Own(self.own(offset, region.len as usize)),
        };
        Ok((region.base, view))
    }

    #[inline(never)]
    fn search(&mut self, site: u8, address: u32) -> Option<&'a Region<'a>> {
        let index = self
            .regions
            .partition_point(|region| region.base <= address)
            .checked_sub(1)?;
        self.recent[usize::from(site)] = index as u16;
        Some(&self.regions[index]).filter(|region| region.contains(address))
    }

    #[inline(always)]
    pub fn load(&mut self, site: u8, address: u32, width: Width) -> Result<u32, Cause> {
        let (base, view) = self.view(site, address, Cause::LoadOutOfBounds)?;
        let offset = address - base;
        let word = view
            .word(offset as usize / 4)
            .filter(|_| offset % 4 + width.bytes() <= 4);
        match word {
            Some(word) => Ok(width.extend(word >> (offset % 4 * 8))),
            None => self.load_bytes(site, address, width),
        }
    }

    #[cold]
    fn load_bytes(&mut self, site: u8, address: u32, width: Width) -> Result<u32, Cause> {
        let mut bytes = [0; 4];
        for i in 0..width.bytes() {
            let at = address.wrapping_add(i);
            let (base, view) = self.view(site, at, Cause::LoadOutOfBounds)?;
            let offset = (at - base) as usize;
            bytes[i as usize] = match view {
                View::ReadOnly(bytes) => bytes[offset],
                View::Shared(shared) => shared.load_byte(offset),
                View::Own(bytes) => bytes[offset],
            };
        }
        Ok(width.extend(u32::from_le_bytes(bytes)))
    }

    #[inline(always)]
    pub fn store(&mut self, site: u8, address: u32, width: Width, value: u32) -> Result<(), Cause> {
        let (base, mut view) = self.view(site, address, Cause::StoreOutOfBounds)?;
        let offset = (address - base) as usize;
        // Each warp of a compiled kernel stores the same start-up values. Leaving those out keeps
        // the cache line from moving between cores.
        if matches!(view, View::Shared(_))
            && width == Width::Word
            && offset.is_multiple_of(4)
            && view.word(offset / 4) == Some(value)
        {
            return Ok(());
        }
        match view.store(offset, width.bytes(), value) {
            Some(()) => Ok(()),
            None => self.store_bytes(site, address, width, value),
        }
    }

    #[cold]
    fn store_bytes(
        &mut self,
        site: u8,
        address: u32,
        width: Width,
        value: u32,
    ) -> Result<(), Cause> {
        // Find every byte first, so that a store that fails changes nothing.
        for write in [false, true] {
            for (i, byte) in (0..width.bytes()).zip(value.to_le_bytes()) {
                let at = address.wrapping_add(i);
                let (base, view) = self.view(site, at, Cause::StoreOutOfBounds)?;
                match view {
                    View::ReadOnly(_) => return Err(Cause::ReadOnly(at)),
                    _ if !write => {}
                    View::Shared(shared) => shared.store_byte((at - base) as usize, byte),
                    View::Own(bytes) => bytes[(at - base) as usize] = byte,
                }
            }
        }
        Ok(())
    }

    /// Atomically replaces a word, unless `change` declines, and returns what it was.
    pub fn update(
        &mut self,
        site: u8,
        address: u32,
        change: impl Fn(u32) -> Option<u32>,
    ) -> Result<u32, Cause> {
        let (base, mut view) = self.view(site, address, Cause::StoreOutOfBounds)?;
        let offset = (address - base) as usize;
        let aligned = address.is_multiple_of(4) && offset.is_multiple_of(4);
        let Some(old) = view.word(offset / 4).filter(|_| aligned) else {
            return Err(Cause::MisalignedAtomic(address));
        };
        if let View::Shared(shared) = view {
            let (Ok(old) | Err(old)) =
                shared.words[offset / 4].fetch_update(SeqCst, SeqCst, change);
            return Ok(old);
        }
        if let Some(new) = change(old) {
            view.store(offset, 4, new).ok_or(Cause::ReadOnly(address))?;
        }
        Ok(old)
    }
}

impl View<'_> {
    #[inline(always)]
    pub fn word(&self, index: usize) -> Option<u32> {
        let plain = |bytes: &[u8]| {
            bytes
                .as_chunks()
                .0
                .get(index)
                .map(|&b| u32::from_le_bytes(b))
        };
        match self {
            Self::ReadOnly(bytes) => plain(bytes),
            Self::Shared(shared) => shared.words.get(index).map(|word| word.load(Relaxed)),
            Self::Own(bytes) => plain(bytes),
        }
    }

    /// Stores the low bytes of a value, if that can be done in one step.
    #[inline(always)]
    pub fn store(&mut self, offset: usize, size: u32, value: u32) -> Option<()> {
        match self {
            Self::Shared(shared) if offset % 4 + size as usize <= 4 => {
                merge(shared.words.get(offset / 4)?, offset % 4, size, value);
            }
            Self::Own(bytes) => match (size, bytes.get_mut(offset..)?) {
                (4, bytes) => *bytes.first_chunk_mut()? = value.to_le_bytes(),
                (2, bytes) => *bytes.first_chunk_mut()? = (value as u16).to_le_bytes(),
                (_, bytes) => *bytes.first_mut()? = value as u8,
            },
            _ => return None,
        }
        Some(())
    }
}
