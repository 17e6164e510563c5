//! The share of a device's memory bandwidth that the lattice QCD solver's Dirac operator gets.
//!
//! The bandwidth is what `y = a y + x` reaches on buffers as large as the links. The operator is
//! credited with the least traffic that it could have: each link, neighbour and spinor once.

use std::time::Duration;

use ddq_core::{Graph, Ref, ddq, ddq_op};
use ddq_devices::DeviceInfo;
use examples::lqcd::device::{Field, Links, cuda, opencl};
use examples::lqcd::gauge;

use super::graphs::Outcome;
use crate::bench::Bench;
use crate::turns::timed;

const REPEATS: u32 = 20;
/// Two hops, each with 8 links, 8 neighbours, and a spinor in and out. The second reads `x` too.
const BYTES_A_SITE: usize = 2 * (8 * 144 + 8 * 4 + 2 * 192) + 192;

#[ddq_op]
fn unfinished(_turn: &Field, #[state] turns: &mut u32) -> bool {
    *turns += 1;
    *turns < REPEATS
}

type Dirac = Graph<(Field, Ref<Links>), Field>;
type Update = Graph<(Field, Ref<Field>), Field>;

macro_rules! graphs {
    ($solver:ident) => {{
        use $solver::{schur, update};
        let dirac: Dirac = ddq! {
            [result] < newop < [x &conf]
            [again] < unfinished < [y] < schur < [x conf 0.1]
            [x result] < load_op(std/branch) < [again y]
        };
        let update: Update = ddq! {
            [result] < newop < [y &x]
            [again] < unfinished < [sum] < update < [y 0.5 x 1.0]
            [y result] < load_op(std/branch) < [again sum]
        };
        (dirac, update)
    }};
}

pub fn run(bench: &mut Bench, workload: &str, devices: &[DeviceInfo]) -> Outcome {
    let (dirac, update) = match workload {
        "cuda/dirac" => graphs!(cuda),
        _ => graphs!(opencl),
    };
    dirac.check()?;
    // The links are then larger than the device's caches.
    let has_gpu = devices.iter().any(|device| device.kind == "gpu");
    let conf = Links::new(gauge::random(if has_gpu { 32 } else { 16 }, 0.4, 1)?)?;
    let ones = |len| Field::from(vec![1.0; len]);
    let (spinors, reals) = (24 * conf.sites(), 288 * conf.sites());

    // The first run uploads. A run waits for its kernels, and its result stays on the device.
    let best = |mut y: Field, run: &dyn Fn(Field) -> Result<Field, ddq_core::Error>| {
        let mut best = Duration::MAX;
        for _ in 0..4 {
            let (time, result) = timed(|| run(y));
            (best, y) = (best.min(time), result?);
        }
        Outcome::Ok(best.as_nanos() as f64 / f64::from(REPEATS))
    };
    let x = ones(reals);
    let plain = best(ones(reals), &|y| update.run((y, &x)))? / (3 * 8 * reals) as f64;
    let hops = best(ones(spinors), &|y| dirac.run((y, &conf)))?;
    let hops = hops / (BYTES_A_SITE * conf.sites()) as f64;
    for (engine, ns) in [("update", plain), ("dirac", hops)] {
        bench.add(crate::bench::Row {
            workload: workload.into(),
            engine: engine.into(),
            threads: 1,
            ns: 1000.0 * ns,
            checksum: 0,
        });
    }
    let (share, reached, most) = (100.0 * plain / hops, 1.0 / hops, 1.0 / plain);
    println!("{workload}: {reached:.1} GB/s, which is {share:.0}% of {most:.1} GB/s");
    Ok(())
}
