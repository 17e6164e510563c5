use ddq_core::ddq;
use ddq_ops::int::add;

fn main() {
    let k = 3;
    let _graph = ddq! {
        [y] < newop < [x]
        [y] < add < [x k]
    };
}
