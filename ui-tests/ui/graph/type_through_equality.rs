use ddq_core::{ddq, ddq_op};

#[ddq_op]
fn numbers(n: i64) -> impl Iterator<Item = i64> {
    0..n
}

#[ddq_op]
fn root(x: f64) -> f64 {
    x.sqrt()
}

fn main() {
    let _graph = ddq! {
        [x] < numbers < [3]
        x = y
        [_] < root < [y]
    };
}
