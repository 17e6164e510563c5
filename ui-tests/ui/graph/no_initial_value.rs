use ddq_core::ddq;

fn main() {
    let _graph = ddq! {
        load_op(std/int/print) < [n] < load_op(std/int/add) < [n 1]
    };
}
