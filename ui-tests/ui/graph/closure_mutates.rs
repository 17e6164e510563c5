use ddq_core::ddq;

fn main() {
    let mut sum = 0;
    let _graph = ddq! {
        { |x: i32| sum += x } < [1]
    };
}
