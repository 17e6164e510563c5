use ddq_core::ddq;

fn main() {
    let _graph = ddq! {
        [_] < load_op(std/branch) < [TRUE 1]
    };
}
