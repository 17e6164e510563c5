//! Measures the simulator on the Rodinia kernels nn and bfs, beside the same work in plain Rust.
//!
//! `DDQ_VENTUS_CORPUS=DIR cargo run --release -p ddq-ventus --example speed`

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ddq_ventus::{Arg, Dump, Error, Grid, Options, Program, Replay, Simd};

/// Runs its launches, and returns their warp instructions and the time that they took.
type Simulate = Box<dyn FnMut(&Options) -> Result<(u64, Duration), Error> + Send>;

struct Workload {
    name: &'static str,
    simulate: Simulate,
    /// The time of plain Rust on one thread.
    plain: Option<Duration>,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let corpus = std::env::var_os("DDQ_VENTUS_CORPUS").ok_or("set DDQ_VENTUS_CORPUS")?;
    let rodinia = PathBuf::from(corpus).join("ventus-gpgpu-cpp-simulator/testcase/gpu-rodinia");
    let (nn_dir, bfs_dir) = (rodinia.join("nn"), rodinia.join("bfs/first_success"));
    let bfs_dumps = (0..8).flat_map(|n| [format!("BFS_1_{n}"), format!("BFS_2_{n}")]);
    let workloads = [
        replay("nn dump", &nn_dir, ["NearestNeighbor_0".to_owned()])?,
        replay("bfs dumps", &bfs_dir, bfs_dumps)?,
        nn(&nn_dir)?,
        bfs(&bfs_dir)?,
    ];
    let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    let pools = [pool(1)?, pool(2)?];

    println!("| Workload | Host | Instructions | M/s, 1 thread | 2 threads | Gain | Slowdown |");
    println!("|---|---|---|---|---|---|---|");
    for Workload {
        name,
        mut simulate,
        plain,
    } in workloads
    {
        for simd in Simd::available() {
            let options = Options::new().simd(simd);
            let (count, _) = simulate(&options)?;
            // Turns are short and alternate, so that a busy spell of the host affects both alike.
            let (start, mut best) = (Instant::now(), [Duration::MAX; 2]);
            while start.elapsed() < Duration::from_secs(3) {
                for (pool, best) in pools.iter().zip(&mut best) {
                    let run = || simulate(&options).expect("it ran before").1;
                    *best = pool
                        .install(|| shortest(Duration::from_millis(50), run))
                        .min(*best);
                }
            }
            let [one, two] = best.map(|time| time.as_secs_f64());
            let rate = |seconds| count as f64 / seconds / 1e6;
            let slowdown = plain.map_or("".into(), |t| format!("{:.1}×", one / t.as_secs_f64()));
            let (gain, one, two) = (one / two, rate(one), rate(two));
            println!(
                "| {name} | {simd:?} | {count} | {one:.0} | {two:.0} | {gain:.2}× | {slowdown} |"
            );
        }
    }
    Ok(())
}

/// The shortest of the times that repeated runs report.
fn shortest(period: Duration, mut run: impl FnMut() -> Duration) -> Duration {
    let (start, mut best) = (Instant::now(), run());
    while start.elapsed() < period {
        best = best.min(run());
    }
    best
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    (black_box(work()), start.elapsed())
}

/// The recorded launches. The time includes copying their buffers into device memory.
fn replay(
    name: &'static str,
    dir: &Path,
    dumps: impl IntoIterator<Item = String>,
) -> Result<Workload, Error> {
    let mut replay = Replay::new(&Program::load(dir.join("object.riscv"))?);
    let load = |name| Dump::load(dir.join(name).with_extension("metadata"));
    let dumps = dumps.into_iter().map(load).collect::<Result<Vec<_>, _>>()?;
    let simulate = move |options: &Options| {
        let run = |dump| replay.run(dump, options).map(|stats| stats.instructions);
        let (count, time) = timed(|| dumps.iter().map(run).sum::<Result<u64, _>>());
        Ok((count?, time))
    };
    Ok(Workload {
        name,
        simulate: Box::new(simulate),
        plain: None,
    })
}

fn nn(dir: &Path) -> Result<Workload, Error> {
    const N: u32 = 1 << 20;
    let kernel = Program::load(dir.join("object.riscv"))?.kernel("NearestNeighbor")?;
    let mut rng = fastrand::Rng::with_seed(1);
    let places: Vec<_> = (0..N)
        .map(|_| [rng.f32() * 90.0, rng.f32() * 180.0])
        .collect();
    let (lat, lng, mut expected) = (30.0f32, 90.0f32, vec![0.0; places.len()]);
    let mut plain = || {
        for (distance, [a, b]) in expected.iter_mut().zip(black_box(&places)) {
            *distance = ((lat - a) * (lat - a) + (lng - b) * (lng - b)).sqrt();
        }
    };
    let plain = Some(shortest(Duration::from_secs(1), || timed(&mut plain).1));
    let mut distances = vec![0.0f32; places.len()];
    let simulate = move |options: &Options| {
        distances.fill(-1.0);
        let (input, output) = (Arg::read(&places), Arg::write(&mut distances));
        let args = [
            input,
            output,
            Arg::value(N),
            Arg::value(lat),
            Arg::value(lng),
        ];
        let (stats, time) = timed(|| kernel.launch(Grid::new(&[N])?, args, options));
        // The kernel fuses a multiplication and an addition.
        assert!(
            distances
                .iter()
                .zip(&expected)
                .all(|(a, b)| (a - b).abs() <= b * 1e-6)
        );
        Ok((stats?.instructions, time))
    };
    Ok(Workload {
        name: "nn, 2²⁰ records",
        simulate: Box::new(simulate),
        plain,
    })
}

/// The buffers of a breadth-first search from node 0.
struct Search {
    frontier: Vec<u8>,
    next: Vec<u8>,
    visited: Vec<u8>,
    cost: Vec<i32>,
}

impl Search {
    fn new(n: usize) -> Self {
        let (mut frontier, mut cost) = (vec![0; n], vec![-1; n]);
        (frontier[0], cost[0]) = (1, 0);
        Self {
            visited: frontier.clone(),
            frontier,
            next: vec![0; n],
            cost,
        }
    }

    /// One round, by the kernels' own method. Returns whether it reached a new node.
    fn round(&mut self, nodes: &[[u32; 2]], edges: &[u32]) -> bool {
        for (node, &[start, count]) in nodes.iter().enumerate() {
            if std::mem::take(&mut self.frontier[node]) != 0 {
                for to in edges[start as usize..][..count as usize]
                    .iter()
                    .map(|&to| to as usize)
                {
                    if self.visited[to] == 0 {
                        (self.cost[to], self.next[to]) = (self.cost[node] + 1, 1);
                    }
                }
            }
        }
        let mut more = false;
        for node in 0..nodes.len() {
            if std::mem::take(&mut self.next[node]) != 0 {
                (self.frontier[node], self.visited[node], more) = (1, 1, true);
            }
        }
        more
    }
}

fn bfs(dir: &Path) -> Result<Workload, Error> {
    const N: u32 = 1 << 20;
    let program = Program::load(dir.join("object.riscv"))?;
    let (expand, advance) = (program.kernel("BFS_1")?, program.kernel("BFS_2")?);
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut nodes, mut edges) = (Vec::new(), Vec::new());
    for _ in 0..N {
        let count = rng.u32(2..=10);
        nodes.push([edges.len() as u32, count]);
        edges.extend((0..count).map(|_| rng.u32(..N)));
    }
    let mut expected = Vec::new();
    let plain = Some(shortest(Duration::from_secs(1), || {
        let mut search = Search::new(nodes.len());
        let ((), time) = timed(|| while search.round(&nodes, &edges) {});
        expected = search.cost;
        time
    }));
    let simulate = move |options: &Options| {
        let Search {
            mut frontier,
            mut next,
            mut visited,
            mut cost,
        } = Search::new(nodes.len());
        let (grid, start, mut count, mut more) = (Grid::new(&[N])?, Instant::now(), 0, [1u8]);
        while std::mem::take(&mut more) != [0] {
            let graph = [Arg::read(&nodes), Arg::read(&edges)];
            let masks = [
                Arg::write(&mut frontier),
                Arg::write(&mut next),
                Arg::read(&visited),
            ];
            let args = graph
                .into_iter()
                .chain(masks)
                .chain([Arg::write(&mut cost), Arg::value(N)]);
            count += expand.launch(grid, args, options)?.instructions;
            let masks = [&mut frontier[..], &mut next, &mut visited, &mut more].map(Arg::write);
            let args = masks.into_iter().chain([Arg::value(N)]);
            count += advance.launch(grid, args, options)?.instructions;
        }
        let time = start.elapsed();
        assert!(cost == expected);
        Ok((count, time))
    };
    Ok(Workload {
        name: "bfs, 2²⁰ nodes",
        simulate: Box::new(simulate),
        plain,
    })
}
