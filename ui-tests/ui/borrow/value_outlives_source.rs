use std::sync::Mutex;

use ddq_core::{Graph, ddq, ddq_op};

#[ddq_op]
fn trim(text: &str) -> &str {
    text.trim()
}

#[ddq_op]
fn keep(text: &'static str) {
    static KEPT: Mutex<&str> = Mutex::new("");
    *KEPT.lock().unwrap() = text;
}

fn result() {
    let text = String::new();
    let graph = ddq! { [y] < newop < [x]  [y] < trim < [x] };
    let trimmed = graph.run(text.as_str());
    drop(text);
    drop(trimmed);
}

fn longer_result<'a>() -> Graph<&'a str, &'static str> {
    ddq! { [y] < newop < [x]  [y] < trim < [x] }
}

fn into_a_static(text: &str) {
    let graph = ddq! { newop < [x]  keep < [y] < trim < [x] };
    let _ = graph.run(text);
}

fn slice_of_an_owned_object() {
    let graph = ddq! { [y] < newop < [x]  [y] < { |x: &str| x.trim() } < [x] };
    let _ = graph.run(String::new());
}

fn borrow_of_a_port_in_a_state() {
    let graph = ddq! {
        [all] < newop < [x]
        [all] < { #[fold] |x: &u8, #[state] all: &mut Vec<&u8>| all.push(x) } < [x]
    };
    let _ = graph.run(1_u8);
}

fn borrow_of_what_the_closure_owns() {
    let owned = String::new();
    let graph = ddq! { [y] < newop  [y] < { || owned.as_str() } };
    let _ = graph.run(());
}

fn two_mutable_borrows() {
    let mut data = [1_u8];
    let graph = ddq! { [y] < newop < [x]  [y] < { |x: &mut [u8]| x } < [x] };
    let first = graph.run(&mut data);
    data.reverse();
    drop(first);
}

fn main() {}
