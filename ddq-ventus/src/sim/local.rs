//! A workgroup's local memory. Programs do not say how much they use, and some spread their
//! stacks a megabyte apart, so pages appear as they are touched.

use crate::image::{LOCAL_BASE, PAGE, PROGRAM_BASE};
use crate::{Cause, limits};

type Page = Box<[u8; PAGE as usize]>;

#[derive(Default)]
pub struct Local {
    table: Vec<Option<Page>>,
    touched: Vec<usize>,
    spare: Vec<Page>,
}

impl Local {
    #[inline(always)]
    pub fn covers(address: u32) -> bool {
        (LOCAL_BASE..PROGRAM_BASE).contains(&address)
    }

    #[inline(always)]
    fn index(address: u32) -> usize {
        (address.wrapping_sub(LOCAL_BASE) / PAGE) as usize
    }

    /// The word at any address, if it lies within a local page that has been touched.
    #[inline(always)]
    pub fn word(&mut self, address: u32) -> Option<&mut [u8; 4]> {
        let page = self.table.get_mut(Self::index(address))?.as_mut()?;
        page[(address % PAGE) as usize..].first_chunk_mut()
    }

    /// The page of an address that it covers.
    #[inline(always)]
    pub fn page(&mut self, address: u32) -> Result<&mut [u8], Cause> {
        let index = Self::index(address);
        if !matches!(self.table.get(index), Some(Some(_))) {
            self.touch(index);
        }
        let page = self.table[index]
            .as_deref_mut()
            .ok_or(Cause::LocalMemoryFull)?;
        Ok(page)
    }

    #[cold]
    fn touch(&mut self, index: usize) {
        self.table.resize(self.table.len().max(index + 1), None);
        if self.touched.len() < limits::LOCAL_MEMORY / PAGE as usize {
            let mut page = self.spare.pop().unwrap_or_else(|| Box::new([0; _]));
            page.fill(0);
            self.table[index] = Some(page);
            self.touched.push(index);
        }
    }

    pub fn clear(&mut self) {
        self.spare.extend(
            self.touched
                .drain(..)
                .filter_map(|index| self.table[index].take()),
        );
    }
}
