use ddq_core::{ddq, ddq_op};

#[ddq_op]
fn name() -> String {
    "Ada".into()
}

#[ddq_op]
fn compare(a: String, b: &str) {
    println!("{}", a == b);
}

fn main() {
    let _graph = ddq! {
        compare < [text text]
        [text] < name
    };
}
