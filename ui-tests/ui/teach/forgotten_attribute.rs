use ddq_core::ddq;

fn double(x: i32) -> i32 {
    2 * x
}

fn main() {
    let _graph = ddq! {
        [_] < double < [2]
    };
}
