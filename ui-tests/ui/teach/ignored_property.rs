use ddq_core::ddq;

fn main() {
    let _graph = ddq! {
        [y] < newop < [x]
        f = { |x: i32| 2 * x }  f.threads = 4
        [y] < f < [x]
    };
}
