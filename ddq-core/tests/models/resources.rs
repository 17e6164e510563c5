//! Named resources.

use ddq_core::{ddq, ddq_op};

use crate::{Frame, THREE_THREADS, World, explore};

#[ddq_op(write("counter"))]
fn raise(world: &World) -> i32 {
    // SAFETY: loom panics if this races.
    world.counter.0.with_mut(|count| unsafe {
        *count += 1;
        *count
    })
}

#[ddq_op(read("counter"))]
fn inspect(world: &World) -> i32 {
    world.counter.get()
}

/// No firing overlaps a writer, and each that has to wait is let in later.
#[test]
fn writers_go_alone() {
    let graph = || {
        ddq! {
            [a b seen] < newop < [&world]
            [a] < raise < [world]
            [seen] < inspect < [world]
            [b] < raise < [world]
        }
    };
    for frame in Frame::BOTH {
        explore(THREE_THREADS, graph, move |run| {
            let (a, b, _seen) = run(frame.options()).unwrap();
            assert_eq!(a + b, 3);
        });
    }
}
