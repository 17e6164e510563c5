use ddq_core::ddq;

fn main() {
    let _graph = ddq! {
        [y] < newop
        [y] < load_op(std/clone) < [{ std::rc::Rc::new(1) }]
    };
}
