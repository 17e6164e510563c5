use ddq_core::{ddq, ddq_op};

#[ddq_op]
fn scale(x: f64, factor: f64) -> f64 {
    x * factor
}

fn main() {
    let _graph = ddq! {
        f = load_op(scale)
        f.-2 = 1.0
        f.-3 = 1.0
        [_] < f
    };
}
