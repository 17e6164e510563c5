use ddq_core::ddq;

fn main() {
    let _graph = ddq! {
        load_op(std/int/print) < [y] < load_op(lib/broken) < [1]
    };
}
