use ddq_core::ddq;

fn main() {
    let _graph = ddq! {
        [_] < load_op(lib/short) < [1]
    };
}
