//! The memory of a run does not grow with its length.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use ddq_core::{Graph, Options, ddq, ddq_op};
use ddq_ops::int;

thread_local! {
    /// The bytes that this thread has allocated less those that it has freed: now, and at most.
    static BYTES: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(change: isize) {
    let (now, most) = BYTES.get();
    BYTES.set((now + change, most.max(now + change)));
}

// SAFETY: it leaves all to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: the contract is the same.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[ddq_op]
fn leaves() -> Graph<i32, i32> {
    ddq! {
        [count] < newop < [depth]
        left := load_op(leaves)
        right := load_op(leaves)
        [is_leaf] < int::eq < [depth 0]
        [leaf inner] < ddq_ops::branch < [is_leaf depth]
        [count] < int::add < [leaf 1]
        [less] < int::sub < [inner 1]
        [a] < left < [less]
        [b] < right < [less]
        [count] < int::add < [a b]
    }
}

#[test]
fn a_recursion_takes_memory_for_its_depth_and_not_for_its_calls() {
    let (graph, options) = (leaves(), Options::new().threads(1).optimize(false));
    let most_bytes = |depth| {
        BYTES.set((0, 0));
        assert_eq!(graph.run_with(depth, &options).unwrap(), 1 << depth);
        BYTES.get().1
    };
    let [_with_plans, shallow, deep] = [1, 5, 10].map(most_bytes);
    assert!(deep < 3 * shallow, "{shallow} bytes, and then {deep}");
}
