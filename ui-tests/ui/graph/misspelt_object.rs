use ddq_core::ddq;

fn main() {
    let _graph = ddq! {
        [total] < load_op(std/int/add) < [1 2]
        load_op(std/int/print) < [totl]
    };
}
