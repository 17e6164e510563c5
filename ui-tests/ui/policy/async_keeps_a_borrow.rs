use std::sync::Mutex;

use ddq_core::ddq;

fn main() {
    let kept = Mutex::new(Vec::<&String>::new());
    let _keeps_a_borrow = ddq! {
        newop < [text]
        text = load_type(String)
        { async |text: &String| kept.lock().unwrap().push(text) } < [text]
    };
}
