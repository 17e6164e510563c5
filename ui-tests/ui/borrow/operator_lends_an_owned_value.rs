use ddq_core::{ddq, ddq_op};

#[ddq_op]
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(' ')
}

fn main() {
    let graph = ddq! { [word] < newop < [text]  [word] < words < [text] };
    let _ = graph.run(String::new());
}
