use ddq_core::{ddq, ddq_op};

#[ddq_op]
fn total(x: i64, #[state] sum: &mut i64) {
    *sum += x;
}

fn main() {
    let _graph = ddq! {
        total < [5]
    };
}
