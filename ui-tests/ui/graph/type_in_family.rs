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
        [x(0)] < numbers < [3]
        for i in 0..4 { [x(i + 1)] < root < [2.0] }
        [_] < numbers < [x(4)]
    };
}
