use ddq_core::ddq;

fn main() {
    let bytes = vec![1u8];
    let _graph = ddq! {
        [_] < { |data: &&[u8]| data.len() } < [{ &bytes[..] }]
    };
}
