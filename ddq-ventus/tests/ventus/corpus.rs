//! Kernels built by the Ventus toolchain, against their OpenCL source computed in Rust.
//! `DDQ_VENTUS_CORPUS` names the folder that holds the two repositories; see the manual.

use std::path::{Path, PathBuf};

use bytemuck::Pod;
use ddq_ventus::{Arg, Dump, Grid, Options, Program, Replay, Simd};

const RODINIA: &str = "ventus-gpgpu-cpp-simulator/testcase/gpu-rodinia";
const MNIST: &str = "ventus-gpgpu/ventus/txt/MNIST_conv";

fn folder(path: &str) -> PathBuf {
    let root = std::env::var_os("DDQ_VENTUS_CORPUS").expect("DDQ_VENTUS_CORPUS is not set");
    Path::new(&root).join(path)
}

struct Case {
    program: Program,
    dumps: Vec<Dump>,
}

impl Case {
    fn load(path: &str, dumps: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let folder = folder(path);
        let load = |name| Dump::load(folder.join(name).with_extension("metadata")).unwrap();
        let dumps: Vec<_> = dumps.into_iter().map(load).collect();
        let program = match path {
            MNIST => dumps[0].program(),
            _ => Program::load(folder.join("object.riscv")),
        };
        Self {
            program: program.unwrap(),
            dumps,
        }
    }

    fn rodinia(name: &str, dumps: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self::load(&format!("{RODINIA}/{name}"), dumps)
    }

    /// A buffer as a dump gives it, before its launch.
    fn input<T: Pod>(&self, dump: usize, address: u32) -> Vec<T> {
        let mut replay = Replay::new(&self.program);
        replay
            .run(&self.dumps[dump], &Options::new().cancel_if(&|| true))
            .unwrap_err();
        read(&replay, address)
    }

    /// Runs every dump on each kind of host instructions, and checks the count.
    fn run(&self, instructions: u64) -> Replay {
        let run = |simd| {
            let (mut replay, options) = (Replay::new(&self.program), Options::new().simd(simd));
            let counts = self
                .dumps
                .iter()
                .map(|dump| replay.run(dump, &options).unwrap().instructions);
            assert_eq!(counts.sum::<u64>(), instructions);
            replay
        };
        let same = |a: Replay, b: Replay| {
            assert!(a.buffers().eq(b.buffers()));
            b
        };
        Simd::available().map(run).reduce(same).unwrap()
    }
}

fn read<T: Pod>(replay: &Replay, address: u32) -> Vec<T> {
    bytemuck::pod_collect_to_vec(replay.buffer(address).unwrap())
}

#[test]
#[ignore = "needs DDQ_VENTUS_CORPUS"]
fn vecadd_and_matadd() {
    for (name, dump, count) in [
        ("vecadd/4w32t", "vecadd_0", 396),
        ("matadd", "matadd_0", 756),
        ("matadd", "matadd", 189),
    ] {
        let case = Case::rodinia(name, [dump]);
        let [a, b] = [0x9000_0000, 0x9000_1000].map(|address| case.input::<f32>(0, address));
        let sums: Vec<_> = a.iter().zip(b).map(|(a, b)| a + b).collect();
        assert_eq!(read::<f32>(&case.run(count), 0x9000_2000), sums);
    }
}

#[test]
#[ignore = "needs DDQ_VENTUS_CORPUS"]
fn nn() {
    let case = Case::rodinia("nn", ["NearestNeighbor_0"]);
    let places = case.input::<[f32; 2]>(0, 0x9000_0000);
    let distance = |[a, b]: &[f32; 2]| (30.0 - a).mul_add(30.0 - a, (90.0 - b) * (90.0 - b)).sqrt();
    let expected: Vec<_> = places.iter().map(distance).collect();
    assert_eq!(read::<f32>(&case.run(349_337), 0x9005_4000), expected);

    let (mut distances, n) = (vec![0f32; places.len()], places.len() as u32);
    let args = [
        Arg::read(&places),
        Arg::write(&mut distances),
        Arg::value(n),
        Arg::value(30f32),
        Arg::value(90f32),
    ];
    let grid = Grid::with_local(&[42816], &[223])
        .unwrap()
        .lanes(16)
        .unwrap();
    let stats = case
        .program
        .kernel("NearestNeighbor")
        .unwrap()
        .launch(grid, args, &Options::new());
    assert_eq!(
        (stats.unwrap().instructions, distances),
        (349_337, expected)
    );
}

#[test]
#[ignore = "needs DDQ_VENTUS_CORPUS"]
fn gaussian() {
    let dumps = (0..3).flat_map(|t| [format!("Fan1_{t}"), format!("Fan2_{t}")]);
    let case = Case::rodinia("gaussian/2x8", dumps);
    let addresses = [0x9000_2000, 0x9000_0000, 0x9000_1000];
    let inputs = addresses.map(|address| case.input::<f32>(0, address));
    let [mut m, mut a, mut b] = inputs.clone();
    for t in 0..3 {
        for row in t + 1..4 {
            let factor = a[4 * row + t] / a[4 * t + t];
            m[4 * row + t] = factor;
            for column in t..4 {
                a[4 * row + column] = (-factor).mul_add(a[4 * t + column], a[4 * row + column]);
            }
            b[row] = (-factor).mul_add(b[t], b[row]);
        }
    }
    let (expected, replay) = ([m, a, b], case.run(1606));
    assert_eq!(
        addresses.map(|address| read::<f32>(&replay, address)),
        expected
    );

    let mut buffers = inputs;
    for t in 0..3 {
        for (name, size) in [("Fan1", &[4][..]), ("Fan2", &[4, 4])] {
            let args = buffers
                .iter_mut()
                .map(|b| Arg::write(b))
                .chain([4, t].map(Arg::value));
            let grid = Grid::with_local(size, size).unwrap();
            case.program
                .kernel(name)
                .unwrap()
                .launch(grid, args, &Options::new())
                .unwrap();
        }
    }
    assert_eq!(buffers, expected);
}

#[test]
#[ignore = "needs DDQ_VENTUS_CORPUS"]
fn bfs() {
    let dumps = (0..8).flat_map(|n| [format!("BFS_1_{n}"), format!("BFS_2_{n}")]);
    let case = Case::rodinia("bfs/first_success", dumps);
    let (nodes, edges) = (
        case.input::<[u32; 2]>(0, 0x9000_0000),
        case.input::<u32>(0, 0x9000_8000),
    );
    let (mut cost, mut queue) = (
        case.input::<i32>(0, 0x9002_3000),
        std::collections::VecDeque::from([0]),
    );
    while let Some(node) = queue.pop_front() {
        let [start, count] = nodes[node].map(|n| n as usize);
        for to in edges[start..start + count].iter().map(|&to| to as usize) {
            if cost[to] < 0 {
                cost[to] = cost[node] + 1;
                queue.push_back(to);
            }
        }
    }
    assert_eq!(read::<i32>(&case.run(1_130_457), 0x9002_3000), cost);
}

#[test]
#[ignore = "needs DDQ_VENTUS_CORPUS"]
fn kmeans() {
    let dumps = ["kmeans_swap_0", "kmeans_kernel_c_0", "kmeans_kernel_c_1"];
    let case = Case::rodinia("kmeans/1024", dumps);
    let (points, centres) = (
        case.input::<f32>(0, 0x9000_0000),
        case.input::<f32>(1, 0x9044_6000),
    );
    let nearest = |point: &[f32]| {
        let distance = |centre: &[f32]| {
            point
                .iter()
                .zip(centre)
                .fold(0f32, |sum, (p, c)| (p - c).mul_add(p - c, sum))
        };
        (0..)
            .zip(centres.chunks(34).map(distance))
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .unwrap()
            .0
    };
    let replay = case.run(302_792);
    let swapped: Vec<_> = (0..points.len())
        .map(|i| points[i % 1024 * 34 + i / 1024])
        .collect();
    assert_eq!(read::<f32>(&replay, 0x9002_2000), swapped);
    assert_eq!(
        read::<i32>(&replay, 0x9044_7000),
        points.chunks(34).map(nearest).collect::<Vec<_>>()
    );
}

#[test]
#[ignore = "needs DDQ_VENTUS_CORPUS"]
fn mnist() {
    let case = Case::load(MNIST, ["conv_0", "conv_1", "conv_2"]);
    let (mut layer, mut side) = (case.input::<f32>(0, 0x9000_0000), 28);
    let layers = [
        (0x9000_a000, 0x9000_b000, 5),
        (0x9001_9000, 0x9002_6000, 5),
        (0x9002_8000, 0x900a_5000, 20),
    ];
    for (n, (weights, biases, k)) in layers.into_iter().enumerate() {
        let (weights, biases) = (case.input::<f32>(n, weights), case.input::<f32>(n, biases));
        let (out, taps) = (side - k + 1, weights.len() / biases.len());
        let convolve = |i: usize| {
            let (channel, y, x) = (i / (out * out), i / out % out, i % out);
            let pixel = |t: usize| layer[(t / (k * k) * side + y + t / k % k) * side + x + t % k];
            let sum = biases[channel]
                + (0..taps)
                    .map(|t| weights[channel * taps + t] * pixel(t))
                    .sum::<f32>();
            if n < 2 { sum.max(0.0) } else { sum }
        };
        (layer, side) = ((0..biases.len() * out * out).map(convolve).collect(), out);
    }
    let logits = read::<f32>(&case.run(3_280_506), 0x9002_7000);
    assert!(
        logits.iter().zip(&layer).all(|(a, b)| (a - b).abs() < 1e-4),
        "{logits:?} {layer:?}"
    );
    assert_eq!(
        (0..10).max_by(|&a, &b| logits[a].total_cmp(&logits[b])),
        Some(7)
    );
}

fn programs(folder: &Path, found: &mut Vec<Program>) {
    for path in folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        if path.is_dir() {
            programs(&path, found);
        } else if path.ends_with("object.riscv") {
            found.push(Program::load(path).unwrap());
        }
    }
}

#[test]
#[ignore = "needs DDQ_VENTUS_CORPUS"]
fn every_instruction_survives_disassembly_and_reassembly() {
    let mnist = Case::load(MNIST, ["conv_0"]);
    let mut all = vec![mnist.program];
    programs(&folder(RODINIA), &mut all);
    assert_eq!(all.len(), 22);
    for program in all {
        let listing = program.disassemble();
        assert!(!listing.contains(".word"), "{listing}");
        assert_eq!(
            Program::from_assembly(&listing).unwrap().code(),
            program.code()
        );
    }
}
