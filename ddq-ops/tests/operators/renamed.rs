//! The macros of the crate `ddq`, which this package calls `flow`.

#[flow::ddq_op]
fn negate(x: i32, _context: &flow::Context) -> i32 {
    -x
}

#[test]
fn the_macros_find_their_crate_under_another_name() {
    let graph = flow::ddq! {
        [z] < newop < [x]
        [z] < negate < [y] < load_op(std/int/add) < [x 1]
    };
    assert_eq!(graph.run(2).unwrap(), -3);
}
