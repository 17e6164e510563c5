use ddq_core::{ddq, ddq_op};

#[ddq_op]
fn root(x: f64) -> f64 {
    x.sqrt()
}

fn main() {
    let graph = ddq! {
        [y] < newop < [x]
        [y] < root < [x]
    };
    let _ = graph.run("four");
}
