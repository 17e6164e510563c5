//! Large lists that are filled once. Page faults are half the cost of loading a large graph.

/// Lists from this many bytes on ask for huge pages.
const LARGE: usize = 1 << 20;

/// An empty list with room for `capacity` items.
pub fn list<T>(capacity: usize) -> Vec<T> {
    let mut list = Vec::new();
    grow(&mut list, capacity);
    list
}

/// `count` times `item`.
pub(crate) fn filled<T: Clone>(item: T, count: usize) -> Vec<T> {
    let mut list = list(count);
    list.resize(count, item);
    list
}

/// Makes room for `more` items. Each move touches new pages and unused room none, so steps are large.
#[inline(always)]
pub(crate) fn make_room<T>(list: &mut Vec<T>, more: usize) {
    if list.capacity() - list.len() < more {
        grow(list, (list.len() + more).max(4 * list.len()).max(4));
    }
}

#[cold]
fn grow<T>(list: &mut Vec<T>, capacity: usize) {
    let mut larger = Vec::<T>::with_capacity(capacity);
    ask_for_huge_pages(larger.as_mut_ptr().cast(), size_of::<T>() * capacity);
    larger.append(list);
    *list = larger;
}

/// Advises the system about an allocation that is about to be filled.
pub(crate) fn ask_for_huge_pages(start: *mut u8, bytes: usize) {
    #[cfg(all(target_os = "linux", not(miri)))]
    if bytes >= LARGE {
        const PAGE: usize = 4096;
        let before = start.addr() % PAGE;
        // SAFETY: this advice changes no contents, and it does no harm if it is refused.
        unsafe {
            libc::madvise(
                start.wrapping_sub(before).cast(),
                before + bytes,
                libc::MADV_HUGEPAGE,
            )
        };
    }
    let _ = (start, bytes, LARGE);
}

/// Has the allocator keep the memory of a chunk of large values for the next chunk.
///
/// Glibc gives back all but twice the largest block that has ever been freed, and each page then
/// faults again. So this frees one large block, which it never touches.
pub(crate) fn keep_freed_memory() {
    use std::alloc::{GlobalAlloc, Layout, System};
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        let layout = Layout::new::<[u8; 8 << 20]>();
        // SAFETY: the layout is not empty, and only a block that was allocated with it is freed.
        unsafe {
            let block = std::hint::black_box(System.alloc(layout));
            (!block.is_null()).then(|| System.dealloc(block, layout));
        }
    });
}
