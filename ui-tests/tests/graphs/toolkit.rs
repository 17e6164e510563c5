//! The generic operators of `ddq_ops`, beside the standard library's way.

use std::collections::BTreeMap;

use ddq_core::ddq;
use ddq_ops::{
    Tile, batch, chunks_mut, collect, each, enumerate, flatten, group_by, join, sort, sort_by,
    tiles_mut, window,
};

use crate::run;

fn samples() -> [Vec<u32>; 4] {
    [0, 1, 4, 3000].map(|n| (0..n).map(|i| i * 7919 % 101).collect())
}

#[test]
fn batches_windows_and_indices_are_those_of_slices() {
    let graph = ddq! {
        [batches windows flat numbered] < newop < [items size]
        [x] < each < [items]
        [batches] < collect < [b] < batch < [x size]
        [windows] < collect < [w] < window < [x size]
        [flat] < collect < [y] < flatten < [c] < batch < [x size]
        [numbered] < collect < [pair] < { |i, x| (i as usize, x) } < [i z] < enumerate < [x]
    };
    for (items, size) in samples().into_iter().zip([1, 2, 2, 7]) {
        let batches = items.chunks(size).map(<[_]>::to_vec).collect();
        let windows = items.windows(size).map(<[_]>::to_vec).collect();
        let numbered = items.iter().copied().enumerate().collect();
        let expected = (batches, windows, items.clone(), numbered);
        assert_eq!(run(&graph, (items, size)), expected);
    }
    let error = graph.run((vec![1], 0)).unwrap_err();
    assert!(error.to_string().contains("a size cannot be 0"), "{error}");
}

#[test]
fn sorting_and_grouping_keep_the_order_of_equals() {
    let graph = ddq! {
        [sorted by_key groups] < newop < [items]
        [key] < { |x: u32| x % 5 } < [x] < each < [items]
        [sorted] < collect < [y] < sort < [x]
        [by_key] < collect < [z] < sort_by < [key x]
        [groups] < group_by < [key x]
    };
    for items in samples() {
        let (mut sorted, mut by_key) = (items.clone(), items.clone());
        sorted.sort();
        by_key.sort_by_key(|x| x % 5);
        let groups = by_key.chunk_by(|a, b| a % 5 == b % 5);
        let groups = BTreeMap::from_iter(groups.map(|run| (run[0] % 5, run.to_vec())));
        assert_eq!(run(&graph, items), (sorted, by_key, groups));
    }
}

#[test]
fn a_join_pairs_each_item_with_each_match() {
    let graph = ddq! {
        [pairs] < newop < [left right]
        [groups] < group_by < [j y]
        [j] < { |y: u32| y % 4 } < [y] < each < [right]
        [k] < { |x: u32| x % 5 } < [x] < each < [left]
        [pairs] < collect < [pair] < { |a, b| (a, b) } < [a b] < join < [k x groups]
    };
    let all = (0..20).flat_map(|x| (0..9).map(move |y| (x, y)));
    let expected = Vec::from_iter(all.filter(|(x, y)| x % 5 == y % 4));
    assert_eq!(run(&graph, (0..20, 0..9)), expected);
}

#[test]
fn chunks_and_tiles_cover_each_element_once() {
    let mut data = vec![0; 5 * 7];
    let graph = ddq! {
        newop < [data]
        mark = { #[no_effects] |tile: Tile<usize>| {
            for (row, elements) in (tile.row..).zip(tile.rows) {
                (tile.column..).zip(elements).for_each(|(column, x)| *x += row * 7 + column);
            }
        } }
        mark < [tile] < tiles_mut < [data 7 2 3]
    };
    graph.run(&mut data).unwrap();
    assert_eq!(data, Vec::from_iter(0..35));

    let graph = ddq! {
        newop < [data]
        { |chunk: &mut [usize]| chunk.reverse() } < [chunk] < chunks_mut < [data 2]
    };
    graph.run(&mut data[..5]).unwrap();
    assert_eq!(data[..6], [1, 0, 3, 2, 4, 5]);

    let ragged = ddq! { newop < [data]  [_] < tiles_mut < [data 4 1 1] };
    let error = ragged.run(&mut data).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("35 elements are not whole rows of 4"),
        "{error}"
    );
}
