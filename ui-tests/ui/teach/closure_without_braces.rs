use ddq_core::ddq;

fn main() {
    let double = |x: i32| 2 * x;
    let _graph = ddq! {
        [y] < newop < [x]
        [y] < double < [x]
    };
}
