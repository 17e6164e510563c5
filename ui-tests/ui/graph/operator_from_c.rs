use ddq_core::ddq;

fn main() {
    let _graph = ddq! {
        f = load_so(lib/maths/cube)
        [_] < f < [2]
    };
}
