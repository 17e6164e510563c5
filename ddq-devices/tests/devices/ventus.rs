use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

use ddq_core::{Context, ErrorKind, Graph, Options, ddq, ddq_op};
use ddq_devices::Buffer;

#[test]
fn a_buffer_passes_through_kernels_without_a_copy() {
    let graph = ddq! {
        [y(3)] < newop < [&x y(0)]
        saxpy := load_ventus(kernels/samples/saxpy)
        saxpy.parameters = "const float *x, float *y, float a"
        saxpy.global = n
        [n] < load_op(std/buffer/len) < [x]
        for i in 0..3 { [y(i + 1)] < saxpy < [x y(i) 2] }
    };
    let (x, y) = (Buffer::from(vec![1.0, 2.0]), vec![10.0, 20.0]);
    let address = y.as_ptr();
    let y = graph
        .run((&x, Buffer::from(y)))
        .unwrap()
        .into_vec()
        .unwrap();
    assert_eq!((y.as_ptr(), &y[..]), (address, &[16.0, 32.0][..]));
}

#[ddq_op]
fn ramps(count: i32) -> impl Iterator<Item = Buffer<i32>> {
    (1..=count).map(|k| (0..64 * k).collect())
}

#[ddq_op]
fn total(sums: &Buffer<i32>, #[state] all: &mut Vec<i32>) -> std::io::Result<Vec<i32>> {
    all.push(sums.read()?.iter().sum());
    Ok(all.clone())
}

#[test]
fn a_kernel_stands_in_a_stream_between_rust_operators() {
    let graph = ddq! {
        [totals] < newop < [count]
        reduce = load_ventus(kernels/samples/reduce)
        reduce.parameters = "const int *in, int *sums, local int *scratch"
        [n] < load_op(std/buffer/len) < [ramp] < ramps < [count]
        [groups] < load_op(std/int/div) < [n 64]
        [room] < load_op(std/buffer/new) < [groups 0]
        [totals] < total < [sums] < reduce < [ramp room 64 global:n local:64]
    };
    let expected: Vec<i32> = (1..=40).map(|k| (0..64 * k).sum()).collect();
    for threads in [1, 2, 8] {
        let options = Options::new().threads(threads);
        assert_eq!(graph.run_with(40, &options).unwrap(), expected);
    }
}

#[test]
fn a_clone_keeps_its_contents_when_a_kernel_writes_the_other() {
    let graph = ddq! {
        [z] < newop < [&x y]
        f = load_ventus(kernels/samples/saxpy)
        f.parameters = "const float *x, float *y, float a"
        [z] < f < [x y 1 global:1]
    };
    let x = Buffer::from(vec![3.0]);
    let z = graph.run((&x, x.clone())).unwrap();
    assert_eq!(
        (x.read().unwrap(), z.read().unwrap()),
        (&[3.0][..], &[6.0][..])
    );
}

#[test]
fn a_kernel_that_does_not_load_is_a_load_error() {
    let graph: Graph<(), ()> = ddq! {
        f = load_ventus(kernels/samples/absent)
        f.parameters = "void"
        f < [global:1]
    };
    let error = graph.check().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Load);
    let message = error.to_string();
    assert!(
        message.contains("kernels/samples.s: no kernel `absent`"),
        "{message}"
    );
    assert!(message.contains("ventus.rs:"), "{message}");
}

#[test]
fn a_fault_fails_the_run_and_the_graph_runs_again() {
    let graph = ddq! {
        [out] < newop < [room]
        f = load_ventus(kernels/samples/coordinates)
        f.parameters = "int *out"
        [out] < f < [room global:3]
    };
    let error = graph.run(Buffer::from(vec![0; 2])).unwrap_err();
    assert!(error.to_string().contains("store out of bounds"), "{error}");
    assert_eq!(
        graph.run(Buffer::from(vec![0; 3])).unwrap().read().unwrap(),
        [0, 1, 2]
    );
}

#[test]
fn a_timeout_stops_a_kernel() {
    let graph: Graph<(), ()> = ddq! {
        f = load_ventus(tests/devices/spin/spin)
        f.parameters = ""
        f.budget = 1000000000000000
        f < [global:1]
    };
    let options = Options::new().timeout(Duration::from_millis(20));
    assert_eq!(
        graph.run_with((), &options).unwrap_err().kind(),
        ErrorKind::TimedOut
    );
}

#[test]
fn a_launch_keeps_to_the_threads_of_its_run() {
    #[ddq_op]
    fn threads_of_launch(context: &Context) -> Result<(usize, usize), ddq_ventus::Error> {
        let seen = Mutex::new(HashSet::new());
        let note = || {
            seen.lock().unwrap().insert(std::thread::current().id());
            false
        };
        let text = "count: li t0, 50000; 1: addi t0, t0, -1; bnez t0, 1b; ret";
        let kernel = ddq_ventus::Program::from_assembly(text)?.kernel("count")?;
        let options = ddq_ventus::Options::new().threads(context.threads());
        kernel.launch(
            ddq_ventus::Grid::with_local(&[16], &[1])?,
            [],
            &options.cancel_if(&note),
        )?;
        Ok((context.threads(), seen.into_inner().unwrap().len()))
    }
    let graph = ddq! { [allowed used] < newop  [allowed used] < threads_of_launch };
    let run = |threads| {
        graph
            .run_with((), &Options::new().threads(threads))
            .unwrap()
    };
    assert_eq!((run(1), run(3).0), ((1, 1), 3));
}
