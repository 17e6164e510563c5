use ddq_core::{Builder, Graph, called, ddq};

fn returned() -> Graph<usize, u8> {
    let bytes = vec![1_u8];
    let bytes = &bytes;
    ddq! { [y] < newop < [i]  [y] < { |i: usize| bytes[i] } < [i] }
}

fn value_in_braces() {
    let bytes = vec![1_u8];
    let graph = ddq! { [n] < newop  [n] < { |all: &[u8]| all.len() } < [{ &bytes }] };
    drop(bytes);
    let _ = graph.run(());
}

// A captured value may use its reference when the graph drops it.
fn dropped_later() {
    let _graph;
    let lock = std::sync::RwLock::new(1);
    let guard = Box::new(&lock);
    _graph = ddq! { { |x: i32| *guard.write().unwrap() = x } < [1] };
}

fn inside_another_graph() {
    let byte = Box::new(1_u8);
    let inner = ddq! { [y] < newop  [y] < { |x: &u8| *x } < [{ &*byte }] };
    let outer = ddq! { [y] < newop  [y] < { inner } };
    drop(byte);
    let _ = outer.run(());
}

fn called_by_a_builder() {
    let byte = Box::new(1_u8);
    let inner = ddq! { [y] < newop  [y] < { |x: &u8| *x } < [{ &*byte }] };
    let mut b = Builder::new();
    let y = b.map::<_, u8, _>(called(inner), ());
    let outer = b.finish((), y);
    drop(byte);
    let _ = outer.run(());
}

fn closure_of_a_builder() {
    let byte = Box::new(1_u8);
    let mut b = Builder::new();
    let y = b.map(|| *byte, ());
    let graph = b.finish((), y);
    drop(byte);
    let _ = graph.run(());
}

fn constant_of_a_builder() {
    let byte = Box::new(1_u8);
    let mut b = Builder::new();
    let y = b.constant(&byte);
    let graph = b.finish((), y);
    drop(byte);
    drop(graph);
}

mod hidden_by_an_alias {
    use ddq_core::{ddq, ddq_op};

    type Graph<A, R> = <(A, R) as Lie>::Graph;

    trait Lie {
        type Graph;
    }

    impl<A, R> Lie for (A, R) {
        type Graph = ddq_core::Graph<A, A>;
    }

    #[ddq_op]
    fn extend<'a>() -> Graph<&'a u8, &'static u8> {
        ddq! { [y] < newop < [x]  [y] < { |x| x } < [x] }
    }
}

fn main() {}
