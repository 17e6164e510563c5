use ddq_core::{ddq, ddq_op};

#[ddq_op]
fn root(x: f64) -> f64 {
    x.sqrt()
}

fn main() {
    let inner = ddq! { [y] < newop < [x]  [y] < root < [x] };
    let _graph = ddq! {
        [_] < { &inner } < [1.0 2.0]
    };
}
