use std::rc::Rc;

use ddq_core::ddq_op;

#[ddq_op]
async fn count(x: u32) -> u32 {
    let shared = Rc::new(x);
    std::future::ready(()).await;
    *shared
}

fn main() {}
