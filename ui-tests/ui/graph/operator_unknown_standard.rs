use ddq_core::ddq;

fn main() {
    let _graph = ddq! {
        load_op(std/int/pirnt) < [1]
    };
}
