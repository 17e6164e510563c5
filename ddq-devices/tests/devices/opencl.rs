use std::io::Write;

use ddq_core::raw::Placement;
use ddq_core::{Graph, Ref, ddq};
use ddq_devices::Buffer;

type Chain = Graph<(Ref<Buffer<f32>>, Buffer<f32>), Buffer<f32>>;

fn has_opencl() -> bool {
    let Err(error) = ddq_devices::opencl_devices() else {
        return true;
    };
    assert!(std::env::var_os("DDQ_REQUIRE_OPENCL").is_none(), "{error}");
    // The test harness would hide `eprintln!`.
    let _ = writeln!(std::io::stderr(), "skipped: {error}");
    false
}

/// Adds `x` to `y` ten times. They must have one length.
fn chain() -> Chain {
    // SAFETY: each test gives buffers of one length.
    unsafe {
        ddq! {
            [y(10)] < newop < [&x y(0)]
            saxpy := load_opencl(kernels/samples/saxpy)
            saxpy.parameters = "const float *x, float *y, float a"
            [n] < load_op(std/buffer/len) < [x]
            for i in 0..10 { [y(i + 1)] < saxpy < [x y(i) 1 global:n] }
        }
    }
}

fn transfers(buffer: &Buffer<f32>) -> (u64, u64) {
    let transfers = buffer.transfers();
    (transfers.uploads, transfers.downloads)
}

#[test]
fn a_chain_of_ten_kernels_makes_one_upload_and_one_download() {
    if !has_opencl() {
        return;
    }
    let (graph, x) = (chain(), Buffer::from(vec![1.0, 2.0]));
    let mut y = graph.run((&x, Buffer::from(vec![0.5; 2]))).unwrap();
    assert_eq!(transfers(&y), (1, 0));
    assert_eq!(y.read().unwrap(), [10.5, 20.5]);
    assert_eq!((transfers(&x), transfers(&y)), ((1, 0), (1, 1)));

    // Reading leaves the device's copy valid, and writing does not.
    y = graph.run((&x, y)).unwrap();
    assert_eq!(transfers(&y), (1, 1));
    y.write().unwrap()[0] = 0.0;
    y = graph.run((&x, y)).unwrap();
    assert_eq!(y.read().unwrap(), [10.0, 60.5]);
    assert_eq!((transfers(&x), transfers(&y)), ((1, 0), (2, 3)));
}

#[test]
fn a_clone_is_copied_on_the_device() {
    if !has_opencl() {
        return;
    }
    let graph = chain();
    let x = graph
        .run((&Buffer::from(vec![1.0]), Buffer::from(vec![0.0])))
        .unwrap();
    let y = graph.run((&x, x.clone())).unwrap();
    assert_eq!((transfers(&x), transfers(&y)), ((1, 0), (1, 0)));
    assert_eq!(
        (x.read().unwrap(), y.read().unwrap()),
        (&[10.0][..], &[110.0][..])
    );
}

#[test]
fn many_threads_run_one_graph() {
    if !has_opencl() {
        return;
    }
    let (graph, x) = (&chain(), &Buffer::from(vec![1.0, 2.0]));
    std::thread::scope(|scope| {
        for start in (0..40).map(|start| start as f32) {
            scope.spawn(move || {
                let y = graph.run((x, Buffer::from(vec![start; 2]))).unwrap();
                assert_eq!(y.read().unwrap(), [start + 10.0, start + 20.0]);
            });
        }
    });
    assert_eq!(transfers(x), (1, 0));
}

#[test]
fn a_buffer_moves_between_the_simulator_and_a_device_outside_the_pool() {
    if !has_opencl() {
        return;
    }
    // SAFETY: both buffers have one element.
    let graph: Chain = unsafe {
        ddq! {
            [y3] < newop < [&x y]
            there := load_opencl(kernels/samples/saxpy)
            here = load_ventus(kernels/samples/saxpy)
            there.parameters = "const float *x, float *y, float a"
            here.parameters = "const float *x, float *y, float a"
            [y1] < there < [x y 1 global:1]
            [y2] < here < [x y1 10 global:1]
            [y3] < there < [x y2 100 global:1]
        }
    };
    let y = graph
        .run((&Buffer::from(vec![1.0]), Buffer::from(vec![0.0])))
        .unwrap();
    assert_eq!((y.read().unwrap(), transfers(&y)), (&[111.0][..], (2, 2)));
    let placements = graph.draft().placements();
    assert_eq!(Vec::from_iter(placements), [Placement::Blocking; 3]);
}
