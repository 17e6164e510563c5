use ddq_core::ddq;

fn main() {
    let _graph = ddq! {
        [_] < { |a: i32, b: i32| a + b } < [1]
    };
}
