use ddq_core::ddq;
use ddq_ops::int::add;

fn main() {
    let _graph = ddq! {
        [y] < newop < [x]
        [y] < add(3) < [x]
    };
}
