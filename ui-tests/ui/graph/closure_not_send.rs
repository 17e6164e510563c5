use ddq_core::ddq;

fn main() {
    let shared = std::rc::Rc::new(1);
    let _graph = ddq! {
        [_] < { |x: i32| x + *shared } < [1]
    };
}
