use ddq_core::ddq;
use ddq_ops::collect;

fn main() {
    let _graph = ddq! {
        [all] < newop < [x]
        [all] < collect::<i32> < [x]
    };
}
