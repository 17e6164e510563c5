use ddq_core::ddq;

fn main() {
    let _graph = ddq! {
        for i in 0..{ 2.5 } { load_op(std/int/print) < [i] }
    };
}
