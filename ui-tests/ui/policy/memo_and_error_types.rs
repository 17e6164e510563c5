use ddq_core::{Graph, ddq, ddq_op};

#[ddq_op]
fn half() -> Graph<f64, f64> {
    ddq! { [y] < newop < [x]  [y] < { |x: f64| x / 2.0 } < [x] }
}

fn main() {
    let _memo = ddq! { [y] < newop < [x]  [y] < f < [x]  f := load_op(half)  f.memo = TRUE };
    let _error = ddq! {
        [y] < newop < [x]
        { |text: String| println!("{text}") } < [e]
        [y] < f < [x]  f := load_op(half)  f.error = e
    };
}
