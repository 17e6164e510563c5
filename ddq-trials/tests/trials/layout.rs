//! How a stream is cut into chunks, batches and runs shows in no value.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use ddq_core::{Graph, Options, ddq, ddq_op};
use ddq_ops::int;

/// As written, optimised, and optimised with made-up costs, on each number of threads.
fn every_way() -> impl Iterator<Item = Options> {
    [1, 2, 3, 8].into_iter().flat_map(|threads| {
        let options = || Options::new().threads(threads);
        let shaken = options().shake(Arc::default());
        [options().optimize(false), options(), shaken]
    })
}

#[test]
fn a_fold_of_floats_has_the_same_bits_however_it_runs() {
    #[ddq_op(pure)]
    fn term(x: i32) -> f64 {
        f64::from(x).sin() * 10f64.powi(x % 9)
    }
    #[ddq_op(pure, fold, combine = |sum, more| *sum += more)]
    fn add(x: f64, #[state] sum: &mut f64) {
        *sum += x;
    }
    let graph: Graph<(), f64> = ddq! {
        [sum] < newop
        [sum] < add < [y] < term < [x] < int::range < [0 3000]
    };
    let sums = Vec::from_iter(every_way().map(|options| graph.run_with((), &options).unwrap()));
    assert!(sums.iter().all(|sum| sum.to_bits() == sums[0].to_bits()));
    let in_order: f64 = (0..3000).map(term).sum();
    assert!(sums[0] != in_order, "the terms do not show their grouping");
    assert!((sums[0] - in_order).abs() < 1e-3);
}

#[test]
fn values_without_a_size_or_with_a_large_alignment_are_placed_and_dropped_rightly() {
    static ALIVE: AtomicI32 = AtomicI32::new(0);
    #[repr(align(256))]
    struct Aligned<T>(T);
    impl<T> Aligned<T> {
        fn new(value: T) -> Self {
            ALIVE.fetch_add(1, SeqCst);
            Self(value)
        }
        fn get(&self) -> &T {
            let address = std::hint::black_box(std::ptr::from_ref(self)).addr();
            assert!(address.is_multiple_of(256));
            &self.0
        }
    }
    impl<T> Drop for Aligned<T> {
        fn drop(&mut self) {
            self.get();
            ALIVE.fetch_sub(1, SeqCst);
        }
    }
    #[ddq_op(pure)]
    fn make(x: i32) -> (Aligned<()>, Aligned<i32>) {
        (Aligned::new(()), Aligned::new(x))
    }
    #[ddq_op(pure)]
    fn pass(empty: Aligned<()>, full: &Aligned<i32>) -> Aligned<()> {
        full.get();
        empty
    }
    #[ddq_op]
    fn sum(empty: &Aligned<()>, full: Aligned<i32>, #[state] sum: &mut i32) -> i32 {
        empty.get();
        *sum += full.get();
        *sum
    }
    let stream: Graph<(), i32> = ddq! {
        [total] < newop
        [empty full] < make < [x] < int::range < [0 400]
        [passed] < pass < [empty full]
        [total] < sum < [passed full]
    };
    let cycle: Graph<(), i32> = ddq! {
        [total] < newop
        x = 0  x.consumable = TRUE
        [keep] < { |x: i32| x < 400 } < [x]
        [item] < ddq_ops::filter < [keep x]
        [empty full] < make < [item]
        [total] < sum < [empty full]
        [x] < { |item: i32, _: i32| item + 1 } < [item total]
    };
    for options in every_way() {
        for graph in [&stream, &cycle] {
            assert_eq!(graph.run_with((), &options).unwrap(), 79_800);
            assert_eq!(ALIVE.load(SeqCst), 0);
        }
    }
}
