//! The sum of the squares below 4: a generator, a function and an operator with state.

use ddq_core::{ddq, ddq_op};

#[ddq_op]
fn numbers(n: i64) -> impl Iterator<Item = i64> {
    0..n
}

#[ddq_op(pure)]
fn square(x: i64) -> i64 {
    x * x
}

#[ddq_op]
fn total(x: i64, #[state] sum: &mut i64) -> i64 {
    *sum += x;
    *sum
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let graph = ddq! {
        [sum] < newop < [n]
        [sum] < total < [y] < square < [x] < numbers < [n]
    };
    assert_eq!(graph.run(4)?, 14);
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
