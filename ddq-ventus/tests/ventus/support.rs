use ddq_ventus::{Arg, Error, Fault, Grid, Kernel, Options, Program, Stats};

pub const REDUCE: &str = include_str!("kernels/reduce.s");
pub const COLLATZ: &str = include_str!("kernels/collatz.s");

/// A kernel `k` whose body starts with its first four argument words in s2 to s5, its global id
/// in v8, and four times that in v9.
pub fn source(body: &str) -> String {
    format!(
        "k: mv s0, ra; vmv.v.i v0, 0; call get_global_id; vmv.v.v v8, v0; vsll.vi v9, v0, 2
         {}\n{body}\n jr s0",
        (2..6)
            .filter(|n| body.contains(&format!("s{n}")))
            .map(|n| format!("lw s{n}, {}(a0);", 4 * (n - 2)))
            .collect::<String>()
    )
}

pub fn kernel(body: &str) -> Kernel {
    let program = Program::from_assembly(&source(body)).unwrap_or_else(|e| panic!("{e}\n{body}"));
    program.kernel("k").unwrap()
}

pub fn grid(global: u32, local: u32) -> Grid {
    Grid::with_local(&[global], &[local]).unwrap()
}

pub fn run<const N: usize>(body: &str, grid: Grid, args: [Arg; N]) -> Result<Stats, Error> {
    kernel(body).launch(grid, args, &Options::new().budget(10_000_000))
}

pub fn fault(result: Result<Stats, Error>) -> Fault {
    match result {
        Err(Error::Fault(fault)) => *fault,
        other => panic!("expected a fault, got {other:?}"),
    }
}

pub fn pool(threads: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap()
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytemuck::pod_collect_to_vec(bytes)
}

/// The two texts of a dump that launches `kernel(0x90000000)` on four groups of eight lanes.
pub fn dump(kernel: &Kernel, buffer: Option<&[u32]>) -> (String, String) {
    let metadata = [
        kernel.address(),
        0x9000_1000,
        1,
        32,
        1,
        1,
        8,
        1,
        1,
        0,
        0,
        0,
        0,
        0,
        0,
        0,
    ];
    let mut buffers = vec![(0x9000_1000, &[0x9000_0000][..]), (0x9000_2000, &metadata)];
    buffers.extend(buffer.map(|words| (0x9000_0000, words)));
    let mut values = vec![
        0x8000_0000,
        0,
        4,
        1,
        1,
        8,
        1,
        0x9000_2000,
        0,
        0,
        0,
        0,
        0x9001_0000,
    ];
    values.push(buffers.len() as u32);
    values.extend(buffers.iter().map(|(base, _)| base));
    values.extend(
        buffers
            .iter()
            .chain(&buffers)
            .map(|(_, words)| 4 * words.len() as u32),
    );
    (
        values
            .iter()
            .map(|value| format!("{value:08x}\n00000000\n"))
            .collect(),
        buffers
            .iter()
            .flat_map(|b| b.1)
            .map(|word| format!("{word:08x}\n"))
            .collect(),
    )
}

pub fn collatz(mut n: u32) -> u32 {
    if n == 0 {
        return u32::MAX;
    }
    let mut steps = 0;
    while n != 1 {
        (n, steps) = (
            if n.is_multiple_of(2) {
                n / 2
            } else {
                3 * n + 1
            },
            steps + 1,
        );
    }
    steps
}
