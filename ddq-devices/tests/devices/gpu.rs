//! What holds on CUDA and OpenCL alike.

use ddq_core::raw::Placement;
use ddq_core::{Graph, Ref, ddq, ddq_op};
use ddq_devices::Buffer;

type Chain = Graph<(Ref<Buffer<f32>>, Buffer<f32>), Buffer<f32>>;

fn transfers(buffer: &Buffer<f32>) -> (u64, u64) {
    let transfers = buffer.transfers();
    (transfers.uploads, transfers.downloads)
}

#[ddq_op]
fn again(_turn: &Buffer<f32>, #[state] turns: &mut u32) -> bool {
    *turns += 1;
    *turns < 300
}

macro_rules! tests {
    ($load:ident $(#[$attribute:meta])*) => {
        use super::*;

        /// Adds `x` to `y` ten times. They must have one length.
        fn chain() -> Chain {
            // SAFETY: each test gives buffers of one length.
            unsafe {
                ddq! {
                    [y(10)] < newop < [&x y(0)]
                    saxpy := $load(kernels/samples/saxpy)
                    saxpy.parameters = "const float *x, float *y, float a"
                    [n] < load_op(std/buffer/len) < [x]
                    for i in 0..10 { [y(i + 1)] < saxpy < [x y(i) 1 global:n] }
                }
            }
        }

        #[test]
        $(#[$attribute])*
        fn a_chain_of_ten_kernels_makes_one_upload_and_one_download() {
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
        $(#[$attribute])*
        fn a_clone_is_copied_on_the_device() {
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
        $(#[$attribute])*
        fn many_threads_run_one_graph() {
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
        $(#[$attribute])*
        fn a_buffer_moves_between_the_simulator_and_a_device_outside_the_pool() {
            // SAFETY: both buffers have one element.
            let graph: Chain = unsafe {
                ddq! {
                    [y3] < newop < [&x y]
                    there := $load(kernels/samples/saxpy)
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
            assert_eq!(Vec::from_iter(placements), [Placement::Pool, Placement::Blocking, Placement::Pool]);
        }

        #[test]
        $(#[$attribute])*
        fn a_stream_of_large_buffers_keeps_its_order() {
            const N: i32 = 1 << 17;
            // SAFETY: all buffers have `N` elements.
            let graph = unsafe {
                ddq! {
                    [last] < newop < [count]
                    saxpy = $load(kernels/samples/saxpy)
                    saxpy.parameters = "const float *x, float *y, float a"
                    [x] < load_op(std/buffer/new) < [{ N } 1]
                    [i] < load_op(std/int/range) < [0 count]
                    [start] < { |i: i32| f64::from(i) } < [i]
                    [y] < load_op(std/buffer/new) < [{ N } start]
                    [fetched] < load_op(std/buffer/fetch) < [sums] < saxpy < [x y 0.5 global:{ N }]
                    [last] < load_op(std/buffer/get) < [fetched { N - 1 }]
                }
            };
            let all: Result<Vec<_>, _> = graph.values(24).collect();
            assert_eq!(all.unwrap(), Vec::from_iter((0..24).map(|i| f64::from(i) + 0.5)));
        }

        #[test]
        $(#[$attribute])*
        fn a_loop_of_kernels_leaves_its_buffer_on_the_device() {
            // SAFETY: both buffers have one element.
            let graph: Chain = unsafe {
                ddq! {
                    [result] < newop < [&x y]
                    saxpy = $load(kernels/samples/saxpy)
                    saxpy.parameters = "const float *x, float *y, float a"
                    [y1] < saxpy < [x y 1 global:1]
                    [more] < again < [y1]
                    [y result] < load_op(std/branch) < [more y1]
                }
            };
            let y = graph.run((&Buffer::from(vec![1.0]), Buffer::from(vec![0.0]))).unwrap();
            assert_eq!((y.read().unwrap(), transfers(&y)), (&[300.0][..], (1, 1)));
        }
    };
}

mod opencl {
    tests!(load_opencl);
}

mod cuda {
    tests!(load_cuda #[ignore = "needs an NVIDIA GPU"]);
}
