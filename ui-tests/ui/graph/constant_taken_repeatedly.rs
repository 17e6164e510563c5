use ddq_core::{ddq, ddq_op};

#[ddq_op]
fn name() -> String {
    "Ada".into()
}

#[ddq_op]
fn numbers(n: i64) -> impl Iterator<Item = i64> {
    0..n
}

#[ddq_op]
fn tag(text: String, n: i64) {
    println!("{text} {n}");
}

fn main() {
    let _graph = ddq! {
        [text] < name
        [n] < numbers < [3]
        tag < [text n]
    };
}
