use ddq_core::ddq;

fn future_with_capture(bytes: &[u8]) {
    let graph = ddq! { [y] < newop < [i]  [y] < { |i: usize| bytes[i] } < [i] };
    std::mem::forget(graph.start(0));
}

fn iterator_with_argument(text: &str) {
    let graph = ddq! { [n] < newop < [text]  [n] < { |text: &str| text.len() } < [text] };
    std::mem::forget(graph.values(text));
}

fn main() {}
