use ddq_core::ddq;

fn main() {
    let _graph = ddq! {
        [_] < ui_tests::parabola < [1]
    };
}
