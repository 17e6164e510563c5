//! Checks many random graphs against the reference interpreter: `soak [COUNT [FIRST_SEED]]`.

use std::sync::Arc;
use std::time::Instant;

use ddq_core::raw::Shake;
use ddq_trials::{Case, End, Fault, Setting, build};

const FAULTS: [Fault; 4] = [Fault::Fail, Fault::Panic, Fault::Cancel, Fault::PanicInDrop];

fn main() -> Result<(), std::num::ParseIntError> {
    let mut arguments = std::env::args()
        .skip(1)
        .map(|argument| argument.parse::<u64>());
    let count = arguments.next().transpose()?.unwrap_or(100_000);
    let first = arguments.next().transpose()?.unwrap_or(0);
    let (start, shake) = (Instant::now(), Arc::new(Shake::default()));
    let (mut runs, mut once, mut deadlocks, mut failures, mut struck) = (0, 0, 0, 0, 0);
    for seed in first..first + count {
        let fires_once = seed % 4 == 3;
        let case = match fires_once {
            true => Case::fire_once(seed),
            false => Case::new(seed, 100),
        };
        once += u64::from(fires_once);
        let (graph, mut rng) = (build(&case.spec), fastrand::Rng::with_seed(seed));
        for (turn, threads) in [1, 2, 8, 64].into_iter().enumerate() {
            // Each graph meets every thread count, and every kind of setting.
            let setting = &Setting::all(threads, &shake)[(seed as usize + turn) % 3];
            case.check(&graph, setting);
            let fault = FAULTS[rng.usize(..FAULTS.len())];
            let most = 1 << rng.u32(..10);
            struck += u64::from(case.survives(&graph, setting, fault, rng.u64(..most)));
            runs += 2;
        }
        deadlocks += u64::from(case.end == End::Deadlock);
        failures += u64::from(case.end == End::Failed);
    }
    println!(
        "{count} graphs ({once} fire once; {deadlocks} deadlock and {failures} fail, as they should), {runs} runs ({struck} with a fault), no wrong result, in {:.0?}",
        start.elapsed()
    );
    println!("{shake:?}");
    Ok(())
}
