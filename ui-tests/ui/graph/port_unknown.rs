use ddq_core::{ddq, ddq_op};

#[ddq_op]
fn scale(x: f64, factor: f64) -> f64 {
    x * factor
}

fn main() {
    let _graph = ddq! {
        [_] < scale < [1.0 facter:2.0]
    };
}
