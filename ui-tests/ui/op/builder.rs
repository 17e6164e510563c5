#![allow(unused)]

use ddq_core::*;

#[ddq_op]
fn add(a: i64, b: i64) -> i64 {
    a + b
}

fn wrong_type(mut b: Builder, x: Object<i64>, y: Object<f64>) {
    b.connect(add::op(), (x, y), x);
}

fn wrong_count(mut b: Builder, x: Object<i64>) {
    b.connect(add::op(), (x, x, x), x);
}

fn wrong_argument(graph: Graph<Ref<String>, i64>) {
    graph.run(3);
}

fn main() {}
