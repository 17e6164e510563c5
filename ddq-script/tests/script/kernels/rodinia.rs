//! The host loops of `examples/rodinia`, on the toolchain's ELF files and on their OpenCL source.

use std::collections::VecDeque;
use std::fmt::Display;
use std::path::Path;

use super::*;

const RODINIA: &str = "ventus-gpgpu-cpp-simulator/testcase/gpu-rodinia";

/// The output of an example on each device. Each of `files` is also the value of its parameter.
fn run(name: &str, kernels: &str, files: [(&str, Vec<u8>); 2], more: &[&str]) -> Vec<String> {
    let text = std::fs::read_to_string(repository().join("examples/rodinia").join(name)).unwrap();
    let corpus = std::env::var_os("DDQ_VENTUS_CORPUS").expect("DDQ_VENTUS_CORPUS is not set");
    let kernels = Path::new(&corpus).join(RODINIA).join(kernels);
    let run = |text| {
        let folder = (files.iter()).fold(Folder::new(), |folder, (name, bytes)| {
            folder.file(name, bytes)
        });
        let folder = folder.file(name, text);
        let values = files.iter().map(|(name, _)| format!("{name}={name}"));
        let mut command = command(&folder.path());
        let run = outcome(
            command
                .arg("-L")
                .arg(&kernels)
                .arg(name)
                .args(values)
                .args(more),
        );
        assert_eq!((run.status, &*run.err), (Some(0), ""));
        run.out
    };
    // The corpus has no CUDA source.
    on_each_device(&text).into_iter().take(2).map(run).collect()
}

fn line(numbers: &[impl Display]) -> String {
    Vec::from_iter(numbers.iter().map(ToString::to_string)).join(" ") + "\n"
}

fn floats(numbers: &[f32]) -> Vec<u8> {
    numbers.iter().flat_map(|x| x.to_ne_bytes()).collect()
}

/// Numbers below `bound` with no pattern to speak of.
fn scatter(bound: usize) -> impl Iterator<Item = usize> {
    let next = |x: &u64| Some(x.wrapping_mul(6364136223846793005).wrapping_add(1));
    std::iter::successors(Some(1), next).map(move |x| (x >> 33) as usize % bound)
}

#[test]
#[ignore = "needs DDQ_VENTUS_CORPUS"]
fn vecadd() {
    let numbers: Vec<_> = scatter(1000).take(2000).map(|x| x as f32 / 7.0).collect();
    let (a, b) = numbers.split_at(1000);
    let sums: Vec<_> = a.iter().zip(b).map(|(a, b)| a + b).collect();
    let files = [("a_file", floats(a)), ("b_file", floats(b))];
    for out in run("vecadd.ddq", "vecadd/4w32t", files, &[]) {
        assert_eq!(out, line(&sums));
    }
}

#[test]
#[ignore = "needs DDQ_VENTUS_CORPUS"]
fn gaussian() {
    const N: usize = 12;
    let mut a: Vec<_> = scatter(100)
        .take(N * N + N)
        .map(|x| x as f32 / 9.0)
        .collect();
    let mut b = a.split_off(N * N);
    (0..N).for_each(|i| a[i * N + i] += 150.0);
    let files = [("a_file", floats(&a)), ("b_file", floats(&b))];
    for t in 0..N {
        for row in t + 1..N {
            let factor = a[N * row + t] / a[N * t + t];
            for column in t..N {
                a[N * row + column] = (-factor).mul_add(a[N * t + column], a[N * row + column]);
            }
            b[row] = (-factor).mul_add(b[t], b[row]);
        }
    }
    let outs = run("gaussian.ddq", "gaussian/2x8", files, &["n=12"]);
    assert_eq!(outs[0], line(&a) + &line(&b));
    // An OpenCL compiler need not fuse the multiplications.
    for out in outs {
        let got: Vec<f32> = out.split_whitespace().map(|x| x.parse().unwrap()).collect();
        assert_eq!(got.len(), N * N + N);
        assert!(
            got.iter()
                .zip(a.iter().chain(&b))
                .all(|(x, y)| (x - y).abs() < 1e-3)
        );
    }
}

#[test]
#[ignore = "needs DDQ_VENTUS_CORPUS"]
fn bfs() {
    const N: usize = 3000;
    let edges: Vec<_> = scatter(N).take(2 * N).collect();
    let (mut cost, mut queue) = (vec![-1; N], VecDeque::from([0]));
    cost[0] = 0;
    while let Some(node) = queue.pop_front() {
        for &to in &edges[2 * node..][..2] {
            if cost[to] < 0 {
                cost[to] = cost[node] + 1;
                queue.push_back(to);
            }
        }
    }
    assert!(cost.contains(&10) && cost.contains(&-1));
    let bytes = |int: usize| (int as i32).to_ne_bytes();
    let files = [
        (
            "nodes_file",
            (0..N)
                .flat_map(|node| [2 * node, 2])
                .flat_map(bytes)
                .collect(),
        ),
        ("edges_file", edges.into_iter().flat_map(bytes).collect()),
    ];
    for out in run("bfs.ddq", "bfs/first_success", files, &["n=3000"]) {
        assert_eq!(out, line(&cost));
    }
}
