//! fib(25) by `:=` calls, timed for each call.

use std::hint::black_box;

use ddq_core::{Graph, ddq, ddq_op};

use super::Family;
use crate::bench::Bench;

pub const FAMILY: Family = Family {
    workloads: &["recursion"],
    run,
};

const CALLS: usize = 242_785;

#[ddq_op]
fn fib() -> Graph<i32, i32> {
    ddq! {
        [r] < newop < [n]
        f := load_op(fib)
        [small] < load_op(std/int/lt) < [n 2]
        [r big] < load_op(std/branch) < [small n]
        [a] < f < [n1] < load_op(std/int/sub) < [big 1]
        [b] < f < [n2] < load_op(std/int/sub) < [big 2]
        [r] < load_op(std/int/add) < [a b]
    }
}

fn by_rayon(n: u64) -> u64 {
    if n < 2 {
        return n;
    }
    let (a, b) = rayon::join(|| by_rayon(n - 1), || by_rayon(n - 2));
    a + b
}

fn by_chili(scope: &mut chili::Scope, n: u64) -> u64 {
    if n < 2 {
        return n;
    }
    let (a, b) = scope.join(|it| by_chili(it, n - 1), |it| by_chili(it, n - 2));
    a + b
}

fn run(bench: &mut Bench, workload: &str) {
    let graph = fib();
    bench.time_peers(workload);
    bench.time(workload, "ddq!", CALLS, |options| {
        graph.run_with(black_box(25), options).unwrap() as u64
    });
    bench.time_rayon(workload, CALLS, || by_rayon(black_box(25)));
    for threads in bench.threads.clone() {
        let thread_count = std::num::NonZero::new(threads);
        let pool = chili::ThreadPool::with_config(chili::Config {
            thread_count,
            ..Default::default()
        });
        bench.time_on(workload, "chili", threads, CALLS, || {
            by_chili(&mut pool.scope(), black_box(25))
        });
    }
    bench.goal_against(workload, "ddq!", "rayon", 2.0);
    bench.expect(workload, 0x12511);
    bench.goal_against_peers(workload, "ddq!", 1.5);
}
