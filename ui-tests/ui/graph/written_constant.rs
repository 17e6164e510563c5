use ddq_core::ddq;

fn main() {
    let _graph = ddq! {
        n = 0
        load_op(std/int/print) < [n] < load_op(std/int/add) < [n 1]
    };
}
