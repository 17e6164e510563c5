use ddq_core::{ddq, ddq_op};

#[ddq_op]
fn name() -> String {
    "Ada".into()
}

#[ddq_op]
fn consume(text: String) {
    drop(text);
}

fn main() {
    let _graph = ddq! {
        a ~ b
        [a] < name
        [b] < load_op(std/noop) < [a]
        consume < [b]
    };
}
