use ddq_core::{ddq, ddq_op};

#[ddq_op]
fn root(x: f64) -> f64 {
    x.sqrt()
}

fn main() {
    let _graph: ddq_core::Graph<f64, u8> = ddq! {
        [y] < newop < [x]
        [y] < root < [x]
    };
}
