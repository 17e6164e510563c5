//! The memory of a frame's values and states.
//!
//! A value is dropped only here, and only from a cell that is marked full. So each is dropped once
//! if the marks are right, however the run ends.

use std::ops::{Index, IndexMut};

use bumpalo::Bump;

use crate::operator::error::{Cause, catch};
use crate::operator::value::ValueType;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct CellId(std::num::NonZeroU32);

pub(super) use crate::failure::Holder;

pub(super) struct Cell {
    place: *mut u8,
    drop: Option<unsafe fn(*mut u8)>,
    full: bool,
    pub(super) holder: Holder,
    /// The cell that has the value: this one, or a storage that it stands for in a queue.
    owner: CellId,
    /// Its place belongs to the graph or the caller.
    pub(super) lent: bool,
    /// The next in its object's queue, or among its free cells.
    pub(super) next: Option<CellId>,
    pub(super) queued: bool,
    /// Live readers that have yet to read it, and how many of those do not follow.
    pub(super) unread: u32,
    pub(super) leaders: u32,
    /// Firings under way that look at it.
    pub(super) holds: u32,
}

#[derive(Default)]
pub(super) struct Cells {
    memory: Bump,
    cells: Vec<Cell>,
    /// The first destructor that panicked.
    pub(super) panic: Option<(Holder, Cause)>,
}

// SAFETY: every value and state is `Send`, and a lent value is `Sync`.
unsafe impl Send for Cells {}

impl Cells {
    /// A new, empty cell.
    pub(super) fn make(&mut self, ty: &ValueType, holder: Holder) -> CellId {
        let place = self.memory.alloc_layout(ty.layout).as_ptr();
        self.add(place, ty.drop, holder, false)
    }

    /// A cell for a value that the frame only reads.
    pub(super) fn lend(&mut self, place: *const u8, holder: Holder) -> CellId {
        self.add(place.cast_mut(), None, holder, true)
    }

    fn add(
        &mut self,
        place: *mut u8,
        drop: Option<unsafe fn(*mut u8)>,
        holder: Holder,
        lent: bool,
    ) -> CellId {
        let number = u32::try_from(self.cells.len() + 1)
            .ok()
            .and_then(std::num::NonZeroU32::new);
        let id = CellId(number.expect("a frame has fewer than 2^32 cells"));
        self.cells.push(Cell {
            place,
            drop,
            full: lent,
            holder,
            owner: id,
            lent,
            next: None,
            queued: false,
            unread: 0,
            leaders: 0,
            holds: 0,
        });
        id
    }

    #[inline]
    pub(super) fn place(&self, cell: CellId) -> *mut u8 {
        self[self[cell].owner].place
    }

    #[inline]
    pub(super) fn is_full(&self, cell: CellId) -> bool {
        self[self[cell].owner].full
    }

    /// Notes that the value has been moved out.
    #[inline]
    pub(super) fn mark_empty(&mut self, cell: CellId) {
        let owner = self[cell].owner;
        self[owner].full = false;
    }

    /// # Safety
    /// A value of the cell's type has been written to its place.
    #[inline]
    pub(super) unsafe fn mark_full(&mut self, cell: CellId) {
        let owner = self[cell].owner;
        self[owner].full = true;
    }

    /// Makes an empty cell stand for `storage`, or with itself as that, for nothing any more.
    #[inline]
    pub(super) fn stand_for(&mut self, cell: CellId, storage: CellId) {
        self[cell].owner = storage;
    }

    /// Puts a cell's value in place of the one in `storage`, and makes the cell stand for that.
    /// Nothing may be looking at the storage.
    pub(super) fn store(&mut self, cell: CellId, storage: CellId, ty: &ValueType) {
        if self[cell].owner != storage {
            self.clear(storage);
            // SAFETY: both cells were made for `ty`, and the marks move with the value.
            unsafe { ty.copy_bytes(self[cell].place, self[storage].place) };
            self[storage].full = std::mem::take(&mut self[cell].full);
            self.stand_for(cell, storage);
        }
    }

    /// Drops the cell's own value, if it has one. Nothing may be looking at it.
    #[inline]
    pub(super) fn clear(&mut self, cell: CellId) {
        let cell = &mut self[cell];
        if let (true, Some(drop)) = (std::mem::take(&mut cell.full), cell.drop) {
            let (place, holder) = (cell.place, cell.holder);
            // SAFETY: the cell was full, and is now marked empty.
            if let Err(cause) = catch(|| unsafe { drop(place) }) {
                self.panic.get_or_insert((holder, cause));
            }
        }
    }

    /// Drops every value, and keeps the memory for the next call.
    pub(super) fn reset(&mut self) {
        for index in 0..self.cells.len() {
            if self.cells[index].full {
                self.clear(self.cells[index].owner);
            }
        }
        self.cells.clear();
        self.memory.reset();
    }
}

impl Index<CellId> for Cells {
    type Output = Cell;

    #[inline]
    fn index(&self, cell: CellId) -> &Cell {
        &self.cells[cell.0.get() as usize - 1]
    }
}

impl IndexMut<CellId> for Cells {
    #[inline]
    fn index_mut(&mut self, cell: CellId) -> &mut Cell {
        &mut self.cells[cell.0.get() as usize - 1]
    }
}
