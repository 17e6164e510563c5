use ddq_core::{ddq, ddq_op};

#[ddq_op]
fn numbers(n: i64) -> impl Iterator<Item = i64> {
    0..n
}

fn main() {
    let _graph = ddq! {
        [_] < numbers < [2.5]
    };
}
