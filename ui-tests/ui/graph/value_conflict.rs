use ddq_core::ddq;

fn main() {
    let _graph = ddq! {
        a = 3
        b = 4
        a = b
        load_op(std/int/print) < [a]
    };
}
