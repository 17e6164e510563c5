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
        [text] < name
        consume < [text]
        consume < [text]
    };
}
